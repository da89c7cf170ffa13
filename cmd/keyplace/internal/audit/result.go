package audit

import (
	"errors"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
)

// A Verdict says how a topic was partitioned.
type Verdict string

// The verdicts.
const (
	Consistent   Verdict = "consistent"   // one placement
	Mixed        Verdict = "mixed"        // several
	KeysIgnored  Verdict = "keys-ignored" // round-robin or random
	Unknown      Verdict = "unknown"      // stable, but no known scheme
	Inconclusive Verdict = "inconclusive" // too little data
)

// A Result is what an audit found.
type Result struct {
	Source  source.Info
	Verdict Verdict

	Records     int64
	Keyless     int64 // of Records
	Writers     []Writer
	Unexplained int64 // keyed records that no writer explains

	Keys, SplitKeys, MissedTombstones Count
	SplitExamples                     []KeyExample
	MissedExamples                    []KeyExample // with the partitions where the value survives
	KeysExact                         bool         // or else the memory budget ran out

	Load    []int64
	HotKeys []keytable.HotKey
	Expect  *Expectation
}

// A Count of keys has a 95% margin of error, which is 0 if it is exact.
type Count struct{ Value, Margin int64 }

// Result returns the findings so far.
func (a *Auditor) Result() Result {
	table := a.keys.table
	count := func(n int64) Count { return Count{n, table.Margin(n)} }
	repeated, missed := a.keys.totals()
	r := Result{
		Source: a.config.Source, Load: a.load, HotKeys: table.Hot(), KeysExact: table.Exact(),
		Keys: count(a.keys.distinct), SplitKeys: count(a.keys.split), MissedTombstones: count(missed),
		SplitExamples: a.keys.splitExamples, MissedExamples: a.keys.survivors(),
	}
	for _, records := range a.load {
		r.Records += records
	}
	r.Keyless = sum(a.null) + sum(a.empty)
	if a.config.Expect != nil {
		r.Expect = new(a.expectation)
		r.Expect.Placement = *a.config.Expect
	}

	f := a.newFit(a.evidence.sample())
	f.grow()
	f.prune()
	f.acceptOnePartition()
	r.Writers, r.Unexplained = f.writers(r.Records - r.Keyless)
	if len(r.Writers) == 1 {
		a.narrowByKeyless(&r.Writers[0])
	}
	a.countEmptyKeys(&r)

	// With fewer keys than this, even a known scheme might not have shown.
	const enoughKeys, enoughRepeats = 40, 10
	switch {
	case len(r.Writers) == 1 && r.Unexplained == 0:
		r.Verdict = Consistent
	case len(r.Writers) > 0:
		r.Verdict = Mixed
	case len(f.sightings) >= max(3*int(r.Keys.Value), enoughKeys): // few keys, perhaps, but each is everywhere
		r.Verdict = KeysIgnored
	case repeated < enoughRepeats || r.Keys.Value < enoughKeys && r.SplitKeys.Value < repeated,
		a.config.Source.Partitions == 0 && slices.Contains(a.load, r.Records): // a dump of one partition
		r.Verdict = Inconclusive
	case r.SplitKeys.Value >= repeated/4 && (len(a.load) < 6 || !a.keys.keysKeepToTwo()):
		r.Verdict = KeysIgnored
	default:
		r.Verdict = Unknown
	}
	return r
}

func sum(byPartition map[int]int64) (records int64) {
	for _, n := range byPartition {
		records += n
	}
	return records
}

// allows reports whether the placement could put a record with this key there.
func allows(s core.Scheme, key []byte, partition int) bool {
	want, err := s.Partition(key, s.Count())
	return want == partition || err != nil && errors.Is(err, core.ErrKeyless)
}

// narrowByKeyless uses null and empty keys to tell apart schemes that differ
// in nothing else.
func (a *Auditor) narrowByKeyless(w *Writer) {
	fitting := slices.DeleteFunc(w.schemes(), func(s core.Scheme) bool {
		for partition := range a.load {
			if a.null[partition] > 0 && !allows(s, nil, partition) || a.empty[partition] > 0 && !allows(s, []byte{}, partition) {
				return true
			}
		}
		return false
	})
	if len(fitting) > 0 {
		w.Placement, w.SameAs = fitting[0], fitting[1:]
	}
}

// countEmptyKeys makes the empty key a key like any other, if every writer hashes it.
func (a *Auditor) countEmptyKeys(r *Result) {
	spreads := func(w Writer) bool { _, err := w.Placement.Hash([]byte{}); return errors.Is(err, core.ErrKeyless) }
	if len(a.empty) == 0 || len(r.Writers) == 0 || slices.ContainsFunc(r.Writers, spreads) {
		return
	}
	var partitions []int
	for partition, records := range a.empty {
		partitions = append(partitions, partition)
		r.Keyless -= records
		if w := slices.IndexFunc(r.Writers, func(w Writer) bool { return allows(w.Placement, []byte{}, partition) }); w >= 0 {
			r.Writers[w].Records += records
		} else {
			r.Unexplained += records
		}
	}
	if r.Keys.Value++; len(partitions) > 1 {
		r.SplitKeys.Value++
		r.SplitExamples = append(slices.Clone(r.SplitExamples), KeyExample{[]byte{}, sorted(partitions...)})
	}
}

// Failed reports a finding that a check should fail on.
func (r Result) Failed() bool {
	return r.Verdict == Mixed || r.SplitKeys.Value > 0 || r.Expect != nil && (r.Expect.Broken > 0 || r.Expect.Checked == 0)
}

// Sampled reports that records or keys went unseen, so that finding nothing proves nothing.
func (r Result) Sampled() bool { return r.Source.Sample != "" || !r.KeysExact }

// Unused returns how many of the topic's partitions no current writer hashes to.
func (r Result) Unused() int {
	used := 0
	for _, w := range r.Writers {
		if !w.Past {
			used = max(used, w.Placement.Count())
		}
	}
	if used == 0 {
		return 0
	}
	return max(r.Source.Partitions-used, 0)
}

// CoPartitioned reports whether equal keys are in equal partitions of topics of
// equal size. If the data cannot tell, known is false.
func CoPartitioned(results []Result) (yes, known bool) {
	sharing, known := map[string]int{}, true
	for _, r := range results {
		switch {
		case r.Source.Partitions != results[0].Source.Partitions, r.Verdict == Mixed, r.Verdict == KeysIgnored:
			return false, true
		case r.Verdict != Consistent:
			known = false
		default:
			for _, s := range r.Writers[0].schemes() {
				sharing[s.String()]++
				yes = yes || sharing[s.String()] == len(results)
			}
		}
	}
	return yes, known
}
