package audit

import (
	"bytes"
	"errors"
	"slices"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/record"
)

// An Expectation is how the records compare with Config.Expect.
type Expectation struct {
	Placement   core.Scheme
	Checked     int64 // records that the placement does not spread
	Broken      int64
	Undecodable int64 // of Broken
	Examples    []Misplaced
}

// Misplaced is a record that is not where it was expected.
type Misplaced struct {
	Key             []byte
	Partition, Want int
	Err             error // if the key does not decode
}

// Met reports that some records were checked, and that all were in place.
func (e *Expectation) Met() bool { return e.Checked > 0 && e.Broken == 0 }

// check returns why the record could not be placed, if it could not.
func (e *Expectation) check(r *record.Record) error {
	want, err := e.Placement.PartitionRecord(r.Key, r, e.Placement.Count())
	if errors.Is(err, core.ErrKeyless) {
		return nil
	}
	e.Checked += r.Count
	if want == r.Partition {
		return nil
	}
	e.Broken += r.Count
	if err != nil {
		e.Undecodable += r.Count
	}
	listed := func(m Misplaced) bool { return keytable.SameKey(m.Key, r.Key) }
	if len(e.Examples) < maxExamples && !slices.ContainsFunc(e.Examples, listed) {
		e.Examples = append(e.Examples, Misplaced{bytes.Clone(r.Key), r.Partition, want, err})
	}
	return err
}
