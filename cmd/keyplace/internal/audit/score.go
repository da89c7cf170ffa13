package audit

import (
	"math"
	"slices"
)

// evidence measures how unlikely so many hits in so many tries are, if each has
// probability p. By Chernoff's bound, the chance is at most exp(-evidence).
func evidence(hits, tries int, p float64) float64 {
	h, n := float64(hits), float64(tries)
	if h <= n*p {
		return 0
	}
	e := h * math.Log(h/(n*p))
	if hits < tries {
		e += (n - h) * math.Log((n-h)/(n-n*p))
	}
	return e
}

// The evidence of about such odds, for a single test.
const (
	oneIn400       = 6
	oneInAThousand = 7
	oneInAMillion  = 14
)

// A hitRate counts predictions, and those that were right.
type hitRate struct{ hits, tries int }

func (h *hitRate) add(hit bool) {
	h.tries++
	if hit {
		h.hits++
	}
}

func (h hitRate) value() float64 { return float64(h.hits) / float64(h.tries) }

// A score is how a placement does on the observations that others leave unexplained.
type score struct {
	hitRate
	positive   hitRate // of the keys whose hash is not negative
	chanceHits float64 // the hits to expect if partitions ignored keys

	// shiftedHits is the most hits that the placement would have if all its
	// predictions were moved along by one same distance. A weak hash keeps in step
	// with round-robin over numbered keys, and some hashes share their low bits.
	// Both match at several distances alike, and a real writer only at distance 0.
	shiftedHits int
}

func (s *search) score(p *placement, others []*placement, unexplained []int) (result score) {
	unexplained = s.independent(p, unexplained)
	// Chance follows the real load, so that skew is not taken for agreement.
	share := make([]float64, max(s.maxCount, p.Count()))
	for _, i := range unexplained {
		share[s.observations[i].partition] += 1 / float64(len(unexplained))
	}
	n := p.Count()
	missesByDistance := make([]int, n+len(share))
	for _, i := range unexplained {
		predicted, partition := p.predicted[i], s.observations[i].partition
		switch {
		case predicted < 0:
			continue
		case partition >= n:
			missesByDistance[n+partition-predicted]++
		case partition != predicted:
			missesByDistance[(partition-predicted+n)%n]++
		}
		// The observation is unexplained, so it is not where any of the others puts
		// it. Predicting one of those partitions cannot hit, and is not held against p.
		if anyPredicts(others, i, predicted) {
			continue
		}
		result.chanceHits += share[predicted] / shareLeft(share, others, i)
		result.add(predicted == partition)
		if p.hashes[i] >= 0 {
			result.positive.add(predicted == partition)
		}
	}
	result.shiftedHits = slices.Max(missesByDistance)
	return result
}

// independent leaves out the observations that would repeat a test. Where only a
// part of the key is hashed, one lucky guess is right for every key with that part.
func (s *search) independent(p *placement, indexes []int) (kept []int) {
	picks := picksFromKey(p.Scheme)
	if !picks && s.groups == nil {
		return indexes
	}
	seen := make(map[[2]int]bool, len(indexes))
	for _, i := range indexes {
		test := [2]int{int(p.hashes[i]), s.observations[i].partition}
		if !picks {
			test[0] = s.groups[i]
		}
		if p.predicted[i] >= 0 && !seen[test] {
			kept, seen[test] = append(kept, i), true
		}
	}
	return kept
}

// shareLeft returns the share of the partitions where none of the placements puts observation i.
func shareLeft(share []float64, placements []*placement, i int) float64 {
	left := 1.0
	for j, p := range placements {
		if at := p.predicted[i]; at >= 0 && at < len(share) && !anyPredicts(placements[:j], i, at) {
			left -= share[at]
		}
	}
	return left
}

// evidence is 0 unless the hits are a third more than any shift has.
func (s score) evidence() float64 {
	if s.tries == 0 || 3*s.hits < 4*s.shiftedHits {
		return 0
	}
	return evidence(s.hits, s.tries, s.chanceHits/float64(s.tries))
}

// beatsEveryShift is a stricter test, for when all writers are in. Until then a
// true writer may lead only narrowly: java@24's records look like a shift of java@12's.
func (s score) beatsEveryShift() bool {
	return evidence(s.hits, s.hits+s.shiftedHits, 0.5) > oneIn400
}

// fitsOnlyPositiveHashes spots an unknown scheme that has the same hash, and
// another rule for negative ones.
func (s score) fitsOnlyPositiveHashes() bool {
	negative := hitRate{s.hits - s.positive.hits, s.tries - s.positive.tries}
	if s.positive.tries == 0 || negative.tries == 0 {
		return false
	}
	positiveShare := float64(s.positive.tries) / float64(s.tries)
	return negative.value() < 0.7*s.positive.value() && evidence(s.positive.hits, s.hits, positiveShare) > oneInAThousand
}
