package migrate

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// SourceLoss says why the copy cannot go on from a checkpoint, if the source has
// lost records since. Some brokers move the start as they compact, which is no loss.
func (m *Migration) SourceLoss(c *journal.Checkpoint, source topic.Bounds) error {
	for p, start := range source.Start {
		switch next := c.Done.Source.At(p); {
		case next < start && m.Source.Settings.Expires():
			return m.deletedUncopied(p, next, start)
		case next > source.End[p]:
			return fmt.Errorf("topic %s, partition %d has lost records that were copied: it ends at %d, not %d", m.From.Name, p, source.End[p], next)
		}
	}
	return nil
}

// CheckNoneDeleted fails if retention has overtaken a read of what is to be copied.
func (m *Migration) CheckNoneDeleted(cursors []*topic.Cursor) error {
	for _, c := range cursors {
		if c.Deleted > 0 && m.Source.Settings.Expires() {
			return m.deletedUncopied(c.Partition, c.KeptFrom-c.Deleted, c.KeptFrom)
		}
	}
	return nil
}

func (m *Migration) deletedUncopied(partition int, from, end int64) error {
	return fmt.Errorf("topic %s, partition %d: offsets %d to %d were deleted before they were copied, so its retention is too short for this copy",
		m.From.Name, partition, from, end-1)
}

// TombstoneLoss is for a topic in which compaction has removed something that
// the copy had not read. It returns an error if that may have been a tombstone.
func TombstoneLoss(t *topic.Topic, c *journal.Checkpoint) error {
	kept, behind := t.Settings.Limit("delete.retention.ms"), time.Now().UnixMilli()-c.SinceMs
	if behind <= kept {
		return nil
	}
	return fmt.Errorf("the copy is %v behind topic %s, whose delete.retention.ms is %d, so a tombstone may have gone",
		time.Duration(behind)*time.Millisecond, t.Name, kept)
}

// Obstacle returns the error with which a copy would refuse to catch up, or nil.
// It takes what Inspect returned.
func (m *Migration) Obstacle(ctx context.Context, stored Stored, tail *Tail, source topic.Bounds) error {
	c := stored.Checkpoint
	if c == nil {
		return cmp.Or(m.CheckUnused(ctx, stored), m.CheckRetention())
	}
	if err := m.SourceLoss(c, source); err != nil {
		return tail.StartAgain(err)
	}
	if loss := TombstoneLoss(m.Source, c); loss != nil && m.Source.Settings.Compacted() {
		rest := topic.Cursors(c.Done.Source, source.Stable)
		if err := m.Read(ctx, "checking", m.Source, rest, func(*record.Record) error { return nil }); err != nil {
			return err
		}
		if topic.Sum(rest, func(c *topic.Cursor) int64 { return c.Vacant + c.Deleted }) > 0 {
			return tail.StartAgain(loss)
		}
	}
	return m.CheckRetention()
}
