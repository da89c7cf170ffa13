package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/advice"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/plan"
	"github.com/keyplace/keyplace/record"
)

func newPlan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [-b HOST -t TOPIC | --file FILE] [--from PLACEMENT] --to PLACEMENT...",
		Short: "Weigh a change of scheme or partition count",
		Long: `Weigh a change of scheme or partition count: what moves, the load afterwards, the hazards and the steps.
With no source, it estimates from synthetic keys.`,
		Example: `  keyplace plan -b localhost:9092 -t orders --to java@24 --html plan.html
  keyplace plan --file keys.csv --from sarama@12 --to java@12 --to java@24 --moves moves.jsonl
  keyplace plan --from java@12 --to java@13`,
		Args: cobra.NoArgs,
	}
	var (
		config plan.Config
		from   sourceFlags
	)
	from.forFileOrTopic(cmd)
	oneSchemeFlag(cmd, &config.From, "from", "the present placement (default: the partitions that records are in)")
	schemesFlag(cmd, &config.To, "to", "the new placement, such as java@24")
	htmlPath := cmd.Flags().String("html", "", "also write a self-contained page to this `file`")
	movesPath := cmd.Flags().String("moves", "", "also write each moved key to this `file`, as JSON lines")
	memory, json := memoryFlag(cmd), jsonFlag(cmd)
	_ = cmd.MarkFlagRequired("to")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(from.topics) > 1 {
			return errors.New("plan takes one topic")
		}
		files := outputs{taken: []string{from.file, from.connection.File}}
		defer files.discard()
		html, htmlErr := files.create(*htmlPath)
		moves, movesErr := files.create(*movesPath)
		if err := cmp.Or(htmlErr, movesErr); err != nil {
			return err
		}
		config.Memory = memory()
		if moves != nil {
			config.OnMove = report.Moves(moves)
		}

		var result report.Plan
		err := from.one(cmd, func(s source.Source) (err error) {
			result, err = weigh(cmd.Context(), config, s, from.connection.Flags())
			return err
		})
		if err == nil && html != nil {
			err = result.HTML(html)
		}
		if err == nil {
			err = files.keep()
		}
		switch {
		case errors.Is(err, plan.ErrIncomplete):
			return fmt.Errorf("%w: raise --memory, or leave out --moves", err)
		case err != nil:
			return err
		case *json:
			return result.JSON(cmd.OutOrStdout())
		default:
			return result.Text(cmd.OutOrStdout())
		}
	}
	return cmd
}

// weigh reads a source, and advises on each change. Connection holds the flags
// that reach the cluster.
func weigh(ctx context.Context, config plan.Config, s source.Source, connection []string) (report.Plan, error) {
	if from := config.From; from != nil && from.Count() == 0 {
		config.From = new(from.At(s.Partitions))
	}
	planner, err := plan.New(config)
	if err != nil {
		return report.Plan{}, err
	}
	var extent advice.Extent
	info, readErr := s.ReadAll(ctx, func(records []record.Record) error {
		if s.Topic {
			extent.Add(records)
		} else if config.From == nil && slices.ContainsFunc(records, func(r record.Record) bool { return r.Partition == record.Unknown }) {
			return fmt.Errorf("give --from: there are no partitions in %s", s.Name)
		}
		return planner.Add(records...)
	})
	results, planErr := planner.Results() // even after an error, so that no move is still being written
	if err := cmp.Or(readErr, planErr, checkKeysDecode(results, info)); err != nil {
		return report.Plan{}, err
	}

	oldest, biggest := extent.Oldest(), extent.Biggest()
	if info.Sample != "" {
		oldest, biggest = record.Unknown, record.Unknown
	}
	risks := advice.Retention(info.Name, info.Settings, oldest, biggest)
	weighed := report.Plan{Source: info}
	for _, r := range results {
		weighed.Changes = append(weighed.Changes, report.Change{Result: r, Advice: advice.For(r, info, risks, commandLine(connection, info, r.To))})
	}
	return weighed, nil
}

// checkKeysDecode refuses a plan whose figures would say nothing.
func checkKeysDecode(results []plan.Result, from source.Info) error {
	for _, r := range results {
		if r.Undecodable > 0 && from.Synthetic {
			return errors.New("synthetic keys are integers as text, which this placement cannot read: give -t or --file")
		} else if r.Undecodable > 0 && r.Decoded == 0 {
			return fmt.Errorf("no key in %s decodes, so nothing can be planned: %w", from.Name, r.Refusals[0].Err)
		}
	}
	return nil
}
