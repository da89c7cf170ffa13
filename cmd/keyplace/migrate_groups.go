package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/groups"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
)

type groupFlags struct {
	names       []string
	all, dryRun bool
	rename      string
	offsets     string
}

func newGroups() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "groups",
		Short: "Give stopped consumer groups, or a Spark query, their offsets on the target",
		Long: `Give each stopped consumer group the latest offsets on the target from which it misses nothing.
With no group, print the startingOffsets for a Spark query: one at --offsets, or else one that has read all of the source.`,
		Example: " --group billing",
	}
	migration, f := newMigrationFlags(cmd), new(groupFlags)
	cmd.Flags().StringArrayVar(&f.names, "group", nil, "a consumer `group`; may be repeated")
	cmd.Flags().BoolVar(&f.all, "all-groups", false, "every group that has offsets on a source; it exits 1 if some are still active")
	toGroupFlag(cmd, &f.rename)
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "check the groups, and commit nothing")
	cmd.Flags().StringVar(&f.offsets, "offsets", "", "a Spark query's offsets on the source, as `JSON`: {\"orders\":{\"0\":23,\"1\":45}}")
	cmd.MarkFlagsMutuallyExclusive("group", "all-groups", "offsets")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkGroupFlags(cmd, f.names, f.rename); err != nil {
			return err
		}
		return migration.run(cmd, func(configs []migrate.Config, clearProgress func()) error {
			mover, err := groups.Open(cmd.Context(), configs)
			if err != nil {
				return err
			}
			if f.names != nil || f.all {
				return f.move(cmd, mover, configs, clearProgress, *migration.json)
			}
			offsets, err := f.sparkOffsets(cmd, configs)
			if err != nil {
				return err
			}
			move, err := mover.Translate(cmd.Context(), offsets)
			if err != nil {
				return err
			}
			clearProgress()
			return report.SparkOffsets(cmd.OutOrStdout(), move, offsets != nil, *migration.json)
		})
	}
	return cmd
}

func toGroupFlag(cmd *cobra.Command, rename *string) {
	cmd.Flags().StringVar(rename, "to-group", "", "the one group's `name` on the target, such as a new application id")
}

func checkGroupFlags(cmd *cobra.Command, names []string, rename string) error {
	switch {
	case slices.Contains(names, "") || cmd.Flags().Changed("group") && names == nil:
		return errors.New("--group is empty")
	case cmd.Flags().Changed("to-group") && (len(names) != 1 || rename == ""):
		return errors.New("--to-group takes a name, and goes with exactly one --group")
	}
	return nil
}

func (f *groupFlags) sparkOffsets(cmd *cobra.Command, configs []migrate.Config) (byTopic map[string]groups.Offsets, err error) {
	if !cmd.Flags().Changed("offsets") {
		return nil, nil
	}
	err = json.Unmarshal([]byte(f.offsets), &byTopic)
	for _, config := range configs {
		if err != nil || byTopic[config.From.Name] == nil {
			return nil, fmt.Errorf(`--offsets must be JSON such as {%q:{"0":23}}`, config.From.Name)
		}
	}
	return byTopic, nil
}

// move moves none of the named groups unless it can move them all.
func (f *groupFlags) move(cmd *cobra.Command, mover *groups.Mover, configs []migrate.Config, clearProgress func(), asJSON bool) error {
	if err := mover.CheckTargets(cmd.Context()); err != nil {
		return err
	}
	standings, err := mover.Standings(cmd.Context(), f.names, f.rename)
	if err != nil {
		return err
	}
	unmoved := slices.DeleteFunc(slices.Clone(standings), func(s groups.Standing) bool { return s.Moved })
	if !f.all && len(unmoved) == 0 {
		return fmt.Errorf("group %s already has offsets on topic %s: it has been moved", standings[0].Group, configs[0].Into.Name)
	}
	for _, s := range unmoved {
		if err := s.Check(); err != nil && !f.all {
			return err
		}
	}

	outcome := report.GroupOutcome{DryRun: f.dryRun, Next: "start the groups on the target, then switch the producers."}
	var failure error
	for _, s := range standings {
		if s.Moved || s.Check() != nil {
			outcome.Others = append(outcome.Others, s)
			if !s.Done() || s.Problem != nil {
				outcome.Next, failure = cmp.Or(mendGroups(standings), "stop the groups that are active, and run this again."), errFinding
			}
			continue
		}
		move, err := mover.Move(cmd.Context(), s, f.dryRun)
		if err != nil {
			outcome.Next, failure = "", err
			break
		}
		outcome.Moves = append(outcome.Moves, move)
	}
	if f.dryRun && failure == nil {
		outcome.Next = "run this without --dry-run."
	}
	clearProgress()
	return cmp.Or(report.Groups(cmd.OutOrStdout(), outcome, asJSON), failure)
}

// mendGroups returns the way out for the first group that has a Problem, or "".
func mendGroups(standings []groups.Standing) string {
	for _, s := range standings {
		switch {
		case s.Problem == nil:
		case s.Topics == nil:
			return "check the group's name, or leave it out."
		default:
			return "stop the group and delete its offsets on the target, or leave it out by naming the others with --group."
		}
	}
	return ""
}
