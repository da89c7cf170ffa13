package audit

import (
	"cmp"
	"iter"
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
	SchemaID    core.SchemaID
	Respelled   bool // some of its keys have another spelling too
}

// A variant is one spelling of an identity, and what became of it.
type variant struct {
	spelling
	*keyState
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
	r.joinKeys = joinKeys{whole: s.joinKeys.sorted(), registered: s.registeredKeys.sorted(), byBytes: !s.prefixesAreReal(r)}
	if r.joinKeys.byBytes {
		c.dropPrefixes()
	}
	var respelled [identity.MaxForms]bool
	if len(c.keyForms(respelled)) > 1 {
		c.sortByIdentity()
		r.Doubts = c.weighOverlaps()
		respelled = c.countDamage(r)
		if r.Doubts == nil && r.RespelledKeys.Value == 0 {
			r.Doubts = c.reshaped()
		}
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
			forms = append(forms, KeyForm{form.Name, use.records, use.from, use.until, form.Framed, form.ID, respelled[i]})
		}
	}
	slices.SortFunc(forms, func(a, b KeyForm) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.SchemaID.ID, b.SchemaID.ID), cmp.Compare(a.Name, b.Name))
	})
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

// pairWeight returns how many identities each one with several variants stands for.
// Two spellings are both in the table's sample by two separate chances.
func (c *comparison) pairWeight() int64 { return c.weight() * c.table.Weight() * c.table.Weight() }
