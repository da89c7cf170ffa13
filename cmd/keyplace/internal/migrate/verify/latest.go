package verify

import (
	"cmp"
)

// latest compares compacted topics: each key's last record in the target must be
// its newest in the source, or a direct write. A tombstone and nothing at all are the same.
type latest struct {
	*verifier
	keys  table[uint64, keyState]
	lasts table[keyInPartition, lastRecords]
}

type keyState struct {
	last       trace // in the target
	inTarget   bool
	inPass     bool // last is
	order      keyOrder
	outOfOrder bool // last is

	newestDirect int64
	hasDirect    bool

	want      trace // the newest in the source
	inSource  bool
	unsettled bool // the source has more to copy
}

// directOutranks reports whether a direct write makes an original late, so that it is left out.
func (k *keyState) directOutranks(original *trace) bool {
	return k.hasDirect && k.newestDirect > original.timestamp && !k.order.lastDirect.Precedes(original.origin())
}

// lastRecords are a key's last from one source partition.
type lastRecords struct {
	copiedEnd int64 // one past the source offset of its last copy
	original  trace
	inSource  bool
}

func newLatest(v *verifier) *latest { return &latest{verifier: v} }

func (l *latest) compare(bucket uint8) error {
	l.keys.reset()
	l.lasts.reset()
	err := cmp.Or(
		l.earlier.Each(bucket, func(t *trace) { l.addToTarget(t) }),
		l.copies.Each(bucket, l.addCopy),
		l.originals.Each(bucket, l.addOriginal),
	)
	for i := range l.lasts.values {
		if last := l.lasts.values[i]; last.inSource {
			l.weigh(&last)
		}
	}
	for i := range l.keys.values {
		l.judge(&l.keys.values[i])
	}
	return err
}

func (l *latest) addToTarget(t *trace) *keyState {
	k, _ := l.keys.at(t.key)
	inOrder := l.addInOrder(&k.order, t)
	k.last, k.inTarget, k.outOfOrder = *t, true, !inOrder && t.hashed && !l.AnyOrder
	if t.isDirect() && (!k.hasDirect || t.timestamp > k.newestDirect) {
		k.newestDirect, k.hasDirect = t.timestamp, true
	}
	return k
}

func (l *latest) addCopy(t *trace) {
	l.addToTarget(t).inPass = true
	if t.isDirect() {
		return
	}
	last, _ := l.lasts.at(t.keyInPartition())
	if l.passed(t) {
		l.result.blameCopy(Doubled, t)
	} else if t.offset < last.copiedEnd {
		l.blameFalling(t, last.copiedEnd-1)
	}
	last.copiedEnd = t.offset + 1
}

func (l *latest) addOriginal(t *trace) {
	if l.uncopied(t) && (l.hasCheckpoint || !l.targetHasGaps) {
		l.result.Uncopied++
		k, _ := l.keys.at(t.key)
		k.unsettled = true
		return
	}
	last, _ := l.lasts.at(t.keyInPartition())
	last.original, last.inSource = *t, true
}

// lastOriginal returns the key's last record in one source partition, or nil.
func (l *latest) lastOriginal(key uint64, partition int32) *trace {
	if i, known := l.lasts.index[keyInPartition{key, partition}]; known && l.lasts.values[i].inSource {
		return &l.lasts.values[i].original
	}
	return nil
}

// weigh makes a partition's last record the key's newest, if it is.
func (l *latest) weigh(last *lastRecords) {
	t := &last.original
	k, _ := l.keys.at(t.key)
	leftOut := k.directOutranks(t)
	if !l.targetHasGaps && last.copiedEnd <= t.offset && !leftOut {
		l.result.blameOriginal(Dropped, t)
	}
	// Among records whose order is open, the copy's choice stands until a newer one comes.
	if chosen := l.lastOriginal(t.key, k.last.partition); k.inTarget && chosen != nil && (l.AnyOrder || !t.hashed) {
		if t.partition != chosen.partition && (!l.uncopied(t) || t.timestamp <= chosen.timestamp) {
			return
		}
	}
	// Any other tie is not decided, so it goes against the copy.
	if !k.inSource || t.timestamp > k.want.timestamp || t.timestamp == k.want.timestamp && k.want.digest == k.last.digest {
		k.want, k.inSource = *t, true
	}
}

func (l *latest) judge(k *keyState) {
	want, got := &k.want, &k.last
	switch {
	case k.unsettled: // a later pass will judge it
	case k.inTarget && got.isDirect() && (!k.inSource || k.directOutranks(want) || k.inPass && !k.order.lastDirect.Precedes(want.origin())):
	case !k.inSource:
		l.judgeWithoutOriginal(k)
	case k.inTarget && got.digest == want.digest && k.inPass, want.tombstone && (!k.inTarget || got.tombstone), l.outlivesNewer(k):
		if k.inPass && k.outOfOrder {
			l.result.blameCopy(Reordered, got)
		}
	case l.uncopied(want):
		l.result.Uncopied++
	case !k.inTarget && l.retention.mayHaveRemovedCopy(want):
		l.retention.countRemovedCopy(want)
		l.result.Expired++
	default:
		l.result.blameOriginal(Stale, want)
	}
}

func (l *latest) judgeWithoutOriginal(k *keyState) {
	switch got := &k.last; {
	case !k.inPass:
	case l.retention.goneFromSource(got):
		l.result.Expired++
	case !got.tombstone:
		l.result.blameCopy(Stale, got)
	}
}

// outlivesNewer reports that the source has dropped the record that the target
// ends with, and kept an older one which that record had missed.
func (l *latest) outlivesNewer(k *keyState) bool {
	got := &k.last
	if !k.inPass || !got.tombstone && !l.retention.goneFromSource(got) {
		return false
	}
	if kept := l.lastOriginal(got.key, got.partition); kept != nil { // under another form of the key
		return kept.offset < got.offset && (kept.partition == k.want.partition || got.timestamp > k.want.timestamp)
	}
	return got.timestamp > k.want.timestamp
}
