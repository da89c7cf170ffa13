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

	// While keys are changing partition, an older record may still be on its way to
	// one when a newer is already in another. Recent records then wait for it.
	inFlight     = 250 * time.Millisecond
	splitsLinger = 10 * time.Minute // how long clients take to learn a new count
)

// safeEnd returns how far the stretch can go without making a record late: one
// that an open transaction holds back, or that has been written since the stretch
// was chosen. If timestamps are so tangled that there is no such end nearby, it
// returns the stretch's own, and the next catch-up names the keys.
func (s *Session) safeEnd(ctx context.Context, st stretch, found *survey) (topic.Offsets, error) {
	if time.Since(s.splitLately) < splitsLinger {
		if err := topic.Sleep(ctx, min(inFlight-time.Since(time.UnixMilli(found.newestKeyed)), inFlight)); err != nil {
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
	coming := comingRecords{byKey: map[uint64][]ordering.Stamp{}, oldest: math.MaxInt64, maxKeys: s.m.Memory.MaxKeys()}
	end := st.to
	for range 32 { // what a cut leaves out is still to come too
		err := s.m.Read(ctx, lookingAhead, source.Uncommitted(), topic.Cursors(end, unread), func(r *record.Record) error {
			// A key that does not decode may be in a transaction that will be aborted.
			if place, belongs, _ := placer.Original(r); belongs && r.Timestamp <= found.newestKeyed {
				coming.add(r, placer.OrderKeys(r, place))
			}
			return nil
		})
		if err != nil || len(coming.byKey) == 0 {
			return end, err
		}
		unread = end
		end, err = s.cut(ctx, stretch{from: st.from, to: end}, &coming)
		if err != nil || slices.Equal(end, unread) {
			return end, err
		}
	}
	return st.to, nil
}

// cut returns where each partition of the stretch would first overtake a coming record.
func (s *Session) cut(ctx context.Context, st stretch, coming *comingRecords) (topic.Offsets, error) {
	recent, err := s.m.Source.OffsetsAt(ctx, coming.oldest, st.to)
	if err != nil {
		return nil, err
	}
	end, placer := slices.Clone(st.to), s.m.NewPlacer()
	return end, s.m.ReadOriginals(ctx, lookingAhead, topic.Cursors(st.from.AtLeast(recent), st.to), func(r *record.Record, place migrate.Place) error {
		if coming.overtakenBy(r, placer.OrderKeys(r, place)) {
			end[r.Partition] = min(end[r.Partition], r.Offset)
		}
		return nil
	})
}

// comingRecords holds the oldest of each key's records in each partition.
type comingRecords struct {
	byKey   map[uint64][]ordering.Stamp
	oldest  int64
	maxKeys int // a key past these is not waited for, and is named if it is then late
}

func (c *comingRecords) add(r *record.Record, keys []migrate.OrderKey) {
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

func (c *comingRecords) overtakenBy(r *record.Record, keys []migrate.OrderKey) bool {
	for _, key := range keys {
		for _, coming := range c.byKey[key.Rank()] {
			if coming.Partition != r.Partition && (coming.Timestamp < r.Timestamp || coming.Timestamp == r.Timestamp && !key.Routing) {
				return true
			}
		}
	}
	return false
}
