package migrate

import (
	"context"
	"math"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/internal/keytable"
)

const lookingAhead = "checking what is still to come"

// safeEnd returns how far the leg can go without making a record late: one
// that an open transaction holds back, or that has been written since the leg
// began. Newest is the leg's newest timestamp. If timestamps are so tangled that
// there is no such end nearby, it returns the leg's own, and the next run names
// the keys.
func (c *copier) safeEnd(ctx context.Context, l leg, newest int64) ([]int64, error) {
	now, err := c.source.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	coming := comingRecords{byKey: map[uint64][]stamp{}, oldest: math.MaxInt64}
	end, seenFrom := l.to, now.End
	for range 32 { // what a cut leaves out is still to come too
		err := c.read(ctx, lookingAhead, c.source.Uncommitted(), topic.Cursors(end, seenFrom), func(r *topic.Record) error {
			if _, ordered, _ := c.place(r.Key, r.Partition); ordered && r.Timestamp <= newest {
				coming.add(r)
			}
			return nil
		})
		if err != nil || len(coming.byKey) == 0 {
			return end, err
		}
		seenFrom = end
		if end, err = c.cut(ctx, leg{from: l.from, to: end}, &coming); err != nil || slices.Equal(end, seenFrom) {
			return end, err
		}
	}
	return l.to, nil
}

// cut returns where each partition of the leg would first overtake a coming record.
func (c *copier) cut(ctx context.Context, l leg, coming *comingRecords) ([]int64, error) {
	cursors, end := l.cursors(), slices.Clone(l.to)
	if coming.oldest > 0 {
		recent, err := c.source.OffsetsAt(ctx, coming.oldest)
		if err != nil {
			return nil, err
		}
		for p, cursor := range cursors {
			cursor.Next = max(cursor.Next, recent[p])
		}
	}
	return end, c.read(ctx, lookingAhead, c.source, cursors, func(r *topic.Record) error {
		if coming.overtakenBy(r) {
			end[r.Partition] = min(end[r.Partition], r.Offset)
		}
		return nil
	})
}

// comingRecords holds the oldest of each key's records in each partition, for
// up to a million keys.
type comingRecords struct {
	byKey  map[uint64][]stamp
	oldest int64
}

func (c *comingRecords) add(r *topic.Record) {
	key := keytable.Of(r.Key).Rank()
	stamps := c.byKey[key]
	if i := slices.IndexFunc(stamps, func(s stamp) bool { return s.partition == r.Partition }); i >= 0 {
		stamps[i].timestamp = min(stamps[i].timestamp, r.Timestamp)
	} else if len(c.byKey) < 1<<20 {
		c.byKey[key] = append(stamps, stamp{timestamp: r.Timestamp, partition: r.Partition})
	}
	c.oldest = min(c.oldest, r.Timestamp)
}

func (c *comingRecords) overtakenBy(r *topic.Record) bool {
	return r.Key != nil && slices.ContainsFunc(c.byKey[keytable.Of(r.Key).Rank()], func(s stamp) bool {
		return s.partition != r.Partition && s.timestamp <= r.Timestamp
	})
}
