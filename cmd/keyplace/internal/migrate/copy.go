package migrate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// CopyOptions tune Copy.
type CopyOptions struct {
	DryRun bool
	Rate   int           // records a second, or 0
	Lease  time.Duration // how long this copy may be silent before another takes over

	// Reordering is told of conflicts before AnyOrder writes them, since a run
	// that resumes after a crash cannot know of them.
	Reordering func([]Conflict) error
}

// Copied is what a run did, or in a dry run would do.
type Copied struct {
	DryRun         bool
	Created        bool // the target
	Records, Bytes int64
	SplitKeys      int64 // merged by timestamp
	Held           []int // source partitions that an open transaction holds back
	Deferred       int64 // offsets left for the next run, because older ones of their keys are still to come

	// Conflicts counts the keys whose order cannot be kept or decided. Unless
	// AnyOrder is set, they have Stopped the copy before any was written.
	Conflicts int64
	Examples  []Conflict
	Stopped   bool
}

type copier struct {
	*migration
	CopyOptions
	journal *journal
	state   checkpoint
	resumed bool
	proven  []bool // the target partitions in which this run has read a write back
	result  Copied
}

// Copy brings the target up to the source's present committed end.
func Copy(ctx context.Context, config Config, options CopyOptions) (Copied, error) {
	m, err := open(ctx, config)
	if err != nil {
		return Copied{}, err
	}
	c := &copier{migration: m, CopyOptions: options, result: Copied{DryRun: options.DryRun, Created: m.target == nil}}
	c.proven = make([]bool, m.To.Count())
	stored, err := m.stored(ctx)
	if err != nil {
		return Copied{}, err
	}
	if options.DryRun {
		err = c.run(ctx, stored)
	} else if err = c.claim(ctx, stored); err == nil {
		stored = c.journal.mine.Checkpoint
		err = c.journal.hold(ctx, func(ctx context.Context) error { return c.run(ctx, stored) })
	}
	return c.result, err
}

// claim creates the topics that are missing, and becomes their one writer.
func (c *copier) claim(ctx context.Context, stored *checkpoint) error {
	progress, err := openIfExists(ctx, c.Cluster, journalName(c.Target))
	if err == nil && progress == nil {
		_, _, err = c.resumable(ctx, stored) // so that a refusal leaves no topic behind
	}
	if err == nil && c.target == nil {
		c.target, err = c.Cluster.Create(ctx, c.Target, c.To.Count(), c.source.Replicas, c.targetSettings())
	}
	if err == nil && progress == nil {
		progress, err = c.Cluster.Create(ctx, journalName(c.Target), 1, c.target.Replicas, journalSettings)
	}
	if err == nil {
		c.journal, err = claim(ctx, c.Cluster, progress, c.Lease, func() { c.Progress("waiting for the last copy's lease", 0, -1) })
	}
	return err
}

func (c *copier) run(ctx context.Context, stored *checkpoint) error {
	began := time.Now()
	stored, targetEnds, err := c.resumable(ctx, stored)
	if err != nil {
		return err
	}
	bounds, err := c.source.Bounds(ctx)
	if err != nil {
		return err
	}
	c.result.Held = bounds.Held()
	if stored != nil {
		c.state, c.resumed = *stored, true
		err = c.resume(bounds)
	} else {
		err = c.begin(ctx, began, position{bounds.Start, targetEnds})
	}
	if err != nil {
		return err
	}

	if round := c.state.Round; round != nil {
		// Each of its batches is in the target whole, or not at all.
		landed := make([]bool, len(targetEnds))
		for p, end := range targetEnds {
			landed[p] = end > c.state.Done.Target[p]
		}
		to := padded(round.Source, c.source.Partitions)
		for p, next := range c.state.Done.Source {
			to[p] = max(to[p], next)
		}
		if err := c.copy(ctx, leg{position{c.state.Done.Source, targetEnds}, to, landed}); err != nil || c.result.Stopped {
			return err
		}
	}
	if err := c.copy(ctx, leg{from: c.state.Done, to: bounds.Stable}); err != nil || c.result.Stopped || c.DryRun {
		return err
	}
	if c.result.Deferred == 0 {
		c.state.SinceMs = began.UnixMilli()
	}
	return c.journal.save(ctx, c.state)
}

