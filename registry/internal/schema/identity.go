package schema

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"sync"
)

// An Identifier gives a key bytes that do not depend on its schema's version.
//
// A field at its default is left out, so that adding one changes no identity. But
// versions may differ on a field's default, and on its name. Were each to use its
// own, different keys could be equal and equal keys differ. So the first that the
// Identifier meets holds for all.
type Identifier struct {
	layouts sync.Map // by *dataType

	mu    sync.Mutex
	known map[string]*knownRecord // by each name that it has had
}

// A knownRecord has every field of every version met so far.
type knownRecord struct {
	dataType
	defaults [][]byte // the identity of each field's
}

// A layout says how one version of a record is written in an identity.
type layout struct {
	name   string
	fields []layoutField // by name
}

type layoutField struct {
	index    int
	name     string
	fallback []byte
}

// Each value starts with one of these.
const (
	tagNull, tagBoolean, tagText         = 'n', 'b', 's'
	tagInteger, tagUnsigned, tagFraction = 'i', 'u', 'r'
	tagFloat, tagDecimal                 = 'f', 'd'
	tagArray, tagMap, tagRecord          = '[', '{', '('
	tagField, tagEnd                     = '.', ')'
)

// Prefer makes the names and defaults of a schema the ones that hold.
func (id *Identifier) Prefer(s *Schema) {
	for _, t := range s.types {
		_ = t.root.walk(func(inner *dataType) error { // no key is read under a type that is over the limits
			if inner.kind == kindRecord {
				id.layout(inner, s.Format)
			}
			return nil
		})
	}
}

// Append appends the identity of a body of type t.
func (id *Identifier) Append(dst []byte, t *Type, body []byte) ([]byte, error) {
	a := arenas.Get().(*arena)
	defer a.release()
	d, err := t.read(a, body)
	switch {
	case err != nil:
		return dst, err
	case t.Format == JSON:
		return id.appendJSON(appendText(dst, t.root.name), t.root, d), nil
	}
	return id.appendValue(dst, d), nil
}

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// appendValue gives a value the same bytes in each type that can hold it.
func (id *Identifier) appendValue(dst []byte, d *datum) []byte {
	switch t := d.dataType(); {
	case t.kind == kindNull:
		return append(dst, tagNull)
	case t.kind == kindBoolean:
		return append(dst, tagBoolean, byte(d.num))
	case t.kind == kindNumber:
		return appendSignificand(dst, d.text)
	case t.meaning == meansDecimal:
		var digits [48]byte
		return appendSignificand(dst, appendDecimal(digits[:0], d))
	case t.kind.isText():
		return appendText(append(dst, tagText), d.text)
	case t.kind.isInteger():
		return appendInteger(dst, d)
	case t.kind.isFloat():
		return appendFloat(dst, d.float())
	case t.kind == kindRecord:
		return id.appendRecord(dst, d)
	case t.kind == kindMap:
		return id.appendUnordered(dst, d.items, 2)
	case t.meaning == meansMap:
		return id.appendUnordered(dst, d.items, 1)
	}
	return append(id.appendValues(append(dst, tagArray), d.items), tagEnd)
}

func (id *Identifier) appendValues(dst []byte, values []datum) []byte {
	for i := range values {
		dst = id.appendValue(dst, &values[i])
	}
	return dst
}

// appendInteger counts time in milliseconds, as a plain number most often does.
func appendInteger(dst []byte, d *datum) []byte {
	n := d.num
	switch {
	case d.typ.unit != 0:
		millis, exact := rescale(n, d.typ.unit, 1e6)
		if !exact {
			nanos := n % (1e6 / d.typ.unit) * d.typ.unit
			dst = binary.AppendVarint(append(dst, tagFraction), nanos)
		}
		n = millis
	case n < 0 && d.typ.isUnsigned():
		dst = append(dst, tagUnsigned)
	}
	return binary.AppendVarint(append(dst, tagInteger), n)
}

func appendFloat(dst []byte, f float64) []byte {
	if n, whole := asInteger(f); whole {
		return binary.AppendVarint(append(dst, tagInteger), n)
	}
	if math.IsNaN(f) {
		f = quietNaN
	}
	return binary.BigEndian.AppendUint64(append(dst, tagFloat), math.Float64bits(f))
}

func appendSignificand(dst, number []byte) []byte {
	negative, digits, exponent := significand(number)
	dst = append(dst, tagDecimal)
	length := int64(len(digits))
	if negative {
		length = -length
	}
	return binary.AppendVarint(append(binary.AppendVarint(dst, length), digits...), exponent)
}

