package core

import (
	"errors"
	"fmt"
	"slices"
)

// maxDecodedKey bounds a key that has to be parsed. Keys that are hashed as
// they are have no limit.
const maxDecodedKey = 64 << 10

// An Encoding is a format of keys that another module can read. Give it to
// [Parse], and the notation can name it.
type Encoding struct {
	Name string // in lower case
	// NewDecoder is called by Parse. The parameter is what the notation has in
	// parentheses after the name, if anything. Every column and field has a name.
	NewDecoder func(parameter string, columns []Column) (Decoder, error)
	// NewDecoderWithShortcut takes NewDecoder's place, if it is set.
	NewDecoderWithShortcut func(parameter string, columns []Column) (Decoder, Shortcut, error)
}

// A Decoder returns a value for each column of a key that is not null. The
// values may point into key and scratch. Headers may be nil. It must be safe
// for concurrent use.
type Decoder func(key []byte, headers Headers, scratch *Scratch) ([]Value, error)

// A Column is one that a scheme declares.
type Column struct {
	Name   string
	Type   string   // in Spark's DDL, such as "bigint" or "array<string>"
	Fields []Column // a struct's fields, or an array's one element, which has no name
}

// A decoder reads a key as a scheme's columns.
type decoder struct {
	isText bool
	one    func(key []byte, t *dataType) (scalar, error) // for a key that is one plain value
	many   Decoder                                       // for any other
	err    error                                         // in place of both, why it can read no key

	mayReadHeaders bool

	shortcut Shortcut // beside many, or nil
	hasher   Hasher   // for the shortcut
}

// ErrNeedsSchema fails every key under an avro or protobuf scheme that was parsed without that [Encoding].
var ErrNeedsSchema = errors.New("these keys need their schema: parse the scheme with keyplace's registry package")

// ErrSchemaUnavailable is the registry package's ErrUnavailable. Unlike a scheme's
// other errors, it says nothing about the key.
var ErrSchemaUnavailable = errors.New("the schema registry is unavailable")

var errNotOneValue = errors.New("a text key holds one plain value: use /json, or give typed values")

// registryEncodings are in the notation everywhere, but need a schema to be read.
var registryEncodings = []string{"avro", "protobuf"}

func newDecoder(encoding segment, columns []column, others []Encoding) (decoder, error) {
	names := []string{"text", "bigendian", "json"}
	if slices.Contains(names, encoding.name) && encoding.parameter != "" {
		return decoder{}, fmt.Errorf("%s takes no parameter", encoding.name)
	}
	switch encoding.name {
	case "text":
		if len(columns) > 1 || columns[0].typ.fields != nil { // such a scheme is for typed values
			return decoder{err: errNotOneValue}, nil
		}
		return decoder{isText: true, one: decodeText}, nil
	case "bigendian":
		if len(columns) > 1 || bigEndianWidths[columns[0].typ.kind] == 0 {
			return decoder{}, errors.New("bigendian holds one column: choose from smallint, int, bigint, float, double")
		}
		return decoder{one: decodeBigEndian}, nil
	}

	names = append(names, registryEncodings...)
	for _, other := range others {
		names = append(names, other.Name)
	}
	other := slices.IndexFunc(others, func(e Encoding) bool { return e.Name == encoding.name })
	switch {
	case !slices.Contains(names, encoding.name):
		return decoder{}, fmt.Errorf("%w; or a part: %s", unknown("encoding", encoding.name, names), partNames())
	case slices.ContainsFunc(columns, lacksName):
		return decoder{}, fmt.Errorf("%[1]s finds columns and struct fields by name, as in spark/%[1]s:id bigint", encoding.name)
	case encoding.name == "json":
		return decoder{many: jsonDecoder(columns)}, nil
	case other < 0:
		return decoder{err: ErrNeedsSchema}, nil
	}
	if construct := others[other].NewDecoderWithShortcut; construct != nil {
		many, shortcut, err := construct(encoding.parameter, exportColumns(columns))
		return decoder{many: many, shortcut: shortcut, mayReadHeaders: true}, err
	}
	many, err := others[other].NewDecoder(encoding.parameter, exportColumns(columns))
	return decoder{many: many, mayReadHeaders: true}, err
}

func lacksName(c column) bool {
	t := &c.typ
	for t.kind == kindArray {
		t = t.item(0)
	}
	return c.name == "" || slices.ContainsFunc(t.fields, lacksName)
}

func exportColumns(columns []column) (exported []Column) {
	for _, c := range columns {
		exported = append(exported, Column{c.name, c.typ.String(), exportColumns(c.typ.fields)})
	}
	return exported
}

// isOneString reports whether a key is its one column, with nothing to parse.
func (s *steps) isOneString() bool {
	return s.decoder.isText && kinds(kindString, kindBinary).has(s.columns[0].typ.kind)
}

// hashesBytes reports whether a key is hashed with no decoding.
func (s *steps) hashesBytes() bool {
	return s.columns == nil || s.hash.bytes != nil && s.isOneString()
}

// hashDecoded decodes key and hashes its columns.
func (s *steps) hashDecoded(key []byte, headers Headers) (uint32, error) {
	if err := s.checkDecodable(key); err != nil {
		return 0, err
	}
	if key == nil { // every column is null, and nulls add nothing to a hash
		return s.hash.seed, s.hash.errAllNull
	}
	if s.decoder.one != nil { // with no scratch, which would double the time
		var value Value
		var err error
		value.scalar, err = s.decoder.one(key, &s.columns[0].typ)
		if err != nil {
			return 0, err
		}
		return s.hash.add(s.hash.seed, &s.columns[0].typ, &value)
	}
	scratch := scratches.Get().(*Scratch)
	defer scratch.release()
	values, err := s.decoder.many(key, headers, scratch)
	if err != nil {
		return 0, err
	}
	return s.hash.ofColumns(s.columns, values)
}

// decode returns the columns of key.
func (s *steps) decode(key []byte, headers Headers, scratch *Scratch) (values []Value, err error) {
	if err := s.checkDecodable(key); err != nil {
		return nil, err
	}
	switch {
	case key == nil:
		return scratch.Reserve(len(s.columns)), nil
	case s.decoder.one == nil:
		return s.decoder.many(key, headers, scratch)
	}
	values = scratch.Reserve(1)
	values[0].scalar, err = s.decoder.one(key, &s.columns[0].typ)
	return values, err
}

func (s *steps) checkDecodable(key []byte) error {
	if len(key) > maxDecodedKey && !s.isOneString() {
		return errTooLong(key)
	}
	return s.decoder.err
}

func errTooLong(key []byte) error {
	return fmt.Errorf("a key of %d bytes is over the limit of %d for decoding", len(key), maxDecodedKey)
}
