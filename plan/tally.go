package plan

import (
	"bytes"
	"fmt"
	"maps"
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
	config *Config

	dense           []counts
	sparse          map[int64]*counts
	flowCount       int
	keys, movedKeys int64
	keyless         int64
	undecodable     counts
	examples        []Refusal
	warmed          int64
}

func (t *tally) add(key []byte, r *row, from, to int, s sighting) error {
	c := counts{r.count, s.weight, max(r.bytes, 0)}
	if from == spread || to == spread {
		t.keyless += c.records
		return nil
	}
	if s.newKey {
		t.keys += s.weight
	}
	if from == undecodable || to == undecodable {
		if t.undecodable.add(c); s.newKey && len(t.examples) < maxExamples {
			t.addExample(key)
		}
		return nil
	}
	flow := t.flow(from, to)
	if flow.records == 0 {
		if t.flowCount++; t.flowCount > maxFlows {
			return fmt.Errorf("%s: records flow between more than %d pairs of partitions, which is the limit", t.scheme, maxFlows)
		}
	}
	if flow.add(c); s.weight == 0 || from == to {
		return nil
	}
	if s.newKey || s.onlyOne == to { // or else it has been counted from another partition
		t.movedKeys += s.weight
	}
	if t.config.OnMove == nil {
		return nil
	}
	return t.config.OnMove(Move{t.scheme, key, from, to})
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

// warm does for many flows what [keytable.Table.Warm] does for keys.
func (t *tally) warm(from, to []int32) {
	if len(t.dense) < 1<<14 {
		return
	}
	var loaded int64
	for i := range from {
		loaded += t.dense[min(uint64(int64(from[i])*int64(t.scheme.Count())+int64(to[i])), uint64(len(t.dense)-1))].records
	}
	t.warmed = loaded
}

func (t *tally) addExample(key []byte) {
	_, err := t.scheme.Partition(key, MaxPartitions)
	if err == nil {
		_, err = t.config.From.Partition(key, MaxPartitions)
	}
	t.examples = append(t.examples, Refusal{bytes.Clone(key), err})
}

// flows returns those that have records, in order.
func (t *tally) flows() []Flow {
	flows, n := make([]Flow, 0, t.flowCount), int64(t.scheme.Count())
	add := func(index int64, c *counts) {
		if c.records > 0 {
			flows = append(flows, Flow{int(index / n), int(index % n), c.records, c.keys, c.bytes})
		}
	}
	for index := range t.dense {
		add(int64(index), &t.dense[index])
	}
	for _, index := range slices.Sorted(maps.Keys(t.sparse)) {
		add(index, t.sparse[index])
	}
	return flows
}
