package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/verify"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
)

func newVerify() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that the target holds what the source does",
		Long: `Read both topics, and check that every key is in its right partition with the same history,
or on a compacted topic the same latest value or deletion. It exits 1 if they differ or the copy is behind.`,
	}
	migration := newMigrationFlags(cmd)
	migration.withAnyOrder(cmd, "accept any order of a key's records across partitions")
	incremental := cmd.Flags().Bool("incremental", false, "check only what is new since the last verify that passed")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return migration.run(cmd, func(configs []migrate.Config, clearProgress func()) error {
			results := make([]verify.Result, len(configs))
			for i, config := range configs {
				var err error
				if results[i], err = verify.Run(cmd.Context(), config, *incremental); err != nil {
					return err
				}
			}
			clearProgress()
			var failure error
			for i, verified := range results {
				err := report.Verified(cmd.OutOrStdout(), configs[i], verified, afterVerify(configs[i], verified), *migration.json)
				failure = cmp.Or(err, failure, findingIf(!verified.OK()))
			}
			return failure
		})
	}
	return cmd
}

func afterVerify(config migrate.Config, v verify.Result) string {
	only := func(fault verify.Fault) bool { return len(v.Faults) == 1 && v.Faults[fault] > 0 }
	_, hasRemedy := errors.AsType[migrate.Stop](v.Obstacle)
	switch {
	case v.OK():
		return "stop each consumer group and run migrate groups --all-groups, or let migrate cutover do the rest."
	case hasRemedy, v.Obstacle != nil && len(v.Faults) == 0:
		return "a copy would refuse, because " + withRemedy(v.Obstacle).Error() + "."
	case len(v.Faults) == 0:
		return remedies[migrate.RunCopy] + ", and verify again."
	case only(verify.Reordered):
		return "write each key's right value again, and run this again with --any-order."
	case only(verify.Misplaced) && v.HasDirect:
		return "make every producer use " + config.Placement.String() + ". What they have misplaced stays so: " + remedies[migrate.ComeBackFirst] + "."
	case only(verify.KeySchema):
		return fmt.Sprintf("make every producer use key schema %d. What they have written stays so: %s.", config.KeySchema, remedies[migrate.ComeBackFirst])
	case config.Back:
		return remedies[migrate.CopyElsewhere] + "."
	case v.HasDirect:
		return remedies[migrate.ComeBackFirst] + "."
	}
	return remedies[migrate.StartAgain] + "."
}
