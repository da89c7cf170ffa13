package plan

import (
	"errors"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
)

const (
	batches       = 4
	batchRows     = 1 << 13
	batchKeyBytes = 1 << 20
	maxKeyBytes   = 1 << 30
)

// What place returns for a key that has no partition.
const (
	spread      = Unknown
	undecodable = -2
)

// A batch is a copy of some records, and then their partitions.
type batch struct {
	rows []row
	keys []byte

	fingerprints []keytable.Fingerprint
	from         []int32
	to           [][]int32 // for each of Config.To

	err error
}

// A row is what a plan needs of a record.
type row struct {
	count, bytes     int64
	keyStart, keyEnd int32
	partition        int32
	null             bool
}

func newBatch(placements int) *batch {
	return &batch{keys: []byte{}, to: make([][]int32, placements)} // keys is not nil, so neither is an empty key
}

func (b *batch) add(r *Record) {
	b.rows = append(b.rows, row{
		count: max(r.Count, 1), bytes: r.Bytes, partition: int32(max(r.Partition, Unknown)),
		keyStart: int32(len(b.keys)), keyEnd: int32(len(b.keys) + len(r.Key)), null: r.Key == nil,
	})
	b.keys = append(b.keys, r.Key...)
}

func (b *batch) reset() { b.rows, b.keys = b.rows[:0], b.keys[:0] }

func (b *batch) full() bool { return len(b.rows) == batchRows || len(b.keys) > batchKeyBytes }

func (b *batch) key(r *row) []byte {
	if r.null {
		return nil
	}
	return b.keys[r.keyStart:r.keyEnd]
}

// hash does all the work that needs no shared state.
func (b *batch) hash(config *Config) {
	b.fingerprints = b.fingerprints[:0]
	for i := range b.rows {
		b.fingerprints = append(b.fingerprints, keytable.Of(b.key(&b.rows[i])))
	}
	b.from = b.appendPartitions(b.from[:0], config.From)
	for j := range config.To {
		b.to[j] = b.appendPartitions(b.to[j][:0], &config.To[j])
	}
}

func (b *batch) appendPartitions(partitions []int32, scheme *core.Scheme) []int32 {
	for i := range b.rows {
		r := &b.rows[i]
		partitions = append(partitions, int32(place(scheme, b.key(r), int(r.partition))))
	}
	return partitions
}

// place returns the observed partition if scheme is nil.
func place(scheme *core.Scheme, key []byte, observed int) int {
	if scheme == nil {
		return observed
	}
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
