package plan

import (
	"slices"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
)

// A keyCounter tells some families' tallies of each key once for each flow that it
// is in. There are three kinds, which keep as little of a key as they can.
type keyCounter interface {
	// count finds a batch's new keys, and tells the tallies of known keys in new flows.
	count(*batch) error
	// newKeys gives each row of that batch the number of keys that it stands for:
	// 0 unless it is the first record of a key in the table's sample.
	newKeys() []int64
	// partitions returns the one partition that a key is in, and the one that it goes
	// to at a family's jth count. Each is negative if there is none, or several.
	partitions(key []byte, f *target, j int) (from, to int)

	Exact() bool
	Margin(int64) int64
	Hot() []keytable.HotKey
}

// A keyTable is what the kinds of keyCounter share.
type keyTable[V any] struct {
	*keytable.Table[V]
	from       *core.Scheme
	families   []*target
	nullIsAKey bool // some placement does not spread it
	weights    []int64
}

func newKeyTable[V any](budget int64, from *core.Scheme, families []*target) keyTable[V] {
	takesNull := func(f *target) bool { return partitionOf(f.tallies[0].to, nil) != spread }
	return keyTable[V]{
		Table: keytable.New[V](budget), from: from, families: families,
		nullIsAKey: slices.ContainsFunc(families, takesNull) || from != nil && partitionOf(*from, nil) != spread,
	}
}

func (t *keyTable[V]) newKeys() []int64 { return t.weights }

// add counts a batch's keys. If visit is not nil, it sees each row whose key is in the sample.
func (t *keyTable[V]) add(b *batch, visit func(row int, value *V, first bool) error) error {
	t.weights = resized(t.weights, len(b.rows))
	clear(t.weights)
	for i := range b.rows {
		if i%keytable.PrefetchSize == 0 {
			t.Prefetch(b.fingerprints[i:min(i+keytable.PrefetchSize, len(b.rows))])
		}
		key := b.keys.key(i)
		if key == nil && !t.nullIsAKey {
			continue
		}
		value, first := t.Add(b.fingerprints[i], key, b.rows[i].count)
		if first {
			t.weights[i] = t.Weight()
		}
		if visit != nil && value != nil {
			if err := visit(i, value, first); err != nil {
				return err
			}
		}
	}
	return nil
}

// placedKeys is for a plan in which a key's bytes decide both its partitions, so
// that it is in one flow.
type placedKeys struct{ keyTable[struct{}] }

func (k *placedKeys) count(b *batch) error { return k.add(b, nil) }

func (k *placedKeys) partitions(key []byte, f *target, j int) (from, to int) {
	return partitionOf(*k.from, key), partitionOf(f.tallies[j].to, key)
}

// observedKeys is for a plan in which a key may be in several partitions, and goes to one.
type observedKeys struct{ keyTable[seenIn] }

// seenIn holds the first partitions that a key was seen in, each plus one.
type seenIn [4]uint16

// only returns the key's partition, or Unknown if it has none or several.
func (s *seenIn) only() int {
	if s == nil || s[1] != 0 {
		return Unknown
	}
	return int(s[0]) - 1
}

func (k *observedKeys) count(b *batch) error {
	return k.add(b, func(i int, seen *seenIn, first bool) error {
		from := b.rows[i].partition
		here := uint16(from + 1)
		if slices.Contains(seen[:], here) {
			return nil
		}
		onlyBefore := seen.only()
		if free := slices.Index(seen[:], 0); free >= 0 {
			seen[free] = here
		} else if isNew := k.Mark(b.fingerprints[i].With(int(from))); !isNew { // each further partition takes a slot of its own
			return nil
		}
		if first {
			return nil
		}
		for _, f := range k.families {
			for j, t := range f.tallies {
				// The key has moved already, unless its only partition was the one that it goes to.
				now := pair{from, b.to[f.index].partitions[j][i]}
				if err := t.addKnownKey(b.keys.key(i), now, k.Weight(), counted{total: true, moved: onlyBefore != int(now.to)}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (k *observedKeys) partitions(key []byte, f *target, j int) (from, to int) {
	return k.Get(keytable.Of(key)).only(), partitionOf(f.tallies[j].to, key)
}
