package audit

import (
	"cmp"
	"math"
	"slices"

	"github.com/keyplace/keyplace/core"
)

// A Writer is a placement that records follow beyond chance.
type Writer struct {
	Placement core.Scheme
	SameAs    []core.Scheme // what this data cannot tell from it

	// Alternatives are those of SameAs that could place a later key elsewhere: one
	// of each kind, and none that is only another name for the placement.
	Alternatives []core.Scheme

	// Records is exact for a lone writer. With several, those that two would
	// place alike are shared out by when each was active and how busy.
	Records int64

	// From and Until are the timestamps of records that only this writer
	// explains, or record.Unknown.
	From, Until int64
	Past        bool // it has stopped writing
}

func (w Writer) schemes() []core.Scheme { return append([]core.Scheme{w.Placement}, w.SameAs...) }

// writers describes the accepted placements, the busiest first, and counts the
// records that none explains.
func (s *search) writers(records int64) (writers []Writer, unexplained int64) {
	for w, p := range s.accepted {
		var own []int // the observations that only this one explains
		for _, i := range s.unexplained(s.acceptedExcept(w)) {
			if p.predicted[i] == s.observations[i].partition {
				own = append(own, i)
			}
		}
		writer := Writer{Placement: p.Scheme, SameAs: s.sameAs(p, own)}
		writer.From, writer.Until, writer.Past = s.activity(own)
		writers = append(writers, writer)
	}

	rest := 0.0
	for _, i := range s.unexplained(s.accepted) {
		rest += s.observations[i].estimatedRecords()
	}
	unexplained = min(int64(math.Ceil(rest-1e-6)), records) // one stray record is never rounded away
	left := records - unexplained
	for w, share := range s.shares(writers) {
		if w == len(writers)-1 {
			writers[w].Records = left
		} else {
			writers[w].Records = min(left, int64(math.Round(share)))
		}
		left -= writers[w].Records
	}
	slices.SortStableFunc(writers, func(a, b Writer) int { return cmp.Compare(b.Records, a.Records) })
	return writers, unexplained
}

// sameAs returns the other placements that explain all of p's own observations.
func (s *search) sameAs(p *placement, own []int) (same []core.Scheme) {
	for other := range s.fitting(s.at(own)) {
		if other.String() != p.String() && (other.Count() > 1 || !picksFromKey(other)) {
			same = append(same, other)
		}
	}
	return same
}

// shares estimates each writer's records by expectation-maximisation: records
// that several could have written are split in proportion to the last estimate,
// until it settles.
func (s *search) shares(writers []Writer) []float64 {
	bySet := s.recordsByPossibleWriters(writers)
	shares := slices.Repeat([]float64{1}, len(writers))
	for range 200 {
		next := make([]float64, len(writers))
		for set, records := range bySet {
			total := 0.0
			for w, share := range shares {
				if set&(1<<w) != 0 {
					total += share
				}
			}
			for w, share := range shares {
				if set&(1<<w) != 0 && total > 0 {
					next[w] += records * share / total
				}
			}
		}
		shares = next
	}
	return shares
}

// recordsByPossibleWriters is indexed by a set of writers, a bit for each: those
// that explain the records, and of them those that were active then, if any was.
func (s *search) recordsByPossibleWriters(writers []Writer) []float64 {
	bySet := make([]float64, 1<<len(writers))
	for i, o := range s.observations {
		var explaining, active int
		for w, p := range s.accepted {
			if p.predicted[i] != o.partition {
				continue
			}
			explaining |= 1 << w
			if o.first <= writers[w].Until && o.last >= writers[w].From {
				active |= 1 << w
			}
		}
		bySet[cmp.Or(active, explaining)] += o.estimatedRecords()
	}
	return bySet
}
