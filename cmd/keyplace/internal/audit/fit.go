package audit

import (
	"cmp"
	"math"
	"slices"

	"github.com/keyplace/keyplace/core"
)

const (
	falseWriterOdds = 1e-4 // at most, over all candidates, for each step of a fit
	finalists       = 16
	clearly         = 7 // in nats, for a single test: about one chance in a thousand
)

// A fit looks for the fewest placements that explain the sightings.
type fit struct {
	sightings []*sighting
	schemes   []core.Scheme
	maxCount  int
	accepted  []*placement
}

// A placement is a scheme with a count, and where it puts each sighting.
type placement struct {
	core.Scheme
	at       []int // -1 for a key that it cannot read
	negative []bool
}

func (a *Auditor) newFit(sightings []*sighting) *fit {
	// A dump may lack the last partitions.
	maxCount := cmp.Or(a.config.Source.Partitions, 2*len(a.load))
	return &fit{sightings: sightings, schemes: schemes(a.config.Try, sightings), maxCount: maxCount}
}

func (f *fit) place(s core.Scheme) *placement {
	p := &placement{s, make([]int, len(f.sightings)), make([]bool, len(f.sightings))}
	for i, seen := range f.sightings {
		p.at[i] = -1
		if hash, err := s.Hash(seen.key); err == nil {
			p.at[i], _ = s.PartitionHash(hash, s.Count())
			p.negative[i] = hash < 0
		}
	}
	return p
}

// residue returns the sightings that none of the placements explains.
func (f *fit) residue(placements []*placement) (indexes []int) {
	for i, seen := range f.sightings {
		if !anyAt(placements, i, seen.partition) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (f *fit) without(i int) []*placement { return slices.Delete(slices.Clone(f.accepted), i, i+1) }

func anyAt(placements []*placement, i, partition int) bool {
	return slices.ContainsFunc(placements, func(p *placement) bool { return p.at[i] == partition })
}

// bar is the evidence, in nats, that chance reaches for no candidate.
func (f *fit) bar() float64 { return math.Log(float64(len(f.schemes)*f.maxCount) / falseWriterOdds) }

// grow accepts the best candidate for what is unexplained, for as long as one
// clears the bar.
func (f *fit) grow() {
	for len(f.accepted) < maxWriters {
		var best *placement
		residue, bestScore := f.residue(f.accepted), f.bar()
		var bestGlance float64
		for _, c := range f.shortlist(residue) {
			if c.surprise < 0.7*bestGlance {
				break
			}
			p := f.place(c.Scheme)
			if score := f.try(p, f.accepted, residue).score(); score > bestScore {
				best, bestScore, bestGlance = p, score, c.surprise
			}
		}
		if best == nil {
			return
		}
		f.accepted = append(f.accepted, best)
	}
}

// prune drops each placement that only resembles a writer.
func (f *fit) prune() {
	for i := 0; i < len(f.accepted); i++ {
		others := f.without(i)
		if t := f.try(f.accepted[i], others, f.residue(others)); t.score() <= f.bar() || !t.beatsItsRival() || t.favoursASign() {
			f.accepted, i = others, -1
		}
	}
}

// eachCandidate counts, for every scheme at every count, how many of the given
// sightings it explains.
func (f *fit) eachCandidate(indexes []int, visit func(s core.Scheme, hits, inRange int)) {
	type hashed struct {
		hash      int32
		partition int
	}
	for _, s := range f.schemes {
		var readable []hashed
		for _, i := range indexes {
			if hash, err := s.Hash(f.sightings[i].key); err == nil {
				readable = append(readable, hashed{hash, f.sightings[i].partition})
			}
		}
		slices.SortFunc(readable, func(a, b hashed) int { return a.partition - b.partition })
		for n, inRange := 1, 0; n <= f.maxCount; n++ {
			for inRange < len(readable) && readable[inRange].partition < n {
				inRange++
			}
			hits := 0
			for _, h := range readable[:inRange] {
				if partition, _ := s.PartitionHash(h.hash, n); partition == h.partition {
					hits++
				}
			}
			visit(s.At(n), hits, inRange)
		}
	}
}

type ranked struct {
	core.Scheme
	surprise float64
}

// shortlist returns the candidates that stand out most at a glance, best first.
func (f *fit) shortlist(residue []int) (all []ranked) {
	f.eachCandidate(residue[:min(len(residue), glance)], func(s core.Scheme, hits, inRange int) {
		if score := surprise(hits, inRange, 1/float64(s.Count())); score > clearly {
			all = append(all, ranked{s, score})
		}
	})
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(b.surprise, a.surprise) })
	return all[:min(len(all), finalists)]
}
