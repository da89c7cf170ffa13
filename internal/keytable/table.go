// Package keytable keeps a little state for each distinct key, within a memory
// budget. Past the budget it keeps a uniform sample of the keys.
package keytable

import (
	"math"
	"math/bits"
	"unsafe"
)

// Shards grow one at a time, so that growth never needs twice the memory.
const (
	shardCount = 256
	firstSlots = 16
)

type entry[V any] struct {
	value   V      // first, because an empty last field would be padded
	sum     uint64 // 0 in a free slot
	records int64
}

// A shard is a hash table with linear probing.
type shard[V any] struct {
	slots []entry[V]
	used  int
}

// A Table holds a V for each key. V should hold no pointers.
type Table[V any] struct {
	shards     [shardCount]shard[V]
	maxSlots   int
	sampleMask uint64 // a key is in the sample if its sum has none of these bits

	hot       hotKeys
	unsampled frequent // counts the keys outside the sample, so that a hot one is still found

	prefetched uint64 // keeps the compiler from removing Prefetch's loads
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
func (t *Table[V]) Weight() int64 { return int64(t.sampleMask + 1) }

// Exact reports whether every key has been kept.
func (t *Table[V]) Exact() bool { return t.sampleMask == 0 }

// Margin returns the 95% margin of error of such a count.
func (t *Table[V]) Margin(count int64) int64 {
	if t.Exact() {
		return 0
	}
	// Three sampled keys is the usual bound for a count that found none.
	return max(3*t.Weight(), int64(1.96*math.Sqrt(float64(count)*float64(t.Weight()-1))))
}

// Add counts records for a key. It returns the key's value, which is valid
// until the next call, or nil if the key is not in the sample.
func (t *Table[V]) Add(f Fingerprint, key []byte, records int64) (value *V, first bool) {
	e, first := t.insert(f)
	if e == nil {
		t.hot.offer(key, t.unsampled.add(f.sum, records))
		return nil, false
	}
	e.records += records
	t.hot.offer(key, e.records)
	return &e.value, first
}

// Mark notes a fingerprint made by With or WithThree, and reports whether it is new.
func (t *Table[V]) Mark(f Fingerprint) bool {
	_, first := t.insert(f)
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

// Hot returns the keys with the most records, most first.
func (t *Table[V]) Hot() []HotKey { return t.hot.top }

// PrefetchSize is the most keys that Prefetch takes at a time.
const PrefetchSize = 128

// Prefetch reads the memory that adding these keys will need, so that the cache
// misses overlap. Without it, a plan of 20 million keys takes twice as long.
func (t *Table[V]) Prefetch(fingerprints []Fingerprint) {
	perCacheLine := 64 / int(unsafe.Sizeof(entry[V]{}))
	var words [PrefetchSize][2]*uint64
	for i, f := range fingerprints {
		if !t.inSample(f.sum) {
			bucket := t.unsampled.bucket(f.sum)
			words[i][0], words[i][1] = &bucket[0].sum, &bucket[3].sum
			continue
		}
		slots := t.shards[f.shard].slots
		at := indexOf(f.sum, len(slots))
		words[i][0], words[i][1] = &slots[at].sum, &slots[min(at+perCacheLine, len(slots)-1)].sum
	}
	// In a loop of their own more loads overlap, which takes 7% off the same plan.
	var loaded uint64
	for _, pair := range words[:len(fingerprints)] {
		loaded += *pair[0] + *pair[1]
	}
	t.prefetched = loaded
}

func (t *Table[V]) inSample(sum uint64) bool { return sum&t.sampleMask == 0 }

// indexOf maps a sum onto [0, n) by its high bits.
func indexOf(sum uint64, n int) int {
	index, _ := bits.Mul64(sum, uint64(n))
	return int(index)
}

// probe returns the sum's slot, or the free one where it belongs.
func (s *shard[V]) probe(sum uint64) *entry[V] {
	for i := indexOf(sum, len(s.slots)); ; i++ {
		if i == len(s.slots) {
			i = 0
		}
		if e := &s.slots[i]; e.sum == sum || e.sum == 0 {
			return e
		}
	}
}

// insert returns the fingerprint's entry, or nil if it is not in the sample.
func (t *Table[V]) insert(f Fingerprint) (_ *entry[V], first bool) {
	s := &t.shards[f.shard]
	for t.inSample(f.sum) {
		e := s.probe(f.sum)
		canGrow := len(s.slots) < t.maxSlots
		switch {
		case e.sum != 0:
			return e, false
		case s.used < len(s.slots)*3/4, !canGrow && s.used < len(s.slots)*7/8:
			e.sum = f.sum
			s.used++
			return e, true
		case canGrow:
			t.rebuild(s, min(2*len(s.slots), t.maxSlots))
		default:
			t.halveSample()
		}
	}
	return nil, false
}

func (t *Table[V]) halveSample() {
	if t.Exact() {
		t.unsampled = newFrequent()
	}
	t.sampleMask = t.sampleMask<<1 | 1
	for i := range t.shards {
		t.rebuild(&t.shards[i], len(t.shards[i].slots))
	}
}

// rebuild moves a shard into new slots, without the keys that have left the sample.
func (t *Table[V]) rebuild(s *shard[V], slots int) {
	old := s.slots
	*s = shard[V]{slots: make([]entry[V], slots)}
	for i := range old {
		switch e := &old[i]; {
		case e.sum == 0:
		case t.inSample(e.sum):
			*s.probe(e.sum) = *e
			s.used++
		default:
			t.unsampled.add(e.sum, e.records)
		}
	}
}
