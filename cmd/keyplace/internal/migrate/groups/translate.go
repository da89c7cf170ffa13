package groups

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// A translation is where a reader starts on one target.
type translation struct {
	offsets          topic.Offsets
	unread, replayed int64
}

// A backlog is what a reader has not read of the source.
type backlog struct {
	next      topic.Offsets
	originals int64 // those that have been copied
	oldest    int64 // of their timestamps

	// A migration the other way may have brought records of the target's own into the source.
	returned     int64
	returnedFrom topic.Offsets // by target partition, the first of them
}

// translate starts a reader, in each target partition, at the first of these:
// a copy of a record that it has not read, a record of the target's own that it
// has not read, and the end of the copies. It has read all that is below floor.
func (t *movingTopic) translate(ctx context.Context, offsets, floor Offsets) (translation, error) {
	b, err := t.readBacklog(ctx, offsets, floor)
	if err != nil {
		return translation{}, err
	}
	// A search by time saves reading the target whole, if it then finds every copy.
	searched := t.targetBounds.Start
	if b.next.Reaches(t.sourceBounds.Start) {
		searched = t.stored.Checkpoint.Done.Target
	}
	if b.next.Reaches(t.sourceBounds.Start) && b.originals > 0 {
		if searched, err = t.Target.OffsetsAt(ctx, b.oldest, searched); err != nil {
			return translation{}, err
		}
	}
	translated, found, err := t.scanTarget(ctx, b, searched, floor)
	if err == nil && found < b.originals && !t.targetBounds.Start.Reaches(searched) {
		translated, found, err = t.scanTarget(ctx, b, t.targetBounds.Start, floor)
	}
	if err == nil && found < b.originals && t.Target.Settings.Expires() && slices.Max(t.targetBounds.Start) > 0 {
		err = t.unreadRemoved()
	}
	return translated, err
}

func (t *movingTopic) unreadRemoved() error {
	return fmt.Errorf("retention may have removed unread records from topic %s: let the reader drain topic %s first", t.Into.Name, t.From.Name)
}

// hasLost reports whether the target has removed a record of its own that a reader has yet to read, and that has not expired.
func (t *movingTopic) hasLost(own migrate.Original, floor Offsets) bool {
	removed := t.Target.Settings.Expires() && own.Offset < t.targetBounds.Start.At(own.Partition)
	expired := time.Now().UnixMilli()-own.Timestamp > t.Source.Settings.Retention("retention.ms")
	return removed && !expired && own.Offset >= floor[int32(own.Partition)]
}

func (t *movingTopic) readBacklog(ctx context.Context, offsets, floor Offsets) (*backlog, error) {
	source, copied := t.sourceBounds, t.stored.Checkpoint.Done.Source
	b := &backlog{next: make(topic.Offsets, len(source.End)), oldest: math.MaxInt64} // with no offset, it has read nothing
	for p, offset := range offsets {
		if p < 0 || int(p) >= len(b.next) {
			return nil, fmt.Errorf("topic %s has no partition %d", t.From.Name, p)
		} else if offset > source.End[p] {
			return nil, fmt.Errorf("topic %s, partition %d ends at %d, so offset %d is from another topic", t.From.Name, p, source.End[p], offset)
		}
		b.next[p] = max(offset, 0)
	}
	b.returnedFrom = slices.Repeat(topic.Offsets{math.MaxInt64}, t.Target.Partitions)
	targetMark := migrate.MarkOf(t.Target)
	err := t.Read(ctx, "reading the source", t.Source, topic.Cursors(b.next.AtLeast(source.Start), source.Stable), func(r *record.Record) error {
		if own, returned := targetMark.Read(r); returned {
			if t.hasLost(own, floor) {
				return t.unreadRemoved()
			}
			b.addReturned(own)
		} else if r.Offset < copied.At(r.Partition) {
			b.originals++
			b.oldest = min(b.oldest, r.Timestamp)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	behindOpenTransactions := b.next.AtLeast(source.Stable)
	return b, t.ReadReturned(ctx, t.opposite.Checkpoint, behindOpenTransactions, func(_ *record.Record, own migrate.Original) error {
		b.addReturned(own)
		return nil
	})
}

func (b *backlog) addReturned(own migrate.Original) {
	if own.Partition < len(b.returnedFrom) {
		b.returned++
		b.returnedFrom[own.Partition] = min(b.returnedFrom[own.Partition], own.Offset)
	}
}

// scanTarget reads the target from where unread copies may begin. It also
// returns how many of those it found that the source still has.
func (t *movingTopic) scanTarget(ctx context.Context, b *backlog, from topic.Offsets, floor Offsets) (_ translation, found int64, err error) {
	end := t.stored.Checkpoint.Done.Target.Padded(t.Target.Partitions)
	unseenFrom := t.stored.Checkpoint.DirectFrom() // the target's own records from here on are in no other topic
	if opposite := t.opposite.Checkpoint; opposite != nil {
		unseenFrom = opposite.Done.Source
	}
	translated, cursors := translation{offsets: slices.Clone(end)}, topic.Cursors(from, end)
	for p, c := range cursors {
		c.Next = max(min(c.Next, unseenFrom.At(p), b.returnedFrom[p]), t.targetBounds.Start[p])
	}
	var ownInBoth int64
	sourceMark := migrate.MarkOf(t.Source)
	// A record of an open transaction is unread too.
	err = t.Read(ctx, "reading the target", t.Target.Uncommitted(), cursors, func(r *record.Record) error {
		original, isCopy := sourceMark.Read(r)
		unread := r.Offset >= min(unseenFrom.At(r.Partition), b.returnedFrom[r.Partition])
		if isCopy {
			unread = original.Offset >= b.next.At(original.Partition)
		}
		if isCopy && unread && original.Offset >= t.sourceBounds.Start.At(original.Partition) {
			found++
		}
		switch start := &translated.offsets[r.Partition]; {
		case r.Offset < floor[int32(r.Partition)]:
		case !unread && r.Offset > *start:
			translated.replayed++
		case unread:
			*start = min(*start, r.Offset)
			if isCopy {
				translated.unread++
			} else if r.Offset < unseenFrom.At(r.Partition) {
				ownInBoth++
			}
		}
		return nil
	})
	translated.replayed += max(ownInBoth-b.returned, 0)
	for p := range translated.offsets {
		translated.offsets[p] = max(translated.offsets[p], floor[int32(p)])
	}
	return translated, found, err
}
