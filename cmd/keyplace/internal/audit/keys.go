package audit

import (
	"bytes"
	"maps"
	"slices"

	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/record"
)

// A later record can mend a missed tombstone, so more are kept than are shown.
const maxMissedKeys = 200

// A KeyExample is a key, and the partitions that show its problem.
type KeyExample struct {
	Key        []byte
	Partitions []int
}

// A keyTracker follows each key's bytes through the partitions, null and empty ones aside.
type keyTracker struct {
	table           *keytable.Table[keyState]
	spellings       *spellings
	distinct, split int64
	anyTombstone    bool
	splitExamples   []KeyExample
	missedKeys      map[keytable.Fingerprint][]byte
}

func newKeyTracker(config Config) keyTracker {
	return keyTracker{ // the rest of the memory is for the samples and for reading
		table: keytable.New[keyState](config.Memory / 4 * 3), spellings: newSpellings(config, config.Memory/12),
		missedKeys: map[keytable.Fingerprint][]byte{},
	}
}

func (t *keyTracker) addAll(records []record.Record, fingerprints []keytable.Fingerprint) error {
	for i := range records {
		if i%keytable.PrefetchSize == 0 {
			t.table.Prefetch(fingerprints[i:min(i+keytable.PrefetchSize, len(fingerprints))])
		}
		if records[i].Tombstone {
			t.anyTombstone = true
		}
		if len(records[i].Key) == 0 {
			continue
		}
		if err := t.add(&records[i], fingerprints[i]); err != nil {
			return err
		}
	}
	return nil
}

func (t *keyTracker) add(r *record.Record, f keytable.Fingerprint) error {
	state, first := t.table.Add(f, r.Key, r.Count)
	if state == nil {
		return nil
	}
	if first {
		form, err := t.spellings.add(r, f)
		if err != nil {
			return err
		}
		state.setForm(form)
	}
	t.spellings.uses[state.form()].add(r, t.table.Weight())
	before := *state
	state.add(r)

	switch {
	case first:
		t.distinct += t.table.Weight()
	case before.split():
		t.extendSplitExample(r)
	case state.split():
		t.split += t.table.Weight()
		if len(t.splitExamples) < maxExamples {
			other := before.newestPartition()
			t.splitExamples = append(t.splitExamples, KeyExample{bytes.Clone(r.Key), []int{min(other, r.Partition), max(other, r.Partition)}})
		}
	}
	if state.missed() && !before.missed() && len(t.missedKeys) < maxMissedKeys {
		t.missedKeys[f] = bytes.Clone(r.Key)
	} else if before.missed() && !state.missed() {
		delete(t.missedKeys, f)
	}
	return nil
}

func (t *keyTracker) extendSplitExample(r *record.Record) {
	for i := range t.splitExamples {
		if e := &t.splitExamples[i]; bytes.Equal(e.Key, r.Key) {
			if at, listed := slices.BinarySearch(e.Partitions, r.Partition); !listed {
				e.Partitions = slices.Insert(e.Partitions, at, r.Partition)
			}
		}
	}
}

// keyTotals count keys, and are estimates if the table is not exact.
type keyTotals struct {
	distinct, repeated, split, missed int64

	// Of the keys in the table's sample: the split ones with four records or
	// more, and how many of those are in three partitions or more.
	busySplit, inThreePartitions int
}

func (t *keyTracker) totals() keyTotals {
	totals := keyTotals{distinct: t.distinct, split: t.split}
	t.table.Each(func(records int64, s *keyState) {
		if records > 1 {
			totals.repeated += t.table.Weight()
		}
		if s.missed() {
			totals.missed += t.table.Weight()
		}
		if s.split() && records >= 4 {
			totals.busySplit++
			if !slices.Contains(s.liveIn[:], 0) {
				totals.inThreePartitions++
			}
		}
	})
	return totals
}

// missedExamples returns keys with a missed tombstone, and where their value lives on.
func (t *keyTracker) missedExamples() (examples []KeyExample) {
	for _, key := range slices.SortedFunc(maps.Values(t.missedKeys), bytes.Compare) {
		if s := t.table.Get(keytable.Of(key)); s != nil && len(examples) < maxExamples {
			examples = append(examples, KeyExample{key, s.livePartitions()})
		}
	}
	return examples
}

// isOnlyIn reports whether all of a key's records are known to be in the partition.
func (t *keyTracker) isOnlyIn(key []byte, partition int) bool {
	s := t.table.Get(keytable.Of(key))
	return s != nil && !s.split() && s.newestPartition() == partition
}
