package migrate

import (
	"context"
	"errors"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/rekey"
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
	} else {
		form, err := rekey.FormOf(ctx, m.Source)
		if err != nil {
			return err
		}
		m.IDInHeader = form.InHeader
	}
	m.serializer, err = m.Schemas.Serializer(ctx, registry.Target{ID: m.KeySchema, InHeader: m.IDInHeader})
	return err
}

// CheckKeySchema fails for a key that is not as the new key schema, if there is one, would write it.
func (p *Placer) CheckKeySchema(r record.Record) error {
	if p.m.serializer == nil || r.Key == nil {
		return nil
	}
	rewritten, err := p.rewriter.Rewrite(&r)
	if err == nil && rewritten.Changed {
		return errors.New("the key has another schema")
	}
	return err
}
