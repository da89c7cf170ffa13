package main

import (
	"cmp"
	"context"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/advice"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/core"
)

// newestRecords are enough to show how a topic is written now.
func newestRecords(ctx context.Context, t *topic.Topic) (source.Source, error) {
	return source.Topic(ctx, t, source.Window{Limit: max(advice.SampleRecords/int64(t.Partitions), 16)}, func(int64, int64) {})
}

// refuseScattering stops a copy that would part records which the source keeps together.
func refuseScattering(ctx context.Context, m *migrate.Migration) error {
	if m.Back { // the way back restores the old placement, whatever the new one gathered
		return nil
	}
	newest, err := newestRecords(ctx, m.Source)
	if err != nil {
		return err
	}
	var sample advice.Sample
	if err := newest.Read(ctx, sample.Add); err != nil {
		return err
	}
	groups, err := sample.Groups(ctx, newest.Info, advice.Move{To: []core.Scheme{m.Placement}, Schemas: m.Schemas, NewSchema: m.KeySchema != 0})
	if err != nil {
		return err
	}
	if scattering := groups.ScatteredBy(m.Placement); scattering != nil {
		return migrate.Stopf(migrate.Rehash, "topic %s: %s", m.Source.Name, scattering)
	}
	return nil
}

// sourcePlacement returns the placement for the way back: the given one, that of
// an earlier run, or that of the source's one current writer.
func sourcePlacement(ctx context.Context, config migrate.Config, given *core.Scheme) (core.Scheme, error) {
	old, err := config.From.Cluster.Open(ctx, config.From.Name)
	if err != nil {
		return core.Scheme{}, err
	}
	if given != nil {
		return withSchemas(given.At(cmp.Or(given.Count(), old.Partitions)), config.Schemas)
	}
	earlier, err := config.Reversed(core.Scheme{}).StoredPlacement(ctx, old)
	if err != nil || earlier != "" {
		scheme, parseErr := core.Parse(earlier)
		if err := cmp.Or(err, parseErr); err != nil {
			return scheme, err
		}
		return withSchemas(scheme, config.Schemas)
	}
	return presentPlacement(ctx, old, config)
}

// presentPlacement returns that of a topic's one current writer, unless its keys
// leave a choice that would matter for other keys.
func presentPlacement(ctx context.Context, old *topic.Topic, config migrate.Config) (core.Scheme, error) {
	newest, err := newestRecords(ctx, old)
	if err != nil {
		return core.Scheme{}, err
	}
	found := audit.Run(ctx, audit.Config{Schemas: config.Schemas, Memory: int64(config.Memory.ForQueues()), Alone: true}, newest)
	if found.Err != nil {
		return core.Scheme{}, found.Err
	}
	current := found.CurrentWriters()
	if len(current) != 1 || found.Unexplained > 0 {
		return core.Scheme{}, migrate.Stopf(migrate.NamePlacement, "an audit of topic %s finds no one placement: its verdict is %s", old.Name, found.Verdict)
	}
	if others := current[0].Alternatives; len(others) > 0 {
		return core.Scheme{}, migrate.Stopf(migrate.NamePlacement, "topic %s fits %s, and also %s, which would place some new keys elsewhere",
			old.Name, current[0].Placement, others[0])
	}
	return current[0].Placement, nil
}
