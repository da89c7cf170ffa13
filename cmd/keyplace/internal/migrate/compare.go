package migrate

import (
	"cmp"
	"math/bits"
)

// A strand is one key's records from one source partition.
type strand struct {
	key       uint64
	partition int
}

// A history sums up a strand in one topic.
type history struct {
	records    int64
	set, chain uint64 // of the records in any order, and in theirs
}

func (h *history) add(t *trace) {
	record := t.digest ^ uint64(t.offset)*0x9e3779b97f4a7c15
	h.records, h.set, h.chain = h.records+1, h.set+record, bits.RotateLeft64(h.chain, 23)*0xff51afd7ed558ccd+record
}

// blameFalling is for a copy whose offset is not above its strand's last.
// Compaction and retention take records out, but cannot cause that.
func (v *verifier) blameFalling(t *trace, last int64) {
	if t.offset == last {
		v.blameCopy(Doubled, t)
	} else {
		v.blameCopy(Reordered, t)
	}
}

// compareHistories wants each strand to be the same in both topics, and a key's
// strands to be merged by timestamp.
func (v *verifier) compareHistories(bucket uint8) error {
	type pair struct {
		original, copied history
		example          trace // its first copy, or else its first original
	}
	var pairs []pair
	index := map[strand]int{}
	find := func(t *trace) *pair {
		i, known := index[strand{t.key, t.partition}]
		if !known {
			i, pairs = len(pairs), append(pairs, pair{example: *t})
			index[strand{t.key, t.partition}] = i
		}
		return &pairs[i]
	}

	orders, named := map[uint64]order{}, map[uint64]bool{}
	outlived := map[strand]int64{} // the last offset of those that the source no longer has
	err := v.copies.Each(bucket, func(t *trace) {
		if t.isKeyed && !v.AnyOrder {
			o := orders[t.key]
			if _, inOrder := o.admit(t.stamp); !inOrder && !named[t.key] {
				named[t.key] = true
				v.blameCopy(Reordered, t)
			}
			orders[t.key] = o
		}
		if !v.outlived(t) {
			find(t).copied.add(t)
			return
		}
		v.result.Expired++
		s := strand{t.key, t.partition}
		if _, overtaken := index[s]; overtaken {
			v.blameCopy(Reordered, t)
		} else if last, known := outlived[s]; known && t.offset <= last {
			v.blameFalling(t, last)
		}
		outlived[s] = t.offset
	})
	err = cmp.Or(err, v.originals.Each(bucket, func(t *trace) {
		switch p := find(t); {
		case v.uncopied(t):
			v.result.Uncopied++
		case v.excuse(t):
			v.result.Expired++
		default:
			p.original.add(t)
		}
	}))

	for i := range pairs {
		switch p := &pairs[i]; {
		case p.copied == p.original:
		case p.copied.records == 0:
			v.blameOriginal(Dropped, &p.example)
		case p.copied.records < p.original.records:
			v.blameCopy(Dropped, &p.example)
		case p.copied.records > p.original.records:
			v.blameCopy(Doubled, &p.example)
		case p.copied.set == p.original.set:
			v.blameCopy(Reordered, &p.example)
		default:
			v.blameCopy(Changed, &p.example)
		}
	}
	return err
}

// compareLatest wants each key's last record in the target to be its newest in
// the source, where a tombstone and nothing at all are the same.
func (v *verifier) compareLatest(bucket uint8) error {
	copies, lasts, reached := map[uint64]trace{}, map[strand]trace{}, map[strand]int64{}
	err := cmp.Or(
		v.copies.Each(bucket, func(t *trace) {
			if last, known := reached[strand{t.key, t.partition}]; known && t.offset <= last {
				v.blameFalling(t, last)
			}
			copies[t.key], reached[strand{t.key, t.partition}] = *t, t.offset
		}),
		v.originals.Each(bucket, func(t *trace) {
			if v.uncopied(t) && !v.targetHasGaps {
				v.result.Uncopied++
			} else {
				lasts[strand{t.key, t.partition}] = *t
			}
		}),
	)

	// Among records whose order is open, the copy's choice stands until a newer one comes.
	passedOver := func(t *trace) bool {
		copied, isCopied := copies[t.key]
		chosen, inSource := lasts[strand{t.key, copied.partition}]
		open := isCopied && inSource && (v.AnyOrder || !t.isKeyed)
		return open && t.partition != chosen.partition && (!v.uncopied(t) || t.timestamp <= chosen.timestamp)
	}
	// Any other tie is not decided, so it goes against the copy.
	beats := func(t, best *trace) bool {
		return t.timestamp > best.timestamp || t.timestamp == best.timestamp && best.digest == copies[t.key].digest
	}
	newest := map[uint64]trace{}
	for s, t := range lasts {
		if offset, isCopied := reached[s]; !v.targetHasGaps && (!isCopied || offset < t.offset) {
			v.blameOriginal(Dropped, &t)
		}
		if best, known := newest[t.key]; !passedOver(&t) && (!known || beats(&t, &best)) {
			newest[t.key] = t
		}
	}
	for key, want := range newest {
		got, isCopied := copies[key]
		delete(copies, key)
		_, stillInSource := lasts[strand{key, got.partition}]
		switch {
		case isCopied && got.digest == want.digest, want.tombstone && (!isCopied || got.tombstone):
		case isCopied && !stillInSource && got.timestamp > want.timestamp && (got.tombstone || v.outlived(&got)):
			// The source has dropped the newer record since, and kept one that it had missed.
		case v.uncopied(&want):
			v.result.Uncopied++
		case !isCopied && v.excuse(&want):
			v.result.Expired++
		default:
			v.blameOriginal(Stale, &want)
		}
	}
	for _, got := range copies {
		if v.outlived(&got) {
			v.result.Expired++
		} else if !got.tombstone {
			v.blameCopy(Stale, &got)
		}
	}
	return err
}
