// Package overview audits many topics within one memory budget, and ranks them.
package overview

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/rules"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

const (
	topicsAtOnce = 8

	// An audit is taken to need room for its fetches and samples, and for a new key at every offset.
	fetchBytes     = 16 << 20
	sampleBytes    = 16 << 20
	bytesPerOffset = 160
)

// Config says which topics to audit, and how much of each.
type Config struct {
	Cluster  *topic.Cluster
	Rules    rules.Set
	Window   source.Window
	Audit    audit.Config    // for every topic; its Memory is for all together, and the rules set its Expect
	Progress source.Progress // in topics
}

// Run fails only if the cluster does not list its topics, or ctx ends.
func Run(ctx context.Context, config Config) (Overview, error) {
	selection, err := config.Rules.Select(ctx, config.Cluster)
	if err != nil {
		return Overview{}, err
	}
	config.Cluster.ReadCleanupPolicies(ctx, selection.Entries())
	rows, err := config.auditAll(ctx, selection.Topics)
	if err != nil {
		return Overview{}, err
	}

	o := Overview{Window: config.Window, Internal: selection.Internal}
	for i, r := range config.Rules.Rules {
		if selection.Matches[i] == 0 {
			o.Unmatched = append(o.Unmatched, r)
		}
	}
	for _, j := range config.Rules.Joins {
		o.Joins = append(o.Joins, newJoin(j, selection, rows))
	}
	o.Rows = slices.SortedStableFunc(slices.Values(rows), worstFirst)
	return o, nil
}

// auditAll runs small topics side by side. One that may need the whole budget runs
// alone, so its figures are as exact as in an audit of its own.
func (c Config) auditAll(ctx context.Context, topics []rules.Topic) ([]Row, error) {
	rows, budget := make([]Row, len(topics)), semaphore.NewWeighted(c.Audit.Memory)
	var done atomic.Int64
	var auditing errgroup.Group
	auditing.SetLimit(topicsAtOnce)
	for i, t := range topics {
		auditing.Go(func() error {
			rows[i] = c.audit(ctx, t, budget)
			c.Progress(done.Add(1), int64(len(topics)))
			return nil
		})
	}
	_ = auditing.Wait()
	return rows, context.Cause(ctx)
}

func (c Config) audit(ctx context.Context, t rules.Topic, budget *semaphore.Weighted) Row {
	unread := func(err error) Row {
		return Row{Outcome: audit.Unreadable(source.Info{Name: t.Name, Topic: true}, err)}
	}
	if t.Err != nil {
		return unread(t.Err)
	}
	var toRead int64
	for p := range t.Partitions {
		offsets := max(t.Bounds.Stable[p]-t.Bounds.Start[p], 0)
		toRead += min(offsets, cmp.Or(c.Window.Limit, offsets))
	}
	share := min(fetchBytes+sampleBytes+min(toRead, c.Audit.Memory)*bytesPerOffset, c.Audit.Memory)
	if err := budget.Acquire(ctx, share); err != nil {
		return unread(err)
	}
	defer budget.Release(share)

	s, err := c.open(ctx, t)
	if err != nil {
		return unread(err)
	}
	config := c.Audit
	config.Expect, config.Alone = t.Expect(), !c.Rules.IsJoined(t.Name)
	return Row{Outcome: audit.Run(ctx, config, s), Impossible: t.CheckCount()}
}

func (c Config) open(ctx context.Context, t rules.Topic) (source.Source, error) {
	reader, quiet := t.Within(fetchBytes), func(_, _ int64) {}
	if c.Window.Limit == 0 { // its turn may come hours after its bounds were read, and retention has moved on
		return source.Topic(ctx, reader, c.Window, quiet)
	}
	return source.TopicWithin(ctx, reader, t.Bounds, c.Window, quiet)
}
