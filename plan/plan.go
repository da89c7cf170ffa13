// Package plan weighs a change of partitioning: records in, a [Result] out.
// It does no I/O.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
)

// Unknown stands for a partition or size that is not known.
const Unknown = -1

// MaxPartitions is the largest partition count that can be planned.
const MaxPartitions = 50_000

// A Record is one record, or a group of records that share a key.
type Record struct {
	Key       []byte // nil is null
	Partition int    // where it is now, or Unknown
	Count     int64  // records in the group; 0 means 1
	Bytes     int64  // of keys and values in the whole group, or Unknown
}

// Config describes the change. Every scheme states its count with @n.
type Config struct {
	// From is the present placement. If it is nil, records are taken to be where
	// their Partition says.
	From *core.Scheme
	// To holds the placements to weigh.
	To []core.Scheme
	// Memory bounds the whole plan, in bytes; 0 means 512 MiB, which counts 10
	// million distinct keys exactly. Past it, counts of keys are estimates.
	Memory int64
	// OnMove, if set, is called once for each key and partition that it leaves,
	// one call at a time, until Results returns. Rather than miss a key for lack
	// of memory, the plan fails with ErrIncomplete.
	OnMove func(Move) error
}

// A Move is a key that changes partition. Key is only valid during OnMove.
type Move struct {
	Placement core.Scheme
	Key       []byte
	From, To  int
}

// ErrIncomplete reports that OnMove cannot be told of every key.
var ErrIncomplete = errors.New("there are too many distinct keys to list every move within the memory budget")

// A Planner gathers records. It is not safe for concurrent use.
type Planner struct {
	config Config
	lanes  []*lane
	err    error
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
	}
	config.To, config.Memory = schemes[:len(config.To)], cmp.Or(config.Memory, 512<<20)
	lanes := laneCount
	if config.OnMove != nil { // so that moves come in the records' order
		lanes = 1
	}
	p := &Planner{config: config}
	for range lanes {
		p.lanes = append(p.lanes, newLane(newCounter(config, config.Memory/8*5/int64(lanes))))
	}
	return p, nil
}

// Add counts records, and keeps none of their memory. It works in the
// background, so it may return the error of an earlier record.
func (p *Planner) Add(records ...Record) error {
	for i := 0; i < len(records) && p.err == nil; i++ {
		r := &records[i]
		if r.Count < 0 || r.Partition >= MaxPartitions || r.Partition < 0 && p.config.From == nil || len(r.Key) > maxKeyBytes {
			return fmt.Errorf("the record with key %.60q needs a partition from 0 to %d, a count that is not negative, and a key under 1 GiB",
				string(r.Key[:min(len(r.Key), 64)]), MaxPartitions-1)
		}
		f := keytable.Of(r.Key)
		l := p.laneOf(f)
		if l.filling.add(r, f); l.filling.full() {
			p.err = l.dispatch()
		}
	}
	return p.err
}
