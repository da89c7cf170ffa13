package plan

import (
	"maps"
	"slices"
)

// These bound a plan's memory. They are variables for the sake of tests.
var (
	maxFlows         = 2_000_000 // of one placement
	maxOptionalFlows = 1_000_000 // of all
)

// denseCells is how many cells of a flowTable are in a slice. With all of them
// in a map, a plan from 1,000 partitions to 1,000 takes three times as long.
const denseCells = 1 << 20

// A pair is a record's partitions before and after. Each may be spread or undecodable.
type pair struct{ from, to int32 }

type counts struct{ records, keys, bytes int64 }

func (c *counts) add(other counts) {
	c.records += other.records
	c.keys += other.keys
	c.bytes += other.bytes
}

// A flowTable has a cell for each pair, row by row.
type flowTable struct {
	columns int64
	dense   []counts
	sparse  map[int64]*counts
	used    int // cells with records
}

func newFlowTable(partitionsAfter int) *flowTable {
	return &flowTable{columns: int64(partitionsAfter - undecodable), sparse: map[int64]*counts{}}
}

func (t *flowTable) size() int { return len(t.dense) + len(t.sparse) }

func (t *flowTable) index(p pair) int64 {
	return int64(p.from-undecodable)*t.columns + int64(p.to-undecodable)
}

// addRows is where a range of counts spends its time. A row whose cell is in use
// takes the inner loop, which makes no call and so keeps its values in registers.
// Without it, a plan of 37 counts takes a third longer.
func (t *flowTable) addRows(rows []row, from, to []int32, keys []int64) {
	from, to, keys = from[:len(rows)], to[:len(rows)], keys[:len(rows)]
	for i := 0; i < len(rows); i++ {
		for dense := t.dense; i < len(rows); i++ {
			index := t.index(pair{from[i], to[i]})
			if uint64(index) >= uint64(len(dense)) || dense[index].records == 0 {
				break
			}
			dense[index].add(counts{rows[i].count, keys[i], rows[i].bytes})
		}
		if i < len(rows) {
			t.add(pair{from[i], to[i]}, counts{rows[i].count, keys[i], rows[i].bytes})
		}
	}
}

func (t *flowTable) add(p pair, c counts) {
	cell := t.cell(t.index(p))
	if cell.records == 0 && c.records > 0 {
		t.used++
	}
	cell.add(c)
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

// each visits the cells that are not empty, by from and then to.
func (t *flowTable) each(visit func(pair, counts)) {
	visitCell := func(index int64, c counts) {
		if c != (counts{}) {
			visit(pair{int32(index/t.columns) + undecodable, int32(index%t.columns) + undecodable}, c)
		}
	}
	for index, c := range t.dense {
		visitCell(int64(index), c)
	}
	for _, index := range slices.Sorted(maps.Keys(t.sparse)) {
		visitCell(index, *t.sparse[index])
	}
}
