package keytable

import (
	"bytes"
	"cmp"
	"slices"
)

// HotCount is how many hot keys a table keeps.
const HotCount = 10

// A HotKey is one of the keys with the most records.
type HotKey struct {
	Key     []byte
	Records int64 // a lower bound if the table is not exact
}

// Compare orders keys from the hottest, and those that tie by their bytes.
func (k HotKey) Compare(other HotKey) int {
	if k.Records != other.Records {
		return cmp.Compare(other.Records, k.Records)
	}
	return bytes.Compare(k.Key, other.Key)
}

// SameKey is bytes.Equal, except that the null key is not the empty one.
func SameKey(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

type hotKeys struct {
	top   []HotKey // hottest first
	least int64    // the records of the last, once top is full
}

// offer takes a key's records so far.
func (h *hotKeys) offer(key []byte, records int64) {
	if records >= h.least { // this much is inlined
		h.rank(key, records)
	}
}

func (h *hotKeys) rank(key []byte, records int64) {
	if len(h.top) == HotCount && (HotKey{key, records}).Compare(h.top[HotCount-1]) >= 0 {
		return
	}
	i := slices.IndexFunc(h.top, func(k HotKey) bool { return SameKey(k.Key, key) })
	if i < 0 {
		h.top = append(h.top[:min(len(h.top), HotCount-1)], HotKey{Key: bytes.Clone(key)})
		i = len(h.top) - 1
	}
	h.top[i].Records = max(h.top[i].Records, records)
	for ; i > 0 && h.top[i].Compare(h.top[i-1]) < 0; i-- {
		h.top[i], h.top[i-1] = h.top[i-1], h.top[i]
	}
	if len(h.top) == HotCount {
		h.least = h.top[HotCount-1].Records
	}
}

// frequent counts the frequent keys among any number, in fixed memory, by Misra
// and Gries's method. A count falls short by at most a fifth of the records
// that share its bucket.
type frequent [][4]counter

type counter struct {
	sum     uint64
	records int64
}

func newFrequent() frequent { return make(frequent, 1<<14) }

func (f frequent) bucket(sum uint64) *[4]counter { return &f[indexOf(sum, len(f))] }

// add returns a lower bound on the key's records so far.
func (f frequent) add(sum uint64, records int64) int64 {
	bucket := f.bucket(sum)
	least := 0
	for i := range bucket {
		if bucket[i].sum == sum {
			bucket[i].records += records
			return bucket[i].records
		}
		if bucket[i].records < bucket[least].records {
			least = i
		}
	}
	cancelled := min(records, bucket[least].records)
	for i := range bucket {
		bucket[i].records -= cancelled
	}
	if records > cancelled {
		bucket[least] = counter{sum, records - cancelled}
	}
	return records
}
