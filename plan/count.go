package plan

import (
	"slices"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
)

// A counter counts batches, one at a time.
type counter struct {
	Config
	keys interface {
		Prefetch([]keytable.Fingerprint)
		Exact() bool
		Margin(int64) int64
		Hot() []keytable.HotKey
	}
	// keys is one of these two. Under Config.From a key is in one partition, and
	// a table that need not say which takes 16 bytes a key instead of 24.
	placed   *keytable.Table[struct{}]
	observed *keytable.Table[seenIn]

	nullIsAKey          bool // some placement hashes it
	nullKeys, emptyKeys int64
	tallies             []*tally // for each of Config.To
	check               Check
}

// seenIn holds the first partitions that a key was seen in, each plus one.
type seenIn [4]uint16

// An arrival describes a key's first record in a partition. It is zero for
// later records, and for keys outside the key table's sample.
type arrival struct {
	keys       int64 // how many keys this one stands for
	newKey     bool  // it has not been in any partition before
	onlyBefore int   // its one partition until now, or Unknown if it had none or several
}

func newCounter(config Config) *counter {
	c := &counter{Config: config}
	budget := config.Memory / 8 * 5 // the rest is for batches, flows and the caller's reading
	if config.From != nil {
		c.placed = keytable.New[struct{}](budget)
		c.keys = c.placed
	} else {
		c.observed = keytable.New[seenIn](budget)
		c.keys = c.observed
	}
	hashesNull := func(s core.Scheme) bool { return place(&s, nil, Unknown) != spread }
	c.nullIsAKey = slices.ContainsFunc(config.To, hashesNull) || config.From != nil && hashesNull(*config.From)
	for _, s := range config.To {
		c.tallies = append(c.tallies, &tally{to: s, config: &c.Config, flows: newFlowTable(s.Count())})
	}
	return c
}

func (c *counter) count(b *batch) error {
	for start := 0; start < len(b.rows); start += keytable.PrefetchSize {
		end := min(start+keytable.PrefetchSize, len(b.rows))
		c.keys.Prefetch(b.fingerprints[start:end])
		for j, t := range c.tallies {
			t.flows.prefetch(b.from[start:end], b.to[j][start:end])
		}
		for i := start; i < end; i++ {
			if err := c.countRow(b, i); err != nil {
				return err
			}
		}
	}
	if c.OnMove != nil && !c.keys.Exact() {
		return ErrIncomplete
	}
	return nil
}

func (c *counter) countRow(b *batch, i int) error {
	r, from := &b.rows[i], b.from[i]
	key := b.key(r)
	if r.null {
		c.nullKeys += r.count
	} else if len(key) == 0 {
		c.emptyKeys += r.count
	}
	if c.From != nil && r.partition != Unknown && from != spread {
		c.check.Records += r.count
		if from != r.partition {
			c.check.Elsewhere += r.count
		}
	}
	a := c.addKey(key, r, b.fingerprints[i])
	for j, t := range c.tallies {
		if err := t.add(key, r, int(from), int(b.to[j][i]), a); err != nil {
			return err
		}
	}
	return nil
}

func (c *counter) addKey(key []byte, r *row, f keytable.Fingerprint) arrival {
	if r.null && !c.nullIsAKey {
		return arrival{}
	}
	if c.placed != nil {
		if _, first := c.placed.Add(f, key, r.count); first {
			return arrival{c.placed.Weight(), true, Unknown}
		}
		return arrival{}
	}

	seen, first := c.observed.Add(f, key, r.count)
	here := uint16(r.partition + 1)
	if seen == nil || slices.Contains(seen[:], here) {
		return arrival{}
	}
	onlyBefore := seen.only()
	if free := slices.Index(seen[:], 0); free >= 0 {
		seen[free] = here
	} else if isNew := c.observed.Mark(f.With(int(r.partition))); !isNew { // each further partition takes a slot of its own
		return arrival{}
	}
	return arrival{c.observed.Weight(), first, onlyBefore}
}

// only returns the key's partition, or Unknown if it has none or several.
func (s *seenIn) only() int {
	if s == nil || s[1] != 0 {
		return Unknown
	}
	return int(s[0]) - 1
}

// before returns the one partition that a key is in now, or a negative number.
func (c *counter) before(key []byte) int {
	if c.From == nil {
		return c.observed.Get(keytable.Of(key)).only()
	}
	return place(c.From, key, Unknown)
}
