package audit

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/keyplace/keyplace/core"
)

const (
	maxWriters      = 8
	falseWriterOdds = 1e-4 // at most, over all candidates, each time that one is accepted

	// Every candidate is tried on a few observations, and the best few on all. If
	// that finds no writer, those that hash the whole key are tried on more.
	firstScreening, secondScreening = 128, 1024
	shortlistSize                   = 16
)

// A search looks for the fewest placements that explain the observations.
type search struct {
	observations []*observation
	families     []family
	partitions   int // the topic's, or 0 for a dump
	maxCount     int
	quick        bool // there is no second screening
	accepted     []*placement
	groups       []int // by observation, once a part is known to decide the partition: the first with the same part
	noteError    func(error)
}

// A placement is a scheme with a count, and what it makes of each observation.
type placement struct {
	core.Scheme
	predicted []int // the partition, or -1 for a key that it cannot read
	hashes    []int32
}

func (a *auditor) newSearch(observations []*observation) *search {
	return &search{
		observations: observations, families: families(a.try, a.schemas, observations), noteError: a.noteError,
		partitions: a.source.Partitions, quick: a.quick,
		maxCount: cmp.Or(a.source.Partitions, 2*len(a.load)), // a dump may lack the last partitions
	}
}

func (s *search) predict(scheme core.Scheme) *placement {
	p := &placement{scheme, make([]int, len(s.observations)), make([]int32, len(s.observations))}
	for i, o := range s.observations {
		digest, err := o.digest(scheme)
		if err != nil {
			s.noteError(err)
			p.predicted[i] = -1
			continue
		}
		p.predicted[i], _ = scheme.Reduce(digest, scheme.Count())
		p.hashes[i] = digest.Hash()
	}
	return p
}

func (s *search) accept(scheme core.Scheme) { s.accepted = append(s.accepted, s.predict(scheme)) }

func (s *search) acceptedExcept(i int) []*placement {
	return slices.Delete(slices.Clone(s.accepted), i, i+1)
}

// unexplained returns the indexes of the observations that none of the placements explains.
func (s *search) unexplained(placements []*placement) []int {
	indexes := make([]int, 0, len(s.observations))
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

// at returns the observations at these indexes.
func (s *search) at(indexes []int) []*observation {
	observations := make([]*observation, len(indexes))
	for i, index := range indexes {
		observations[i] = s.observations[index]
	}
	return observations
}

// threshold is the evidence that makes a placement a writer. It grows with the
// number of placements that are tried.
func (s *search) threshold() float64 {
	schemes := 0
	for _, f := range s.families {
		schemes += len(f.distinct)
	}
	return math.Log(float64(schemes*s.maxCount) / falseWriterOdds)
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

func (s *search) best(unexplained []int) *placement {
	observations := s.at(unexplained)
	// Mostly one placement explains all that is left, and then the rest need no score.
	best := s.bestOf(s.firstFit(observations), unexplained)
	if best == nil {
		best = s.bestOf(s.shortlist(s.families, observations, firstScreening), unexplained)
	}
	if best != nil || s.quick || len(observations) <= firstScreening {
		return best
	}
	wholeKey := slices.DeleteFunc(slices.Clone(s.families), func(f family) bool { return f.picks && !f.asked })
	return s.bestOf(s.shortlist(wholeKey, observations, secondScreening), unexplained)
}

// firstFit returns a shortlist of one, or of none.
func (s *search) firstFit(observations []*observation) []screened {
	for fit := range s.fitting(observations) {
		return []screened{{Scheme: fit}}
	}
	return nil
}

// fitting yields the placements that explain every one of the observations, in
// the order in which reports prefer them.
func (s *search) fitting(observations []*observation) iter.Seq[core.Scheme] {
	return func(yield func(core.Scheme) bool) {
		if len(observations) == 0 {
			return
		}
		possible := s.possibleCounts(observations)
		var counts []int
		for _, f := range s.families {
			for _, scheme := range f.schemes {
				counts = fittingCounts(scheme, observations, append(counts[:0], possible...))
				for _, n := range counts {
					if !yield(scheme.At(n)) {
						return
					}
				}
			}
		}
	}
}

// possibleCounts returns the topic's own first.
func (s *search) possibleCounts(observations []*observation) (counts []int) {
	last := slices.MaxFunc(observations, func(a, b *observation) int { return a.partition - b.partition }).partition
	for n := last + 1; n <= s.maxCount; n++ {
		counts = append(counts, n)
	}
	if s.partitions > 0 {
		slices.Reverse(counts)
	}
	return counts
}

// fittingCounts deletes the counts at which the scheme misplaces an observation.
func fittingCounts(scheme core.Scheme, observations []*observation, counts []int) []int {
	for _, o := range observations {
		digest, err := o.digest(scheme)
		counts = slices.DeleteFunc(counts, func(n int) bool {
			partition, _ := scheme.Reduce(digest, n)
			return partition != o.partition
		})
		if err != nil || len(counts) == 0 {
			return nil
		}
	}
	return counts
}

// bestOf returns nil if no placement on the list passes the threshold.
func (s *search) bestOf(shortlist []screened, unexplained []int) (best *placement) {
	bestEvidence, bestScreening := s.threshold(), 0.0
	for _, c := range shortlist {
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

// shortlist returns the placements that do best on so many of the observations, best first.
func (s *search) shortlist(families []family, observations []*observation, size int) (list []screened) {
	for _, f := range families {
		few := f.tests(observations[:min(len(observations), secondScreening)], size)
		for _, scheme := range f.distinct {
			hits, tries := s.hitsByCount(scheme, few)
			for n := 1; n <= s.maxCount; n++ {
				if e := evidence(hits[n], tries[n], 1/float64(n)); e > oneInAThousand {
					list = append(list, screened{scheme.At(n), e})
				}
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
		s.accept(s.families[0].schemes[0].At(1))
	case len(s.accepted) > 0 && evidence(len(unexplained), len(unexplained), 0.5) > s.threshold():
		s.accept(s.accepted[0].At(1))
	}
}
