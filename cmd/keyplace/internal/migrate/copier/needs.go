package copier

import (
	"math"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

const (
	originBytes = 48  // about what the origin header adds to a record
	frameBytes  = 192 // more than it and a batch's own header can add to a lone record
)

// needs are what a range asks of the target.
type needs struct {
	oldest, newest int64 // timestamps
	nullKeys       int64
	largest        int64 // the largest batch of one record, if any is near the limit
	byTarget       []load

	limit int64 // the size of a batch that is known to be allowed
	mark  migrate.Mark
}

type load struct{ records, bytes int64 }

func (s *Session) newNeeds() needs {
	limits := s.m.Source.Settings
	if s.m.Target != nil {
		limits = s.m.Target.Settings
	}
	return needs{
		oldest: math.MaxInt64, newest: math.MinInt64, byTarget: make([]load, s.m.Placement.Count()),
		limit: min(limits.Limit("max.message.bytes"), limits.Limit("segment.bytes")), mark: migrate.MarkOf(s.m.Source),
	}
}

func (n *needs) add(r *record.Record, place migrate.Place) {
	size := r.Bytes + int64(len(r.Headers))
	n.byTarget[place.Partition].records++
	n.byTarget[place.Partition].bytes += size
	if r.Timestamp >= 0 {
		n.oldest, n.newest = min(n.oldest, r.Timestamp), max(n.newest, r.Timestamp)
	}
	if r.Key == nil {
		n.nullKeys++
	}
	if size+frameBytes > n.limit { // compressed, it may fit
		var alone topic.Batch
		alone.Add(topic.AppendBody(nil, r, n.mark.AppendHeader(nil, r, true), 1), r.Timestamp, r.Codec)
		n.largest = max(n.largest, int64(len(alone.Seal(topic.NoProducer, 0))))
	}
}

// fullestTarget estimates the bytes that the fullest target partition will store.
// Records compress as they did in the source; their new headers are taken not to
// compress at all, and a quarter is added for batches that come out worse.
func (found *survey) fullestTarget() (bytes int64) {
	var decoded int64
	for _, l := range found.needs.byTarget {
		decoded += l.bytes
	}
	stored := topic.Sum(found.cursors, func(c *topic.Cursor) int64 { return c.Stored })
	ratio := min(float64(stored)/float64(max(decoded, 1)), 1)
	for _, l := range found.needs.byTarget {
		bytes = max(bytes, int64(1.25*(ratio*float64(l.bytes)+float64(l.records*originBytes))))
	}
	return bytes
}

func (found *survey) fullestSource() int64 {
	return slices.MaxFunc(found.cursors, func(a, b *topic.Cursor) int { return int(a.Stored - b.Stored) }).Stored
}
