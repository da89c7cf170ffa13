package plan

import (
	"bytes"
	"fmt"

	"github.com/keyplace/keyplace/core"
)

const maxExamples = 5

// A tally counts what happens under one of Config.To.
type tally struct {
	to     core.Scheme
	config *Config

	flows        flowTable
	keys         Share
	keyless      int64
	decoded      int64
	undecodable  counts
	refusals     []Refusal
	bytesUnknown bool
}

func (t *tally) add(key []byte, r *row, from, to int, a arrival) error {
	if to == spread && (from == spread || t.config.From == nil) {
		t.keyless += r.count
		return nil
	}
	if r.bytes < 0 {
		t.bytesUnknown = true
	}
	if a.newKey {
		t.keys.Total += a.keys
	}
	c := counts{r.count, a.keys, max(r.bytes, 0)}
	if from == undecodable || to == undecodable {
		t.undecodable.add(c)
		if len(t.refusals) == 0 || a.newKey && len(t.refusals) < maxExamples {
			t.addRefusal(key, to)
		}
		return nil
	}
	if len(key) > 0 {
		t.decoded += r.count
	}
	if err := t.flows.add(from, to, c); err != nil {
		return fmt.Errorf("%s: %w", t.to, err)
	}
	if a.keys == 0 || from == to {
		return nil
	}
	// A key in several partitions moves once. It has been counted already, unless
	// its only partition until now was the one that it goes to.
	if a.newKey || a.onlyBefore == to {
		t.keys.Moved += a.keys
	}
	if t.config.OnMove == nil {
		return nil
	}
	return t.config.OnMove(Move{t.to, key, from, to})
}

func (t *tally) addRefusal(key []byte, to int) {
	refuser := t.config.From
	if to == undecodable {
		refuser = &t.to
	}
	_, err := refuser.Partition(key, refuser.Count())
	t.refusals = append(t.refusals, Refusal{bytes.Clone(key), err})
}
