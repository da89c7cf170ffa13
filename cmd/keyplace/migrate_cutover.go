package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/metrics"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/cutover"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
	"github.com/keyplace/keyplace/core"
)

func newCutover() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cutover",
		Short: "Copy, verify and move the groups, until it is safe to switch",
		Long: `Copy, verify and follow the source until it has been quiet for some seconds. Then verify the rest, move each
consumer group once it has stopped, give the target the source's timestamp settings, and say what to start.
It can be run again at any point, never blocks a producer, and deletes no topic. It exits 0 only when it is safe to switch.`,
	}
	migration := newMigrationFlags(cmd)
	cutOver := cutoverFlags(cmd, migration)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return migration.run(cmd, cutOver) }
	return cmd
}

func newBack() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "back",
		Short: "Return to the source, with what only the target has",
		Long: `Cut over in the other direction: copy into the source what producers have written straight to the target,
under the source's own placement, and move the groups back. Give the topics as for the migration itself.`,
	}
	migration := newMigrationFlags(cmd)
	migration.goingBack = true
	cutOver := cutoverFlags(cmd, migration)
	var from []core.Scheme
	schemesFlag(cmd, &from, "from", "the source's placement, if an audit cannot find it, for all topics or for each in turn")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(from) > 1 && len(from) != len(migration.sources) {
			return errors.New("give one --from, or one for each topic")
		}
		return migration.run(cmd, func(configs []migrate.Config, clearProgress func()) error {
			for i, config := range configs {
				var given *core.Scheme
				if from != nil {
					given = &from[i%len(from)]
				}
				placement, err := sourcePlacement(cmd.Context(), config, given)
				if err != nil {
					return err
				}
				configs[i] = config.Reversed(placement)
			}
			return cutOver(configs, clearProgress)
		})
	}
	return cmd
}

func cutoverFlags(cmd *cobra.Command, migration *migrationFlags) step {
	migration.patience = followPatience
	copying := newCopyFlags(cmd, migration)
	var options cutover.Options
	cmd.Flags().DurationVar(&options.Quiet, "quiet", 5*time.Second, "how long nothing must be written to the topic that is being left")
	cmd.Flags().StringArrayVar(&options.Groups, "group", nil, "move only this `group`, not all; may be repeated")
	toGroupFlag(cmd, &options.Rename)

	return func(configs []migrate.Config, clearProgress func()) (err error) {
		if options.Quiet <= 0 {
			return errors.New("--quiet must be positive")
		}
		if err := checkGroupFlags(cmd, options.Groups, options.Rename); err != nil {
			return err
		}
		if options.Copy, err = copying.options(cmd); err != nil {
			return err
		}
		measured := metrics.NewMigration(configs)
		stopServing, err := copying.listen.serve(cmd, measured)
		if err != nil {
			return err
		}
		defer stopServing()
		options.Progress = measured.Update
		options.Say = func(text string) {
			if strings.HasPrefix(text, "Waiting") {
				clearProgress()
			}
			cmd.PrintErrln(report.Plain(text))
		}
		result, err := cutover.Run(cmd.Context(), configs, options)
		if err != nil {
			return err
		}
		clearProgress()
		return cmp.Or(report.Cutover(cmd.OutOrStdout(), configs, result, afterCutover(configs, result), *migration.json), findingIf(!result.Safe))
	}
}

func afterCutover(configs []migrate.Config, result cutover.Result) string {
	var start []string
	for i, t := range result.Topics {
		switch config := configs[i]; {
		case t.Copied.Stopped:
			return copyAdvice(config, t.Copied).Next
		case len(t.Verified.Faults) > 0:
			return afterVerify(config, t.Verified)
		case config.KeySchema != 0:
			start = append(start, fmt.Sprintf("%s with %s and key schema %d", config.Into.Name, config.Placement.At(0), config.KeySchema))
		default:
			start = append(start, fmt.Sprintf("%s with %s", config.Into.Name, config.Placement.At(0)))
		}
	}
	if !result.Safe {
		return mendGroups(result.Groups)
	}
	next := "start the consumer groups, and every producer, on " + strings.Join(start, ", ") + "."
	if slices.ContainsFunc(result.Topics, func(t cutover.Topic) bool { return t.Copied.Conflicts > 0 }) {
		next = rewriteKeys + " Then " + next
	}
	if result.LeftOut != nil {
		next += " These groups were not moved, and must not start there until they are: " + strings.Join(result.LeftOut, ", ") + "."
	}
	if configs[0].Back {
		return next
	}
	return next + " Keep the source until nobody needs migrate back; migrate copy takes any straggler."
}

var nextSteps = map[cutover.Step]string{
	cutover.StayBack:          "the last copy went back to the source: migrate back finishes that, or takes a straggler, and migrate cutover goes forward again.",
	cutover.Copy:              "migrate cutover, or migrate copy --follow.",
	cutover.StopProducers:     "stop the source's producers, or move the groups and then switch the producers one by one. Keep the copy following.",
	cutover.Verify:            "migrate verify --incremental, or migrate cutover.",
	cutover.StopGroups:        "stop the groups that have not moved, then migrate groups --all-groups, or migrate cutover.",
	cutover.MoveGroups:        "migrate groups --all-groups, or migrate cutover.",
	cutover.RestoreTimestamps: "migrate cutover, to give the target the source's timestamp settings.",
	cutover.Switch:            "start the consumer groups and the producers on the target, if they are not there yet.",
}

func newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show where a migration stands, and its next step",
		Long: `Show how far behind the copy is, whether the source is still written, every group with offsets on the source,
and the next step. It changes nothing, and exits 1 only if something must be mended first.`,
	}
	migration := newMigrationFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return migration.run(cmd, func(configs []migrate.Config, clearProgress func()) error {
			statuses, err := cutover.Statuses(cmd.Context(), configs)
			if err != nil {
				return err
			}
			clearProgress()
			err = report.Statuses(cmd.OutOrStdout(), configs, statuses, nextStep(statuses), *migration.json)
			return cmp.Or(err, findingIf(statuses[0].Next == cutover.Mend))
		})
	}
	return cmd
}

func nextStep(statuses []cutover.Status) string {
	for _, s := range statuses {
		if s.Problem != nil {
			return withRemedy(s.Problem).Error() + "."
		}
		if mend := mendGroups(s.Groups); mend != "" {
			return mend
		}
	}
	return nextSteps[statuses[0].Next]
}
