package plan

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
)

const maxExamples = 5

// A tally counts what happens under one of Config.To.
type tally struct {
	to     core.Scheme
	config *Config

	flows *flowTable // nil once they are dropped
	sums  sums       // of the dropped flows, and of all that came after

	recounted    Share // keys that the flows count again, since they are in several
	blanks       int64 // records that were placed with nothing to read
	bytesUnknown bool
	refusals     []Refusal
}

// sums are a Result's figures that can be added up from the flows.
type sums struct {
	total, moved         counts
	keyless, undecodable int64
	refusedByTo          int64
	before, after        []int64
}

func newTally(to core.Scheme, config *Config) *tally {
	t := &tally{to: to, config: config, flows: newFlowTable(to.Count()), sums: sums{after: make([]int64, to.Count())}}
	if config.From != nil {
		t.sums.before = make([]int64, config.From.Count())
	}
	return t
}

func (t *tally) keyless(p pair) bool {
	return p.to == spread && (p.from == spread || t.config.From == nil)
}

func (t *tally) decodes(p pair) bool { return p.from != undecodable && p.to != undecodable }

func (t *tally) moves(p pair) bool { return p.from != p.to && t.decodes(p) && !t.keyless(p) }

func (t *tally) sum(s *sums, p pair, c counts) {
	if t.keyless(p) {
		s.keyless += c.records
		return
	}
	s.total.add(c)
	if p.to == undecodable {
		s.refusedByTo += c.records
	}
	if !t.decodes(p) {
		s.undecodable += c.records
		return
	}
	if p.from != p.to {
		s.moved.add(c)
	}
	if missing := int(p.from) + 1 - len(s.before); missing > 0 {
		s.before = append(s.before, make([]int64, missing)...)
	}
	if p.from != spread {
		s.before[p.from] += c.records
	}
	if p.to != spread {
		s.after[p.to] += c.records
	}
}

func (t *tally) dropFlows() {
	t.flows.each(func(p pair, c counts) { t.sum(&t.sums, p, c) })
	t.flows = nil
}

// addBatch takes each row's new partition, and the new keys that it stands for.
func (t *tally) addBatch(b *batch, to []int32, newKeys []int64) error {
	from := b.from.partitions[0]
	if t.flows == nil {
		for i := range b.rows {
			t.sum(&t.sums, pair{from[i], to[i]}, counts{b.rows[i].count, newKeys[i], b.rows[i].bytes})
		}
	} else {
		t.flows.addRows(b.rows, from, to, newKeys)
		if t.flows.used > maxFlows {
			return fmt.Errorf("%s: records flow between more than %d pairs of partitions, which is the limit", t.to, maxFlows)
		}
	}

	for _, i := range b.keys.blanks {
		if p := (pair{from[i], to[i]}); t.decodes(p) && !t.keyless(p) && len(b.keys.headersOf(i)) == 0 {
			t.blanks += b.rows[i].count
		}
	}
	for i := 0; i < len(b.rows) && b.anyUnsized && !t.bytesUnknown; i++ {
		t.bytesUnknown = b.rows[i].unsized && !t.keyless(pair{from[i], to[i]})
	}
	for i := 0; i < len(b.rows) && t.config.OnMove != nil; i++ {
		if newKeys[i] > 0 {
			if err := t.listMove(b.keys.key(i), pair{from[i], to[i]}); err != nil {
				return err
			}
		}
	}
	return nil
}

// counted says which figures already have a key.
type counted struct{ total, moved bool }

// addKnownKey takes a key that is in one more flow, and how many keys it stands for.
func (t *tally) addKnownKey(key []byte, p pair, keys int64, already counted) error {
	if t.keyless(p) {
		return nil
	}
	if t.flows == nil {
		t.sum(&t.sums, p, counts{keys: keys})
	} else {
		t.flows.add(p, counts{keys: keys})
	}
	if already.total {
		t.recounted.Total += keys
	}
	if already.moved && t.moves(p) {
		t.recounted.Moved += keys
	}
	return t.listMove(key, p)
}

func (t *tally) listMove(key []byte, p pair) error {
	if t.config.OnMove == nil || !t.moves(p) {
		return nil
	}
	return t.config.OnMove(Move{t.to, key, int(p.from), int(p.to)})
}

func (t *tally) addRefusals(b *batch, refused []refusedRow) {
	for i := 0; i < len(refused) && len(t.refusals) < maxExamples; i++ {
		key := b.keys.key(refused[i].row)
		if !slices.ContainsFunc(t.refusals, func(r Refusal) bool { return keytable.SameKey(r.Key, key) }) {
			t.refusals = append(t.refusals, Refusal{bytes.Clone(key), refused[i].err})
		}
	}
}
