package audit

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/record"
)

// The limits of one sample. It may pass the second to hold minObservations.
const (
	maxObservations = 1 << 14
	maxKeyBytes     = 8 << 20
	minObservations = 32
)

// An observation is a key in a partition. It is one test of a placement, however
// many records repeat it.
type observation struct {
	key         []byte
	headers     record.Headers // of its first record
	partition   int
	rank        uint64 // uniformly random, but the same on every run
	records     int64
	first, last int64   // timestamps
	weight      float64 // how many observations it stands for
}

// Header makes an observation a [core.Headers].
func (o *observation) Header(name string) []byte {
	return (&record.Record{Headers: o.headers}).Header(name)
}

func (o *observation) digest(s core.Scheme) (core.Digest, error) { return s.Digest(o.key, o) }

func (o *observation) size() int { return len(o.key) + len(o.headers) }

// estimatedRecords returns how many of the source's records it stands for.
func (o *observation) estimatedRecords() float64 { return o.weight * float64(o.records) }

// allows reports whether the placement could put a record with this key there.
func allows(s core.Scheme, key []byte, headers core.Headers, partition int) bool {
	want, err := s.PartitionRecord(key, headers, s.Count())
	return want == partition || errors.Is(err, core.ErrKeyless)
}

// A sampler samples the observations in one pass. Each placement that it finds
// on the way gets a sample of its own, so that the records of a rare writer are
// not crowded out by those of a busy one.
type sampler struct {
	explained   []*sample
	unexplained *sample
	newSearch   func([]*observation) *search
}

// A sample counts its records exactly, and keeps the observations of lowest rank.
type sample struct {
	placement    core.Scheme
	records      int64
	observations map[uint64]*observation // by rank
	keyBytes     int
	maxRank      uint64
}

func newSampler(newSearch func([]*observation) *search) sampler {
	return sampler{unexplained: &sample{observations: map[uint64]*observation{}, maxRank: math.MaxUint64}, newSearch: newSearch}
}

func (sr *sampler) add(r *record.Record, f keytable.Fingerprint) {
	s := sr.sampleFor(r)
	s.records += r.Count
	rank := f.With(r.Partition).Rank()
	if rank > s.maxRank {
		return
	}
	if o := s.observations[rank]; o != nil {
		o.records += r.Count
		o.first, o.last = min(o.first, r.Timestamp), max(o.last, r.Timestamp)
		return
	}
	s.put(&observation{
		key: bytes.Clone(r.Key), headers: bytes.Clone(r.Headers), partition: r.Partition,
		rank: rank, records: r.Count, first: r.Timestamp, last: r.Timestamp,
	})
	if s == sr.unexplained && s.full() {
		sr.splitOffExplained()
	}
	for s.full() {
		s.maxRank /= 2
		s.remove(func(o *observation) bool { return o.rank > s.maxRank })
	}
}

func (sr *sampler) sampleFor(r *record.Record) *sample {
	for _, s := range sr.explained {
		if allows(s.placement, r.Key, r, r.Partition) {
			return s
		}
	}
	return sr.unexplained
}

// splitOffExplained looks for new placements in the unexplained sample, and moves
// what each explains into a sample of its own.
func (sr *sampler) splitOffExplained() {
	rest := sr.unexplained
	search := sr.newSearch(byRank(slices.Collect(maps.Values(rest.observations))))
	for _, known := range sr.explained {
		search.accept(known.placement)
	}
	search.addWriters()
	for _, p := range search.accepted[len(sr.explained):] {
		s := &sample{placement: p.Scheme, observations: map[uint64]*observation{}, maxRank: rest.maxRank}
		weight := rest.weight()
		for _, o := range rest.remove(func(o *observation) bool { return allows(s.placement, o.key, o, o.partition) }) {
			s.put(o)
		}
		s.records = int64(math.Round(weight * float64(s.keptRecords())))
		rest.records -= s.records
		sr.explained = append(sr.explained, s)
	}
}

// all returns the observations of every sample, with their weights set.
func (sr *sampler) all() (all []*observation) {
	for _, s := range append(slices.Clone(sr.explained), sr.unexplained) {
		weight := s.weight()
		for _, o := range s.observations {
			o.weight = weight
			all = append(all, o)
		}
	}
	return byRank(all)
}

// records returns how many it has been given.
func (sr *sampler) records() int64 {
	records := sr.unexplained.records
	for _, s := range sr.explained {
		records += s.records
	}
	return records
}

// byRank gives an order that is repeatable, and in which any prefix is a fair sample.
func byRank(observations []*observation) []*observation {
	slices.SortFunc(observations, func(a, b *observation) int { return cmp.Compare(a.rank, b.rank) })
	return observations
}

func (s *sample) full() bool {
	return len(s.observations) > maxObservations || s.keyBytes > maxKeyBytes && len(s.observations) > minObservations
}

func (s *sample) put(o *observation) {
	s.observations[o.rank] = o
	s.keyBytes += o.size()
}

func (s *sample) remove(matches func(*observation) bool) (removed []*observation) {
	for rank, o := range s.observations {
		if matches(o) {
			delete(s.observations, rank)
			s.keyBytes -= o.size()
			removed = append(removed, o)
		}
	}
	return removed
}

// weight returns how many of its records each kept one stands for.
func (s *sample) weight() float64 { return float64(s.records) / float64(s.keptRecords()) }

func (s *sample) keptRecords() (records int64) {
	for _, o := range s.observations {
		records += o.records
	}
	return records
}
