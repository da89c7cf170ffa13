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
	b.rows, b.anyUnsized = b.rows[:0], false
	b.keys.reset()
	b.newKeys.reset()
}

func (b *batch) full() bool {
	return len(b.rows) == batchRows || len(b.keys.data)+len(b.newKeys.data) > batchKeyBytes
}

// A keyColumn holds each row's key and headers.
type keyColumn struct {
	keys    [][]byte
	headers []record.Headers // empty if no placement reads them
	errs    []error          // for new keys only: why a row has none
	blanks  []int            // the rows with a null or empty key
	data    []byte           // what keys and headers point into
}

func (c *keyColumn) add(r *Record, withHeaders bool) {
	if len(r.Key) == 0 {
		c.blanks = append(c.blanks, len(c.keys))
	}
	c.keys = append(c.keys, c.keep(r.Key))
	if withHeaders {
		c.headers = append(c.headers, c.keep(r.Headers))
	}
}

func (c *keyColumn) keep(bytes []byte) []byte {
	if bytes == nil {
		return nil
	}
	c.data = append(c.data, bytes...)
	return c.data[len(c.data)-len(bytes):]
}

// reset leaves data not nil, so that an empty key is not either.
func (c *keyColumn) reset() {
	*c = keyColumn{c.keys[:0], c.headers[:0], c.errs[:0], c.blanks[:0], slices.Grow(c.data[:0], 1)}
}

func (c *keyColumn) key(row int) []byte { return c.keys[row] }

func (c *keyColumn) headersOf(row int) record.Headers {
	if len(c.headers) == 0 {
		return nil
	}
	return c.headers[row]
}

func newBatch() *batch {
	b := new(batch)
	b.reset()
	return b
}

// resized returns n items, which hold whatever they did before.
func resized[T any](items []T, n int) []T { return slices.Grow(items[:0], n)[:n] }
