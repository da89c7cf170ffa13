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

	// Decoded counts records with a key that both placements read, other than a
	// null or empty one.
	Decoded int64
	// Undecodable counts records that either placement refuses. They are in the
	// totals, but in no flow.
	Undecodable int64
	Refusals    []Refusal // examples of them

	Flows         []Flow  // by From, then To; those that stay included
	Before, After []int64 // records in each partition
	HotKeys       []HotKey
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

func (c *counter) result(t *tally) Result {
	r := Result{
		From: c.From, To: t.to, Check: c.check,
		Records: Share{Total: t.undecodable.records}, Bytes: Share{Total: t.undecodable.bytes}, Keys: t.keys,
		KeysExact: c.keys.Exact(), KeysMargin: Share{c.keys.Margin(t.keys.Total), c.keys.Margin(t.keys.Moved)},
		Keyless: t.keyless, Decoded: t.decoded, Undecodable: t.undecodable.records, Refusals: t.refusals,
	}
	r.addFlows(t.flows.all())
	if t.bytesUnknown {
		r.Bytes = Share{Unknown, Unknown}
		for i := range r.Flows {
			r.Flows[i].Bytes = Unknown
		}
	}

	after := func(key []byte) int { return place(&t.to, key, Unknown) }
	gathered := func(key []byte) bool { return c.before(key) == spread && after(key) >= 0 }
	if gathered(nil) {
		r.NullsGathered = c.nullKeys
	}
	if gathered([]byte{}) {
		r.EmptiesGathered = c.emptyKeys
	}
	for _, hot := range c.keys.Hot() {
		r.HotKeys = append(r.HotKeys, HotKey{hot.Key, hot.Records, c.before(hot.Key), after(hot.Key)})
	}
	return r
}

// addFlows adds the flows to the totals and the loads, and keeps those that go
// from one partition to another.
func (r *Result) addFlows(flows []Flow) {
	r.After = make([]int64, r.To.Count())
	if r.From != nil {
		r.Before = make([]int64, r.From.Count())
	} else if len(flows) > 0 {
		r.Before = make([]int64, flows[len(flows)-1].From+1)
	}
	for _, f := range flows {
		r.Records.Total += f.Records
		r.Bytes.Total += f.Bytes
		if f.From != f.To {
			r.Records.Moved += f.Records
			r.Bytes.Moved += f.Bytes
		}
		if f.From != spread {
			r.Before[f.From] += f.Records
		}
		if f.To != spread {
			r.After[f.To] += f.Records
		}
	}
	r.Flows = slices.DeleteFunc(flows, func(f Flow) bool { return f.From == spread || f.To == spread })
}
