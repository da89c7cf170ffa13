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

// Partitions that place gives for keys that have none.
const (
	spread      = -1
	undecodable = -2
)

// A batch is a copy of some records, and then their partitions.
type batch struct {
	rows []row
	keys []byte

	prints []keytable.Fingerprint
	from   []int32
	to     [][]int32 // for each of Config.To

	err error

	_ [64]byte // batches are worked on at once, so they must share no cache line
}

type row struct {
	count, bytes     int64
	keyStart, keyEnd int32
	partition        int32
	null             bool
}

func (b *batch) add(r *Record) {
	b.rows = append(b.rows, row{})
	added := &b.rows[len(b.rows)-1] // in place: copying a struct just written stalls the processor
	added.count, added.bytes, added.partition, added.null = max(r.Count, 1), r.Bytes, int32(max(r.Partition, Unknown)), r.Key == nil
	added.keyStart, added.keyEnd = int32(len(b.keys)), int32(len(b.keys)+len(r.Key))
	b.keys = append(b.keys, r.Key...)
}

// reset takes the memory back from the core that counted it in one sweep, which
// is quicker than a row at a time.
func (b *batch) reset() {
	clear(b.rows)
	clear(b.keys)
	b.rows, b.keys = b.rows[:0], b.keys[:0]
}

func (b *batch) full() bool { return len(b.rows) == batchRows || len(b.keys) > batchKeyBytes }

func (b *batch) key(r *row) []byte {
	switch {
	case r.null:
		return nil
	case r.keyStart == r.keyEnd:
		return []byte{}
	}
	return b.keys[r.keyStart:r.keyEnd]
}

// place makes one tight loop of each scheme, so that the processor overlaps keys.
func (b *batch) place(config *Config) {
	b.prints = b.prints[:0]
	for i := range b.rows {
		b.prints = append(b.prints, keytable.Of(b.key(&b.rows[i])))
	}
	placeAll := func(scheme *core.Scheme, partitions []int32) []int32 {
		for i := range b.rows {
			partitions = append(partitions, int32(place(scheme, b.key(&b.rows[i]), int(b.rows[i].partition))))
		}
		return partitions
	}
	if b.from = placeAll(config.From, b.from[:0]); b.to == nil {
		b.to = make([][]int32, len(config.To))
	}
	for j := range config.To {
		b.to[j] = placeAll(&config.To[j], b.to[j][:0])
	}
}

// place gives the observed partition if scheme is nil.
func place(scheme *core.Scheme, key []byte, observed int) int {
	if key == nil {
		return spread
	} else if scheme == nil {
		return observed
	}
	partition, err := scheme.Partition(key, scheme.Count())
	if err != nil && !errors.Is(err, core.ErrKeyless) {
		return undecodable
	}
	return partition
}
