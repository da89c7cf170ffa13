package main

import (
	"cmp"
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
		if config.Memory = memory(); moves != nil {
			config.OnMove = report.Moves(moves)
		}

		var result report.Plan
		err := from.each(cmd, func(s source.Source) error {
			results, err := weigh(cmd, config, s)
			result.Source = s.Info
			for _, r := range results {
				result.Changes = append(result.Changes, report.Change{Result: r, Advice: advice.For(r, s.Info, from.connection.Flags())})
			}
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

func weigh(cmd *cobra.Command, config plan.Config, s source.Source) ([]plan.Result, error) {
	if from := config.From; from != nil && from.Count() == 0 {
		config.From = new(from.At(s.Partitions))
	}
	planner, err := plan.New(config)
	if err != nil {
		return nil, err
	}
	var batch []plan.Record
	err = s.Read(cmd.Context(), func(records []record.Record) error {
		batch = slices.Grow(batch[:0], len(records))[:len(records)]
		for i := range records {
			r := &records[i]
			if r.Partition == record.Unknown && config.From == nil {
				return fmt.Errorf("give --from: there are no partitions in %s", s.Name)
			}
			batch[i].Key, batch[i].Partition, batch[i].Count, batch[i].Bytes = r.Key, r.Partition, r.Count, r.Bytes
		}
		return planner.Add(batch...)
	})
	results, planErr := planner.Results() // even after an error, so that no move is still being written
	if s.Synthetic && slices.ContainsFunc(results, func(r plan.Result) bool { return r.Undecodable > 0 }) {
		return nil, errors.New("synthetic keys are integers as text, which this placement cannot read: give -t or --file")
	}
	return results, cmp.Or(err, planErr)
}
