package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/advice"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/metrics"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/copier"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
)

// copyFlags are those of every step that copies.
type copyFlags struct {
	copier.Options
	listen listenFlag
}

func newCopyFlags(cmd *cobra.Command, migration *migrationFlags) *copyFlags {
	f := new(copyFlags)
	cmd.Flags().IntVar(&f.Rate, "rate", 0, "write at most this many `records` a second to each target")
	cmd.Flags().DurationVar(&f.Lease, "lease", 10*time.Second, "how long this copy may be silent before another takes over")
	f.listen.addTo(cmd)
	migration.withAnyOrder(cmd, "copy even the keys whose order across partitions cannot be kept or decided")
	cmd.Flags().BoolVar(&f.Rehash, "rehash", false, "copy even if that scatters records which the source keeps together")
	return f
}

func (f *copyFlags) options(cmd *cobra.Command) (copier.Options, error) {
	if f.Rate < 0 || f.Lease < 100*time.Millisecond {
		return f.Options, errors.New("--rate must not be negative, and --lease must be at least 100ms")
	}
	f.OnConflicts = func(conflicts []copier.Conflict) error { return report.OutOfOrder(cmd.ErrOrStderr(), conflicts) }
	f.RefuseScattering = refuseScattering
	return f.Options, nil
}

func newCopy() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "copy",
		Short: "Copy what is new in the source to the target",
		Long: `Copy the source's committed records to the target, in order of time. The target is created if it is missing.
Run it again to catch up, or after any failure: each record ends up in the target once.
It exits 1 if some keys' order cannot be kept or decided.`,
		Example: "\n  keyplace migrate copy -b localhost:9092 -t orders -t payments --to-suffix -v2 --to java@24 --follow",
	}
	migration := newMigrationFlags(cmd)
	flags := newCopyFlags(cmd, migration)
	cmd.Flags().BoolVar(&flags.DryRun, "dry-run", false, "check all that can be checked, and write nothing")
	follow := cmd.Flags().Bool("follow", false, "stay caught up until interrupted")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "follow")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options, err := flags.options(cmd)
		if err != nil {
			return err
		}
		if *follow {
			migration.patience = followPatience
		}
		return migration.run(cmd, func(configs []migrate.Config, clearProgress func()) error {
			measured := metrics.NewMigration(configs)
			stopServing, err := flags.listen.serve(cmd, measured)
			if err != nil {
				return err
			}
			defer stopServing()
			var untilInterrupted func(context.Context) error
			if *follow {
				untilInterrupted = func(ctx context.Context) error {
					clearProgress()
					cmd.PrintErrln("Caught up. Following until interrupted.")
					<-ctx.Done()
					return nil
				}
			}
			copies, err := copier.Together(cmd.Context(), configs, options, measured.Update, untilInterrupted)
			clearProgress()
			if interrupted := *follow && errors.Is(err, context.Cause(cmd.Context())); err != nil && !interrupted {
				return err
			}
			for i, copied := range copies {
				if err := report.Copied(cmd.OutOrStdout(), configs[i], copied, copyAdvice(configs[i], copied), *migration.json); err != nil {
					return err
				}
			}
			return findingIf(slices.ContainsFunc(copies, func(c copier.Result) bool { return c.Stopped }))
		})
	}
	return cmd
}

const rewriteKeys = "write each key's right value again, since its last record in the target may not be its newest."

func copyAdvice(config migrate.Config, copied copier.Result) (a report.Guidance) {
	switch {
	case copied.Stopped && copied.Examples[len(copied.Examples)-1].Written:
		a.Next = "write each key's right value to the target again. Then go on; unless the topic is compacted, later steps will need --any-order."
	case copied.Stopped:
		a.Next = "to go on, run this again with --any-order, then write each key's right value again."
	case copied.DryRun:
		a.Next = "migrate cutover, or migrate copy without --dry-run."
	case copied.Conflicts > 0:
		a.Next = rewriteKeys + " Then migrate verify --any-order."
	case copied.Interrupted || copied.Held != nil || copied.Deferred > 0:
		a.Next = "migrate copy again."
	default:
		a.Next = "migrate verify once the producers have stopped or switched, or migrate cutover."
	}
	if copied.DryRun {
		for _, risk := range advice.Retention(config.From.Name, copied.SourceSettings, copied.Oldest, copied.LargestPartition) {
			a.Warnings = append(a.Warnings, risk.Text)
		}
	}
	return a
}
