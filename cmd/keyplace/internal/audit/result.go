package audit

import (
	"bytes"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/internal/load"
)

// A Result is what an audit found.
type Result struct {
	Source  source.Info
	Verdict Verdict

	Records             int64
	NullKeys, EmptyKeys int64 // records with such a key
	Keyless             int64 // NullKeys, and EmptyKeys too unless every writer hashes the empty key
	Writers             []Writer
	Unexplained         int64 // keyed records that no writer explains
	EmptySpread         bool  // the empty key's records are spread over partitions, not hashed

	// Candidates explain every record of an inconclusive audit, though they may by chance.
	Candidates []core.Scheme
	// SharedPart is a part, such as "before(/)", that decides the partition though no
	// writer's scheme shows it.
	SharedPart string

	// These go by identity: all of a key's byte forms count as one key.
	Keys, SplitKeys, MissedTombstones Count
	RespelledKeys                     Count // those in more than one form
	KeyForms                          []KeyForm
	Doubts                            []Doubt
	SplitExamples                     []KeyExample
	MissedExamples                    []KeyExample // with the partitions where the value survives
	AnyTombstone                      bool         // a dump without values shows none
	KeysExact                         bool         // or else the memory budget ran out

	Load      []int64
	Skew      float64    // the busiest partition's records over the mean, or its offsets if the source has those
	SkewCause *SkewCause // nil if the load is even, or no one key is to blame
	HotKeys   []keytable.HotKey
	Expect    *Expectation

	joinKeys joinKeys
}

// A Count of keys has a 95% margin of error, which is 0 if it is exact.
type Count struct{ Value, Margin int64 }

// A SkewCause is a key that has most of the busiest partition's excess over the mean.
type SkewCause struct {
	Key       []byte
	Partition int
	Records   int64 // the key's, in that partition
}

func (a *auditor) result(info source.Info) Result {
	table, keys := a.keys.table, a.keys.totals()
	count := func(n int64) Count { return Count{n, table.Margin(n)} }
	r := Result{
		Source: info, Records: load.Total(a.load), Load: a.load, Skew: load.Skew(a.load),
		NullKeys: a.null.records, EmptyKeys: a.empty.records, Keyless: a.null.records + a.empty.records,
		Keys: count(keys.distinct), SplitKeys: count(keys.split), MissedTombstones: count(keys.missed),
		SplitExamples: a.keys.splitExamples, MissedExamples: a.keys.missedExamples(), AnyTombstone: a.keys.anyTombstone,
		KeysExact: table.Exact(), HotKeys: a.hotKeys(), Expect: a.expectation,
	}
	if info.Offsets != nil {
		r.Skew = load.Skew(info.Offsets)
	} else {
		r.SkewCause = a.skewCause(&r)
	}

	search := a.findWriters(&r)
	for i := range r.Writers {
		r.Writers[i].Alternatives = unlike(r.Writers[i].schemes())[1:]
	}
	a.countEmptyAsAKey(&r)
	r.Verdict = verdict(&r, keys, search.observations)
	if r.Verdict != Inconclusive || r.isDumpOfOnePartition() {
		r.Candidates = nil
	}
	a.keys.spellings.addFindings(&r, table, a.readWholeLog(info))
	slices.SortFunc(r.SplitExamples, func(a, b KeyExample) int { return bytes.Compare(a.Key, b.Key) })
	if r.Verdict == Consistent && !a.keys.spellings.alone {
		r.joinKeys.routed = routingKeys(r.Writers[0].Placement, search.observations)
	}
	return r
}

