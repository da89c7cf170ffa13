// Package plan weighs a change of partitioning: records in, a [Result] out.
// It does no I/O.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
)

// Unknown stands for a partition or size that is not known.
const Unknown = record.Unknown

// MaxPartitions is the largest partition count that can be planned.
const MaxPartitions = record.MaxPartitions

// A Record needs its Key, its Partition unless Config.From is set, and any Headers
// that a scheme reads. A Count of 0 means 1.
type Record = record.Record

// Config describes the change. Every scheme states its count with @n.
type Config struct {
	// From is the present placement. If it is nil, records are taken to be where
	// their Partition says.
	From *core.Scheme
	// To holds the placements to weigh. Those that [core.Scheme.At] made from one
	// scheme hash each key once between them.
	To []core.Scheme
	// Rekey, if set, gives a record the Key and Headers that To is to place. Add calls
	// it with a copy of each record, whose slices it may replace but not write to. A
	// record that it refuses is undecodable. Results name keys as they were before.
	Rekey func(*Record) error
	// Memory bounds the whole plan, in bytes; 0 means 512 MiB, which counts 10
	// million distinct keys exactly. Past it, counts of keys are estimates.
	Memory int64
	// OptionalFlows leaves out every Result's Flows if all of To have over a million
	// pairs of partitions between them. It keeps many placements within Memory.
	OptionalFlows bool
	// OnMove, if set, is called once for each key and pair of partitions that it moves
	// between, one call at a time, until Results returns. Rather than miss a key for
	// lack of memory, the plan fails with ErrIncomplete.
	OnMove func(Move) error
}

// A Move is a key that changes partition. Key is only valid during OnMove.
// From or To is Unknown if that placement spreads the key.
type Move struct {
	Placement core.Scheme
	Key       []byte
	From, To  int
}

// ErrIncomplete reports that OnMove cannot be told of every key.
var ErrIncomplete = errors.New("there are too many distinct keys to list every move within the memory budget")

// A Planner gathers records. It is not safe for concurrent use.
type Planner struct {
	counter *counter
	rekeyed Record
	filling *batch
	free    chan *batch
	last    chan error // gives the first error of the batches so far, once all are counted
	err     error
}

// New returns a Planner for the change.
func New(config Config) (*Planner, error) {
	if len(config.To) == 0 {
		return nil, errors.New("there is no placement to plan for")
	}
	schemes := slices.Clone(config.To)
	if config.From != nil {
		schemes = append(schemes, *config.From)
	}
	for _, s := range schemes {
		if s.Count() < 1 || s.Count() > MaxPartitions {
			return nil, fmt.Errorf("the placement %q needs a count from 1 to %d, as in java@12", s, MaxPartitions)
		}
		if err := s.Check(); err != nil {
			return nil, err
		}
	}
	config.To, config.Memory = schemes[:len(config.To)], cmp.Or(config.Memory, 512<<20)
	p := &Planner{counter: newCounter(config), filling: newBatch(), free: make(chan *batch, batches), last: make(chan error, 1)}
	for range batches - 1 {
		p.free <- newBatch()
	}
	p.last <- nil
	return p, nil
}

// Add counts records, and keeps none of their memory. It works in the
// background, so it may return the error of an earlier record. A key that a scheme
// refuses is counted, but [core.ErrSchemaUnavailable] fails the plan.
func (p *Planner) Add(records ...Record) error {
	c := p.counter
	for i := 0; i < len(records) && p.err == nil; i++ {
		r := &records[i]
		if r.Count < 0 || r.Partition >= MaxPartitions || r.Partition < 0 && c.From == nil || len(r.Key)+len(r.Headers) > maxKeyBytes {
			return fmt.Errorf("the record with key %.60q needs a partition from 0 to %d, a count that is not negative, and a key under 1 GiB",
				string(r.Key[:min(len(r.Key), 64)]), MaxPartitions-1)
		}
		p.filling.add(r, c.readsHeaders)
		if c.Rekey != nil {
			p.rekeyed = *r
			err := c.Rekey(&p.rekeyed)
			p.filling.addRekeyed(&p.rekeyed, err)
		}
		if p.filling.full() {
			p.dispatch()
		}
	}
	return p.err
}

// dispatch hands on the batch that was filling. Batches are hashed side by side
// but counted in turn, so that the results are the same on any machine. On two
// cores, that takes a plan of 20 million keys from 2.9 s to 1.5 s.
func (p *Planner) dispatch() {
	b, before, done := p.filling, p.last, make(chan error, 1)
	go func() {
		p.counter.place(b)
		err := <-before
		if err == nil {
			err = p.counter.count(b)
		}
		b.err = err
		p.free <- b
		done <- err
	}()
	p.last, p.filling = done, <-p.free
	p.err = p.filling.err
	p.filling.reset()
}

// Results returns a Result for each of Config.To, for the records so far.
func (p *Planner) Results() ([]Result, error) {
	p.dispatch()
	p.err = <-p.last
	p.last <- p.err // for the next batch
	if p.err != nil {
		return nil, p.err
	}
	return p.counter.results(), nil
}
