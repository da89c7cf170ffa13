package audit

import "slices"

// A Verdict says how a topic was partitioned.
type Verdict string

// The verdicts.
const (
	Consistent   Verdict = "consistent"   // one placement
	Mixed        Verdict = "mixed"        // several
	KeysIgnored  Verdict = "keys-ignored" // round-robin, random, or always one partition
	Unknown      Verdict = "unknown"      // stable, but no known scheme
	Inconclusive Verdict = "inconclusive" // too little data
)

// Overall is the verdict to tell. Verdict goes by bytes, and one placement of
// those is no comfort if a key has several forms.
func (r Result) Overall() Verdict {
	if r.RespelledKeys.Value > 0 {
		return Mixed
	}
	return r.Verdict
}

// With fewer keys than this, even a known scheme might not have shown.
const (
	enoughKeys         = 40
	enoughRepeatedKeys = 10
)

func verdict(r *Result, keys keyTotals, observations []*observation) Verdict {
	eachKeyIsEverywhere := int64(len(observations)) >= max(3*keys.distinct, enoughKeys)
	tooFewKeys := keys.repeated < enoughRepeatedKeys || keys.distinct < enoughKeys && keys.split < keys.repeated
	// When a topic grows, its keys split, but each keeps to two partitions.
	likeATopicThatGrew := len(r.Load) >= 6 && keys.busySplit >= enoughRepeatedKeys && keys.inThreePartitions < keys.busySplit/4
	switch {
	case len(r.Writers) == 1 && r.Unexplained == 0:
		return Consistent
	case len(r.Writers) > 0:
		return Mixed
	case r.isDumpOfOnePartition(), r.SharedPart != "" && len(r.Candidates) > 0:
		return Inconclusive
	case r.Source.Sample != "" && len(r.Candidates) > 0: // a burst of one key may fill all the sample of the other partitions
		return Inconclusive
	case eachKeyIsEverywhere, keys.distinct >= enoughKeys && nearlyAllInOnePartition(observations):
		return KeysIgnored
	case r.SharedPart != "" && keys.split == 0:
		return Unknown
	case tooFewKeys:
		return Inconclusive
	case keys.split >= keys.repeated/4 && !likeATopicThatGrew:
		return KeysIgnored
	default:
		return Unknown
	}
}

// FitsNoScheme reports an inconclusive audit with keys enough for any known scheme
// to have shown. Too few of them repeat to tell an unknown rule from chance.
func (r Result) FitsNoScheme() bool {
	return r.Verdict == Inconclusive && r.Candidates == nil && r.Keys.Value >= enoughKeys && !r.isDumpOfOnePartition()
}

func (r Result) isDumpOfOnePartition() bool {
	return r.Source.Partitions == 0 && slices.Contains(r.Load, r.Records)
}

func nearlyAllInOnePartition(observations []*observation) bool {
	var total, most float64
	byPartition := map[int]float64{}
	for _, o := range observations {
		total += o.weight
		byPartition[o.partition] += o.weight
		most = max(most, byPartition[o.partition])
	}
	return most >= 0.99*total
}
