package migrate

import (
	"context"
	"math"
	"slices"

	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/internal/topic"
)

const lookingAhead = "checking what is still to come"

// safeEnd returns how far the leg can go without making a record late: one
// that an open transaction holds back, or that has been written since the leg
// began. Newest is the leg's newest timestamp.
func (c *copier) safeEnd(ctx context.Context, l leg, newest int64) ([]int64, error) {
	// What a cut leaves out is still to come too, which matters if timestamps are out of order.
	for range 8 {
		horizon, err := c.horizon(ctx, l, newest)
		if err != nil || horizon == math.MaxInt64 {
			return l.to, err
		}
		recent, err := c.since(ctx, l, horizon)
		if l.to = slices.Clone(l.to); err == nil {
			err = c.read(ctx, lookingAhead, c.source, recent, func(r *topic.Record) error {
				if r.Timestamp >= horizon {
					l.to[r.Partition] = min(l.to[r.Partition], r.Offset)
				}
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return padded(l.from.Source, len(l.to)), nil
}

// horizon returns the oldest timestamp past the leg's end that is no newer than
// a record of the same key within it, in another partition; or math.MaxInt64.
func (c *copier) horizon(ctx context.Context, l leg, newest int64) (int64, error) {
	const maxKeys = 1 << 20
	now, err := c.source.Bounds(ctx)
	if err != nil {
		return 0, err
	}
	coming, oldest := map[uint64][]stamp{}, int64(math.MaxInt64)
	err = c.read(ctx, lookingAhead, c.source.Uncommitted(), topic.Cursors(l.to, now.End), func(r *topic.Record) error {
		if _, ordered, _ := c.place(r.Key, r.Partition); !ordered || r.Timestamp > newest {
			return nil
		}
		key := keytable.Of(r.Key).Rank()
		covers := func(s stamp) bool { return s.partition == r.Partition && s.timestamp <= r.Timestamp }
		if oldest = min(oldest, r.Timestamp); len(coming) < maxKeys && !slices.ContainsFunc(coming[key], covers) {
			coming[key] = append(coming[key], stamp{timestamp: r.Timestamp, partition: r.Partition})
		}
		return nil
	})
	if err != nil || len(coming) == 0 {
		return oldest, err
	}

	recent, err := c.since(ctx, l, oldest)
	if err != nil {
		return 0, err
	}
	horizon := int64(math.MaxInt64)
	err = c.read(ctx, lookingAhead, c.source, recent, func(r *topic.Record) error {
		if len(coming) == maxKeys && r.Timestamp >= oldest { // too many to tell apart
			horizon = oldest
		}
		for _, s := range coming[keytable.Of(r.Key).Rank()] {
			if s.partition != r.Partition && s.timestamp <= r.Timestamp {
				horizon = min(horizon, s.timestamp)
			}
		}
		return nil
	})
	return horizon, err
}

// since returns the part of the leg that can hold a timestamp this new or newer.
func (c *copier) since(ctx context.Context, l leg, timestamp int64) ([]*topic.Cursor, error) {
	cursors := l.cursors()
	if timestamp <= 0 {
		return cursors, nil
	}
	offsets, err := c.source.OffsetsAt(ctx, timestamp)
	for p, cursor := range cursors {
		cursor.Next = max(cursor.Next, offsets[p])
	}
	return cursors, err
}
