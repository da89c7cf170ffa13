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
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/plan"
	"github.com/keyplace/keyplace/record"
	"github.com/keyplace/keyplace/registry"
)

type planFlags struct {
	source    sourceFlags
	schemas   schemaFlags
	from      *core.Scheme
	to        []countRange
	keySchema int

	htmlPath, movesPath string
	memory              func() int64
	json                *bool
}

func newPlan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [-b HOST -t TOPIC | --file FILE] [--from PLACEMENT] --to PLACEMENT...",
		Short: "Weigh a change of scheme, partition count or key schema",
		Long: `Weigh a change of scheme, partition count or key schema: the load afterwards, what moves, the hazards and the steps.
Given a range of counts, it ranks them and recommends one. With no source, it estimates from synthetic keys.`,
		Example: `  keyplace plan -b localhost:9092 -t orders --to java@12..48 --html plan.html
  keyplace plan -b localhost:9092 -t orders --schema-registry http://localhost:8081 --to-key-schema 9
  keyplace plan --file keys.csv --from sarama@12 --to java@12 --to java@24 --moves moves.jsonl
  keyplace plan --from java@12 --to java@13`,
		Args: cobra.NoArgs,
	}
	f := new(planFlags)
	f.source.forFileOrTopic(cmd)
	f.schemas.addTo(cmd)
	oneSchemeFlag(cmd, &f.from, "from", "the present placement (default: the partitions that records are in)")
	countRangesFlag(cmd, &f.to, "to", "the new placement, such as java@24, which may be repeated; or a range, such as java@12..48")
	cmd.Flags().IntVar(&f.keySchema, "to-key-schema", 0, "rewrite every key under the schema with this `id`; --to is then the present placement unless given")
	cmd.Flags().StringVar(&f.htmlPath, "html", "", "also write a self-contained page to this `file`")
	cmd.Flags().StringVar(&f.movesPath, "moves", "", "also write each moved key to this `file`, as JSON lines")
	f.memory, f.json = memoryFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.run(cmd) }
	return cmd
}

func (f *planFlags) isRange() bool {
	return slices.ContainsFunc(f.to, func(r countRange) bool { return r.isRange })
}

func (f *planFlags) check(cmd *cobra.Command) error {
	switch {
	case len(f.source.topics) > 1:
		return errors.New("plan takes one topic")
	case cmd.Flags().Changed("to-key-schema") && f.keySchema < 1:
		return errors.New("--to-key-schema takes a schema's id")
	case f.keySchema != 0 && !f.source.given():
		return errors.New("--to-key-schema needs your own keys: give -t or --file")
	case f.to == nil && (f.keySchema == 0 || f.from == nil && f.source.file != ""):
		return errors.New("give the new placement, as in --to java@24, or a range, as in --to java@12..48")
	case f.isRange() && len(f.to) > 1:
		return errors.New("a range of counts must be the only --to")
	}
	return f.source.check()
}

