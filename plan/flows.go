package plan

import (
	"fmt"
	"maps"
	"slices"
)

// maxFlows bounds a plan's memory. It is a variable for the sake of a test.
var maxFlows = 2_000_000

// denseCells is how many cells of a flowTable are in a slice. With all of them
// in a map, a plan from 1,000 partitions to 1,000 takes 6.9 s instead of 2.2 s.
const denseCells = 1 << 20

type counts struct{ records, keys, bytes int64 }

func (c *counts) add(other counts) {
	c.records += other.records
	c.keys += other.keys
	c.bytes += other.bytes
}

// A flowTable has a cell for each pair of partitions, row by row. Its first row
// and column are for records that one placement spreads.
type flowTable struct {
	columns int64
	dense   []counts
	sparse  map[int64]*counts
	used    int

	prefetched int64 // keeps the compiler from removing prefetch's loads
}

func newFlowTable(partitionsAfter int) flowTable {
	return flowTable{columns: int64(partitionsAfter) + 1, sparse: map[int64]*counts{}}
}

func (t *flowTable) index(from, to int) int64 {
	return int64(from-spread)*t.columns + int64(to-spread)
}

func (t *flowTable) add(from, to int, c counts) error {
	cell := t.cell(t.index(from, to))
	if cell.records == 0 {
		t.used++
	}
	if t.used > maxFlows {
		return fmt.Errorf("records flow between more than %d pairs of partitions, which is the limit", maxFlows)
	}
	cell.add(c)
	return nil
}

func (t *flowTable) cell(index int64) *counts {
	if index >= denseCells {
		if t.sparse[index] == nil {
			t.sparse[index] = new(counts)
		}
		return t.sparse[index]
	}
	if missing := int(index) + 1 - len(t.dense); missing > 0 {
		t.dense = append(t.dense, make([]counts, missing)...)
	}
	return &t.dense[index]
}

// prefetch reads the cells that these records will need, so that the cache misses
// overlap. Without it, a plan from 1,000 partitions to 1,000 takes 3.0 s instead of 2.2 s.
func (t *flowTable) prefetch(from, to []int32) {
	const fitsInCache = 1 << 14
	if len(t.dense) < fitsInCache {
		return
	}
	var loaded int64
	for i := range from {
		if index := t.index(int(from[i]), int(to[i])); index >= 0 && index < int64(len(t.dense)) {
			loaded += t.dense[index].records
		}
	}
	t.prefetched = loaded
}

// all returns the flows that have records, by From and then To. Either may be spread.
func (t *flowTable) all() []Flow {
	flows := make([]Flow, 0, t.used)
	add := func(index int64, c *counts) {
		if c.records > 0 {
			flows = append(flows, Flow{int(index/t.columns) + spread, int(index%t.columns) + spread, c.records, c.keys, c.bytes})
		}
	}
	for index := range t.dense {
		add(int64(index), &t.dense[index])
	}
	for _, index := range slices.Sorted(maps.Keys(t.sparse)) {
		add(index, t.sparse[index])
	}
	return flows
}
