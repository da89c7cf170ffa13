package verify

import (
	"cmp"
	"math/bits"
)

// A keyInPartition is one key's records from one source partition.
type keyInPartition struct {
	key       uint64
	partition int32
}

func (t *trace) keyInPartition() keyInPartition { return keyInPartition{t.key, t.partition} }

// A history sums up those records in one topic.
type history struct {
	records    int64
	set, chain uint64 // of the records in any order, and in theirs
}

func (h *history) add(t *trace) {
	record := t.digest ^ uint64(t.offset)*0x9e3779b97f4a7c15
	h.records, h.set, h.chain = h.records+1, h.set+record, bits.RotateLeft64(h.chain, 23)*0xff51afd7ed558ccd+record
}

// A table holds a V for each K, in the order of their first use. It keeps its
// memory from one bucket to the next.
type table[K comparable, V any] struct {
	index  map[K]int32
	values []V
}

func (t *table[K, V]) reset() {
	if t.index == nil {
		t.index = map[K]int32{}
	}
	clear(t.index)
	t.values = t.values[:0]
}

// at returns a pointer that is valid until the next call.
func (t *table[K, V]) at(key K) (value *V, isNew bool) {
	i, known := t.index[key]
	if !known {
		i = int32(len(t.values))
		t.index[key], t.values = i, append(t.values, *new(V))
	}
	return &t.values[i], !known
}

// histories compares topics that keep every record: each key must have the same
// records from each source partition in both, merged by timestamp.
type histories struct {
	*verifier
	pairs  table[keyInPartition, pair]
	orders table[uint64, keyOrder]
}

type pair struct {
	original, copied history
	example          trace // its first copy, or else its first original
	outlived         int64 // one past the last offset of its copies that the source no longer has
}

func newHistories(v *verifier) *histories { return &histories{verifier: v} }

func (h *histories) pairOf(t *trace) *pair {
	p, isNew := h.pairs.at(t.keyInPartition())
	if isNew {
		p.example = *t
	}
	return p
}

func (h *histories) compare(bucket uint8) error {
	h.pairs.reset()
	h.orders.reset()
	err := cmp.Or(
		h.earlier.Each(bucket, func(t *trace) { h.addToOrder(t) }),
		h.copies.Each(bucket, h.addCopy),
		h.originals.Each(bucket, h.addOriginal),
	)
	for i := range h.pairs.values {
		switch p := &h.pairs.values[i]; {
		case p.copied == p.original:
		case p.copied.records == 0 && p.outlived == 0:
			h.result.blameOriginal(Dropped, &p.example)
		case p.copied.records < p.original.records:
			h.result.blameCopy(Dropped, &p.example)
		case p.copied.records > p.original.records:
			h.result.blameCopy(Doubled, &p.example)
		case p.copied.set == p.original.set:
			h.result.blameCopy(Reordered, &p.example)
		default:
			h.result.blameCopy(Changed, &p.example)
		}
	}
	return err
}

// addToOrder returns the key's order if t breaks it for the first time.
func (h *histories) addToOrder(t *trace) (broken *keyOrder) {
	if !t.hashed || h.AnyOrder {
		return nil
	}
	order, _ := h.orders.at(t.key)
	inOrder := h.addInOrder(order, t)
	if inOrder || order.named {
		return nil
	}
	return order
}

func (h *histories) addCopy(t *trace) {
	broken := h.addToOrder(t)
	if broken != nil && !t.isDirect() { // when a producer writes is its own affair
		broken.named = true
		h.result.blameCopy(Reordered, t)
	}
	switch {
	case t.isDirect(), h.uncopied(t), h.retention.goneFromTarget(t):
	case h.passed(t):
		h.result.blameCopy(Doubled, t)
	case h.retention.goneFromSource(t):
		h.result.Expired++
		p := h.pairOf(t)
		if p.copied.records > 0 {
			h.result.blameCopy(Reordered, t)
		} else if t.offset < p.outlived {
			h.blameFalling(t, p.outlived-1)
		}
		p.outlived = t.offset + 1
	default:
		h.pairOf(t).copied.add(t)
	}
}

func (h *histories) addOriginal(t *trace) {
	switch {
	case h.uncopied(t):
		h.result.Uncopied++
	case h.retention.goneFromSource(t): // while it was read
	case h.retention.mayHaveRemovedCopy(t):
		h.retention.countRemovedCopy(t)
		h.result.Expired++
	default:
		h.pairOf(t).original.add(t)
	}
}

// blameFalling is for a copy whose offset is not above the last of its key and
// partition. Compaction and retention take records out, but cannot cause that.
func (v *verifier) blameFalling(t *trace, last int64) {
	if t.offset == last {
		v.result.blameCopy(Doubled, t)
	} else {
		v.result.blameCopy(Reordered, t)
	}
}
