package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/connect"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/registry"
)

func newAudit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit (-b HOST (-t TOPIC... | --all-topics | --topic-regex RE | --rules FILE) | --file FILE)",
		Short: "Find how a topic was partitioned, and what is already broken",
		Long: `Find how a topic was partitioned, and what is already broken. It joins no group and changes nothing.
It exits 1 on mixed placements, on keys that are ignored, split over partitions or written in several ways, or on any record that breaks --expect.
With several -t, it also says whether the topics are co-partitioned. One that cannot be read costs only its own result, and the status is 2.
--all-topics, --topic-regex and --rules print a row for each topic, worst first, from each partition's newest records.`,
		Example: `  keyplace audit -b localhost:9092 -t orders -t payments
  keyplace audit -b localhost:9092 -t orders --expect java@12 --since 24h
  keyplace audit -b localhost:9092 --all-topics --html cluster.html
  keyplace audit -b localhost:9092 --rules rules.yaml
  kcat -C -e -J -b localhost:9092 -t orders | keyplace audit --file - --format jsonl`,
		Args: cobra.NoArgs,
	}
	var (
		config  audit.Config
		from    sourceFlags
		schemas schemaFlags
		many    overviewFlags
	)
	from.forFileOrTopic(cmd)
	schemas.addTo(cmd)
	oneSchemeFlag(cmd, &config.Expect, "expect", "fail unless every record is where this placement puts it")
	schemesFlag(cmd, &config.Try, "try", "also try this scheme, at every count")
	many.addTo(cmd)
	memory, json := memoryFlag(cmd), jsonFlag(cmd)
	sparkCatalog := sparkCatalogFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !from.given() && !many.given(cmd) {
			return errors.New("give a source: -b HOST with -t TOPIC or --all-topics, or --file FILE")
		}
		if e := config.Expect; e != nil && e.Count() == 0 && from.file != "" {
			return fmt.Errorf("--expect needs a count for a file, as in %s", e.At(12))
		}
		config.Memory = memory()
		if err := addSchemas(&config, &schemas, from.connection); err != nil {
			return err
		}
		if *sparkCatalog != "" {
			return printSparkCatalog(cmd, *sparkCatalog, config, &from)
		}
		next := auditAdvice{from: &from, schemas: &schemas, hasSchemas: config.Schemas != nil}
		if many.given(cmd) {
			return many.run(cmd, config, next, *json)
		}
		config.Alone = len(from.topics) < 2
		out := &report.Audits{
			Out: cmd.OutOrStdout(), JSON: *json, Compare: len(from.topics) > 1,
			MemoryFlag: "--memory", Next: next.afterAudit, NextAfterJoin: next.afterJoin,
		}
		outcomes, err := auditEach(cmd, config, &from, out)
		if err == nil && out.Compare {
			err = out.Compared(audit.CoPartitioned(outcomes))
		}
		if err != nil {
			return err
		}
		return auditStatus(outcomes)
	}
	return cmd
}

// addSchemas lets the audit, and the schemes that it was given, read keys by their schemas.
func addSchemas(config *audit.Config, flags *schemaFlags, connection connect.Options) (err error) {
	if config.Schemas, err = flags.open(connection); err != nil {
		return err
	}
	if config.Expect != nil {
		if *config.Expect, err = withSchemas(*config.Expect, config.Schemas); err != nil {
			return err
		}
	}
	return allWithSchemas(config.Try, config.Schemas)
}

// auditEach writes each source's outcome as soon as it has it.
func auditEach(cmd *cobra.Command, config audit.Config, from *sourceFlags, out *report.Audits) (outcomes []audit.Outcome, err error) {
	err = from.each(cmd, func(s source.Source, openErr error) error {
		outcome := audit.Unreadable(s.Info, openErr)
		if openErr == nil {
			outcome = audit.Run(cmd.Context(), config, s)
		}
		if outcome.Err != nil && (!s.Topic || cmd.Context().Err() != nil || errors.Is(outcome.Err, registry.ErrUnavailable)) {
			return outcome.Err
		}
		outcomes = append(outcomes, outcome)
		return out.Write(outcome)
	})
	return outcomes, err
}

func auditStatus(outcomes []audit.Outcome) error {
	unread := slices.DeleteFunc(slices.Clone(outcomes), func(o audit.Outcome) bool { return o.Err == nil })
	switch len(unread) {
	case 0:
		return findingIf(slices.ContainsFunc(outcomes, audit.Outcome.Failed))
	case 1:
		return unread[0].Err
	default:
		return fmt.Errorf("%d topics could not be read, the first being %w", len(unread), unread[0].Err)
	}
}
