package plan

import "github.com/keyplace/keyplace/core"

// A Result is what one change would do. Its totals cover keyed records.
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

	// Keyless counts records with a null key, or one that either placement spreads.
	Keyless int64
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

func (c *counter) result(t *tally) Result {
	r := Result{
		From: c.From, To: t.scheme,
		Records: Share{Total: t.undecodable.records}, Bytes: Share{Total: t.undecodable.bytes}, Keys: Share{t.keys, t.movedKeys},
		KeysExact: c.keys.Exact(), KeysMargin: Share{c.keys.Margin(t.keys), c.keys.Margin(t.movedKeys)},
		Keyless: t.keyless, Undecodable: t.undecodable.records, Refusals: t.examples,
		Flows: t.flows(), After: make([]int64, t.scheme.Count()), Check: c.check,
	}
	if r.From != nil {
		r.Before = make([]int64, r.From.Count())
	} else if len(r.Flows) > 0 {
		r.Before = make([]int64, r.Flows[len(r.Flows)-1].From+1)
	}
	for i, f := range r.Flows {
		r.Before[f.From] += f.Records
		r.After[f.To] += f.Records
		r.Records.Total += f.Records
		r.Bytes.Total += f.Bytes
		if f.From != f.To {
			r.Records.Moved += f.Records
			r.Bytes.Moved += f.Bytes
		}
		if c.noBytes {
			r.Flows[i].Bytes = Unknown
		}
	}
	if c.noBytes {
		r.Bytes = Share{Unknown, Unknown}
	}
	for _, hot := range c.keys.Hot() {
		r.HotKeys = append(r.HotKeys, HotKey{hot.Key, hot.Records, place(r.From, hot.Key, c.onlyPartition(hot.Key)), place(&r.To, hot.Key, Unknown)})
	}
	return r
}
