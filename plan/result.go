package plan

import (
	"cmp"
	"math"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
)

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

// Results returns a Result for each of Config.To, for the records so far.
func (p *Planner) Results() ([]Result, error) {
	for _, l := range p.lanes {
		p.err = cmp.Or(p.err, l.finish())
	}
	if p.err != nil {
		return nil, p.err
	}
	results := make([]Result, len(p.config.To))
	for i := range results {
		results[i] = p.result(i)
	}
	return results, nil
}

func (p *Planner) result(target int) Result {
	to := p.config.To[target]
	r := Result{From: p.config.From, To: to, KeysExact: true, After: make([]int64, to.Count())}
	var (
		tallies []*tally
		hotKeys []keytable.HotKey
		noBytes bool
	)
	inQuadrature := func(a, b int64) int64 { return int64(math.Hypot(float64(a), float64(b))) }
	for _, l := range p.lanes {
		t := l.targets[target]
		tallies, hotKeys, noBytes = append(tallies, t), keytable.Hottest(hotKeys, l.keys.Hot()), noBytes || l.noBytes
		r.Keys = Share{r.Keys.Total + t.keys, r.Keys.Moved + t.movedKeys}
		r.KeysMargin = Share{inQuadrature(r.KeysMargin.Total, l.keys.Margin(t.keys)), inQuadrature(r.KeysMargin.Moved, l.keys.Margin(t.movedKeys))}
		r.KeysExact = r.KeysExact && l.keys.Exact()
		r.Keyless += t.keyless
		r.Undecodable += t.undecodable.records
		r.Bytes.Total += t.undecodable.bytes
		r.Refusals = append(r.Refusals, t.examples...)
		r.Check = Check{r.Check.Records + l.check.Records, r.Check.Elsewhere + l.check.Elsewhere}
	}
	r.Records.Total, r.Refusals, r.Flows = r.Undecodable, r.Refusals[:min(len(r.Refusals), maxExamples)], sumFlows(tallies)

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
		if noBytes {
			r.Flows[i].Bytes = Unknown
		}
	}
	if noBytes {
		r.Bytes = Share{Unknown, Unknown}
	}
	for _, hot := range hotKeys {
		observed := p.laneOf(keytable.Of(hot.Key)).onlyPartition(hot.Key)
		r.HotKeys = append(r.HotKeys, HotKey{hot.Key, hot.Records, place(r.From, hot.Key, observed), place(&r.To, hot.Key, Unknown)})
	}
	return r
}
