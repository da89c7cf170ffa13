package audit

import (
	"bytes"
	"maps"
	"math"
	"slices"

	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/internal/source"
)

const (
	several = math.MaxUint16

	// A later record can mend a missed tombstone, so more are kept than are shown.
	maxMissedExamples = 200
)

// keyState is 16 bytes, so that ten million keys fit the default budget. Its
// partitions are stored plus one.
type keyState struct {
	newest int64  // the newest timestamp times two, plus one for a tombstone
	home   uint16 // the key's one partition, or several

	// Partitions where the key's last record is a value. A fourth is not noted,
	// which matters only once the first three have each had a tombstone.
	live [3]uint16
}

// missed reports a key whose deletion left a value in another partition.
func (s *keyState) missed() bool {
	return s.newest&1 == 1 && s.home == several && s.live != [3]uint16{}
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

func (l *keyLedger) addAll(records []source.Record, prints []keytable.Fingerprint) {
	for i := range records {
		if i%keytable.WarmSize == 0 {
			l.table.Warm(prints[i:min(i+keytable.WarmSize, len(prints))])
		}
		if len(records[i].Key) > 0 {
			l.add(&records[i], prints[i])
		}
	}
}

func (l *keyLedger) add(r *source.Record, f keytable.Fingerprint) {
	s, first := l.table.Add(f, r.Key, r.Count)
	here := uint16(r.Partition + 1)
	switch {
	case s == nil:
		return
	case first:
		l.distinct += l.table.Weight()
		s.home, s.newest = here, math.MinInt64
	case s.home != here && s.home != several:
		if l.split += l.table.Weight(); len(l.splitExamples) < maxExamples {
			l.splitExamples = append(l.splitExamples, KeyExample{bytes.Clone(r.Key), sorted(int(s.home)-1, r.Partition)})
		}
		s.home = several
	}

	wasMissed, stamp := s.missed(), r.Timestamp<<1
	if at := slices.Index(s.live[:], here); r.Tombstone {
		if stamp++; at >= 0 {
			s.live[at] = 0
		}
	} else if free := slices.Index(s.live[:], 0); at < 0 && free >= 0 {
		s.live[free] = here
	}
	// Within a partition the later record wins a tie; between partitions the tombstone does.
	if stamp >= s.newest || s.home != several {
		s.newest = stamp
	}
	if missed := s.missed(); missed && !wasMissed && len(l.missedExamples) < maxMissedExamples {
		l.missedExamples[f] = bytes.Clone(r.Key)
	} else if wasMissed && !missed {
		delete(l.missedExamples, f)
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
