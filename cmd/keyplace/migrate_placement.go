package main

import (
	"cmp"
	"context"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/core"
)

// auditNewest finds how a topic's newest records were placed.
func auditNewest(ctx context.Context, t *topic.Topic, config migrate.Config) (audit.Result, error) {
	const records = 20_000
	newest, err := source.Topic(ctx, t, source.Window{Limit: max(records/int64(t.Partitions), 16)}, func(int64, int64) {})
	if err != nil {
		return audit.Result{}, err
	}
	outcome := audit.Run(ctx, audit.Config{Memory: int64(config.Memory.ForQueues())}, newest)
	return outcome.Result, outcome.Err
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

// presentPlacement returns that of a topic's one current writer.
func presentPlacement(ctx context.Context, old *topic.Topic, config migrate.Config) (core.Scheme, error) {
	found, err := auditNewest(ctx, old, config)
	if err != nil {
		return core.Scheme{}, err
	}
	var current []audit.Writer
	for _, w := range found.Writers {
		if !w.Past {
			current = append(current, w)
		}
	}
	if len(current) != 1 || found.Unexplained > 0 {
		return core.Scheme{}, migrate.Stopf(migrate.NamePlacement, "an audit of topic %s finds no one placement: its verdict is %s", old.Name, found.Verdict)
	}
	return current[0].Placement, nil
}
