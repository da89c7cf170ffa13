package migrate

import (
	"context"
	"math"
	"slices"

	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/internal/spill"
	"github.com/keyplace/keyplace/internal/topic"
)

const maxConflicts = 100

// A Conflict is a record that would follow one of its key's from another
// partition, though it is not newer.
type Conflict struct {
	Key                       []byte
	Partition, OtherPartition int
	Offset                    int64
	Timestamp, OtherTimestamp int64
}

// A survey is what reading a leg shows before any of it is written.
type survey struct {
	tally
	oldest int64   // the oldest timestamp of a keyed record
	split  *keySet // nil if no key is in two partitions
}

// survey also adds the leg's split keys and conflicts to the result.
func (c *copier) survey(ctx context.Context, l leg) (s survey, err error) {
	type sighting struct {
		key       uint64
		partition int32
	}
	var sightings spill.Buckets[sighting]
	defer sightings.Close()
	sight := func(key []byte, partition int) error {
		f := keytable.Of(key)
		return sightings.Add(f.Shard(), sighting{f.Rank(), int32(partition)})
	}

	s.oldest = math.MaxInt64
	err = c.read(ctx, "checking", c.source, l.cursors(), func(r *topic.Record) error {
		partition, ordered, err := c.placeSource(r)
		if err != nil || l.skips(partition) {
			return err
		}
		if s.add(r); !ordered {
			return nil
		}
		s.oldest = min(s.oldest, r.Timestamp)
		return sight(r.Key, r.Partition)
	})
	if err == nil {
		err = c.eachRival(ctx, s.oldest, func(r *topic.Record, from origin) error { return sight(r.Key, from.partition) })
	}

	const several = -1
	homes := map[uint64]int32{}
	for bucket := 0; bucket <= math.MaxUint8 && err == nil; bucket++ {
		clear(homes)
		err = sightings.Each(uint8(bucket), func(seen *sighting) {
			switch home, known := homes[seen.key]; {
			case !known:
				homes[seen.key] = seen.partition
			case home != seen.partition && home != several:
				if homes[seen.key] = several; s.split == nil {
					s.split = new(keySet)
				}
				s.split.add(seen.key)
				c.result.SplitKeys++
			}
		})
	}
	if err != nil || s.split == nil {
		return s, err
	}
	return s, c.rehearse(ctx, l, s)
}

// eachRival visits the copied records that a record as old as since might be
// older than. When a copy catches up, those are few.
func (c *copier) eachRival(ctx context.Context, since int64, visit func(*topic.Record, origin) error) error {
	if c.target == nil || since == math.MaxInt64 {
		return nil
	}
	bounds, err := c.target.Bounds(ctx)
	if err != nil || slices.Max(bounds.End) == 0 {
		return err
	}
	if since > 0 {
		if bounds.Start, err = c.target.OffsetsAt(ctx, since); err != nil {
			return err
		}
	}
	return c.read(ctx, "checking the target", c.target, topic.Cursors(bounds.Start, bounds.End), func(r *topic.Record) error {
		if from, ours := c.originOf(r); ours && r.Key != nil {
			return visit(r, from)
		}
		return nil
	})
}

// rehearse merges the leg as the copy will, and finds the keys that come out wrong.
func (c *copier) rehearse(ctx context.Context, l leg, s survey) error {
	type step struct {
		stamp
		key    uint64
		offset int64
		copied bool
	}
	var steps spill.Buckets[step]
	defer steps.Close()
	add := func(r *topic.Record, from origin, copied bool) error {
		if f := keytable.Of(r.Key); s.split.has(f.Rank()) {
			return steps.Add(f.Shard(), step{stamp{r.Timestamp, digest(r, copied), from.partition}, f.Rank(), from.offset, copied})
		}
		return nil
	}
	err := c.eachRival(ctx, s.oldest, func(r *topic.Record, from origin) error { return add(r, from, true) })
	if err == nil {
		err = c.inOrder(ctx, "checking the order", l.cursors(), s.split, func(r *topic.Record) error {
			if partition, ordered, err := c.placeSource(r); !ordered || err != nil || l.skips(partition) {
				return err
			}
			return add(r, origin{r.Partition, r.Offset}, false)
		})
	}

	var found []Conflict
	orders, named := map[uint64]order{}, map[uint64]bool{}
	for bucket := 0; bucket <= math.MaxUint8 && err == nil; bucket++ {
		clear(orders)
		clear(named)
		err = steps.Each(uint8(bucket), func(next *step) {
			o := orders[next.key]
			other, inOrder := o.admit(next.stamp)
			if orders[next.key] = o; inOrder || next.copied || named[next.key] {
				return
			}
			named[next.key] = true
			if c.result.Conflicts++; c.result.Conflicts <= maxConflicts {
				found = append(found, Conflict{nil, next.partition, other.partition, next.offset, next.timestamp, other.timestamp})
			}
		})
	}
	for i := 0; i < len(found) && err == nil; i++ {
		found[i].Key, err = keyAt(ctx, c.source, found[i].Partition, found[i].Offset)
	}
	c.result.Examples = append(c.result.Examples, found...)
	return err
}

// keyAt looks up a key of which only the fingerprint was kept.
func keyAt(ctx context.Context, t *topic.Topic, partition int, offset int64) ([]byte, error) {
	r, err := t.At(ctx, partition, offset)
	if r == nil {
		return nil, err
	}
	return r.Key, err
}
