package plan

import (
	"slices"

	"github.com/keyplace/keyplace/internal/keytable"
)

// A counter counts batches, one at a time.
type counter struct {
	Config
	keys interface {
		Warm([]keytable.Fingerprint)
		Exact() bool
		Margin(int64) int64
		Hot() []keytable.HotKey
	}
	// keys is one of these two. Under Config.From a key is in one partition, and
	// a table that need not say which is a third smaller.
	placed   *keytable.Table[struct{}]
	observed *keytable.Table[seenIn]

	targets []*tally
	check   Check
	noBytes bool
}

// seenIn holds the first partitions that a key was seen in, each plus one.
type seenIn [4]uint16

// A sighting says what is new about a record's key.
type sighting struct {
	weight  int64 // how many keys it stands for; 0 if it has been seen in this partition
	newKey  bool
	onlyOne int // the one partition that it was in before, or Unknown
}

func newCounter(config Config) *counter {
	c, budget := &counter{Config: config}, config.Memory/8*5
	if config.From != nil {
		c.placed = keytable.New[struct{}](budget)
		c.keys = c.placed
	} else {
		c.observed = keytable.New[seenIn](budget)
		c.keys = c.observed
	}
	for _, s := range config.To {
		c.targets = append(c.targets, &tally{scheme: s, config: &c.Config, sparse: map[int64]*counts{}})
	}
	return c
}

func (c *counter) count(b *batch) error {
	for i := range b.rows {
		if i%keytable.WarmSize == 0 {
			end := min(i+keytable.WarmSize, len(b.rows))
			c.keys.Warm(b.prints[i:end])
			for j, t := range c.targets {
				t.warm(b.from[i:end], b.to[j][i:end])
			}
		}
		r, from := &b.rows[i], b.from[i]
		key, s := b.key(r), sighting{}
		if !r.null {
			s = c.see(key, r, b.prints[i])
			c.noBytes = c.noBytes || r.bytes < 0
		}
		if r.partition >= 0 && from != spread && c.placed != nil {
			if c.check.Records += r.count; from != r.partition {
				c.check.Elsewhere += r.count
			}
		}
		for j, t := range c.targets {
			if err := t.add(key, r, int(from), int(b.to[j][i]), s); err != nil {
				return err
			}
		}
	}
	if c.OnMove != nil && !c.keys.Exact() {
		return ErrIncomplete
	}
	return nil
}

func (c *counter) see(key []byte, r *row, f keytable.Fingerprint) sighting {
	if c.placed != nil {
		if _, first := c.placed.Add(f, key, r.count); first {
			return sighting{c.placed.Weight(), true, Unknown}
		}
		return sighting{}
	}

	seen, first := c.observed.Add(f, key, r.count)
	here := uint16(r.partition + 1)
	if seen == nil || slices.Contains(seen[:], here) {
		return sighting{}
	}
	s := sighting{newKey: first, onlyOne: Unknown}
	if free := slices.Index(seen[:], 0); free >= 0 {
		if seen[free] = here; free == 1 {
			s.onlyOne = int(seen[0]) - 1
		}
	} else if !c.observed.Mark(f.With(int(r.partition))) {
		return sighting{}
	}
	s.weight = c.observed.Weight()
	return s
}

// onlyPartition returns where a key has been observed, or Unknown if in several.
func (c *counter) onlyPartition(key []byte) int {
	if c.observed != nil {
		if seen := c.observed.Get(keytable.Of(key)); seen != nil && seen[1] == 0 {
			return int(seen[0]) - 1
		}
	}
	return Unknown
}
