package audit

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/identity"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/record"
)

// A KeyForm is one way in which keys are spelled, such as "schema id 7".
type KeyForm struct {
	Name        string
	Records     int64
	From, Until int64 // timestamps, or record.Unknown
	HasSchemaID bool
	Respelled   bool // some of its keys have another spelling too
}

// A Doubt is two schema ids under which some keys hold the same. They may be two
// versions of one key, or two types of key that are equal by chance.
type Doubt struct {
	Forms [2]string
	Keys  int64
}

// A variant is one spelling of an identity, and what became of it.
type variant struct {
	spelling
	*keyState
}

// An overlap is what two forms have in common, the one with the lower index first.
type overlap struct {
	keys   int
	misses [2]int // one's tombstones that had no value of their own, and came after the other's
}

// A comparison brings together the spellings of each identity.
type comparison struct {
	*spellings
	table    *keytable.Table[keyState]
	forms    []*identity.Form
	wholeLog bool

	deleted  [identity.MaxForms]int // keys of each form
	overlaps map[[2]int]*overlap    // of the forms that only evidence can call the same
}

// addFindings makes the result's figures about keys go by identity.
func (s *spellings) addFindings(r *Result, table *keytable.Table[keyState], wholeLog bool) {
	c := &comparison{spellings: s, table: table, forms: s.reader.Forms(), wholeLog: wholeLog, overlaps: map[[2]int]*overlap{}}
	r.joinKeys.whole, r.joinKeys.byBytes = s.joinKeys.sorted(), !s.prefixesAreReal(r)
	if r.joinKeys.byBytes {
		c.dropPrefixes()
	}
	var respelled [identity.MaxForms]bool
	if len(c.keyForms(respelled)) > 1 {
		c.sortByIdentity()
		c.findOverlaps()
		respelled = c.countDamage(r)
	}
	r.KeyForms = c.keyForms(respelled)
}

// dropPrefixes counts as plain the keys that were taken to have a registry's prefix.
func (c *comparison) dropPrefixes() {
	plain := &c.uses[0]
	for _, form := range c.forms {
		if use := &c.uses[form.Index]; form.Framed && !form.InHeader && use.records > 0 {
			plain.add(&record.Record{Count: use.records, Timestamp: use.from}, 1)
			plain.until = max(plain.until, use.until)
			*use = formUse{}
		}
	}
}

// keyForms returns those in use, the oldest first.
func (c *comparison) keyForms(respelled [identity.MaxForms]bool) (forms []KeyForm) {
	for i, form := range c.forms {
		if use := c.uses[i]; use.records > 0 {
			forms = append(forms, KeyForm{form.Name, use.records, use.from, use.until, form.Framed, respelled[i]})
		}
	}
	slices.SortFunc(forms, func(a, b KeyForm) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Name, b.Name)) })
	return forms
}

// sortByIdentity first gives the keys that the registry calls the same, whose bodies
// may differ, the identity of the oldest. That is likeliest to match a key with no schema.
func (c *comparison) sortByIdentity() {
	if slices.ContainsFunc(c.entries, func(e spelling) bool { return e.registered != 0 }) {
		slices.SortFunc(c.entries, func(a, b spelling) int { return cmp.Compare(a.registered, b.registered) })
		for same := range runs(c.entries, func(e spelling) uint64 { return e.registered }) {
			if same[0].registered == 0 || len(same) == 1 {
				continue
			}
			oldest := slices.MinFunc(same, func(a, b spelling) int { return cmp.Compare(c.firstUse(a), c.firstUse(b)) })
			for i := range same {
				same[i].identity = oldest.identity
			}
		}
	}
	slices.SortFunc(c.entries, func(a, b spelling) int { return cmp.Compare(a.identity.Rank(), b.identity.Rank()) })
}

func (c *comparison) firstUse(e spelling) int64 {
	if state := c.table.Get(e.key); state != nil {
		return c.uses[state.form()].from
	}
	return math.MaxInt64
}

// runs yields the stretches of a sorted slice whose items have one key.
func runs[T any](sorted []T, key func(T) uint64) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for len(sorted) > 0 {
			n := 1
			for n < len(sorted) && key(sorted[n]) == key(sorted[0]) {
				n++
			}
			if !yield(sorted[:n]) {
				return
			}
			sorted = sorted[n:]
		}
	}
}

