package migrate

import (
	"context"
	"math"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/spill"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/internal/keytable"
)

// A survey is what reading a leg shows before any of it is written.
type survey struct {
	tally
	oldest, newest int64   // the timestamps of keyed records
	split          *keySet // nil if no key is in two partitions
	splitKeys      int64
}

// A keySet may hold a few keys that were never added, which are only checked needlessly.
type keySet [1 << 21]uint64

func (s *keySet) add(key uint64)      { s[key>>6%uint64(len(s))] |= 1 << (key & 63) }
func (s *keySet) has(key uint64) bool { return s[key>>6%uint64(len(s))]&(1<<(key&63)) != 0 }

func (c *copier) survey(ctx context.Context, l leg) (s survey, err error) {
	type sighting struct {
		key       uint64
		partition int32
		copied    bool
	}
	var sightings spill.Buckets[sighting]
	defer sightings.Close()
	sight := func(key []byte, partition int, copied bool) error {
		f := keytable.Of(key)
		return sightings.Add(f.Shard(), sighting{f.Rank(), int32(partition), copied})
	}

	s.oldest, s.newest = math.MaxInt64, math.MinInt64
	err = c.read(ctx, "checking", c.source, l.cursors(), func(r *topic.Record) error {
		partition, ordered, err := c.placeSource(r)
		if err != nil || l.skips(partition) {
			return err
		}
		if s.add(r); !ordered {
			return nil
		}
		s.oldest, s.newest = min(s.oldest, r.Timestamp), max(s.newest, r.Timestamp)
		return sight(r.Key, r.Partition, false)
	})
	if err == nil {
		err = c.eachRival(ctx, l, s.oldest, func(r *topic.Record, from origin) error { return sight(r.Key, from.partition, true) })
	}

	const several = -1
	homes := map[uint64]int32{}
	for bucket := 0; bucket <= math.MaxUint8 && err == nil; bucket++ {
		clear(homes)
		err = sightings.Each(uint8(bucket), func(seen *sighting) {
			switch home, known := homes[seen.key]; {
			case !known && seen.copied: // the leg, which was read first, does not have this key
			case !known:
				homes[seen.key] = seen.partition
			case home != seen.partition && home != several:
				if homes[seen.key] = several; s.split == nil {
					s.split = new(keySet)
				}
				s.split.add(seen.key)
				s.splitKeys++
			}
		})
	}
	return s, err
}

// eachRival visits the records copied before a leg that a record as old as
// since might be older than. When a copy catches up, those are few.
func (c *copier) eachRival(ctx context.Context, l leg, since int64, visit func(*topic.Record, origin) error) error {
	if slices.Max(l.from.Target) == 0 || since == math.MaxInt64 {
		return nil
	}
	bounds, err := c.target.Bounds(ctx)
	if err == nil && since > 0 {
		bounds.Start, err = c.target.OffsetsAt(ctx, since)
	}
	if err != nil {
		return err
	}
	return c.read(ctx, "checking the target", c.target, topic.Cursors(bounds.Start, l.from.Target), func(r *topic.Record) error {
		if from, ours := c.originOf(r); ours && r.Key != nil {
			return visit(r, from)
		}
		return nil
	})
}
