package audit

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/record"
)

const (
	stratumSightings = 1 << 14
	stratumKeyBytes  = 8 << 20
	maxWriters       = 8
)

// A sighting is a key in a partition: one trial of any placement, however many
// records repeat it.
type sighting struct {
	key         []byte
	partition   int
	rank        uint64
	records     int64
	first, last int64   // timestamps
	scale       float64 // how many sightings it stands for
}

// evidence samples the sightings in one pass. Each placement that it discovers
// on the way gets a sample of its own, so the records of a rare writer are not
// crowded out by those of a busy one.
type evidence struct {
	explained   []*stratum
	unexplained *stratum
	newFit      func([]*sighting) *fit
}

// A stratum counts its records exactly, and keeps the sightings of lowest rank.
type stratum struct {
	placement core.Scheme
	records   int64
	sightings map[uint64]*sighting
	keyBytes  int
	maxRank   uint64
}

func newEvidence(newFit func([]*sighting) *fit) evidence {
	return evidence{unexplained: &stratum{sightings: map[uint64]*sighting{}, maxRank: math.MaxUint64}, newFit: newFit}
}

func (s *stratum) full() bool {
	return len(s.sightings) > stratumSightings || s.keyBytes > stratumKeyBytes && len(s.sightings) > 32
}

func (e *evidence) add(r *record.Record, f keytable.Fingerprint) {
	s := e.unexplained
	for _, explained := range e.explained {
		if allows(explained.placement, r.Key, r.Partition) {
			s = explained
			break
		}
	}
	s.records += r.Count
	rank := f.With(r.Partition).Rank()
	if rank > s.maxRank {
		return
	}
	if seen := s.sightings[rank]; seen != nil {
		seen.records, seen.first, seen.last = seen.records+r.Count, min(seen.first, r.Timestamp), max(seen.last, r.Timestamp)
		return
	}
	s.put(&sighting{bytes.Clone(r.Key), r.Partition, rank, r.Count, r.Timestamp, r.Timestamp, 1})
	if s == e.unexplained && s.full() {
		e.discover()
	}
	for s.full() {
		s.maxRank /= 2
		s.take(func(seen *sighting) bool { return seen.rank > s.maxRank })
	}
}

func (s *stratum) put(seen *sighting) {
	s.sightings[seen.rank] = seen
	s.keyBytes += len(seen.key)
}

func (s *stratum) take(wanted func(*sighting) bool) (taken []*sighting) {
	for rank, seen := range s.sightings {
		if wanted(seen) {
			delete(s.sightings, rank)
			s.keyBytes -= len(seen.key)
			taken = append(taken, seen)
		}
	}
	return taken
}

func (s *stratum) sampledRecords() (records int64) {
	for _, seen := range s.sightings {
		records += seen.records
	}
	return records
}

// discover moves what it can explain of the unexplained into new strata.
func (e *evidence) discover() {
	rest := e.unexplained
	f := e.newFit(byRank(slices.Collect(maps.Values(rest.sightings))))
	for _, known := range e.explained {
		f.accepted = append(f.accepted, f.place(known.placement))
	}
	f.grow()
	for _, p := range f.accepted[len(e.explained):] {
		s := &stratum{placement: p.Scheme, sightings: map[uint64]*sighting{}, maxRank: rest.maxRank}
		scale := float64(rest.records) / float64(rest.sampledRecords())
		for _, seen := range rest.take(func(seen *sighting) bool { return allows(s.placement, seen.key, seen.partition) }) {
			s.put(seen)
		}
		s.records = int64(math.Round(scale * float64(s.sampledRecords())))
		rest.records -= s.records
		e.explained = append(e.explained, s)
	}
}

// sample returns the sightings of all strata, scaled to their records.
func (e *evidence) sample() (all []*sighting) {
	for _, s := range append(slices.Clone(e.explained), e.unexplained) {
		scale := float64(s.records) / float64(s.sampledRecords())
		for _, seen := range s.sightings {
			seen.scale = scale
			all = append(all, seen)
		}
	}
	return byRank(all)
}

// byRank gives an order that is repeatable, and in which any prefix is a fair sample.
func byRank(sightings []*sighting) []*sighting {
	slices.SortFunc(sightings, func(a, b *sighting) int { return cmp.Compare(a.rank, b.rank) })
	return sightings
}
