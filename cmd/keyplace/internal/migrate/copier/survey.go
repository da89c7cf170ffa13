package copier

import (
	"context"
	"math"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/spill"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// A survey is what reading a range shows before any of it is written.
type survey struct {
	tally
	needs   needs
	cursors []*topic.Cursor  // as the read left them
	clocks  []ordering.Clock // by source partition
	hasGaps bool             // some offsets have no record
	shrunk  bool             // retention has taken some since

	narrowsKeys              bool
	oldestKeyed, newestKeyed int64
	split                    keySet // nil if no key is in two partitions
	splitKeys                int64

	direct  *directWrites
	leftOut int64
}

type tally struct{ records, bytes, tombstones int64 }

func (t *tally) add(bytes int64, tombstone bool) {
	t.records++
	t.bytes += bytes
	if tombstone {
		t.tombstones++
	}
}

// A keySet may hold a few keys that were never added, which are only checked needlessly.
type keySet []uint64

func newKeySet(keys int64, memory int) keySet { return make(keySet, min(keys, int64(memory/8))+1) }

func (s keySet) add(key uint64)      { s[key>>6%uint64(len(s))] |= 1 << (key & 63) }
func (s keySet) has(key uint64) bool { return s[key>>6%uint64(len(s))]&(1<<(key&63)) != 0 }

// An occurrence is a key in a source partition.
type occurrence struct {
	key       uint64
	partition int32
	routing   bool
	copied    bool // by an earlier catch-up
}

func (s *Session) survey(ctx context.Context, ranges sourceRanges) (*survey, error) {
	m := s.m
	found := &survey{
		needs: s.newNeeds(), cursors: ranges.cursors(), clocks: make([]ordering.Clock, len(ranges.to)),
		oldestKeyed: math.MaxInt64, newestKeyed: math.MinInt64,
	}
	span := topic.Span(found.cursors)
	found.direct = s.newDirectWrites(span)
	occurrences := spill.Buckets[occurrence]{Memory: m.Memory.ForSpill()}
	defer occurrences.Close()
	placer := m.NewPlacer()
	note := func(r *record.Record, place migrate.Place, from int, copied bool) error {
		for _, key := range placer.OrderKeys(r, place) {
			if !copied {
				found.oldestKeyed, found.newestKeyed = min(found.oldestKeyed, r.Timestamp), max(found.newestKeyed, r.Timestamp)
				found.direct.watch(key.Rank())
			}
			if err := occurrences.Add(key.Shard(), occurrence{key.Rank(), int32(from), key.Routing, copied}); err != nil {
				return err
			}
		}
		return nil
	}

	err := s.read(ctx, "checking", ranges, found.cursors, func(r *record.Record, place migrate.Place) error {
		found.add(r.Bytes, r.Tombstone)
		found.needs.add(r, place)
		found.narrowsKeys = found.narrowsKeys || place.Narrowed
		found.clocks[r.Partition].Add(r.Timestamp)
		return note(r, place, r.Partition, false)
	})
	if err != nil {
		return nil, err
	}
	for p, c := range found.cursors {
		found.clocks[p].Stop()
		found.hasGaps = found.hasGaps || c.Vacant > 0 || c.Deleted > 0 || ranges.from.At(p) > s.checkpoint.Done.Source.At(p)
		found.shrunk = found.shrunk || c.Deleted > 0
	}
	err = s.readTargetSince(ctx, found.oldestKeyed, found.direct.add, func(r *record.Record, original migrate.Original) error {
		return note(r, migrate.Place{Partition: r.Partition, Hashed: true}, original.Partition, true)
	})
	if err != nil {
		return nil, err
	}
	return found, found.findSplitKeys(&occurrences, func() keySet { return newKeySet(span, m.Memory.ForSpill()) })
}

func (found *survey) findSplitKeys(occurrences *spill.Buckets[occurrence], newSet func() keySet) (err error) {
	const several = -1
	homes := map[uint64]int32{}
	for bucket := 0; bucket <= math.MaxUint8 && err == nil; bucket++ {
		clear(homes)
		err = occurrences.Each(uint8(bucket), func(o *occurrence) {
			switch home, known := homes[o.key]; {
			case !known && o.copied: // the range, which was read first, does not have this key
			case !known:
				homes[o.key] = o.partition
			case home != o.partition && home != several:
				homes[o.key] = several
				if found.split == nil {
					found.split = newSet()
				}
				found.split.add(o.key)
				if !o.routing {
					found.splitKeys++
				}
			}
		})
	}
	return err
}

// readTargetSince shows what the target holds that may be as new as a time.
// When a copy catches up, that is little.
func (s *Session) readTargetSince(ctx context.Context, since int64,
	direct func(*record.Record, *topic.BatchHeader) error, copied func(*record.Record, migrate.Original) error,
) error {
	if s.tail == nil || since == math.MaxInt64 || s.tail.Next.AllZero() {
		return nil
	}
	target, mark := s.m.Target.Uncommitted(), migrate.MarkOf(s.m.Source)
	from, err := target.OffsetsAt(ctx, since, s.tail.Next)
	if err != nil {
		return err
	}
	return target.Each(ctx, topic.Cursors(from, s.tail.Next), func(r *record.Record, batch *topic.BatchHeader) error {
		original, isCopy := mark.Read(r)
		switch {
		case !isCopy:
			return direct(r, batch)
		case original.Timestamp >= since:
			return copied(r, original)
		}
		return nil
	})
}
