// Package rekey puts keys under another schema, for a migration and for its plan.
package rekey

import (
	"bytes"
	"context"

	"github.com/zeebo/xxh3"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
	"github.com/keyplace/keyplace/registry"
)

// A Rewriter puts keys under its Serializer's schema. Each goroutine needs its own.
type Rewriter struct {
	Serializer *registry.Serializer

	key           []byte
	headers       record.Headers
	before, after []byte // identities
}

// A Rewritten says what became of a key.
type Rewritten struct {
	Was      uint64 // stands for the key before, in any of its forms
	Changed  bool   // its bytes or its schema's header are not as they were
	Narrowed bool   // the new schema has dropped some of its values
}

// Rewrite changes r, which then points into the Rewriter until the next call.
func (w *Rewriter) Rewrite(r *record.Record) (_ Rewritten, err error) {
	if r.Key == nil {
		return Rewritten{}, nil
	}
	if w.before, err = w.Serializer.AppendIdentity(w.before[:0], r.Key, r); err != nil {
		return Rewritten{}, err
	}
	key, id, err := w.Serializer.Rewrite(w.key[:0], r.Key, r)
	if err != nil {
		return Rewritten{}, err
	}
	changed := !bytes.Equal(key, r.Key) || !bytes.Equal(id, r.Header(core.SchemaIDHeader))
	w.key, w.headers = key, w.headers[:0]
	for name, value := range r.Headers.All {
		if string(name) != core.SchemaIDHeader {
			w.headers = w.headers.Append(string(name), value)
		}
	}
	if id != nil {
		w.headers = w.headers.Append(core.SchemaIDHeader, id)
	}
	if key == nil {
		key = []byte{}
	}
	r.Bytes += int64(len(key) - len(r.Key))
	r.Key, r.Headers = key, w.headers

	w.after, err = w.Serializer.AppendIdentity(w.after[:0], r.Key, r)
	return Rewritten{Was: xxh3.Hash(w.before), Changed: changed, Narrowed: !bytes.Equal(w.before, w.after)}, err
}

// A Form is where producers put a key's schema id: in a prefix, or in a header.
// Rewritten keys get the form of the newest.
type Form struct {
	InHeader bool

	newest int64
	found  bool
}

// Add takes records in any order.
func (f *Form) Add(records []record.Record) {
	for i := range records {
		if r := &records[i]; r.Key != nil && (!f.found || r.Timestamp >= f.newest) {
			*f = Form{InHeader: r.Header(core.SchemaIDHeader) != nil, newest: r.Timestamp, found: true}
		}
	}
}

// FormOf reads the end of each of a topic's partitions.
func FormOf(ctx context.Context, t *topic.Topic) (form Form, err error) {
	bounds, err := t.Bounds(ctx)
	if err != nil {
		return form, err
	}
	cursors := topic.Cursors(bounds.Start, bounds.Stable)
	for _, c := range cursors {
		c.Next = max(c.Next, c.End-16) // the very last may be a transaction's marker
	}
	err = t.Scan(ctx, cursors, func(records []record.Record) error {
		form.Add(records)
		return nil
	})
	return form, err
}
