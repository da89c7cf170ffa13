package plan

import (
	"cmp"
	"slices"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
)

// A counter counts batches, one at a time.
type counter struct {
	Config
	readsHeaders bool
	from         family    // if there is a Config.From
	families     []*target // Config.To, by scheme
	tallies      []*tally  // for each of Config.To
	keyCounters  []keyCounter

	nullKeys, emptyKeys int64
	check               Check
}

// A target is a family of Config.To, and what is counted for it.
type target struct {
	family
	index   int      // in a batch's to
	tallies []*tally // for each count
	keys    keyCounter
	hottest *hottest // nil if the whole key is what is hashed
}

func newCounter(config Config) *counter {
	c := &counter{Config: config}
	for _, s := range config.To {
		i := slices.IndexFunc(c.families, func(f *target) bool { return f.scheme == s.At(0) && !f.custom })
		if i < 0 {
			i = len(c.families)
			c.families = append(c.families, &target{family: newFamily(s), index: i})
		} else {
			c.families[i].counts = append(c.families[i].counts, s.Count())
		}
		t := newTally(s, &c.Config)
		c.tallies, c.families[i].tallies = append(c.tallies, t), append(c.families[i].tallies, t)
	}
	for _, f := range c.families {
		if !f.custom && (config.Rekey != nil || !hashesWholeKey(f.scheme)) {
			f.hottest = new(hottest)
		}
	}
	c.readsHeaders = slices.ContainsFunc(config.To, core.Scheme.ReadsHeaders)
	if config.From != nil {
		c.from = newFamily(*config.From)
		c.readsHeaders = c.readsHeaders || config.From.ReadsHeaders()
	}
	c.addKeyCounters()
	return c
}

// addKeyCounters gives one to all the families under which a key's bytes decide
// where it goes, and one to each of the others.
func (c *counter) addKeyCounters() {
	var byKey, byRecord []*target
	for _, f := range c.families {
		if f.scheme.ReadsHeaders() || c.from.scheme.ReadsHeaders() || c.Rekey != nil {
			byRecord = append(byRecord, f)
		} else {
			byKey = append(byKey, f)
		}
	}
	// The rest of the memory is for batches, flows and the caller's reading.
	budget := c.Memory / 8 * 5 / int64(len(byRecord)+min(len(byKey), 1))
	add := func(keys keyCounter, families ...*target) {
		c.keyCounters = append(c.keyCounters, keys)
		for _, f := range families {
			f.keys = keys
		}
	}
	switch {
	case byKey == nil:
	case c.From != nil:
		add(&placedKeys{newKeyTable[struct{}](budget, c.From, byKey)}, byKey...)
	default:
		add(&observedKeys{newKeyTable[seenIn](budget, c.From, byKey)}, byKey...)
	}
	for _, f := range byRecord {
		add(&routedKeys{keyTable: newKeyTable[route](budget, c.From, []*target{f})}, f)
	}
}

// place does all the work on a batch that needs no shared state.
func (c *counter) place(b *batch) {
	b.fingerprints = resized(b.fingerprints, len(b.rows))
	for i := range b.fingerprints {
		b.fingerprints[i] = keytable.Of(b.keys.key(i))
	}
	if c.From == nil {
		b.from.observe(b.rows)
	} else {
		c.from.place(&b.from, &b.keys)
	}
	b.to = resized(b.to, len(c.families))
	for i, f := range c.families {
		f.place(&b.to[i], c.keysToPlace(b))
	}
}

func (c *counter) keysToPlace(b *batch) *keyColumn {
	if c.Rekey != nil {
		return &b.newKeys
	}
	return &b.keys
}

func (c *counter) count(b *batch) error {
	err := b.from.unavailable()
	for i := range b.to {
		err = cmp.Or(err, b.to[i].unavailable())
	}
	if err != nil {
		return err
	}
	c.countBlanks(b)
	if c.From != nil {
		c.checkFrom(b)
	}
	for _, keys := range c.keyCounters {
		if err := keys.count(b); err != nil {
			return err
		}
		if c.OnMove != nil && !keys.Exact() {
			return ErrIncomplete
		}
	}
	for _, f := range c.families {
		if err := c.countFamily(b, f); err != nil {
			return err
		}
	}
	return nil
}

func (c *counter) countBlanks(b *batch) {
	for _, i := range b.keys.blanks {
		if b.keys.key(i) == nil {
			c.nullKeys += b.rows[i].count
		} else {
			c.emptyKeys += b.rows[i].count
		}
	}
}

func (c *counter) checkFrom(b *batch) {
	for i, from := range b.from.partitions[0] {
		if r := &b.rows[i]; r.partition != Unknown && from != spread {
			c.check.Records += r.count
			if from != r.partition {
				c.check.Elsewhere += r.count
			}
		}
	}
}

func (c *counter) countFamily(b *batch, f *target) error {
	to := &b.to[f.index]
	if f.hottest != nil {
		f.hottest.add(b, to, f.scheme, c.keysToPlace(b))
	}
	for j, t := range f.tallies {
		t.addRefusals(b, b.from.refused)
		t.addRefusals(b, to.refused)
		if err := t.addBatch(b, to.partitions[j], f.keys.newKeys()); err != nil {
			return err
		}
		if c.OptionalFlows && t.flows != nil && c.flowCells() > maxOptionalFlows {
			for _, t := range c.tallies {
				t.dropFlows()
			}
		}
	}
	return nil
}

func (c *counter) flowCells() (cells int) {
	for _, t := range c.tallies {
		cells += t.flows.size()
	}
	return cells
}
