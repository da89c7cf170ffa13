package verify

import (
	"math"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// retention knows what may be in only one of the topics. It goes by the source's
// policy alone: whatever else the target has removed, it has lost.
type retention struct {
	expires       bool
	expiredBefore int64 // the source's policy would remove older timestamps

	sourceStart topic.Offsets
	target      []*topic.Cursor
	targetStart topic.Offsets
	removed     topic.Offsets         // by target partition, how many more records it can have removed
	firstKept   map[route]firstRecord // where that is any
}

// A route is a source partition and a target partition.
type route [2]int32

type firstRecord struct{ offset, targetOffset int64 }

func newRetention(source topic.Settings, target []*topic.Cursor) retention {
	r := retention{expires: source.Expires(), expiredBefore: expiredBefore(source), target: target, firstKept: map[route]firstRecord{}}
	for _, c := range target {
		r.targetStart = append(r.targetStart, c.Next)
	}
	return r
}

func expiredBefore(source topic.Settings) int64 {
	if age := source.Retention("retention.ms"); age != topic.Unlimited {
		return time.Now().UnixMilli() - age
	}
	return math.MinInt64
}

func routeOf(t *trace) route { return route{t.partition, int32(t.targetPartition)} }

func (r *retention) sawCopy(t *trace) {
	start := max(r.targetStart[t.targetPartition], r.target[t.targetPartition].KeptFrom)
	if start == 0 {
		return
	}
	if first, known := r.firstKept[routeOf(t)]; !known || first.targetOffset < start {
		r.firstKept[routeOf(t)] = firstRecord{t.offset, t.targetOffset}
	}
}

// targetRead takes where the pass began. Retention may have gone on during the read.
func (r *retention) targetRead(from topic.Offsets) {
	for p, c := range r.target {
		r.targetStart[p] = max(r.targetStart[p], c.KeptFrom)
		r.removed = append(r.removed, r.targetStart[p]-from.At(p))
	}
}

func (r *retention) sourceRead(start topic.Offsets, cursors []*topic.Cursor) {
	r.sourceStart = start.Padded(len(cursors))
	for p, c := range cursors {
		r.sourceStart[p] = max(r.sourceStart[p], c.KeptFrom)
	}
}

func (r *retention) tookAny() bool { return !r.removed.AllZero() }

// goneFromTarget reports a copy that was read, but deleted before the read ended.
func (r *retention) goneFromTarget(copied *trace) bool {
	return copied.targetOffset < r.targetStart[copied.targetPartition]
}

// goneFromSource reports a record, or a copy of one, that the source's retention has removed.
func (r *retention) goneFromSource(t *trace) bool {
	return r.expires && t.offset < r.sourceStart.At(int(t.partition))
}

// mayHaveRemovedCopy reports an original that has expired, and whose copy the target's
// retention may have removed. That takes only from the start of a partition.
func (r *retention) mayHaveRemovedCopy(original *trace) bool {
	p := original.targetPartition
	if r.removed[p] == 0 || original.timestamp >= r.expiredBefore {
		return false
	}
	first, kept := r.firstKept[routeOf(original)]
	return !kept || first.targetOffset < r.targetStart[p] || original.offset < first.offset
}

// countRemovedCopy sets one removed record against the original, so that it explains no other.
func (r *retention) countRemovedCopy(original *trace) { r.removed[original.targetPartition]-- }
