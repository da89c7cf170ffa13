package registry

import (
	"errors"
	"fmt"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/registry/internal/schema"
)

// An opened key is ready to be read.
type opened struct {
	id       core.SchemaID
	prefix   []byte // of the key or its header, with any message indexes; nil for Glue's
	typ      *schema.Type
	body     []byte
	inHeader bool
}

func schemaHeader(headers core.Headers) []byte {
	if headers == nil {
		return nil
	}
	return headers.Header(core.SchemaIDHeader)
}

// open finds a key's schema by its header, or else by its prefix.
func (s *Schemas) open(key []byte, headers core.Headers) (k opened, err error) {
	framed := schemaHeader(headers)
	k.inHeader = framed != nil
	if !k.inHeader {
		framed = key
	}
	var rest []byte
	k.id, rest, err = core.CutSchemaID(framed)
	if err != nil && k.inHeader {
		return k, fmt.Errorf("the header %s holds no schema id: %.20q", core.SchemaIDHeader, framed)
	}
	if err != nil {
		return k, err
	}
	writer := s.file
	switch {
	case k.id.Framing == core.FramedByGlue && (s.file == nil || s.file.Format != schema.Avro):
		err = errors.New("a key from AWS Glue can be read only with its Avro schema in a file")
	case s.file == nil:
		writer, err = s.byID.get(k.id)
	}
	if err == nil {
		k.typ, k.body, err = writer.CutType(rest)
	}
	if err == nil && k.id.Framing != core.FramedByGlue {
		k.prefix = framed[:len(framed)-len(k.body)]
	}
	if k.inHeader {
		k.body = key
	}
	return k, k.blame(err)
}

func (k *opened) blame(err error) error {
	if err == nil {
		return nil
	}
	return blame(k.id, err)
}

// A Description says what a key's schema is.
type Description struct {
	// Encoding is "avro", "protobuf" or "json", as in a scheme's notation.
	Encoding string
	// Name is the full name of the record or message, a JSON Schema's title, or an
	// Avro type such as "string".
	Name string
	// Columns are the key's fields in Spark's DDL, such as "id bigint". Those that no
	// scheme can hash are left out. A key with no fields has one, named "key". The
	// slice is shared: do not change it.
	Columns []string

	ID       core.SchemaID
	InHeader bool // the id is in [core.SchemaIDHeader], not in a prefix
}

var errNullKey = errors.New("a null key has no schema")

// Describe fails unless the whole key can be read under the schema that it names,
// so a plain number that starts as a prefix does is rarely taken for one. Headers
// may be nil.
func (s *Schemas) Describe(key []byte, headers core.Headers) (Description, error) {
	if key == nil {
		return Description{}, errNullKey
	}
	k, err := s.open(key, headers)
	if err != nil {
		return Description{}, err
	}
	name, columns, err := k.typ.Describe(k.body)
	if err != nil {
		return Description{}, k.blame(err)
	}
	return Description{string(k.typ.Format), name, columns, k.id, k.inHeader}, nil
}

// AppendIdentity appends bytes that are equal for two keys if they have the same
// full name and the same values, whatever their schema ids and framing. The order
// of fields does not count, nor a wider type, nor a new name with an alias (in
// Protobuf, with the same number). A field at its default is the same as one that
// the schema lacks.
//
// If versions differ on a default or a name, the first that s meets holds for all.
// So compare only identities from one Schemas, and do not store them.
func (s *Schemas) AppendIdentity(dst, key []byte, headers core.Headers) ([]byte, error) {
	return s.appendIdentity(&s.identifier, dst, key, headers)
}

func (s *Schemas) appendIdentity(identifier *schema.Identifier, dst, key []byte, headers core.Headers) ([]byte, error) {
	if key == nil {
		return dst, errNullKey
	}
	k, err := s.open(key, headers)
	if err != nil {
		return dst, err
	}
	dst, err = identifier.Append(dst, k.typ, k.body)
	return dst, k.blame(err)
}
