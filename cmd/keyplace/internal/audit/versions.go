package audit

import (
	"maps"
	"slices"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
)

// So many schema ids with keys in common are more like a counter in the key than a schema's history.
const maxVersions = 6

// With fewer records or keys than this, a form may come after another by chance.
const fewestForAChange = 5

// A Doubt is two forms that may be two versions of one key, or two types of key.
type Doubt struct {
	Forms [2]string
	Keys  int64 // that hold the same under both; a new field leaves none

	// Reshaped is false where a registry could settle it.
	Reshaped bool
}

// An overlap is what two forms have in common, the one with the lower index first.
type overlap struct {
	keys   int
	misses [2]int // one's tombstones that had no value of their own, and came after the other's

	areVersions bool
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

// isSame is for after weighOverlaps.
func (c *comparison) isSame(a, b variant) bool {
	if same, known := c.byName(a, b); known {
		return same
	}
	return c.overlaps[[2]int{min(a.form(), b.form()), max(a.form(), b.form())}].areVersions
}

// weighOverlaps decides which schema ids are versions of one key, and returns the rest.
func (c *comparison) weighOverlaps() (doubts []Doubt) {
	c.findOverlaps()
	if len(c.overlaps) == 0 {
		return c.incomparable()
	}
	for _, forms := range slices.SortedFunc(maps.Keys(c.overlaps), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
		o := c.overlaps[forms]
		o.areVersions = c.areVersions(forms, o)
		if !o.areVersions {
			doubts = append(doubts, Doubt{Forms: [2]string{c.forms[forms[0]].Name, c.forms[forms[1]].Name}, Keys: int64(o.keys) * c.pairWeight()})
		}
	}
	return doubts
}

// incomparable returns two schema ids whose keys only their schemas could match, if there are any.
func (c *comparison) incomparable() []Doubt {
	for i, b := range c.forms {
		for _, a := range c.forms[:i] {
			x, y := c.uses[a.Index], c.uses[b.Index]
			inUse, read := x.records > 0 && y.records > 0, a.Schema != nil && b.Schema != nil
			if a.Framed && b.Framed && a.ID != b.ID && inUse && !read && !likeIntsBeforeText(a.ID, b.ID) {
				return []Doubt{{Forms: [2]string{a.Name, b.Name}}}
			}
		}
	}
	return nil
}

// reshaped returns two forms whose keys cannot be matched, though the second took
// over from the first or only deletes. Shapes that are written side by side are types.
func (c *comparison) reshaped() []Doubt {
	for _, a := range c.forms {
		for _, b := range c.forms {
			x, y := c.uses[a.Index], c.uses[b.Index]
			inUse, onlyDeletes := min(x.keys, y.keys) >= fewestForAChange, x.anyValue && !y.anyValue
			if inUse && a.Reshapes(b) && (tookOver(x, y) || onlyDeletes) {
				return []Doubt{{Forms: [2]string{a.Name, b.Name}, Reshaped: true}}
			}
		}
	}
	return nil
}

// likeIntsBeforeText reports ids that end in the same byte, as a small big-endian int before some text does.
func likeIntsBeforeText(x, y core.SchemaID) bool { return x.ID != y.ID && byte(x.ID) == byte(y.ID) }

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
	if x == (core.SchemaID{}) || y == (core.SchemaID{}) || likeIntsBeforeText(x, y) {
		return false
	}
	for side, form := range forms {
		// Compaction leaves tombstones with no value too, unless the form never has one.
		if o.misses[side] >= 3 && 2*o.misses[side] >= c.deleted[form] && (c.wholeLog || !c.uses[form].anyValue) {
			return true
		}
	}
	sharedByChance := int64(o.keys)*c.weight()*c.table.Weight() < int64(min(a.keys, b.keys))/100
	return !sharedByChance && c.overlapping(forms[0]) < maxVersions && (tookOver(a, b) || tookOver(b, a))
}

// overlapping counts the forms that have keys in common with this one.
func (c *comparison) overlapping(form int) (others int) {
	for forms := range c.overlaps {
		if slices.Contains(forms[:], form) {
			others++
		}
	}
	return others
}

// tookOver reports that one form's values ended about when the other's began, and
// that there are too many records for that to be chance.
func tookOver(older, newer formUse) bool {
	if older.from == record.Unknown || older.from >= newer.from || !older.anyValue {
		return false
	}
	overlap := older.lastValue - newer.from // as during a rolling deployment
	return (overlap <= 0 || overlap < min(older.lastValue-older.from, newer.until-newer.from)/4) &&
		min(older.records, newer.records) >= fewestForAChange
}
