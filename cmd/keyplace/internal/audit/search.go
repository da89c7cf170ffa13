package audit

import (
	"cmp"
	"math"
	"slices"

	"github.com/keyplace/keyplace/core"
)

const (
	maxWriters      = 8
	falseWriterOdds = 1e-4 // at most, over all candidates, each time that one is accepted

	// Every candidate is tried on this many observations, and the best few on all.
	screeningSize = 1024
	shortlistSize = 16
)

// A search looks for the fewest placements that explain the observations.
type search struct {
	observations []*observation
	candidates   []core.Scheme
	maxCount     int
	accepted     []*placement
}

// A placement is a scheme with a count, and what it makes of each observation.
type placement struct {
	core.Scheme
	predicted    []int // the partition, or -1 for a key that it cannot read
	negativeHash []bool
}

func (a *auditor) newSearch(observations []*observation) *search {
	maxCount := cmp.Or(a.source.Partitions, 2*len(a.load)) // a dump may lack the last partitions
	return &search{observations: observations, candidates: candidates(a.try, observations), maxCount: maxCount}
}

func (s *search) predict(scheme core.Scheme) *placement {
	p := &placement{scheme, make([]int, len(s.observations)), make([]bool, len(s.observations))}
	for i, o := range s.observations {
		p.predicted[i] = -1
		if digest, err := o.digest(scheme); err == nil {
			p.predicted[i], _ = scheme.Reduce(digest, scheme.Count())
			p.negativeHash[i] = digest.Hash() < 0
		}
	}
	return p
}

func (s *search) accept(scheme core.Scheme) { s.accepted = append(s.accepted, s.predict(scheme)) }

func (s *search) acceptedExcept(i int) []*placement {
	return slices.Delete(slices.Clone(s.accepted), i, i+1)
}

// unexplained returns the indexes of the observations that none of the placements explains.
func (s *search) unexplained(placements []*placement) (indexes []int) {
	for i, o := range s.observations {
		if !anyPredicts(placements, i, o.partition) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func anyPredicts(placements []*placement, i, partition int) bool {
	return slices.ContainsFunc(placements, func(p *placement) bool { return p.predicted[i] == partition })
}

// first returns up to n of the observations at these indexes.
func (s *search) first(n int, indexes []int) (observations []*observation) {
	for _, i := range indexes[:min(len(indexes), n)] {
		observations = append(observations, s.observations[i])
	}
	return observations
}

// threshold is the evidence that makes a placement a writer. It grows with the
// number of placements that are tried.
func (s *search) threshold() float64 {
	return math.Log(float64(len(s.candidates)*s.maxCount) / falseWriterOdds)
}

// addWriters accepts the best placement for what is unexplained, for as long as
// one passes the threshold.
func (s *search) addWriters() {
	for len(s.accepted) < maxWriters {
		best := s.best(s.unexplained(s.accepted))
		if best == nil {
			return
		}
		s.accepted = append(s.accepted, best)
	}
}

func (s *search) best(unexplained []int) (best *placement) {
	bestEvidence, bestScreening := s.threshold(), 0.0
	for _, c := range s.shortlist(unexplained) {
		if c.evidence < 0.7*bestScreening { // it and the rest are too far behind to win
			break
		}
		p := s.predict(c.Scheme)
		if evidence := s.score(p, s.accepted, unexplained).evidence(); evidence > bestEvidence {
			best, bestEvidence, bestScreening = p, evidence, c.evidence
		}
	}
	return best
}

type screened struct {
	core.Scheme
	evidence float64
}

// shortlist returns the placements that do best on a few of the observations, best first.
func (s *search) shortlist(unexplained []int) (list []screened) {
	few := s.first(screeningSize, unexplained)
	for _, c := range s.candidates {
		hits, tries := s.hitsByCount(c, few)
		for n := 1; n <= s.maxCount; n++ {
			if e := evidence(hits[n], tries[n], 1/float64(n)); e > oneInAThousand {
				list = append(list, screened{c.At(n), e})
			}
		}
	}
	slices.SortStableFunc(list, func(a, b screened) int { return cmp.Compare(b.evidence, a.evidence) })
	return list[:min(len(list), shortlistSize)]
}

// hitsByCount returns, at index n, how many of the observations the scheme
// explains with n partitions, and how many it reads that are in a partition below n.
func (s *search) hitsByCount(scheme core.Scheme, observations []*observation) (hits, tries []int) {
	hits, tries = make([]int, s.maxCount+1), make([]int, s.maxCount+1)
	for _, o := range observations {
		digest, err := o.digest(scheme)
		if err != nil {
			continue
		}
		observed := o.partition
		tries[observed+1]++
		for n := observed + 1; n < len(hits); n++ {
			if partition, _ := scheme.Reduce(digest, n); partition == observed {
				hits[n]++
			}
		}
	}
	for n := 1; n < len(tries); n++ {
		tries[n] += tries[n-1]
	}
	return hits, tries
}

// dropLookalikes removes each placement that, beside the others, only resembles a writer.
func (s *search) dropLookalikes() {
	for i := range s.accepted {
		others := s.acceptedExcept(i)
		score := s.score(s.accepted[i], others, s.unexplained(others))
		if score.evidence() <= s.threshold() || !score.beatsEveryShift() || score.fitsOnlyPositiveHashes() {
			s.accepted = others
			s.dropLookalikes() // the scores of the rest have changed
			return
		}
	}
}

// acceptOnePartition covers a topic that has or once had a single partition,
// where all schemes agree and there is nothing to score.
func (s *search) acceptOnePartition() {
	unexplained := s.unexplained(s.accepted)
	switch {
	case len(unexplained) == 0 || slices.ContainsFunc(unexplained, func(i int) bool { return s.observations[i].partition != 0 }):
	case s.maxCount == 1:
		s.accept(s.candidates[0].At(1))
	case len(s.accepted) > 0 && evidence(len(unexplained), len(unexplained), 0.5) > s.threshold():
		s.accept(s.accepted[0].At(1))
	}
}
