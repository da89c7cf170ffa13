package audit

import (
	"errors"
	"maps"
	"slices"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
)

// A blankKey follows the null key or the empty one. Some schemes hash them and
// some spread them, so they are kept apart until the writers are known.
type blankKey struct {
	key         []byte
	records     int64
	byPartition map[int]int64
	state       keyState
}

func newBlankKey(key []byte) blankKey { return blankKey{key: key, byPartition: map[int]int64{}} }

func (b *blankKey) add(r *record.Record) {
	b.records += r.Count
	b.byPartition[r.Partition] += r.Count
	b.state.add(r)
}

// allowedBy reports whether the placement could have written all of its records.
func (b *blankKey) allowedBy(s core.Scheme) bool {
	for partition := range b.byPartition {
		if !allows(s, b.key, nil, partition) {
			return false
		}
	}
	return true
}

// narrowByBlankKeys tells apart schemes that differ in nothing else.
func (a *auditor) narrowByBlankKeys(w *Writer) {
	fitting := slices.DeleteFunc(w.schemes(), func(s core.Scheme) bool { return !a.null.allowedBy(s) || !a.empty.allowedBy(s) })
	if len(fitting) > 0 {
		w.Placement, w.SameAs = fitting[0], fitting[1:]
	}
}

// countEmptyAsAKey makes the empty key a key like any other, if every writer hashes it,
// and notes whether its records are spread.
func (a *auditor) countEmptyAsAKey(r *Result) {
	empty := &a.empty
	spreadsIt := func(w Writer) bool {
		_, err := w.Placement.Partition(empty.key, w.Placement.Count())
		return errors.Is(err, core.ErrKeyless)
	}
	ignoresIt := func(w Writer) bool { return spreadsIt(w) || readsHeader(w.Placement) }
	if empty.records == 0 || len(r.Writers) == 0 || slices.ContainsFunc(r.Writers, ignoresIt) {
		const tooManyForChance = 10
		r.EmptySpread = len(empty.byPartition) > 1 && (empty.records >= tooManyForChance || slices.ContainsFunc(r.Writers, spreadsIt))
		return
	}
	r.Keyless -= empty.records
	r.Keys.Value++
	strays := 0 // partitions
	for partition, records := range empty.byPartition {
		if w := slices.IndexFunc(r.Writers, func(w Writer) bool { return allows(w.Placement, empty.key, nil, partition) }); w >= 0 {
			r.Writers[w].Records += records
		} else {
			r.Unexplained += records
			strays++
		}
	}
	r.EmptySpread = strays > 1
	if empty.state.split() {
		r.SplitKeys.Value++
		r.SplitExamples = append(r.SplitExamples, KeyExample{empty.key, slices.Sorted(maps.Keys(empty.byPartition))})
	}
	if empty.state.missed() {
		r.MissedTombstones.Value++
		r.MissedExamples = append(r.MissedExamples, KeyExample{empty.key, empty.state.livePartitions()})
	}
}
