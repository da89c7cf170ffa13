package copier

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

const (
	lookingAhead = "checking what is still to come"

	// While keys are changing partition, an older record may still be on its way to one
	// when a newer is already in another. So for metadataDelay after a split key is seen,
	// records wait until they are producerDelay old.
	producerDelay = 250 * time.Millisecond
	metadataDelay = 10 * time.Minute // how long clients take to learn a new count
)

// safeEnd returns how far the range can go without making a record late: one
// that an open transaction holds back, or that has been written since the range
// was chosen. If timestamps are so tangled that there is no such end nearby, it
// returns the range's own, and the next catch-up names the keys.
func (s *Session) safeEnd(ctx context.Context, ranges sourceRanges, found *survey) (topic.Offsets, error) {
	if time.Since(s.lastSplit) < metadataDelay {
		if err := topic.Sleep(ctx, min(producerDelay-time.Since(time.UnixMilli(found.newestKeyed)), producerDelay)); err != nil {
			return nil, err
		}
	}
	source, err := s.m.Source.Refreshed(ctx)
	if err != nil {
		return nil, err
	}
	unread, err := source.Ends(ctx)
	if err != nil {
		return nil, err
	}
	placer := s.m.NewPlacer()
	uncopied := uncopiedRecords{byKey: map[uint64][]ordering.Stamp{}, oldest: math.MaxInt64, maxKeys: s.m.Memory.MaxKeys()}
	end := ranges.to
	for range 32 { // what a cut leaves out is still to come too
		err := s.m.Read(ctx, lookingAhead, source.Uncommitted(), topic.Cursors(end, unread), func(r *record.Record) error {
			// A key that does not decode may be in a transaction that will be aborted.
			if place, belongs, _ := placer.PlaceOriginal(r); belongs && r.Timestamp <= found.newestKeyed {
				uncopied.add(r, placer.OrderKeys(r, place))
			}
			return nil
		})
		if err != nil || len(uncopied.byKey) == 0 {
			return end, err
		}
		unread = end
		end, err = s.cut(ctx, sourceRanges{from: ranges.from, to: end}, &uncopied)
		if err != nil || slices.Equal(end, unread) {
			return end, err
		}
	}
	return ranges.to, nil
}

// cut returns where each partition of the range would first overtake an uncopied record.
func (s *Session) cut(ctx context.Context, ranges sourceRanges, uncopied *uncopiedRecords) (topic.Offsets, error) {
	recent, err := s.m.Source.OffsetsAt(ctx, uncopied.oldest, ranges.to)
	if err != nil {
		return nil, err
	}
	end, placer := slices.Clone(ranges.to), s.m.NewPlacer()
	return end, s.m.ReadOriginals(ctx, lookingAhead, topic.Cursors(ranges.from.AtLeast(recent), ranges.to), func(r *record.Record, place migrate.Place) error {
		if uncopied.overtakenBy(r, placer.OrderKeys(r, place)) {
			end[r.Partition] = min(end[r.Partition], r.Offset)
		}
		return nil
	})
}

// uncopiedRecords holds the oldest of each key's records in each partition.
type uncopiedRecords struct {
	byKey   map[uint64][]ordering.Stamp
	oldest  int64
	maxKeys int // a key past these is not waited for, and is named if it is then late
}

func (c *uncopiedRecords) add(r *record.Record, keys []migrate.OrderKey) {
	for _, key := range keys {
		stamps := c.byKey[key.Rank()]
		if i := slices.IndexFunc(stamps, func(s ordering.Stamp) bool { return s.Partition == r.Partition }); i >= 0 {
			stamps[i].Timestamp = min(stamps[i].Timestamp, r.Timestamp)
		} else if len(c.byKey) < c.maxKeys {
			c.byKey[key.Rank()] = append(stamps, ordering.Stamp{Timestamp: r.Timestamp, Partition: r.Partition})
		}
		c.oldest = min(c.oldest, r.Timestamp)
	}
}

func (c *uncopiedRecords) overtakenBy(r *record.Record, keys []migrate.OrderKey) bool {
	for _, key := range keys {
		for _, uncopied := range c.byKey[key.Rank()] {
			if uncopied.Partition != r.Partition && (uncopied.Timestamp < r.Timestamp || uncopied.Timestamp == r.Timestamp && !key.Routing) {
				return true
			}
		}
	}
	return false
}