func (f *planFlags) run(cmd *cobra.Command) error {
	if err := f.check(cmd); err != nil {
		return err
	}
	schemas, err := f.schemas.open(f.source.connection)
	if err != nil {
		return err
	}
	files := outputs{taken: []string{f.source.file, f.source.connection.File, f.schemas.file}}
	defer files.discard()
	html, htmlErr := files.create(f.htmlPath)
	moves, movesErr := files.create(f.movesPath)
	if err := cmp.Or(htmlErr, movesErr); err != nil {
		return err
	}
	config := plan.Config{Memory: f.memory(), OptionalFlows: f.isRange()}
	if moves != nil {
		config.OnMove = report.Moves(moves)
	}
	var keySchema *keySchemaTrial
	if f.keySchema != 0 {
		if keySchema, err = f.startKeySchemaTrial(cmd, schemas, &config); err != nil {
			return err
		}
		defer keySchema.Close()
	}

	var result report.Plan
	err = f.source.one(cmd, func(s source.Source) (err error) {
		if f.isRange() && s.Offsets != nil {
			return errors.New("--limit takes as much from a busy partition as from a quiet one, so it cannot rank counts: sample with --since")
		}
		if config.From, config.To, err = f.placements(s.Partitions, schemas); err != nil {
			return err
		}
		result, err = f.weigh(cmd.Context(), config, s, schemas, keySchema)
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
	case *f.json:
		return result.JSON(cmd.OutOrStdout())
	default:
		return result.Text(cmd.OutOrStdout())
	}
}

// placements takes the source's partition count, or 0 if it does not tell.
func (f *planFlags) placements(partitions int, schemas *registry.Schemas) (from *core.Scheme, to []core.Scheme, err error) {
	if f.from != nil {
		scheme, err := withSchemas(f.from.At(cmp.Or(f.from.Count(), partitions)), schemas)
		if err != nil {
			return nil, nil, err
		}
		from = &scheme
	}
	if f.to == nil {
		return from, []core.Scheme{*from}, nil
	}
	for _, r := range f.to {
		scheme, err := withSchemas(r.scheme, schemas)
		if err != nil {
			return nil, nil, err
		}
		for n := r.first; n <= r.last; n++ {
			to = append(to, scheme.At(n))
		}
	}
	return from, to, nil
}

// weigh reads a source, and advises on each change. The trial may be nil.
func (f *planFlags) weigh(ctx context.Context, config plan.Config, s source.Source, schemas *registry.Schemas, keySchema *keySchemaTrial) (report.Plan, error) {
	planner, err := plan.New(config)
	if err != nil {
		return report.Plan{}, err
	}
	add := func(records []record.Record) error { return planner.Add(records...) }
	if keySchema != nil {
		add = keySchema.around(ctx, add)
	}
	var extent advice.Extent
	var sample advice.Sample
	info, readErr := s.ReadAll(ctx, func(records []record.Record) error {
		if s.Topic {
			extent.Add(records)
		} else if config.From == nil && slices.ContainsFunc(records, func(r record.Record) bool { return r.Partition == record.Unknown }) {
			return fmt.Errorf("give --from: there are no partitions in %s", s.Name)
		}
		return cmp.Or(sample.Add(records), add(records))
	})
	results, planErr := planner.Results() // even after an error, so that no move is still being written
	if err := cmp.Or(readErr, planErr, f.checkKeysDecode(results, info)); err != nil {
		return report.Plan{}, err
	}

	oldest, biggest := extent.Oldest(), extent.Biggest()
	if info.Sample != "" {
		oldest, biggest = record.Unknown, record.Unknown
	}
	facts := advice.Facts{Source: info, Risks: advice.Retention(info.Name, info.Settings, oldest, biggest)}
	if facts.Groups, err = sample.Groups(ctx, info, advice.Move{From: config.From, To: config.To, Schemas: schemas, NewSchema: keySchema != nil}); err != nil {
		return report.Plan{}, err
	}
	if keySchema != nil {
		if facts.KeySchema, err = keySchema.outcome(); err != nil {
			return report.Plan{}, err
		}
	}
	weighed := report.Plan{Source: info, KeySchema: facts.KeySchema}
	for _, r := range results {
		weighed.Changes = append(weighed.Changes, report.Change{Result: r, Advice: advice.For(r, facts, f.commandLine(info, r))})
	}
	if f.isRange() {
		weighed.Ranking = new(advice.Rank(results, info))
	}
	return weighed, nil
}

// checkKeysDecode refuses a plan whose figures would say nothing.
func (f *planFlags) checkKeysDecode(results []plan.Result, from source.Info) error {
	for _, r := range results {
		switch {
		case r.Undecodable > 0 && from.Synthetic:
			return errors.New("synthetic keys are integers as text, which this placement cannot read: give -t or --file")
		case r.Undecodable == 0 || r.Decoded > 0:
		case f.keySchema != 0:
			return fmt.Errorf("no key in %s can be rewritten under schema %d and placed: %w", from.Name, f.keySchema, r.Refusals[0].Err)
		default:
			return fmt.Errorf("no key in %s decodes, so nothing can be planned: %w", from.Name, r.Refusals[0].Err)
		}
	}
	return nil
}
