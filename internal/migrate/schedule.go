package migrate

import (
	"math"
	"slices"

	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/internal/topic"
)

// A keySet may hold a few keys that were never added, which only wait needlessly.
type keySet [1 << 21]uint64

func (s *keySet) add(key uint64)      { s[key>>6%uint64(len(s))] |= 1 << (key & 63) }
func (s *keySet) has(key uint64) bool { return s[key>>6%uint64(len(s))]&(1<<(key&63)) != 0 }

// A schedule says when the records of split keys are due.
type schedule struct {
	split *keySet

	// With floors, a record is due no later than any that follows it in its
	// partition. A clock that ran ahead then misplaces its own records, rather
	// than hold back all that is behind them.
	floors *floors
}

// floors holds the oldest timestamp in each of a partition's blocks of offsets.
type floors struct {
	from, blockSize []int64
	oldest          [][]int64
}

func newFloors(cursors []*topic.Cursor) *floors {
	f, blocks := &floors{}, int64(2<<20/len(cursors)+1)
	for _, c := range cursors {
		size := max(c.End-c.Next, 0)/blocks + 1
		f.from, f.blockSize = append(f.from, c.Next), append(f.blockSize, size)
		f.oldest = append(f.oldest, slices.Repeat([]int64{math.MaxInt64}, int(max(c.End-c.Next, 0)/size+2)))
	}
	return f
}

func (f *floors) block(r *topic.Record) int64 {
	return (r.Offset - f.from[r.Partition]) / f.blockSize[r.Partition]
}

func (f *floors) add(r *topic.Record) {
	oldest := &f.oldest[r.Partition][f.block(r)]
	*oldest = min(*oldest, r.Timestamp)
}

// settle makes each block stand for all after it, too.
func (f *floors) settle() {
	for _, oldest := range f.oldest {
		for i := len(oldest) - 2; i >= 0; i-- {
			oldest[i] = min(oldest[i], oldest[i+1])
		}
	}
}

func (s schedule) due(r *topic.Record) int64 {
	switch {
	case !s.split.has(keytable.Of(r.Key).Rank()):
		return math.MinInt64
	case s.floors == nil:
		return r.Timestamp
	default:
		return min(r.Timestamp, s.floors.oldest[r.Partition][s.floors.block(r)+1])
	}
}