// identities yields the variants of each identity that has several, in the order of
// their forms. They are valid until the next.
func (c *comparison) identities(yield func([]variant) bool) {
	var variants []variant
	for same := range runs(c.entries, func(e spelling) uint64 { return e.identity.Rank() }) {
		variants = variants[:0]
		if c.uses[0].records > 0 {
			plain := same[0].identity
			if state := c.table.Get(plain); state != nil && state.form() == 0 {
				variants = append(variants, variant{spelling{key: plain}, state})
			}
		}
		if len(same)+len(variants) == 1 {
			continue
		}
		for _, e := range same[:min(len(same), identity.MaxForms)] {
			if state := c.table.Get(e.key); state != nil && c.uses[state.form()].records > 0 {
				variants = append(variants, variant{e, state})
			}
		}
		slices.SortFunc(variants, func(a, b variant) int { return cmp.Or(a.form()-b.form(), cmp.Compare(a.key.Rank(), b.key.Rank())) })
		if len(variants) > 1 && !yield(variants) {
			return
		}
	}
}

// byName reports whether two variants are one key, as far as their schemas show.
func (c *comparison) byName(a, b variant) (same, known bool) {
	x, y := c.forms[a.form()], c.forms[b.form()]
	switch {
	case a.registered != 0 && b.registered != 0:
		return a.registered == b.registered, true
	case x.Type != "" && y.Type != "":
		return x.Type == y.Type, true
	}
	return true, !x.Framed || !y.Framed || x.ID == y.ID && x.ID != core.SchemaID{}
}

func (c *comparison) findOverlaps() {
	for variants := range c.identities {
		for i, b := range variants {
			for _, a := range variants[:i] {
				if _, known := c.byName(a, b); !known {
					c.noteOverlap(a, b)
				}
			}
		}
	}
	if len(c.overlaps) == 0 {
		return
	}
	for _, e := range c.entries {
		if state := c.table.Get(e.key); state != nil && state.deleted() {
			c.deleted[state.form()]++
		}
	}
}

func (c *comparison) noteOverlap(a, b variant) {
	forms := [2]int{a.form(), b.form()}
	if c.overlaps[forms] == nil {
		c.overlaps[forms] = new(overlap)
	}
	o := c.overlaps[forms]
	o.keys++
	for side, v := range [2][2]variant{{a, b}, {b, a}} {
		if tombstone, value := v[0], v[1]; !tombstone.hadValue() && value.live() && value.time() <= tombstone.time() {
			o.misses[side]++
		}
	}
}

// areVersions weighs whether two schema ids are versions of one key, with no registry to ask.
func (c *comparison) areVersions(forms [2]int, o *overlap) bool {
	x, y := c.forms[forms[0]].ID, c.forms[forms[1]].ID
	a, b := c.uses[forms[0]], c.uses[forms[1]]
	// A small big-endian int before some text reads as ids that end in the same byte.
	if x == (core.SchemaID{}) || y == (core.SchemaID{}) || x.ID != y.ID && byte(x.ID) == byte(y.ID) {
		return false
	}
	for side, form := range forms {
		// Compaction leaves tombstones with no value too, unless the form never has one.
		if o.misses[side] >= 3 && 2*o.misses[side] >= c.deleted[form] && (c.wholeLog || !c.uses[form].anyValue) {
			return true
		}
	}
	sharedByChance := int64(o.keys)*c.weight()*c.table.Weight()*100 < int64(min(a.keys, b.keys))
	return !sharedByChance && (tookOver(a, b) || tookOver(b, a))
}

// tookOver reports that one form's values ended about when the other's began, and
// that there are too many records for that to be chance.
func tookOver(older, newer formUse) bool {
	if older.from == record.Unknown || older.from >= newer.from || !older.anyValue {
		return false
	}
	overlap := older.lastValue - newer.from // as during a rolling deployment
	const fewest = 5
	return (overlap <= 0 || overlap < min(older.lastValue-older.from, newer.until-newer.from)/4) &&
		min(older.records, newer.records) >= fewest
}

// countDamage corrects the counts that went by bytes, and returns which forms have a respelled key.
func (c *comparison) countDamage(r *Result) (respelled [identity.MaxForms]bool) {
	// Two spellings are both in the table's sample by two separate chances.
	weight := c.weight() * c.table.Weight() * c.table.Weight()
	versions := map[[2]int]bool{}
	for _, forms := range slices.SortedFunc(maps.Keys(c.overlaps), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
		versions[forms] = c.areVersions(forms, c.overlaps[forms])
		if !versions[forms] {
			r.Doubts = append(r.Doubts, Doubt{[2]string{c.forms[forms[0]].Name, c.forms[forms[1]].Name}, int64(c.overlaps[forms].keys) * weight})
		}
	}
	isSame := func(a, b variant) bool {
		same, known := c.byName(a, b)
		return known && same || !known && versions[[2]int{min(a.form(), b.form()), max(a.form(), b.form())}]
	}

	var change damage
	for variants := range c.identities {
		for len(variants) > 1 {
			n := gatherFirst(variants, isSame)
			if n > 1 {
				c.merge(variants[:n], &change, r)
				for _, v := range variants[:n] {
					respelled[v.form()] = true
				}
			}
			variants = variants[n:]
		}
	}
	change.apply(r, weight)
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