func (c *copier) begin(ctx context.Context, now time.Time, start position) (err error) {
	c.state = checkpoint{SourceID: topicID(c.source), Placement: c.To.String(), SinceMs: now.UnixMilli(), Done: start}
	if !c.DryRun {
		c.state.TargetID = topicID(c.target)
		c.state.ProducerID, err = c.Cluster.NewProducer(ctx)
	}
	return err
}

// resume checks that the source has lost nothing since the checkpoint.
func (c *copier) resume(source topic.Bounds) error {
	next := padded(c.state.Done.Source, c.source.Partitions)
	for p, start := range source.Start {
		if next[p] < start && c.source.Expires() {
			return fmt.Errorf("topic %s, partition %d: offsets %d to %d were deleted before they were copied", c.Source, p, next[p], start-1)
		} else if next[p] > source.Stable[p] {
			return fmt.Errorf("topic %s, partition %d has lost records that were copied: it ends at %d, not %d", c.Source, p, source.Stable[p], next[p])
		}
	}
	if slices.Equal(next, source.Stable) {
		return nil
	}
	for p, start := range source.Start { // some brokers move the start as they compact
		next[p] = max(next[p], start)
	}
	c.state.Done.Source = next
	return c.checkTombstonesKept()
}

// checkTombstonesKept fails once the source may have dropped a tombstone for a
// value that is already in the target, where it would live on.
func (c *copier) checkTombstonesKept() error {
	kept, behind := c.source.Number("delete.retention.ms", 0), time.Now().UnixMilli()-c.state.SinceMs
	if !c.source.Compacted() || behind <= kept {
		return nil
	}
	return fmt.Errorf("the copy is %v behind topic %s, whose delete.retention.ms is %d, so a tombstone may have gone: delete topic %s and copy again",
		time.Duration(behind)*time.Millisecond, c.Source, kept, c.Target)
}

// A leg is a stretch of the source to copy.
type leg struct {
	from   position
	to     []int64
	landed []bool // if it finishes a round: the target partitions that already have their part
}

func (l leg) cursors() []*topic.Cursor { return topic.Cursors(padded(l.from.Source, len(l.to)), l.to) }

func (l leg) skips(target int) bool { return l.landed != nil && l.landed[target] }

// copy checks a leg, writes it, and moves c.state to its end.
func (c *copier) copy(ctx context.Context, l leg) error {
	var order schedule
	defer order.waits.Close()
	l, s, err := c.prepare(ctx, l)
	if err == nil && s.split != nil {
		c.result.SplitKeys += s.splitKeys
		err = c.plan(ctx, l, s, &order)
	}
	if c.result.Stopped = c.result.Conflicts > 0 && !c.AnyOrder; err != nil || c.result.Stopped {
		return err
	}
	reached, written := position{l.to, l.from.Target}, s.tally
	if !c.DryRun && s.records > 0 {
		if reached.Target, written, err = c.write(ctx, l, &order); err != nil {
			return err
		}
	}
	switch {
	case written.records != s.records && !c.source.Compacted():
		return fmt.Errorf("topic %s gave %d records, and then %d for the same offsets", c.Source, s.records, written.records)
	case written.tombstones < s.tombstones:
		err = c.checkTombstonesKept()
	}
	c.result.Records += written.records
	c.result.Bytes += written.bytes
	c.state.Done, c.state.Round = reached, nil
	return err
}

// prepare reads a leg, and shortens it if it must.
func (c *copier) prepare(ctx context.Context, l leg) (_ leg, s survey, err error) {
	if s, err = c.survey(ctx, l); err == nil && l.landed == nil && s.records > 0 {
		var end []int64
		if end, err = c.safeEnd(ctx, l, s.newest); err == nil && !slices.Equal(end, l.to) {
			l.to, c.result.Deferred = end, topic.Span(topic.Cursors(end, l.to))
			s, err = c.survey(ctx, l)
		}
	}
	if err == nil && c.resumed && topic.Span(l.cursors()) > 0 { // again, now that they have been read
		err = c.checkTombstonesKept()
	}
	return l, s, err
}

type tally struct{ records, bytes, tombstones int64 }

func (t *tally) add(r *topic.Record) {
	t.records++
	if t.bytes += int64(len(r.Key) + len(r.Value)); r.Value == nil {
		t.tombstones++
	}
}
