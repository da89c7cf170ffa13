// Package keytable keeps a little state for each distinct key, within a memory
// budget. Past the budget it keeps a uniform sample of the keys.
//
// Keys are told apart by 72-bit fingerprints: among ten million, the chance
// that any two share one is about 1 in 100 million.
package keytable

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Shards grow one at a time, so that growth never needs twice the memory.
const (
	shardCount = 256
	firstSlots = 16
)

// A Fingerprint stands for a key.
type Fingerprint struct {
	sum   uint64 // never 0; the high bits pick a slot, and the low bits decide sampling
	shard uint8
}

// Of returns a key's fingerprint.
func Of(key []byte) Fingerprint {
	hash := xxh3.Hash128(key)
	return Fingerprint{max(hash.Lo, 1), uint8(hash.Hi)}
}

// With returns the fingerprint of the key paired with a number. The pair is in
// the sample whenever the key is.
func (f Fingerprint) With(n int) Fingerprint {
	f.sum = max(f.sum^uint64(n+1)*0x9e3779b97f4a7c15<<32, 1)
	return f
}

// Rank returns a number that is uniform over all keys, and stable for each.
func (f Fingerprint) Rank() uint64 { return f.sum }

// Shard returns the eight bits of the fingerprint that are not in Rank.
func (f Fingerprint) Shard() uint8 { return f.shard }

type entry[V any] struct {
	value   V // first, because an empty last field would be padded
	sum     uint64
	records int64
}

type shard[V any] struct {
	slots []entry[V]
	used  int
}

// A Table holds a V for each key. V should hold no pointers.
type Table[V any] struct {
	shards   [shardCount]shard[V]
	maxSlots int
	skip     uint64 // a key is in the sample if its sum has none of these bits
	hot      hotKeys
	warmed   uint64
}

// New returns a table of at most budget bytes.
func New[V any](budget int64) *Table[V] {
	t := &Table[V]{maxSlots: max(firstSlots, int(budget/shardCount/int64(unsafe.Sizeof(entry[V]{}))))}
	for i := range t.shards {
		t.shards[i].slots = make([]entry[V], firstSlots)
	}
	return t
}

// Weight is how many keys each key in the sample now stands for. A count that
// adds it when something first happens to a key is exact, or else unbiased.
func (t *Table[V]) Weight() int64 { return int64(t.skip + 1) }

// Exact reports whether every key has been kept.
func (t *Table[V]) Exact() bool { return t.skip == 0 }

// Margin returns the 95% margin of error of such a count.
func (t *Table[V]) Margin(count int64) int64 {
	if t.Exact() {
		return 0
	}
	// Three sampled keys is the usual bound for a count that found none.
	return max(3*t.Weight(), int64(1.96*math.Sqrt(float64(count)*float64(t.skip))))
}

// WarmSize is the most fingerprints that one call to Warm takes.
const WarmSize = 128

// Warm loads the keys' slots and their neighbours into the cache, all at once,
// which is several times quicker than waiting for each in Add.
func (t *Table[V]) Warm(prints []Fingerprint) {
	perLine := 64 / int(unsafe.Sizeof(entry[V]{}))
	var words [WarmSize][2]*uint64
	for i, f := range prints {
		if f.sum&t.skip != 0 {
			ballot := t.hot.ballot(f.sum)
			words[i][0], words[i][1] = &ballot[0].sum, &ballot[3].sum
			continue
		}
		slots := t.shards[f.shard].slots
		at := home(f.sum, len(slots))
		words[i][0], words[i][1] = &slots[at].sum, &slots[min(at+perLine, len(slots)-1)].sum
	}
	var loaded uint64
	for _, pair := range words[:len(prints)] { // in a loop of their own, more loads are in flight
		loaded += *pair[0] + *pair[1]
	}
	t.warmed = loaded // so that the loads are not optimised away
}

// Add counts records for a key. It returns the key's value, which is valid
// until the next call, or nil if the key is not in the sample.
func (t *Table[V]) Add(f Fingerprint, key []byte, records int64) (value *V, first bool) {
	e, first := t.find(f)
	if e == nil {
		t.hot.offer(key, t.hot.vote(f.sum, records))
		return nil, false
	}
	if e.records += records; e.records >= t.hot.least {
		t.hot.offer(key, e.records)
	}
	return &e.value, first
}

// Mark notes a fingerprint made by With, and reports whether it is new.
func (t *Table[V]) Mark(f Fingerprint) bool {
	_, first := t.find(f)
	return first
}

// Get returns a key's value, or nil if the key is not in the sample.
func (t *Table[V]) Get(f Fingerprint) *V {
	if e := t.shards[f.shard].probe(f.sum); e.sum != 0 {
		return &e.value
	}
	return nil
}

// Each visits every key in the sample.
func (t *Table[V]) Each(visit func(records int64, value *V)) {
	for i := range t.shards {
		for j := range t.shards[i].slots {
			if e := &t.shards[i].slots[j]; e.records > 0 {
				visit(e.records, &e.value)
			}
		}
	}
}

func home(sum uint64, slots int) int {
	index, _ := bits.Mul64(sum, uint64(slots))
	return int(index)
}

// probe returns the sum's slot, or the empty one where it belongs.
func (s *shard[V]) probe(sum uint64) *entry[V] {
	for i := home(sum, len(s.slots)); ; i++ {
		if i == len(s.slots) {
			i = 0
		}
		if e := &s.slots[i]; e.sum == sum || e.sum == 0 {
			return e
		}
	}
}

func (t *Table[V]) find(f Fingerprint) (e *entry[V], first bool) {
	for s := &t.shards[f.shard]; f.sum&t.skip == 0; {
		switch e = s.probe(f.sum); {
		case e.sum != 0:
			return e, false
		case s.used < len(s.slots)*3/4, len(s.slots) == t.maxSlots && s.used < len(s.slots)*7/8:
			e.sum = f.sum
			s.used++
			return e, true
		case len(s.slots) < t.maxSlots:
			t.rebuild(s, min(2*len(s.slots), t.maxSlots))
		default:
			t.skip = t.skip<<1 | 1
			for i := range t.shards {
				t.rebuild(&t.shards[i], len(t.shards[i].slots))
			}
		}
	}
	return nil, false
}

func (t *Table[V]) rebuild(s *shard[V], slots int) {
	old := s.slots
	*s = shard[V]{slots: make([]entry[V], slots)}
	clear(s.slots) // a fresh page that is read before it is written faults twice
	for i := range old {
		switch e := &old[i]; {
		case e.sum == 0:
		case e.sum&t.skip == 0:
			*s.probe(e.sum) = *e
			s.used++
		default:
			t.hot.vote(e.sum, e.records)
		}
	}
}
