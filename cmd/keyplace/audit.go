package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
)

func newAudit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit (-b HOST -t TOPIC... | --file FILE)",
		Short: "Find how a topic was partitioned, and what is already broken",
		Long: `Find how a topic was partitioned, and what is already broken. It joins no group and changes nothing.
It exits 1 on mixed placements, on keys split over partitions, or on any record that breaks --expect.
With several -t, it also says whether the topics are co-partitioned.`,
		Example: `  keyplace audit -b localhost:9092 -t orders -t payments
  keyplace audit -b localhost:9092 -t orders --expect java@12 --since 24h
  kcat -C -e -J -b localhost:9092 -t orders | keyplace audit --file - --format jsonl`,
		Args: cobra.NoArgs,
	}
	var (
		config audit.Config
		from   sourceFlags
	)
	from.forFileOrTopic(cmd)
	oneSchemeFlag(cmd, &config.Expect, "expect", "fail unless every record is where this placement puts it")
	schemesFlag(cmd, &config.Try, "try", "also try this scheme, at every count")
	memory, json := memoryFlag(cmd), jsonFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !from.given() {
			return errors.New("give a source: -b HOST -t TOPIC, or --file FILE")
		}
		config.Memory = memory()
		var results []audit.Result
		err := from.each(cmd, func(s source.Source) error {
			config.Source = s.Info
			auditor, err := audit.New(config)
			if err == nil {
				err = s.Read(cmd.Context(), auditor.Add)
			}
			if err == nil {
				results = append(results, auditor.Result())
			}
			return err
		})
		if err != nil {
			return err
		}
		return cmp.Or(report.Audits(cmd.OutOrStdout(), results, *json), findingIf(slices.ContainsFunc(results, audit.Result.Failed)))
	}
	return cmd
}
