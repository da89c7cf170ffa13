package migrate

import (
	"context"
	"math"

	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/internal/spill"
	"github.com/keyplace/keyplace/internal/topic"
)

// maxNamed bounds the conflicts that are listed. All are counted.
const maxNamed = 100_000

// A Conflict is a record that would follow one of its key's from another
// partition, though it is not newer.
type Conflict struct {
	Key                       []byte
	Partition, OtherPartition int
	Offset                    int64
	Timestamp, OtherTimestamp int64
}

type conflicts struct {
	keys  int64
	named []Conflict
}

// chooseSchedule trusts the timestamps if it can, or else takes whichever of
// that and distrusting the ones that run ahead spoils fewer keys.
func (c *copier) chooseSchedule(ctx context.Context, l leg, s survey) (schedule, conflicts, error) {
	floors := newFloors(l.cursors())
	plan := s.schedule
	found, err := c.rehearse(ctx, l, s, floors.add)
	if err != nil || found.keys == 0 {
		return plan, found, err
	}
	floors.settle()
	s.floors = floors
	fewer, err := c.rehearse(ctx, l, s, func(*topic.Record) {})
	if fewer.keys < found.keys {
		plan, found = s.schedule, fewer
	}
	if err != nil || found.keys == 0 {
		return plan, found, err
	}

	unnamed := map[origin]*Conflict{} // only fingerprints were kept
	for i, conflict := range found.named {
		unnamed[origin{conflict.Partition, conflict.Offset}] = &found.named[i]
	}
	return plan, found, c.read(ctx, "naming keys", c.source, l.cursors(), func(r *topic.Record) error {
		if conflict := unnamed[origin{r.Partition, r.Offset}]; conflict != nil {
			conflict.Key = append([]byte{}, r.Key...)
		}
		return nil
	})
}

// rehearse merges the leg as the copy would, and finds the keys that come out
// wrong. It shows visit the records of split keys.
func (c *copier) rehearse(ctx context.Context, l leg, s survey, visit func(*topic.Record)) (found conflicts, err error) {
	type step struct {
		stamp
		key    uint64
		offset int64
		copied bool
	}
	var steps spill.Buckets[step]
	defer steps.Close()
	add := func(r *topic.Record, from origin, copied bool) error {
		f := keytable.Of(r.Key)
		if !s.split.has(f.Rank()) {
			return nil
		} else if !copied {
			visit(r)
		}
		return steps.Add(f.Shard(), step{stamp{r.Timestamp, digest(r, copied), from.partition}, f.Rank(), from.offset, copied})
	}
	err = c.eachRival(ctx, s.oldest, func(r *topic.Record, from origin) error { return add(r, from, true) })
	if err == nil {
		err = c.inOrder(ctx, "checking the order", l.cursors(), s.schedule, func(r *topic.Record) error {
			if partition, ordered, err := c.placeSource(r); !ordered || err != nil || l.skips(partition) {
				return err
			}
			return add(r, origin{r.Partition, r.Offset}, false)
		})
	}

	orders, spoiled := map[uint64]order{}, map[uint64]bool{}
	for bucket := 0; bucket <= math.MaxUint8 && err == nil; bucket++ {
		clear(orders)
		clear(spoiled)
		err = steps.Each(uint8(bucket), func(next *step) {
			o := orders[next.key]
			other, inOrder := o.admit(next.stamp)
			if orders[next.key] = o; inOrder || next.copied || spoiled[next.key] {
				return
			}
			spoiled[next.key] = true
			if found.keys++; found.keys <= maxNamed {
				found.named = append(found.named, Conflict{nil, next.partition, other.partition, next.offset, next.timestamp, other.timestamp})
			}
		})
	}
	return found, err
}
