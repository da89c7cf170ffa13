package plan

import (
	"cmp"
	"slices"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/load"
)

// A Result is what one change would do. Its totals cover keyed records: those
// whose key either placement hashes, even if it is null or empty. A record that
// one placement hashes and the other spreads counts as moved. It is in the load
// of the one that hashes it, and in no flow.
//
// Keys are told apart by their bytes. A key moves if any of its records does, and
// is in each flow that they take.
type Result struct {
	From *core.Scheme // nil for the observed partitions
	To   core.Scheme

	Records Share
	Bytes   Share // both Unknown unless every keyed record gave its size
	Keys    Share

	// KeysExact is false if the memory budget ran out. Counts of keys are then
	// estimates, and those of HotKeys' records are lower bounds.
	KeysExact  bool
	KeysMargin Share // the 95% margins of error of Keys

	// Keyless counts records that To spreads, and From too if there is one.
	Keyless int64
	// NullsGathered and EmptiesGathered count the records with such a key, if To
	// sends them to one partition though they are spread now.
	NullsGathered, EmptiesGathered int64

	// Decoded counts records that both placements read, other than those with
	// nothing to read: a null or empty key, and no header that a placement may need.
	Decoded int64
	// Undecodable counts records that either placement refuses. They are in the
	// totals, but in no flow.
	Undecodable int64
	Refusals    []Refusal // examples of them
	RefusedByTo int64     // those of them that could not be produced afterwards

	Flows         []Flow  // by From, then To; those that stay included. See Config.OptionalFlows
	Before, After []int64 // records in each partition
	HotKeys       []HotKey
	Hottest       RoutingKey // under To
	Check         Check
}

// A Share is the part of a total that changes partition.
type Share struct{ Total, Moved int64 }

// A Flow is what goes from one partition to another.
type Flow struct {
	From, To             int
	Records, Keys, Bytes int64
}

// A HotKey is one of the keys with the most records. A partition is negative
// if the key has none, or is in several.
type HotKey struct {
	Key      []byte
	Records  int64
	From, To int
}

// A Refusal is a key that a placement cannot read.
type Refusal struct {
	Key []byte
	Err error
}

// Check compares Config.From with the records that gave their partition.
type Check struct {
	Records   int64
	Elsewhere int64 // not where From would put them
}

// Busiest returns the records of the fullest partition.
func (r Result) Busiest() (before, after int64) { return load.Busiest(r.Before), load.Busiest(r.After) }

// Skew returns the busiest partition's records over the mean.
func (r Result) Skew() (before, after float64) { return load.Skew(r.Before), load.Skew(r.After) }

// LargestMoves returns up to n of the flows that change partition, those with
// the most records first, and how many there are in all.
func (r Result) LargestMoves(n int) (largest []Flow, all int) {
	for _, f := range r.Flows {
		if f.From == f.To {
			continue
		}
		all++
		if len(largest) < n || n > 0 && f.Records > largest[n-1].Records {
			largest = append(largest[:min(len(largest), n-1)], f)
			slices.SortStableFunc(largest, func(a, b Flow) int { return cmp.Compare(b.Records, a.Records) })
		}
	}
	return largest, all
}

func (c *counter) results() []Result {
	results := make([]Result, len(c.tallies))
	for _, f := range c.families {
		for j, t := range f.tallies {
			r := &results[slices.Index(c.tallies, t)]
			*r = t.result()
			r.From, r.Check = c.From, c.check
			c.describeKeys(r, f, j)
		}
	}
	return results
}

func (t *tally) result() Result {
	r, s := Result{To: t.to, Refusals: t.refusals}, t.sums
	s.before, s.after = slices.Clone(s.before), slices.Clone(s.after)
	if t.flows != nil {
		r.Flows = make([]Flow, 0, t.flows.used)
		t.flows.each(func(p pair, c counts) {
			t.sum(&s, p, c)
			if p.from >= 0 && p.to >= 0 {
				r.Flows = append(r.Flows, Flow{int(p.from), int(p.to), c.records, c.keys, c.bytes})
			}
		})
	}
	r.Records, r.Bytes = Share{s.total.records, s.moved.records}, Share{s.total.bytes, s.moved.bytes}
	r.Keys = Share{s.total.keys - t.recounted.Total, s.moved.keys - t.recounted.Moved}
	r.Keyless, r.Undecodable, r.Decoded = s.keyless, s.undecodable, s.total.records-s.undecodable-t.blanks
	r.RefusedByTo, r.Before, r.After = s.refusedByTo, s.before, s.after
	if t.bytesUnknown {
		r.Bytes = Share{Unknown, Unknown}
		for i := range r.Flows {
			r.Flows[i].Bytes = Unknown
		}
	}
	return r
}

// describeKeys completes the result for a family's jth count.
func (c *counter) describeKeys(r *Result, f *target, j int) {
	r.KeysExact, r.KeysMargin = f.keys.Exact(), Share{f.keys.Margin(r.Keys.Total), f.keys.Margin(r.Keys.Moved)}
	gathered := func(key []byte) bool {
		from, _ := f.keys.partitions(key, f, j)
		hashedNow := c.From != nil && partitionOf(*c.From, key) >= 0 // even if the key is not in the sample
		return from == spread && !hashedNow && partitionOf(r.To, key) >= 0
	}
	if gathered(nil) {
		r.NullsGathered = c.nullKeys
	}
	if gathered([]byte{}) {
		r.EmptiesGathered = c.emptyKeys
	}
	for _, hot := range f.keys.Hot() {
		from, to := f.keys.partitions(hot.Key, f, j)
		r.HotKeys = append(r.HotKeys, HotKey{hot.Key, hot.Records, from, to})
	}
	if f.hottest != nil {
		r.Hottest = f.hottest.top
	} else if i := slices.IndexFunc(r.HotKeys, func(hot HotKey) bool { return partitionOf(r.To, hot.Key) >= 0 }); i >= 0 {
		r.Hottest = RoutingKey{Key: r.HotKeys[i].Key, Records: r.HotKeys[i].Records}
	}
}
