package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/connect"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
	"github.com/keyplace/keyplace/core"
)

const migrationExample = "-b localhost:9092 -t orders --to-topic orders-v2 --to java@24"

func newMigrate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Copy a topic into one with another placement, without losing or reordering a record",
		Example: "  keyplace migrate copy " + migrationExample + "\n  keyplace migrate verify " + migrationExample +
			"\n  keyplace migrate groups " + migrationExample + " --group billing",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("give a step: copy, verify or groups") },
	}
	cmd.AddCommand(newCopy(), newVerify(), newGroups())
	return cmd
}

// migrationStep gives cmd the flags that name a migration, and has it run step.
// Step calls done before it prints, to clear the progress bar.
func migrationStep(cmd *cobra.Command, step func(config migrate.Config, done func()) error) *cobra.Command {
	var (
		config     migrate.Config
		connection connect.Options
		to         *core.Scheme
	)
	connectionFlags(cmd, &connection)
	cmd.Flags().StringVarP(&config.Source, "topic", "t", "", "the source `topic`")
	cmd.Flags().StringVar(&config.Target, "to-topic", "", "the target `topic`")
	oneSchemeFlag(cmd, &to, "to", "the target's placement, such as java@24")
	for _, name := range []string{"topic", "to-topic", "to"} {
		_ = cmd.MarkFlagRequired(name)
	}
	cmd.Args, cmd.Example = cobra.NoArgs, fmt.Sprintf("  keyplace migrate %s %s%s", cmd.Use, migrationExample, cmd.Example)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := openCluster(cmd, connection, time.Minute)
		if err != nil {
			return err
		}
		defer cluster.Close()
		limitMemory(448 << 20)
		bar := newProgress(cmd, false)
		defer bar.clear()
		config.Cluster, config.To, config.Progress = cluster, *to, bar.setStage
		return step(config, bar.clear)
	}
	return cmd
}

func newCopy() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "copy",
		Short: "Copy what is new in the source to the target",
		Long: `Copy the source's committed records to the target, which is created if it is missing.
Run it again to catch up, or after any failure: each record ends up in the target once.
It exits 1, before writing them, if some keys' order cannot be kept or decided.`,
	}
	var options migrate.CopyOptions
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "check the keys and their order, and write nothing")
	cmd.Flags().IntVar(&options.Rate, "rate", 0, "write at most this many `records` a second")
	cmd.Flags().DurationVar(&options.Lease, "lease", 10*time.Second, "how long this copy may be silent before another takes over")
	anyOrder, json := cmd.Flags().Bool("any-order", false, "copy even the keys whose order across partitions cannot be kept or decided"), jsonFlag(cmd)
	return migrationStep(cmd, func(config migrate.Config, done func()) error {
		if config.AnyOrder = *anyOrder; options.Rate < 0 || options.Lease < 100*time.Millisecond {
			return errors.New("--rate must not be negative, and --lease must be at least 100ms")
		}
		options.Reordering = func(conflicts []migrate.Conflict) error { return report.Reordering(cmd.ErrOrStderr(), conflicts) }
		copied, err := migrate.Copy(cmd.Context(), config, options)
		if done(); err != nil {
			return err
		}
		return cmp.Or(report.Copied(cmd.OutOrStdout(), config, copied, *json), findingIf(copied.Stopped))
	})
}

func newVerify() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that the target holds what the source does",
		Long: `Read both topics, and check that every key is in its right partition with the same history,
or on a compacted topic the same latest value or deletion. It exits 1 if they differ or the copy is behind.`,
	}
	anyOrder, json := cmd.Flags().Bool("any-order", false, "accept any order of a key's records across source partitions"), jsonFlag(cmd)
	return migrationStep(cmd, func(config migrate.Config, done func()) error {
		config.AnyOrder = *anyOrder
		verified, err := migrate.Verify(cmd.Context(), config)
		if done(); err != nil {
			return err
		}
		return cmp.Or(report.Verified(cmd.OutOrStdout(), config, verified, *json), findingIf(!verified.OK()))
	})
}

func newGroups() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "groups",
		Short: "Give a stopped consumer group, or a Spark query, its offsets on the target",
		Long: `Give a stopped consumer group the latest offsets on the target from which it misses nothing.
Without --group, print the startingOffsets for a Spark query: one at --offsets, or else one that has read all of the source.`,
		Example: " --group billing",
	}
	var reader migrate.Reader
	cmd.Flags().StringVar(&reader.Group, "group", "", "the consumer `group`")
	cmd.Flags().BoolVar(&reader.DryRun, "dry-run", false, "print the offsets, and commit nothing")
	offsets, asJSON := cmd.Flags().String("offsets", "", "a Spark query's offsets on the source, as `JSON`: {\"orders\":{\"0\":23,\"1\":45}}"), jsonFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("group", "offsets")
	return migrationStep(cmd, func(config migrate.Config, done func()) error {
		if cmd.Flags().Changed("group") && reader.Group == "" {
			return errors.New("--group is empty")
		}
		if cmd.Flags().Changed("offsets") {
			var byTopic map[string]map[int32]int64
			err := json.Unmarshal([]byte(*offsets), &byTopic)
			if reader.Offsets = byTopic[config.Source]; err != nil || reader.Offsets == nil {
				return fmt.Errorf(`--offsets must be JSON such as {%q:{"0":23}}`, config.Source)
			}
		}
		moved, err := migrate.Move(cmd.Context(), config, reader)
		if done(); err != nil {
			return err
		}
		return report.Moved(cmd.OutOrStdout(), config, reader, moved, *asJSON)
	})
}
