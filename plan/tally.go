package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/keyplace/keyplace/core"
)

const (
	maxExamples = 5
	maxFlows    = 2_000_000
	denseFlows  = 1 << 20 // flows up to this number are found by index, the rest by a map
)

type counts struct{ records, keys, bytes int64 }

func (c *counts) add(other counts) {
	c.records, c.keys, c.bytes = c.records+other.records, c.keys+other.keys, c.bytes+other.bytes
}

// A tally counts what happens under one target placement.
type tally struct {
	scheme core.Scheme
	to     []int // for the present batch

	dense           []counts
	sparse          map[int64]*counts
	keys, movedKeys int64
	keyless         int64
	undecodable     counts
	examples        []Refusal
}

func newTally(scheme core.Scheme) *tally {
	return &tally{scheme: scheme, sparse: map[int64]*counts{}}
}

func (t *tally) add(p *Planner, records []Record) error {
	for i := range records {
		r, s, from, to := &records[i], &p.sightings[i], p.from[i], t.to[i]
		c := counts{max(r.Count, 1), s.weight, max(r.Bytes, 0)}
		if from == spread || to == spread {
			t.keyless += c.records
			continue
		}
		if s.newKey {
			t.keys += s.weight
		}
		if from == undecodable || to == undecodable {
			t.refuse(p, r, c, s.newKey)
			continue
		}
		t.flow(from, to).add(c)
		if s.weight == 0 || from == to {
			continue
		}
		if s.newKey || s.onlyOne == to { // or else it has been counted from another partition
			t.movedKeys += s.weight
		}
		if p.config.OnMove != nil {
			if err := p.config.OnMove(Move{t.scheme, r.Key, from, to}); err != nil {
				return err
			}
		}
	}
	if len(t.sparse) > maxFlows {
		return fmt.Errorf("%s: records flow between more than %d pairs of partitions, which is the limit", t.scheme, maxFlows)
	}
	return nil
}

func (t *tally) flow(from, to int) *counts {
	index := int64(from)*int64(t.scheme.Count()) + int64(to)
	if index < int64(len(t.dense)) {
		return &t.dense[index]
	}
	if index < denseFlows {
		t.dense = append(t.dense, make([]counts, int(index)+1-len(t.dense))...)
		return &t.dense[index]
	}
	if t.sparse[index] == nil {
		t.sparse[index] = new(counts)
	}
	return t.sparse[index]
}

func (t *tally) refuse(p *Planner, r *Record, c counts, newKey bool) {
	t.undecodable.add(c)
	if newKey && len(t.examples) < maxExamples {
		_, err := t.scheme.Partition(r.Key, MaxPartitions)
		if err == nil {
			_, err = p.config.From.Partition(r.Key, MaxPartitions)
		}
		t.examples = append(t.examples, Refusal{bytes.Clone(r.Key), err})
	}
}

// flows returns those that have records, in order.
func (t *tally) flows() (flows []Flow) {
	add := func(index int64, c *counts) {
		if n := int64(t.scheme.Count()); c.records > 0 {
			flows = append(flows, Flow{int(index / n), int(index % n), c.records, c.keys, c.bytes})
		}
	}
	for i := range t.dense {
		add(int64(i), &t.dense[i])
	}
	for index, c := range t.sparse {
		add(index, c)
	}
	slices.SortFunc(flows, func(a, b Flow) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	return flows
}
