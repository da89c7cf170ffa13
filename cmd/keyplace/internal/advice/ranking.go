package advice

import (
	"cmp"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/plan"
)

// ClosePercent is by how much two busiest partitions may differ, and count as alike.
const ClosePercent = 10

// None is the index of no result.
const None = -1

// A Ranking compares one scheme at several counts. It refers to results by their index.
type Ranking struct {
	Order []int // from the lightest busiest partition to the heaviest
	// Recommended moves the fewest keys among those that come close to the first of
	// Order. It is None if there are no keyed records.
	Recommended int
	// Multiple is the larger count that moves the fewest keys, if that is because it
	// is a multiple of Present. Otherwise it is None.
	Multiple int

	Present int  // the count now
	Helps   bool // the first of Order is more than a little better than now
	Even    bool // even at the largest count, the busiest partition is close to the mean
}

// Rank takes results by rising count.
func Rank(results []plan.Result, from source.Info) Ranking {
	busiest := func(i int) int64 {
		_, after := results[i].Busiest()
		return after
	}
	byMoves := func(i, j int) int {
		a, b := &results[i], &results[j]
		return cmp.Or(cmp.Compare(a.Keys.Moved, b.Keys.Moved), cmp.Compare(a.Records.Moved, b.Records.Moved), cmp.Compare(i, j))
	}
	ranking := Ranking{Recommended: None, Multiple: None, Present: presentCount(results[0], from)}
	for i := range results {
		ranking.Order = append(ranking.Order, i)
	}
	slices.SortFunc(ranking.Order, func(i, j int) int { return cmp.Or(cmp.Compare(busiest(i), busiest(j)), byMoves(i, j)) })
	best := busiest(ranking.Order[0])
	if best == 0 {
		return ranking
	}

	now, _ := results[0].Busiest()
	_, skew := results[len(results)-1].Skew()
	ranking.Helps, ranking.Even = !isClose(float64(now), float64(best)), isClose(skew, 1)
	good := slices.DeleteFunc(slices.Clone(ranking.Order), func(i int) bool { return !isClose(float64(busiest(i)), float64(best)) })
	ranking.Recommended = slices.MinFunc(good, byMoves)

	larger := slices.DeleteFunc(slices.Clone(ranking.Order), func(i int) bool { return results[i].To.Count() <= ranking.Present })
	if len(larger) > 1 && ranking.Present > 1 {
		if i := slices.MinFunc(larger, byMoves); keepsKeysAsAMultiple(results[i], ranking.Present) {
			ranking.Multiple = i
		}
	}
	return ranking
}

// isClose reports whether a value is below the best, or not far above it.
func isClose(value, best float64) bool { return 100*value <= (100+ClosePercent)*best }

// keepsKeysAsAMultiple reports whether about one key in k stays, at k times the present
// count. That holds only if the hash stays the same, and is taken modulo the count.
func keepsKeysAsAMultiple(r plan.Result, present int) bool {
	times, stay := r.To.Count()/present, r.Keys.Total-r.Keys.Moved
	return r.To.Count()%present == 0 && 4*stay*int64(times) >= 3*r.Keys.Total
}
