package audit

import (
	"math"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/identity"
)

// countDamage corrects the counts that went by bytes, and returns which forms have a respelled key.
func (c *comparison) countDamage(r *Result) (respelled [identity.MaxForms]bool) {
	var change damage
	for variants := range c.identities {
		for len(variants) > 1 {
			n := gatherFirst(variants, c.isSame)
			if n > 1 {
				c.merge(variants[:n], &change, r)
				for _, v := range variants[:n] {
					respelled[v.form()] = true
				}
			}
			variants = variants[n:]
		}
	}
	change.apply(r, c.pairWeight())
	return respelled
}

// gatherFirst moves to the front the variants that are the same key as the first, and counts them.
func gatherFirst(variants []variant, isSame func(a, b variant) bool) (n int) {
	n = 1
	for gathered := 0; gathered < n; gathered++ {
		for i := n; i < len(variants); i++ {
			if isSame(variants[gathered], variants[i]) {
				variants[n], variants[i] = variants[i], variants[n]
				n++
			}
		}
	}
	return n
}

// damage is how the counts change when keys go by identity.
type damage struct{ respelled, keys, split, missed int64 }

func (d damage) apply(r *Result, weight int64) {
	r.KeysExact = r.KeysExact && weight == 1
	for count, change := range map[*Count]int64{&r.RespelledKeys: d.respelled, &r.Keys: d.keys, &r.SplitKeys: d.split, &r.MissedTombstones: d.missed} {
		count.Value = max(count.Value+change*weight, 0)
		if weight > 1 {
			margin := 1.96 * math.Sqrt(math.Abs(float64(change*weight))*float64(weight-1))
			count.Margin = max(int64(math.Hypot(float64(count.Margin), margin)), 3*weight)
		}
	}
}

// merge counts the variants of one key as one.
func (c *comparison) merge(variants []variant, change *damage, r *Result) {
	var partitions, liveIn []int
	var wasSplit, wasMissed int64
	newest := variants[0]
	for _, v := range variants {
		partitions = append(append(partitions, v.newestPartition()), v.livePartitions()...)
		if v.time() > newest.time() || v.time() == newest.time() && v.deleted() {
			newest = v
		}
		wasSplit, wasMissed = wasSplit+oneIf(v.split()), wasMissed+oneIf(v.missed())
	}
	for _, v := range variants {
		if newest.deleted() && !c.tidiesUp(newest, v) {
			liveIn = append(liveIn, v.livePartitions()...)
		}
	}
	partitions, liveIn = distinct(partitions), distinct(liveIn)
	split, missed := len(partitions) > 1 || wasSplit > 0, len(liveIn) > 0

	change.respelled++
	change.keys -= int64(len(variants) - 1)
	change.split += oneIf(split) - wasSplit
	change.missed += oneIf(missed) - wasMissed
	if split && wasSplit == 0 {
		r.SplitExamples = c.withExample(r.SplitExamples, variants, partitions)
	}
	if missed && wasMissed == 0 {
		r.MissedExamples = c.withExample(r.MissedExamples, append([]variant{newest}, variants...), liveIn)
	}
}

// tidiesUp reports a tombstone that removes a key's old spelling once its value has
// been written in a new one. It is meant to leave that value alone.
func (c *comparison) tidiesUp(tombstone, value variant) bool {
	old := c.uses[tombstone.form()]
	return tombstone.form() != value.form() && tombstone.hadValue() && old.lastValue < c.uses[value.form()].from
}

// withExample adds the first of the variants whose bytes were kept, if there is room.
func (c *comparison) withExample(examples []KeyExample, variants []variant, partitions []int) []KeyExample {
	for _, v := range variants {
		if len(examples) < maxExamples && c.examples[v.key] != nil {
			return append(examples, KeyExample{c.examples[v.key], partitions})
		}
	}
	return examples
}

func distinct(numbers []int) []int {
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
