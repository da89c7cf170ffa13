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

	// Records is exact for a lone writer. With several, those that two would
	// place alike are shared out by when each was active and how busy.
	Records int64

	// From and Until are the timestamps of records that only this writer
	// explains, or record.Unknown.
	From, Until int64
	Past        bool // since Until, more time has passed and more has been written than it ever let by
}

func (w Writer) schemes() []core.Scheme { return append([]core.Scheme{w.Placement}, w.SameAs...) }

// acceptOnePartition covers a topic that has or once had a single partition,
// where all schemes agree and there is nothing for a trial to test.
func (f *fit) acceptOnePartition() {
	residue := f.residue(f.accepted)
	switch {
	case len(residue) == 0 || slices.ContainsFunc(residue, func(i int) bool { return f.sightings[i].partition != 0 }):
	case f.maxCount == 1:
		f.accepted = append(f.accepted, f.place(f.schemes[0].At(1)))
	case len(f.accepted) > 0 && surprise(len(residue), len(residue), 0.5) > f.bar():
		f.accepted = append(f.accepted, f.place(f.accepted[0].At(1)))
	}
}

// writers describes the accepted placements, the busiest first, and counts the
// records that none explains.
func (f *fit) writers(records int64) (writers []Writer, unexplained int64) {
	own := make([][]int, len(f.accepted)) // the sightings that only one explains
	for w, p := range f.accepted {
		for _, i := range f.residue(f.without(w)) {
			if p.at[i] == f.sightings[i].partition {
				own[w] = append(own[w], i)
			}
		}
		writer := Writer{Placement: p.Scheme, SameAs: f.sameAs(p, own[w])}
		f.date(&writer, own[w])
		writers = append(writers, writer)
	}

	rest := 0.0
	for _, i := range f.residue(f.accepted) {
		rest += f.sightings[i].weight()
	}
	unexplained = min(int64(math.Ceil(rest-1e-6)), records)
	left := records - unexplained
	for w, share := range f.shares(writers) {
		if writers[w].Records = min(left, int64(math.Round(share))); w == len(writers)-1 {
			writers[w].Records = left
		}
		left -= writers[w].Records
	}
	slices.SortStableFunc(writers, func(a, b Writer) int { return cmp.Compare(b.Records, a.Records) })
	return writers, unexplained
}

func (s *sighting) weight() float64 { return s.scale * float64(s.records) }

func (f *fit) sameAs(p *placement, own []int) (same []core.Scheme) {
	few := own[:min(len(own), 32)]
	f.eachCandidate(few, func(s core.Scheme, hits, _ int) {
		disagrees := func(i int) bool { return !allows(s, f.sightings[i].key, f.sightings[i].partition) }
		if hits == len(few) && s.String() != p.String() && !slices.ContainsFunc(own, disagrees) {
			same = append(same, s)
		}
	})
	return same
}

// shares estimates each writer's records by expectation-maximisation.
func (f *fit) shares(writers []Writer) []float64 {
	byClaim := make([]float64, 1<<len(writers)) // records, by the set of writers that could have written them
	for i, seen := range f.sightings {
		var able, active int
		for w, p := range f.accepted {
			if p.at[i] == seen.partition {
				if able |= 1 << w; seen.first <= writers[w].Until && seen.last >= writers[w].From {
					active |= 1 << w
				}
			}
		}
		byClaim[cmp.Or(active, able)] += seen.weight()
	}
	shares := slices.Repeat([]float64{1}, len(writers))
	for range 200 {
		next := make([]float64, len(writers))
		for claim, records := range byClaim {
			total := 0.0
			for w, share := range shares {
				total += share * float64(claim>>w&1)
			}
			for w, share := range shares {
				if total > 0 {
					next[w] += records * share * float64(claim>>w&1) / total
				}
			}
		}
		shares = next
	}
	return shares
}
