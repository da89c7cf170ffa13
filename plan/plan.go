// Package plan weighs a change of partitioning: records in, a [Result] out.
// It does no I/O.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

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
	// OnMove, if set, is called once for each key and partition that it leaves.
	// Rather than miss a key for lack of memory, Add returns ErrIncomplete.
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
	config  Config
	keys    *keytable.Table[seenIn]
	targets []*tally
	check   Check
	noBytes bool

	// What each record of the present batch needs, worked out in parallel.
	from      []int
	sightings []sighting
	prints    []keytable.Fingerprint
}

// seenIn holds the first partitions that a key was seen in, each plus one.
type seenIn [4]uint16

// A sighting says what is new about a record's key.
type sighting struct {
	weight  int64 // how many keys it stands for; 0 if it has been seen in this partition
	newKey  bool
	onlyOne int // the one partition that it was in before, or Unknown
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
	p := &Planner{config: config, keys: keytable.New[seenIn](cmp.Or(config.Memory, 512<<20) / 8 * 5)}
	for _, s := range config.To {
		p.targets = append(p.targets, newTally(s))
	}
	return p, nil
}

// Add counts records, and keeps none of their memory. It is quickest with some
// thousands at a time. After an error, the Planner's counts are incomplete.
func (p *Planner) Add(records ...Record) error {
	for i := range records {
		r := &records[i]
		if r.Count < 0 || r.Partition >= MaxPartitions || r.Partition < 0 && p.config.From == nil {
			return fmt.Errorf("the record with key %.60q needs a partition from 0 to %d, and a count that is not negative", r.Key, MaxPartitions-1)
		}
	}
	var jobs sync.WaitGroup
	run := jobs.Go
	if len(records) < 256 {
		run = func(job func()) { job() }
	}
	run(func() { p.from = place(p.config.From, records, p.from) })
	for _, t := range p.targets {
		run(func() { t.to = place(&t.scheme, records, t.to) })
	}
	p.sight(records)
	jobs.Wait()

	if p.config.OnMove != nil && !p.keys.Exact() {
		return ErrIncomplete
	}
	p.compare(records)
	for _, t := range p.targets {
		if err := t.add(p, records); err != nil {
			return err
		}
	}
	return nil
}

// Partitions that place gives for keys that have none.
const (
	spread      = -1
	undecodable = -2
)

// place gives the records' own partitions if scheme is nil.
func place(scheme *core.Scheme, records []Record, partitions []int) []int {
	partitions = slices.Grow(partitions[:0], len(records))[:len(records)]
	for i := range records {
		partitions[i] = placeKey(scheme, records[i].Key, records[i].Partition)
	}
	return partitions
}

func placeKey(scheme *core.Scheme, key []byte, observed int) int {
	if key == nil {
		return spread
	} else if scheme == nil {
		return observed
	}
	partition, err := scheme.Partition(key, scheme.Count())
	if err != nil && !errors.Is(err, core.ErrKeyless) {
		return undecodable
	}
	return partition
}

func (p *Planner) sight(records []Record) {
	p.sightings = slices.Grow(p.sightings[:0], len(records))[:0]
	for chunk := range slices.Chunk(records, 64) {
		p.prints = p.prints[:0]
		for i := range chunk {
			p.prints = append(p.prints, keytable.Of(chunk[i].Key))
		}
		p.keys.Warm(p.prints)
		for i := range chunk {
			p.sightings = append(p.sightings, p.see(&chunk[i], p.prints[i]))
		}
	}
}

func (p *Planner) see(r *Record, f keytable.Fingerprint) sighting {
	if r.Key == nil {
		return sighting{}
	}
	seen, first := p.keys.Add(f, r.Key, max(r.Count, 1))
	here := uint16(r.Partition + 1)
	switch {
	case first:
		seen[0] = here
		return sighting{p.keys.Weight(), true, Unknown}
	case seen == nil || p.config.From != nil || slices.Contains(seen[:], here):
		return sighting{}
	}
	s := sighting{onlyOne: Unknown}
	if free := slices.Index(seen[:], 0); free > 0 {
		if seen[free] = here; free == 1 {
			s.onlyOne = int(seen[0]) - 1
		}
	} else if !p.keys.Mark(f.With(r.Partition)) {
		return sighting{}
	}
	s.weight = p.keys.Weight()
	return s
}

// compare checks From against the partitions that the records are really in.
func (p *Planner) compare(records []Record) {
	for i := range records {
		r := &records[i]
		p.noBytes = p.noBytes || r.Bytes < 0 && r.Key != nil
		if p.config.From == nil || r.Partition < 0 || p.from[i] == spread {
			continue
		}
		if p.check.Records += max(r.Count, 1); p.from[i] != r.Partition {
			p.check.Elsewhere += max(r.Count, 1)
		}
	}
}
