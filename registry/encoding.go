package registry

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/registry/internal/schema"
)

const emitDefaultValues = "emit.default.values"

// Parse is [core.Parse] with the encodings avro, protobuf and
// protobuf(emit.default.values).
//
// A column that a key's schema lacks has the default that other versions in its
// subject give it, as in Spark. If they give none or disagree, the key is refused.
func (s *Schemas) Parse(notation string) (core.Scheme, error) {
	return core.Parse(notation, s.Encodings()...)
}

// MustParse is like Parse but panics on an error. It is for constants.
func (s *Schemas) MustParse(notation string) core.Scheme {
	return core.MustParse(notation, s.Encodings()...)
}

// Encodings returns those that Parse adds, to give to [core.Parse] beside others.
func (s *Schemas) Encodings() []core.Encoding {
	return []core.Encoding{s.encoding(schema.Avro), s.encoding(schema.Protobuf)}
}

func (s *Schemas) encoding(format schema.Format) core.Encoding {
	return core.Encoding{Name: string(format), NewDecoderWithShortcut: func(parameter string, columns []core.Column) (core.Decoder, core.Shortcut, error) {
		d := &decoder{schemas: s, format: format, columns: columns, emitDefaults: strings.TrimSpace(parameter) == emitDefaultValues}
		switch {
		case parameter != "" && format != schema.Protobuf:
			return nil, nil, fmt.Errorf("%s takes no parameter", format)
		case parameter != "" && !d.emitDefaults:
			return nil, nil, fmt.Errorf("the one parameter of %s is %s", format, emitDefaultValues)
		}
		d.shortcuts.Store(new([]shortcut))
		return d.decode, d.hashFlat, d.checkFile()
	}}
}

// A decoder reads one scheme's columns from keys under any schema.
type decoder struct {
	schemas      *Schemas
	format       schema.Format
	columns      []core.Column
	emitDefaults bool

	projections sync.Map // by *schema.Type
	shortcuts   atomic.Pointer[[]shortcut]
}

// checkFile finds what would fail every key. Which of a .proto file's messages the
// keys are is not known yet.
func (d *decoder) checkFile() error {
	file := d.schemas.file
	if file == nil || file.Format == schema.Protobuf && d.format == schema.Protobuf {
		return nil
	}
	t, err := file.Type("")
	if err == nil {
		_, err = d.projection(&opened{typ: t})
	}
	return err
}

func (d *decoder) decode(key []byte, headers core.Headers, scratch *core.Scratch) ([]core.Value, error) {
	k, err := d.schemas.open(key, headers)
	if err != nil {
		return nil, err
	}
	p, err := d.projection(&k)
	if err != nil {
		return nil, k.blame(err)
	}
	d.addShortcut(k.prefix, p.Flat)
	values, err := p.Read(k.body, scratch)
	return values, k.blame(err)
}

func (d *decoder) projection(k *opened) (*schema.Projection, error) {
	if p, ok := d.projections.Load(k.typ); ok {
		return p.(*schema.Projection), nil
	}
	if k.typ.Format != d.format {
		return nil, fmt.Errorf("the key is %s, not %s", k.typ.Format, d.format)
	}
	id, versions := k.id, d.schemas.versions
	p, err := k.typ.Project(schema.Query{Columns: d.columns, EmitDefaults: d.emitDefaults, Versions: func() ([]*schema.Schema, error) {
		if versions == nil {
			return nil, nil
		}
		return versions.get(id)
	}})
	if errors.Is(err, schema.ErrNoDefault) && versions != nil {
		versions.refresh(id)
	}
	if err != nil {
		return nil, err
	}
	d.projections.Store(k.typ, p)
	return p, nil
}

// A shortcut serves the keys that have one prefix. A topic has few.
type shortcut struct {
	prefix string
	flat   *schema.Flat
}

const maxShortcuts = 8

func (d *decoder) addShortcut(prefix []byte, flat *schema.Flat) {
	old := d.shortcuts.Load()
	has := func(s shortcut) bool { return s.prefix == string(prefix) }
	if flat != nil && prefix != nil && len(*old) < maxShortcuts && !slices.ContainsFunc(*old, has) {
		more := append(slices.Clip(*old), shortcut{string(prefix), flat})
		d.shortcuts.CompareAndSwap(old, &more) // if another came first, the next key tries again
	}
}

func (d *decoder) hashFlat(key []byte, headers core.Headers, hasher *core.Hasher) (hash uint32, ok bool) {
	header := schemaHeader(headers)
	for _, s := range *d.shortcuts.Load() {
		switch {
		case header == nil && len(key) >= len(s.prefix) && string(key[:len(s.prefix)]) == s.prefix:
			return s.flat.Hash(key, len(s.prefix), hasher, hasher.Seed())
		case string(header) == s.prefix:
			return s.flat.Hash(key, 0, hasher, hasher.Seed())
		}
	}
	return 0, false
}
