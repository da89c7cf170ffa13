package audit

import (
	"math"
	"slices"
)

// A trial is how a placement does on the sightings that others leave
// unexplained. It has no try where it predicts the same as one of them.
type trial struct {
	tries, hits [2]int  // by the hash's sign
	chance      float64 // the hits to expect if partitions ignored keys
	rival       int     // the most sightings that miss the prediction by any one distance
}

func (f *fit) try(p *placement, others []*placement, residue []int) (t trial) {
	// Chance follows the real load, so that skew is not taken for agreement.
	share := make([]float64, max(f.maxCount, p.Count()))
	for _, i := range residue {
		share[f.sightings[i].partition] += 1 / float64(len(residue))
	}
	n := p.Count()
	byDistance := make([]int, n+len(share))
	for _, i := range residue {
		predicted, partition := p.at[i], f.sightings[i].partition
		switch {
		case predicted < 0:
			continue
		case partition >= n:
			byDistance[n+partition-predicted]++
		case partition != predicted:
			byDistance[(partition-predicted+n)%n]++
		}
		if anyAt(others, i, predicted) {
			continue
		}
		open := 1.0
		for j, other := range others {
			if at := other.at[i]; at >= 0 && at < len(share) && !anyAt(others[:j], i, at) {
				open -= share[at]
			}
		}
		t.chance += share[predicted] / open

		sign := 0
		if p.negative[i] {
			sign = 1
		}
		if t.tries[sign]++; predicted == partition {
			t.hits[sign]++
		}
	}
	t.rival = slices.Max(byDistance)
	return t
}

// score is the evidence for the placement, in nats.
func (t trial) score() float64 {
	hits, tries := t.hits[0]+t.hits[1], t.tries[0]+t.tries[1]
	// Round-robin over numbered keys keeps step with a weak hash, and some hashes
	// share their low bits. Both agree at several distances alike; a writer, at none but 0.
	if tries == 0 || 3*hits < 4*t.rival {
		return 0
	}
	return surprise(hits, tries, t.chance/float64(tries))
}

// beatsItsRival is asked only once all writers are in: until then, a true
// rival such as the same scheme at twice the count leaves a narrow lead.
func (t trial) beatsItsRival() bool {
	hits := t.hits[0] + t.hits[1]
	return surprise(hits, hits+t.rival, 0.5) > clearly-1
}

// favoursASign spots an unknown scheme with the same hash and another sign rule.
func (t trial) favoursASign() bool {
	if t.tries[0] == 0 || t.tries[1] == 0 {
		return false
	}
	rate := func(sign int) float64 { return float64(t.hits[sign]) / float64(t.tries[sign]) }
	ofPositive := float64(t.tries[0]) / float64(t.tries[0]+t.tries[1])
	return rate(1) < 0.7*rate(0) && surprise(t.hits[0], t.hits[0]+t.hits[1], ofPositive) > clearly
}

// surprise is Chernoff's bound: the chance of so many hits in tries, each with
// probability p, is at most exp(-surprise).
func surprise(hits, tries int, p float64) float64 {
	h, n := float64(hits), float64(tries)
	if h <= n*p {
		return 0
	}
	nats := h * math.Log(h/(n*p))
	if hits < tries {
		nats += (n - h) * math.Log((n-h)/(n-n*p))
	}
	return nats
}
