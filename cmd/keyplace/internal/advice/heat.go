package advice

import (
	"slices"

	"github.com/keyplace/keyplace/plan"
)

// Heat says which of a result's keys have enough records to matter.
type Heat struct {
	Keys []plan.HotKey
	// Dominates is set if the result's Hottest makes the load uneven: it has more than an
	// even partition's records, and at least half of the busiest one's.
	Dominates bool
}

func heatOf(r plan.Result) (h Heat) {
	total := float64(r.Records.Total)
	evenPartition, meanKey := total/float64(r.To.Count()), total/float64(max(r.Keys.Total, 1))
	isCold := func(key plan.HotKey) bool {
		n := float64(key.Records)
		standsOut := n >= total/100 && n >= 2*meanKey
		return key.Records < 2 || !standsOut && n < evenPartition || key.From < 0 && key.To < 0 && key.Key == nil
	}
	_, busiest := r.Busiest()
	hottest := r.Hottest.Records
	return Heat{
		Keys:      slices.DeleteFunc(slices.Clone(r.HotKeys), isCold),
		Dominates: hottest > 1 && float64(hottest) > evenPartition && 2*hottest >= busiest,
	}
}
