package migrate

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
	"github.com/keyplace/keyplace/registry"
)

// openKeySchema prepares to rewrite keys. They get the form that the producers
// used last when the copy began: with the schema's id in a prefix, or in a header.
func (m *Migration) openKeySchema(ctx context.Context) error {
	if m.Schemas == nil {
		return errors.New("a new key schema needs the schema registry")
	}
	stored, err := m.Stored(ctx)
	if err != nil {
		return err
	}
	if c := stored.Checkpoint; c != nil {
		m.IDInHeader = c.KeySchemaInHeader
	} else if m.IDInHeader, err = m.newestHasIDHeader(ctx); err != nil {
		return err
	}
	m.serializer, err = m.Schemas.Serializer(ctx, registry.Target{ID: m.KeySchema, InHeader: m.IDInHeader})
	return err
}

func (m *Migration) newestHasIDHeader(ctx context.Context) (has bool, err error) {
	bounds, err := m.Source.Bounds(ctx)
	if err != nil {
		return false, err
	}
	cursors, newest := topic.Cursors(bounds.Start, bounds.Stable), int64(record.Unknown)
	for _, c := range cursors {
		c.Next = max(c.Next, c.End-16) // the very last may be a transaction's marker
	}
	return has, m.Read(ctx, "checking", m.Source, cursors, func(r *record.Record) error {
		if r.Key != nil && r.Timestamp >= newest {
			newest, has = r.Timestamp, r.Header(core.SchemaIDHeader) != nil
		}
		return nil
	})
}

// CheckKeySchema fails for a key that is not as the new key schema, if there is one, would write it.
func (p *Placer) CheckKeySchema(r record.Record) error {
	if p.m.serializer == nil || r.Key == nil {
		return nil
	}
	key, id := r.Key, r.Header(core.SchemaIDHeader)
	if err := p.rewriter.rewrite(&r, new(Place)); err != nil {
		return err
	}
	if !bytes.Equal(key, r.Key) || !bytes.Equal(id, r.Header(core.SchemaIDHeader)) {
		return errors.New("the key has another schema")
	}
	return nil
}

// A rewriter puts keys under another schema.
type rewriter struct {
	serializer    *registry.Serializer
	key           []byte
	headers       record.Headers
	before, after []byte // identities
}

// rewrite changes r, which then points into the rewriter until the next call.
func (w *rewriter) rewrite(r *record.Record, place *Place) (err error) {
	if r.Key == nil {
		return nil
	}
	if w.before, err = w.serializer.AppendIdentity(w.before[:0], r.Key, r); err != nil {
		return err
	}
	key, id, err := w.serializer.Rewrite(w.key[:0], r.Key, r)
	if err != nil {
		return fmt.Errorf("key %.60q: %w", r.Key, err)
	}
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

	w.after, err = w.serializer.AppendIdentity(w.after[:0], r.Key, r)
	place.Was, place.Narrowed = xxh3.Hash(w.before), !bytes.Equal(w.before, w.after)
	return err
}
