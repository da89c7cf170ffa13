package plan

import (
	"slices"

	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/record"
)

const (
	batches       = 4
	batchRows     = 1 << 13
	batchKeyBytes = 1 << 20
	maxKeyBytes   = 1 << 30
)

// A batch is a copy of some records, and then their partitions.
type batch struct {
	rows       []row
	keys       keyColumn
	newKeys    keyColumn // from Config.Rekey
	anyUnsized bool
	blanks     []int // the rows with a null or empty key

	fingerprints []keytable.Fingerprint
	from         placed
	to           []placed // for each of the counter's families

	err error
}

// A row is what a plan needs of a record, beside its key.
type row struct {
	count, bytes int64
	partition    int32
	unsized      bool
}

func (b *batch) add(r *Record, withHeaders bool) {
	if len(r.Key) == 0 {
		b.blanks = append(b.blanks, len(b.rows))
	}
	b.anyUnsized = b.anyUnsized || r.Bytes < 0
	b.rows = append(b.rows, row{max(r.Count, 1), max(r.Bytes, 0), int32(max(r.Partition, Unknown)), r.Bytes < 0})
	b.keys.add(r, withHeaders)
}

// addRekeyed takes what Config.Rekey made of the record that was added last.
func (b *batch) addRekeyed(r *Record, err error) {
	b.newKeys.add(r, true)
	b.newKeys.errs = append(b.newKeys.errs, err)
}

func (b *batch) reset() {
	b.rows, b.blanks, b.anyUnsized = b.rows[:0], b.blanks[:0], false
	b.keys.reset()
	b.newKeys.reset()
}

func (b *batch) full() bool {
	return len(b.rows) == batchRows || len(b.keys.data)+len(b.newKeys.data) > batchKeyBytes
}

// A keyColumn holds each row's key, followed by its headers.
type keyColumn struct {
	data  []byte
	spans []span
	errs  []error // for new keys only: why a row has none
}

type span struct {
	start, keyEnd, end int32
	null               bool
}

func (c *keyColumn) add(r *Record, withHeaders bool) {
	start := len(c.data)
	c.data = append(c.data, r.Key...)
	if withHeaders {
		c.data = append(c.data, r.Headers...)
	}
	c.spans = append(c.spans, span{int32(start), int32(start + len(r.Key)), int32(len(c.data)), r.Key == nil})
}

// reset leaves data not nil, so that an empty key is not either.
func (c *keyColumn) reset() {
	c.data, c.spans, c.errs = slices.Grow(c.data[:0], 1), c.spans[:0], c.errs[:0]
}

func (c *keyColumn) key(row int) []byte {
	s := &c.spans[row]
	if s.null {
		return nil
	}
	return c.data[s.start:s.keyEnd]
}

func (c *keyColumn) headers(row int) record.Headers {
	return c.data[c.spans[row].keyEnd:c.spans[row].end]
}

func newBatch() *batch {
	b := new(batch)
	b.reset()
	return b
}

// resized returns n items, which hold whatever they did before.
func resized[T any](items []T, n int) []T { return slices.Grow(items[:0], n)[:n] }
