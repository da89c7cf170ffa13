package audit

import (
	"bytes"
	"maps"
	"math"
	"slices"

	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/record"
)

const (
	// The flags in keyState.newest.
	tombstoneBit = 1
	splitBit     = 2

	// A later record can mend a missed tombstone, so more are kept than are shown.
	maxMissedExamples = 200
)

// keyState is 16 bytes, so that ten million keys fit the default budget. Its
// partitions are stored plus one.
type keyState struct {
	newest int64  // the newest record's timestamp, above two flags
	home   uint16 // that record's partition

	// Partitions where the key's last record is a value. A fourth is not noted,
	// which matters only once the first three have each had a tombstone.
	live [3]uint16
}

func (s *keyState) split() bool { return s.newest&splitBit != 0 }

// missed reports a key whose deletion left a value in another partition.
func (s *keyState) missed() bool {
	return s.newest&tombstoneBit != 0 && s.split() && s.live != [3]uint16{}
}

// A KeyExample is a key, and the partitions that show its problem.
type KeyExample struct {
	Key        []byte
	Partitions []int
}

// keyLedger follows each key through the partitions.
type keyLedger struct {
	table           *keytable.Table[keyState]
	distinct, split int64
	splitExamples   []KeyExample
	missedExamples  map[keytable.Fingerprint][]byte
}

func newKeyLedger(budget int64) keyLedger {
	return keyLedger{table: keytable.New[keyState](budget), missedExamples: map[keytable.Fingerprint][]byte{}}
}

func (l *keyLedger) addAll(records []record.Record, prints []keytable.Fingerprint) {
	for i := range records {
		if i%keytable.PrefetchSize == 0 {
			l.table.Prefetch(prints[i:min(i+keytable.PrefetchSize, len(prints))])
		}
		if len(records[i].Key) > 0 {
			l.add(&records[i], prints[i])
		}
	}
}

func (l *keyLedger) add(r *record.Record, f keytable.Fingerprint) {
	s, first := l.table.Add(f, r.Key, r.Count)
	if s == nil {
		return
	}
	here, wasMissed := uint16(r.Partition+1), s.missed()
	switch {
	case first:
		l.distinct += l.table.Weight()
		s.home, s.newest = here, math.MinInt64
	case s.split():
		l.extendExample(r)
	case s.home != here:
		if l.split += l.table.Weight(); len(l.splitExamples) < maxExamples {
			l.splitExamples = append(l.splitExamples, KeyExample{bytes.Clone(r.Key), sorted(int(s.home)-1, r.Partition)})
		}
		s.newest |= splitBit
	}

	stamp := min(r.Timestamp, math.MaxInt64>>2)<<2 | s.newest&splitBit
	if at := slices.Index(s.live[:], here); r.Tombstone {
		if stamp |= tombstoneBit; at >= 0 {
			s.live[at] = 0
		}
	} else if free := slices.Index(s.live[:], 0); at < 0 && free >= 0 {
		s.live[free] = here
	}
	// Within a partition the later record is the newer; between partitions a tombstone wins a tie.
	if stamp > s.newest || s.home == here {
		s.newest, s.home = stamp, here
	}
	if missed := s.missed(); missed && !wasMissed && len(l.missedExamples) < maxMissedExamples {
		l.missedExamples[f] = bytes.Clone(r.Key)
	} else if wasMissed && !missed {
		delete(l.missedExamples, f)
	}
}

func (l *keyLedger) extendExample(r *record.Record) {
	for i := range l.splitExamples {
		if e := &l.splitExamples[i]; bytes.Equal(e.Key, r.Key) {
			if at, listed := slices.BinarySearch(e.Partitions, r.Partition); !listed {
				e.Partitions = slices.Insert(e.Partitions, at, r.Partition)
			}
		}
	}
}

func sorted(partitions ...int) []int { return slices.Sorted(slices.Values(partitions)) }

// totals counts the keys that came more than once, and those with a missed tombstone.
func (l *keyLedger) totals() (repeated, missed int64) {
	l.table.Each(func(records int64, s *keyState) {
		if records > 1 {
			repeated++
		}
		if s.missed() {
			missed++
		}
	})
	return repeated * l.table.Weight(), missed * l.table.Weight()
}

// keysKeepToTwo reports whether the split keys with several records mostly stay
// out of a third partition, as when a topic grows and its writers do go by the key.
func (l *keyLedger) keysKeepToTwo() bool {
	var busy, inThree int
	l.table.Each(func(records int64, s *keyState) {
		if s.split() && records >= 4 {
			if busy++; !slices.Contains(s.live[:], 0) {
				inThree++
			}
		}
	})
	return busy >= 10 && inThree < busy/4
}

// survivors returns keys with a missed tombstone, and where their value lives on.
func (l *keyLedger) survivors() (examples []KeyExample) {
	for _, key := range slices.SortedFunc(maps.Values(l.missedExamples), bytes.Compare) {
		s := l.table.Get(keytable.Of(key))
		if s == nil || len(examples) == maxExamples {
			continue
		}
		example := KeyExample{Key: key}
		for _, partition := range s.live {
			if partition != 0 {
				example.Partitions = append(example.Partitions, int(partition)-1)
			}
		}
		examples = append(examples, example)
	}
	return examples
}
