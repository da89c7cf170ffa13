// Package audit works out, from keys and partitions alone, who wrote a topic
// and what is already broken in it.
//
// "How audit decides" in docs/command.md explains the method. Its steps are in
// sample.go, candidates.go with parts.go, search.go with score.go, writers.go with
// activity.go, and verdict.go. Beside them, keys.go follows every key to find the
// damage. Keys that are one in all but bytes are noted by spellings.go, matched by
// respelled.go with versions.go, and counted by damage.go.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/record"
	"github.com/keyplace/keyplace/registry"
)

const maxExamples = 5

// Config says what to look for.
type Config struct {
	// Expect is where every record must be. Without a count it takes the
	// topic's, so for a file it needs one.
	Expect *core.Scheme
	Try    []core.Scheme // beyond those that are always tried
	Memory int64
	Quick  bool // a writer of only a few of the unexplained records may be missed
	Alone  bool // the outcome is not for [CoPartitioned], so it need not keep a sample of keys

	// Schemas, if not nil, read the keys that have a schema's id. An audit fails
	// if their registry is unavailable.
	Schemas *registry.Schemas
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
	result := a.result(info)
	if a.registryErr != nil {
		return Unreadable(info, a.registryErr)
	}
	return Outcome{Result: result}
}

// An auditor gathers records, each partition's in order.
type auditor struct {
	source  source.Info
	try     []core.Scheme
	schemas *registry.Schemas
	quick   bool

	load        []int64
	ends        []int64 // one past each partition's last offset
	sampler     sampler
	byHeaders   sampler // of null keys, for as long as there are no others
	keys        keyTracker
	null, empty blankKey
	expectation *Expectation
	registryErr error

	fingerprints []keytable.Fingerprint // of the batch in hand
}

func newAuditor(config Config, info source.Info) *auditor {
	a := &auditor{
		source: info, try: config.Try, schemas: config.Schemas, quick: config.Quick,
		load: make([]int64, info.Partitions), ends: make([]int64, info.Partitions),
		keys: newKeyTracker(config), null: newBlankKey(nil), empty: newBlankKey([]byte{}),
	}
	if e := config.Expect; e != nil {
		a.expectation = &Expectation{Placement: e.At(cmp.Or(e.Count(), info.Partitions))}
		a.try = slices.Concat([]core.Scheme{*e}, config.Try)
	}
	a.sampler, a.byHeaders = newSampler(a.newSearch), newSampler(a.newSearch)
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
	if err := a.keys.addAll(records, a.fingerprints); err != nil {
		return err
	}
	for i := range records {
		a.count(&records[i], a.fingerprints[i])
	}
	return a.registryErr
}

// noteError keeps an error that says nothing about the key that met it.
func (a *auditor) noteError(err error) {
	if err != nil && errors.Is(err, registry.ErrUnavailable) {
		a.registryErr = err
	}
}

func (a *auditor) count(r *record.Record, f keytable.Fingerprint) {
	if missing := r.Partition + 1 - len(a.load); missing > 0 {
		a.load, a.ends = append(a.load, make([]int64, missing)...), append(a.ends, make([]int64, missing)...)
	}
	a.load[r.Partition] += r.Count
	a.ends[r.Partition] = r.Offset + 1
	switch {
	case r.Key == nil:
		a.null.add(r)
		if len(r.Headers) > 0 && a.keys.distinct == 0 {
			a.byHeaders.add(r, keytable.Of(r.Headers))
		}
	case len(r.Key) == 0:
		a.empty.add(r)
	default:
		a.sampler.add(r, f)
	}
	if a.expectation != nil {
		a.noteError(a.expectation.check(r))
	}
}

// readWholeLog reports that no record has been deleted or passed over.
func (a *auditor) readWholeLog(info source.Info) bool {
	for partition, end := range a.ends {
		if a.load[partition] < end {
			return false
		}
	}
	return info.Sample == ""
}