// appendUnordered takes a map's entries, each of which is size items.
func (id *Identifier) appendUnordered(dst []byte, items []datum, size int) []byte {
	var entries [][]byte
	for entry := range slices.Chunk(items, size) {
		entries = append(entries, id.appendValues(nil, entry))
	}
	slices.SortFunc(entries, bytes.Compare)
	return append(append(append(dst, tagMap), slices.Concat(entries...)...), tagEnd)
}

func (id *Identifier) appendRecord(dst []byte, d *datum) []byte {
	l := id.layout(d.typ, "")
	dst = appendText(append(dst, tagRecord), l.name)
	for _, f := range l.fields {
		named := appendText(append(dst, tagField), f.name)
		dst = unlessDefault(len(dst), len(named), id.appendValue(named, &d.items[f.index]), f.fallback)
	}
	return appendText(append(dst, tagEnd), d.text)
}

// unlessDefault takes back the field that starts at dst[name:], if dst[value:] is its default.
func unlessDefault(name, value int, dst, fallback []byte) []byte {
	if bytes.Equal(dst[value:], fallback) {
		return dst[:name]
	}
	return dst
}

func (id *Identifier) appendJSON(dst []byte, t *dataType, d *datum) []byte {
	switch {
	case d.kind() == kindArray && t.kind == kindArray:
		dst = append(dst, tagArray)
		for i := range d.items {
			dst = id.appendJSON(dst, t.items, &d.items[i])
		}
		return append(dst, tagEnd)
	case d.kind() != kindMap:
		return id.appendValue(dst, d)
	}
	members := make([]jsonMember, 0, 8)
	for name, value := range d.members {
		members = append(members, jsonMember{name: name, value: value})
	}
	slices.SortStableFunc(members, func(a, b jsonMember) int { return bytes.Compare(a.name, b.name) })
	fields := id.layout(t, JSON).fields
	dst = append(dst, tagRecord)
	for _, m := range members {
		for len(fields) > 0 && fields[0].name < string(m.name) {
			fields = fields[1:]
		}
		inner, fallback := anyJSON, []byte{tagNull}
		if len(fields) > 0 && fields[0].name == string(m.name) {
			inner, fallback = t.fields[fields[0].index].typ, fields[0].fallback
		}
		named := appendText(append(dst, tagField), m.name)
		dst = unlessDefault(len(dst), len(named), id.appendJSON(named, inner, m.value), fallback)
	}
	return append(dst, tagEnd)
}

func (id *Identifier) layout(t *dataType, format Format) *layout {
	if l, ok := id.layouts.Load(t); ok {
		return l.(*layout)
	}
	defaults := make([][]byte, len(t.fields))
	for i, f := range t.fields {
		switch {
		case f.fallback == nil:
			defaults[i] = []byte{tagNull}
		case format == JSON:
			defaults[i] = id.appendJSON(nil, anyJSON, f.fallback)
		default:
			defaults[i] = id.appendValue(nil, f.fallback)
		}
	}
	l, _ := id.layouts.LoadOrStore(t, id.meet(t, defaults))
	return l.(*layout)
}

// meet adds a version of a record to those that are known.
func (id *Identifier) meet(t *dataType, defaults [][]byte) *layout {
	id.mu.Lock()
	defer id.mu.Unlock()
	known := id.recordLike(t)
	l, taken := &layout{name: known.name}, map[int]bool{}
	for i, f := range t.fields {
		at := known.counterpart(t, i)
		if at < 0 || taken[at] {
			at = len(known.fields)
			_ = known.addField(field{names: names{name: f.name}}) // a known name would have matched
			known.defaults = append(known.defaults, defaults[i])
		}
		taken[at] = true
		first := &known.fields[at]
		for _, alias := range append([]string{f.name}, f.aliases...) {
			if !first.answersTo(alias) {
				first.aliases = append(first.aliases, alias)
			}
		}
		l.fields = append(l.fields, layoutField{i, first.name, known.defaults[at]})
	}
	slices.SortFunc(l.fields, func(a, b layoutField) int { return strings.Compare(a.name, b.name) })
	return l
}

func (id *Identifier) recordLike(t *dataType) *knownRecord {
	if id.known == nil {
		id.known = map[string]*knownRecord{}
	}
	all := append([]string{t.name}, t.aliases...)
	known := &knownRecord{dataType: dataType{names: names{name: t.name}}}
	if i := slices.IndexFunc(all, func(name string) bool { return id.known[name] != nil }); i >= 0 {
		known = id.known[all[i]]
	}
	for _, name := range all {
		if id.known[name] == nil {
			id.known[name] = known
		}
	}
	return known
}