// findWriters sets the result's writers, or what there is to say in their place.
func (a *auditor) findWriters(r *Result) *search {
	if records := a.byHeaders.records(); records > 0 && a.keys.distinct == 0 {
		search := a.newSearch(a.byHeaders.all())
		search.addWriters()
		search.dropLookalikes()
		if len(search.accepted) > 0 {
			r.Keyless -= records
			r.Writers, r.Unexplained = search.writers(records)
			return search
		}
	}
	search := a.newSearch(a.sampler.all())
	search.addWriters()
	search.dropLookalikes()
	var sharedPart string
	if len(search.accepted) == 0 || len(search.unexplained(search.accepted)) > 0 {
		sharedPart = search.findSharedPart()
	}
	if sharedPart != "" { // a weak hash of the whole key may only have kept in step with a few groups
		search.dropLookalikes()
	}
	hashed := len(search.accepted) > 0
	search.acceptOnePartition()
	r.Writers, r.Unexplained = search.writers(r.Keyed())
	if len(r.Writers) == 1 {
		a.narrowByBlankKeys(&r.Writers[0])
	}
	if !hashed {
		r.SharedPart, r.Candidates = sharedPart, search.candidates(len(r.Load), sharedPart)
	}
	return search
}

func (a *auditor) hotKeys() []keytable.HotKey {
	hot := slices.Clone(a.keys.table.Hot())
	if a.empty.records > 0 {
		hot = append(hot, keytable.HotKey{Key: a.empty.key, Records: a.empty.records})
		slices.SortFunc(hot, keytable.HotKey.Compare)
	}
	return hot[:min(len(hot), keytable.HotCount)]
}

func (a *auditor) skewCause(r *Result) *SkewCause {
	const notableSkew, notableRecords = 1.5, 10
	if r.Skew < notableSkew {
		return nil
	}
	busiest := load.Busiest(r.Load)
	cause := SkewCause{Partition: slices.Index(r.Load, busiest)}
	consider := func(key []byte, records int64) {
		if records > cause.Records {
			cause.Key, cause.Records = key, records
		}
	}
	consider(a.null.key, a.null.byPartition[cause.Partition])
	consider(a.empty.key, a.empty.byPartition[cause.Partition])
	for _, hot := range a.keys.table.Hot() {
		if a.keys.isOnlyIn(hot.Key, cause.Partition) {
			consider(hot.Key, hot.Records)
		}
	}
	if excess := busiest - r.Records/int64(len(r.Load)); cause.Records < max(excess/2, notableRecords) {
		return nil
	}
	return &cause
}

// Keyed returns the records that are not keyless.
func (r Result) Keyed() int64 { return r.Records - r.Keyless }

// Failed reports a finding that a check should fail on.
func (r Result) Failed() bool {
	return r.Verdict == Mixed || r.Verdict == KeysIgnored || r.SplitKeys.Value > 0 || r.RespelledKeys.Value > 0 ||
		r.Expect != nil && !r.Expect.Met()
}

// NotableKeys returns the hot keys that bear on the load: each has a tenth of the
// records, or a hundredth and several times what the average key has.
func (r Result) NotableKeys() []keytable.HotKey {
	average := r.Records / max(r.Keys.Value, 1)
	return slices.DeleteFunc(slices.Clone(r.HotKeys), func(k keytable.HotKey) bool {
		return k.Records < 2 || k.Records < r.Records/10 && (k.Records < r.Records/100 || k.Records < 5*average)
	})
}

// Sampled reports that records or keys went unseen, so that finding nothing proves nothing.
func (r Result) Sampled() bool { return r.Source.Sample != "" || r.Source.Held != nil || !r.KeysExact }

// CurrentWriters returns those that are still at work, the busiest first.
func (r Result) CurrentWriters() []Writer {
	return slices.DeleteFunc(slices.Clone(r.Writers), func(w Writer) bool { return w.Past })
}

// Unused returns how many of the topic's partitions no current writer hashes to.
func (r Result) Unused() int {
	used := 0
	for _, w := range r.CurrentWriters() {
		used = max(used, w.Placement.Count())
	}
	if used == 0 {
		return 0
	}
	return max(r.Source.Partitions-used, 0)
}
