// Package audit works out, from keys and partitions alone, who wrote a topic
// and what is already broken in it.
package audit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/record"
)

const maxExamples = 5

// Config says what to look for.
type Config struct {
	Source source.Info
	Expect *core.Scheme  // every record must be where this puts it
	Try    []core.Scheme // beyond those that are always tried
	Memory int64
}

// An Auditor gathers records, each partition's in order.
type Auditor struct {
	config   Config
	evidence evidence
	keys     keyLedger
	prints   []keytable.Fingerprint

	load        []int64
	null, empty map[int]int64 // records by partition; some schemes hash these keys and some spread them
	expectation Expectation
}

// New returns an Auditor.
func New(config Config) (*Auditor, error) {
	if e := config.Expect; e != nil {
		if config.Expect = new(e.At(cmp.Or(e.Count(), config.Source.Partitions))); config.Expect.Count() == 0 {
			return nil, fmt.Errorf("--expect needs a count for a file, as in %s", e.At(12))
		}
		config.Try = slices.Concat([]core.Scheme{*e}, config.Try)
	}
	a := &Auditor{
		config: config, keys: newKeyLedger(config.Memory / 4 * 3),
		load: make([]int64, config.Source.Partitions), null: map[int]int64{}, empty: map[int]int64{},
	}
	a.evidence = newEvidence(a.newFit)
	return a, nil
}

// Add is a [source.Sink].
func (a *Auditor) Add(records []record.Record) error {
	a.prints = a.prints[:0]
	for i := range records {
		if records[i].Partition == record.Unknown {
			return fmt.Errorf("an audit needs each record's partition, and %s does not give it", a.config.Source.Name)
		}
		a.prints = append(a.prints, keytable.Of(records[i].Key))
	}
	var beside sync.WaitGroup
	beside.Go(func() {
		for i := range records {
			a.add(&records[i], a.prints[i])
		}
	})
	a.keys.addAll(records, a.prints)
	beside.Wait()
	return nil
}

func (a *Auditor) add(r *record.Record, f keytable.Fingerprint) {
	if r.Partition >= len(a.load) {
		a.load = append(a.load, make([]int64, r.Partition+1-len(a.load))...)
	}
	a.load[r.Partition] += r.Count
	switch {
	case r.Key == nil:
		a.null[r.Partition] += r.Count
	case len(r.Key) == 0:
		a.empty[r.Partition] += r.Count
	default:
		a.evidence.add(r, f)
	}
	if a.config.Expect != nil {
		a.expectation.check(a.config.Expect, r)
	}
}

// An Expectation is how the records stood up to Config.Expect.
type Expectation struct {
	Placement   core.Scheme
	Checked     int64 // records that the placement does not spread
	Broken      int64
	Undecodable int64 // of Broken
	Examples    []Breach
}

// A Breach is a record that is not where it was expected.
type Breach struct {
	Key             []byte
	Partition, Want int
	Err             error // if the key does not decode
}

func (e *Expectation) check(expect *core.Scheme, r *record.Record) {
	want, err := expect.Partition(r.Key, expect.Count())
	if err != nil && errors.Is(err, core.ErrKeyless) {
		return
	}
	if e.Checked += r.Count; want == r.Partition {
		return
	}
	if e.Broken += r.Count; err != nil {
		e.Undecodable += r.Count
	}
	if len(e.Examples) < maxExamples && !slices.ContainsFunc(e.Examples, func(b Breach) bool { return bytes.Equal(b.Key, r.Key) }) {
		e.Examples = append(e.Examples, Breach{bytes.Clone(r.Key), r.Partition, want, err})
	}
}
