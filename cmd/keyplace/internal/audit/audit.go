// Package audit works out, from keys and partitions alone, who wrote a topic
// and what is already broken in it.
//
// "How audit decides" in docs/command.md explains the method. Its steps are in
// sample.go, candidates.go, search.go with score.go, writers.go with activity.go,
// and verdict.go. Beside them, keys.go follows every key to find the damage.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/record"
)

const maxExamples = 5

// Config says what to look for.
type Config struct {
	// Expect is where every record must be. Without a count it takes the
	// topic's, so for a file it needs one.
	Expect *core.Scheme
	Try    []core.Scheme // beyond those that are always tried
	Memory int64
}

// An Outcome is the audit of one source. If Err is set, only Source is.
type Outcome struct {
	Result
	Err error
}

// Unreadable returns the outcome of a source that could not be opened or read.
func Unreadable(info source.Info, err error) Outcome { return Outcome{Result{Source: info}, err} }

// Run reads a source and audits it.
func Run(ctx context.Context, config Config, s source.Source) Outcome {
	a := newAuditor(config, s.Info)
	info, err := s.ReadAll(ctx, a.add)
	if err != nil {
		return Unreadable(info, err)
	}
	return Outcome{Result: a.result(info)}
}

// An auditor gathers records, each partition's in order.
type auditor struct {
	source source.Info
	try    []core.Scheme

	load        []int64
	sampler     sampler
	keys        keyTracker
	null, empty blankKey
	expectation *Expectation

	fingerprints []keytable.Fingerprint // of the batch in hand
}

func newAuditor(config Config, info source.Info) *auditor {
	a := &auditor{
		source: info, try: config.Try, load: make([]int64, info.Partitions),
		keys: newKeyTracker(config.Memory / 4 * 3), // the rest is for the samples and for reading
		null: newBlankKey(nil), empty: newBlankKey([]byte{}),
	}
	if e := config.Expect; e != nil {
		a.expectation = &Expectation{Placement: e.At(cmp.Or(e.Count(), info.Partitions))}
		a.try = slices.Concat([]core.Scheme{*e}, config.Try)
	}
	a.sampler = newSampler(a.newSearch)
	return a
}

// add is a [source.Sink].
func (a *auditor) add(records []record.Record) error {
	a.fingerprints = a.fingerprints[:0]
	for i := range records {
		if records[i].Partition == record.Unknown {
			return fmt.Errorf("an audit needs each record's partition, and %s does not give it", a.source.Name)
		}
		a.fingerprints = append(a.fingerprints, keytable.Of(records[i].Key))
	}
	a.keys.addAll(records, a.fingerprints)
	for i := range records {
		a.count(&records[i], a.fingerprints[i])
	}
	return nil
}

func (a *auditor) count(r *record.Record, f keytable.Fingerprint) {
	if missing := r.Partition + 1 - len(a.load); missing > 0 {
		a.load = append(a.load, make([]int64, missing)...)
	}
	a.load[r.Partition] += r.Count
	switch {
	case r.Key == nil:
		a.null.add(r)
	case len(r.Key) == 0:
		a.empty.add(r)
	default:
		a.sampler.add(r, f)
	}
	if a.expectation != nil {
		a.expectation.check(r)
	}
}
