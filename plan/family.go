package plan

import (
	"errors"

	"github.com/keyplace/keyplace/core"
)

// These stand for the partition of a record that has none.
const (
	spread      = Unknown
	undecodable = -2
)

// A family is one scheme at one or more counts. It hashes each record once.
type family struct {
	scheme core.Scheme // with no count
	counts []int
	// A custom scheme has no hash. Its family has one count, and the partition serves as the hash.
	custom bool
}

func newFamily(s core.Scheme) family {
	_, err := s.PartitionHash(0, s.Count())
	return family{scheme: s.At(0), counts: []int{s.Count()}, custom: err != nil}
}

// placed is what a family makes of a batch.
type placed struct {
	hashes     []int32
	partitions [][]int32 // for each count, of each row
	spread     []int     // rows
	refused    []refusedRow
}

type refusedRow struct {
	row int
	err error
}

func (f *family) place(p *placed, keys *keyColumn) {
	f.hash(p, keys)
	p.partitions = resized(p.partitions, len(f.counts))
	for j, n := range f.counts {
		partitions := resized(p.partitions[j], len(p.hashes))
		f.reduce(partitions, p.hashes, n)
		for _, row := range p.spread {
			partitions[row] = spread
		}
		for _, r := range p.refused {
			partitions[r.row] = undecodable
		}
		p.partitions[j] = partitions
	}
}

func (f *family) hash(p *placed, keys *keyColumn) {
	p.hashes, p.spread, p.refused = resized(p.hashes, len(keys.keys)), p.spread[:0], p.refused[:0]
	r := new(Record)
	hashRow := func(i int) {
		var err error
		if len(keys.errs) > 0 && keys.errs[i] != nil {
			err = keys.errs[i]
		} else {
			r.Key, r.Headers = keys.key(i), keys.headersOf(i)
			p.hashes[i], err = f.hashRecord(r)
		}
		switch {
		case err == nil:
		case errors.Is(err, core.ErrKeyless):
			p.spread = append(p.spread, i)
		default:
			p.refused = append(p.refused, refusedRow{i, err})
		}
	}
	if len(keys.errs) == 0 && f.scheme.HashKeys(p.hashes, keys.keys) {
		for _, i := range keys.blanks {
			hashRow(i)
		}
		return
	}
	for i := range p.hashes {
		hashRow(i)
	}
}

func (f *family) hashRecord(r *Record) (int32, error) {
	if f.custom {
		partition, err := f.scheme.Partition(r.Key, f.counts[0])
		return int32(partition), err
	}
	digest, err := f.scheme.Digest(r.Key, r)
	return digest.Hash(), err
}

func (f *family) reduce(partitions, hashes []int32, n int) {
	if f.custom {
		copy(partitions, hashes)
		return
	}
	_ = f.scheme.PartitionHashes(partitions, hashes, n) // New has checked the count
}

// observe takes the partitions that the rows are in.
func (p *placed) observe(rows []row) {
	p.partitions = resized(p.partitions, 1)
	p.partitions[0] = resized(p.partitions[0], len(rows))
	for i := range rows {
		p.partitions[0][i] = rows[i].partition
	}
}

// unavailable returns an error that is the registry's fault, and not a key's.
func (p *placed) unavailable() error {
	for _, r := range p.refused {
		if errors.Is(r.err, core.ErrSchemaUnavailable) {
			return r.err
		}
	}
	return nil
}

// partitionOf places a key that comes with no headers.
func partitionOf(scheme core.Scheme, key []byte) int {
	partition, err := scheme.Partition(key, scheme.Count())
	switch {
	case err == nil:
		return partition
	case errors.Is(err, core.ErrKeyless):
		return spread
	default:
		return undecodable
	}
}
