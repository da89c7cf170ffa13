// Package schema reads and writes the bodies of Avro, Protobuf and JSON Schema
// keys. It does no I/O.
//
// Each format's schema is parsed into one model, [dataType], and each format's
// bytes are read into one tree, [datum]. Columns, identities and conversions are
// written once, over those two.
package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Limits on a key's type. A named type counts each time that it is used.
const (
	maxDepth  = 32
	maxFields = 10_000
)

type kind uint8

const (
	kindNull kind = iota
	kindBoolean
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBytes
	kindFixed
	kindEnum
	kindArray
	kindMap
	kindUnion
	kindRecord
	kindNumber  // JSON's, kept as it is written
	kindUnknown // a Protobuf type that is not defined, or any value in JSON Schema
)

var kindNames = [...]string{
	"null", "boolean", "int", "long", "float", "double", "string", "bytes", "fixed", "enum",
	"array", "map", "union", "record", "number", "unknown",
}

func (k kind) isInteger() bool { return k == kindInt || k == kindLong }
func (k kind) isFloat() bool   { return k == kindFloat || k == kindDouble }
func (k kind) isText() bool    { return k >= kindString && k <= kindEnum }

// A meaning is one of Avro's logical types, or of Protobuf's well-known ones.
type meaning string

const (
	meansDecimal        meaning = "decimal"
	meansDate           meaning = "date"
	meansTime           meaning = "time"
	meansTimestamp      meaning = "timestamp"
	meansLocalTimestamp meaning = "local timestamp"
	meansDuration       meaning = "duration"
	meansMap            meaning = "map" // of a Protobuf array, whose elements are the entries
)

// names are what a type or a field is called, and what other versions of its
// schema may call it. A Protobuf field has its number as an alias.
type names struct {
	name    string
	aliases []string
}

func (n *names) answersTo(name string) bool {
	return n.name == name || slices.Contains(n.aliases, name)
}

func (n *names) overlap(other *names) bool {
	return n.answersTo(other.name) || slices.ContainsFunc(other.aliases, n.answersTo)
}

type dataType struct {
	kind  kind
	names // in full, of a record, an enum or a fixed

	meaning          meaning
	unit             int64 // of a time or a timestamp that is a number, in nanoseconds
	precision, scale int
	size             int // of a fixed

	fields     []field
	fieldIndex map[string]int
	items      *dataType // an array's elements or a map's values
	branches   []*dataType
	symbols    map[int64][]byte // an enum's, by number
	numbers    map[string]int64 // and the other way

	wire        protoreflect.Kind
	numberIndex map[protoreflect.FieldNumber]int
	writeOrder  []int // the fields' indexes, by rising number
}

type field struct {
	names
	typ *dataType
	// fallback is the field's default: its value in a key whose schema lacks it.
	fallback *datum

	number   protoreflect.FieldNumber
	implicit bool   // its zero value is the same as none
	required bool   // proto2's label
	declared *datum // proto2's default, which Spark gives if the field is not set
	packed   bool
	oneof    int // counted from 1
}

func (t *dataType) addField(f field) error {
	if _, taken := t.fieldIndex[f.name]; taken {
		return fmt.Errorf("%s has two fields named %q", t, f.name)
	}
	if t.fieldIndex == nil {
		t.fieldIndex = map[string]int{}
	}
	t.fieldIndex[f.name] = len(t.fields)
	t.fields = append(t.fields, f)
	return nil
}

// counterpart returns the index of the field that other's ith field is in this
// version of the record, or -1. A name outranks an alias.
func (t *dataType) counterpart(other *dataType, i int) int {
	wanted := &other.fields[i]
	if i < len(t.fields) && t.fields[i].name == wanted.name {
		return i
	}
	if at, ok := t.fieldIndex[wanted.name]; ok {
		return at
	}
	for at := range t.fields {
		if t.fields[at].overlap(&wanted.names) {
			if _, taken := other.fieldIndex[t.fields[at].name]; !taken {
				return at
			}
		}
	}
	return -1
}

// isVersionOf is Avro's rule for named types, which leaves out the namespace.
func (t *dataType) isVersionOf(other *dataType) bool {
	return t.overlap(&other.names) || shortName(t.name) == shortName(other.name)
}

func shortName(full string) string { return full[strings.LastIndexByte(full, '.')+1:] }

func (t *dataType) String() string {
	switch {
	case t.meaning == meansDecimal:
		return fmt.Sprintf("decimal(%d,%d)", t.precision, t.scale)
	case t.kind == kindUnion:
		branches := make([]string, len(t.branches))
		for i, branch := range t.branches {
			branches[i] = branch.String()
		}
		return "[" + strings.Join(branches, ", ") + "]"
	case t.kind < kindFixed && t.wire != 0:
		return t.wire.String()
	case t.name != "":
		return fmt.Sprintf("%s %q", kindNames[t.kind], t.name)
	}
	return cmp.Or(string(t.meaning), kindNames[t.kind])
}

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d", maxDepth)

// walk visits t and each use of a type within it, and enforces the limits. It
// does not follow a type into itself.
func (t *dataType) walk(visit func(*dataType) error) error {
	var path []*dataType
	var step func(*dataType) error
	count := 0
	step = func(t *dataType) error {
		count++
		switch {
		case slices.Contains(path, t):
			return nil
		case count > maxFields:
			return fmt.Errorf("the schema has more than the limit of %d fields and types", maxFields)
		case len(path) > maxDepth:
			return fmt.Errorf("the schema is %w", errTooDeep)
		}
		path = append(path, t)
		err := visit(t)
		inner := slices.Clone(t.branches)
		if t.items != nil {
			inner = append(inner, t.items)
		}
		for i := range t.fields {
			inner = append(inner, t.fields[i].typ)
		}
		for i := 0; i < len(inner) && err == nil; i++ {
			err = step(inner[i])
		}
		path = path[:len(path)-1]
		return err
	}
	return step(t)
}

// A fieldError is about the field at a path such as address.zip.
type fieldError struct {
	path string
	err  error
}

func (e *fieldError) Error() string { return fmt.Sprintf("field %q: %v", e.path, e.err) }
func (e *fieldError) Unwrap() error { return e.err }

func inField(name string, err error) error {
	var inner *fieldError
	if errors.As(err, &inner) {
		return &fieldError{name + "." + inner.path, inner.err}
	}
	return &fieldError{name, err}
}
