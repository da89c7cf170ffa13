package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// JSON is read with no schema. An object is a map, whose members keep their order.
var (
	jsonNumber = &dataType{kind: kindNumber}
	jsonArray  = &dataType{kind: kindArray}
	jsonObject = &dataType{kind: kindMap}
)

// maxJSONDepth leaves room for a schema's own text, which nests three deep for each record.
const maxJSONDepth = 4 * maxDepth

func parseJSON(text []byte) (*datum, error) {
	d := new(datum)
	return d, readJSON(new(arena), text, d)
}

func readJSON(a *arena, text []byte, into *datum) error {
	if !utf8.Valid(text) {
		return errors.New("not UTF-8")
	}
	decoder := jx.GetDecoder()
	defer jx.PutDecoder(decoder)
	decoder.ResetBytes(text)
	if err := readJSONValue(a, decoder, into, 0); err != nil {
		return fmt.Errorf("bad JSON: %w", err)
	}
	if decoder.Skip() != io.EOF { //nolint:errorlint // jx wraps the EOF of a value that is cut short
		return errors.New("text follows the JSON value")
	}
	return nil
}

func readJSONValue(a *arena, decoder *jx.Decoder, d *datum, depth int) (err error) {
	if depth > maxJSONDepth {
		return errTooDeep
	}
	switch decoder.Next() {
	case jx.Bool:
		var set bool
		d.typ = booleanType
		set, err = decoder.Bool()
		if set {
			d.num = 1
		}
	case jx.Number:
		d.typ = jsonNumber
		d.text, err = decoder.Raw()
	case jx.String:
		d.typ = stringType
		d.text, err = readJSONString(decoder)
	case jx.Array:
		d.typ = jsonArray
		var elements jx.ArrIter
		elements, err = decoder.ArrIter()
		for err == nil && elements.Next() {
			err = readJSONValue(a, decoder, a.extend(d), depth+1)
		}
		if err == nil {
			err = elements.Err()
		}
	case jx.Object:
		d.typ = jsonObject
		var members jx.ObjIter
		members, err = decoder.ObjIter()
		for err == nil && members.Next() {
			*a.extend(d) = datum{typ: stringType, text: members.Key()}
			err = readJSONValue(a, decoder, a.extend(d), depth+1)
		}
		if err == nil {
			err = members.Err()
		}
	default:
		err = decoder.Skip() // null, or else an error that says what is there
	}
	return err
}

func readJSONString(decoder *jx.Decoder) ([]byte, error) {
	quoted, err := decoder.Raw()
	if err != nil {
		return nil, err
	}
	if !slices.Contains(quoted, '\\') {
		return quoted[1 : len(quoted)-1], nil
	}
	text, err := jx.DecodeBytes(quoted).StrAppend(nil)
	// Every half of a surrogate pair decodes to U+FFFD, which would make two keys one.
	if bytes.ContainsRune(text, utf8.RuneError) && bytes.Contains(bytes.ToLower(quoted), []byte(`\ud`)) {
		return nil, errors.New("a string holds half a surrogate pair")
	}
	return text, err
}

// members yields those of an object, and nothing for any other value.
func (d *datum) members(yield func(name []byte, value *datum) bool) {
	for i := 0; d != nil && d.kind() == kindMap && i < len(d.items); i += 2 {
		if !yield(d.items[i].text, &d.items[i+1]) {
			return
		}
	}
}

// member returns nil unless d is an object that has it.
func (d *datum) member(name string) *datum {
	for key, value := range d.members {
		if string(key) == name {
			return value
		}
	}
	return nil
}

// str returns "" unless d is a string.
func (d *datum) str() string {
	if d == nil || d.kind() != kindString {
		return ""
	}
	return string(d.text)
}

// elements returns nothing unless d is an array.
func (d *datum) elements() []datum {
	if d == nil || d.kind() != kindArray {
		return nil
	}
	return d.items
}

// appendJSON writes as Confluent's serializers do: no spaces, and no escape that JSON can do without.
func appendJSON(dst []byte, d *datum) []byte {
	switch d.kind() {
	case kindBoolean:
		return fmt.Append(dst, d.num != 0)
	case kindNumber:
		return append(dst, d.text...)
	case kindString:
		return appendJSONString(dst, d.text)
	case kindArray:
		dst = append(dst, '[')
		for i := range d.items {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendJSON(dst, &d.items[i])
		}
		return append(dst, ']')
	case kindMap:
		dst = append(dst, '{')
		for i := 0; i < len(d.items); i += 2 {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendJSON(append(appendJSONString(dst, d.items[i].text), ':'), &d.items[i+1])
		}
		return append(dst, '}')
	}
	return append(dst, "null"...)
}

// appendJSONString is not jx's, which spells \b and \f in another way than the serializers.
func appendJSONString(dst, text []byte) []byte {
	const escaped, escapes = "\"\\\b\f\n\r\t", `"\bfnrt`
	dst = append(dst, '"')
	for _, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if i := bytes.IndexByte([]byte(escaped), c); i >= 0 {
			dst = append(dst, '\\', escapes[i])
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, c)
		}
	}
	return append(dst, '"')
}
