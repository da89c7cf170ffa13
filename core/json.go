package core

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// unread marks a field that the object has not given yet.
const unread kind = 0xff

func jsonDecoder(columns []column) Decoder {
	// Connect's envelope may then pass for the object itself.
	ambiguous := slices.ContainsFunc(columns, func(c column) bool { return c.name == "schema" || c.name == "payload" })
	return func(key []byte, _ Headers, scratch *Scratch) ([]Value, error) {
		object, err := jsonText(key)
		if err != nil {
			return nil, err
		}
		values, err := scratch.json.read(object, columns, mayWrap)
		if ambiguous || err != nil && errors.Is(err, errWrapped) {
			values, err = scratch.json.readEnvelope(object, columns, ambiguous)
		}
		if err != nil {
			return nil, fmt.Errorf("key %s: %w", quote(asString(key)), err)
		}
		return values, nil
	}
}

// jsonText removes the prefix of a JSON Schema key. No JSON starts as a prefix does.
func jsonText(key []byte) ([]byte, error) {
	if len(key) > 0 && Framing(key[0]) <= FramedByGlue {
		return unframed(key, nil)
	}
	return key, nil
}

// jsonReader decodes a key into values that point into its reused buffers.
type jsonReader struct {
	decoder jx.Decoder
	values  []Value // the fields and elements read so far
	open    []Value // the elements of arrays that are not yet closed
	text    []byte
	escapes bool // the key holds a backslash

	// In Connect's envelope, the schema says how a decimal is written.
	envelope envelope
	schema   []byte
	path     []string // the names that lead to the value being read; "" is an array's element
}

func atEnd(d *jx.Decoder) bool { return d.Skip() == io.EOF } //nolint:errorlint // jx wraps the EOF of a value that is cut short

func (r *jsonReader) read(object []byte, columns []column, e envelope) ([]Value, error) {
	if !utf8.Valid(object) {
		return nil, errors.New("not UTF-8")
	}
	r.decoder.ResetBytes(object)
	r.values, r.open, r.text = r.values[:0], r.open[:0], r.text[:0]
	r.escapes, r.envelope = bytes.IndexByte(object, '\\') >= 0, e
	if r.decoder.Next() != jx.Object {
		return nil, errors.New("not a JSON object")
	}
	values, err := r.object(columns)
	if err == nil && !atEnd(&r.decoder) {
		return nil, errors.New("text follows the JSON object")
	}
	return values, err
}

func (r *jsonReader) object(columns []column) ([]Value, error) {
	start := len(r.values)
	r.values = slices.Grow(r.values, len(columns))[:start+len(columns)]
	fields, missing, hasPayload := r.values[start:], len(columns), false
	for i := range fields {
		fields[i].kind = unread
	}
	members, err := r.decoder.ObjIter()
	for err == nil && members.Next() {
		i := 0
		for i < len(columns) && columns[i].name != string(members.Key()) {
			i++
		}
		switch {
		case i == len(columns):
			hasPayload = hasPayload || string(members.Key()) == "payload"
			err = r.decoder.Skip()
		case fields[i].kind != unread:
			err = columns[i].blame(errors.New("the field is repeated"))
		default:
			missing--
			err = r.member(&columns[i], &fields[i])
		}
	}
	if err == nil {
		err = members.Err()
	}
	switch {
	case err != nil || missing == 0:
		return fields, err
	case hasPayload && start == 0 && r.envelope == mayWrap:
		return nil, errWrapped
	}
	i := slices.IndexFunc(fields, func(v Value) bool { return v.kind == unread })
	return nil, columns[i].blame(errNoField)
}

// member reads a field of an object, or an element of an array.
func (r *jsonReader) member(c *column, v *Value) (err error) {
	if r.envelope == wrapped {
		r.path = append(r.path, c.name)
		err = r.value(&c.typ, v)
		r.path = r.path[:len(r.path)-1]
	} else {
		err = r.value(&c.typ, v)
	}
	if err != nil {
		return c.blame(err)
	}
	return nil
}

func (r *jsonReader) array(element *column) (Value, error) {
	opened := len(r.open)
	elements, err := r.decoder.ArrIter()
	for err == nil && elements.Next() {
		var v Value
		err = r.member(element, &v)
		r.open = append(r.open, v)
	}
	if err == nil {
		err = elements.Err()
	}
	start := len(r.values)
	r.values, r.open = append(r.values, r.open[opened:]...), r.open[:opened]
	return Array(r.values[start:]...), err
}

// value takes the JSON types that Spark's from_json reads without guessing.
// A number is not a date or timestamp: Spark and Connect differ on its unit.
func (r *jsonReader) value(t *dataType, v *Value) (err error) {
	var raw []byte
	d, takes := &r.decoder, kindFacts[t.kind].takes
	switch token := d.Next(); {
	case token == jx.String && takes == kindString && t.kind != kindBinary:
		raw, err = r.unquote()
		v.kind, v.num, v.text = kindString, 0, asString(raw)
	case token == jx.Number && (takes == kindBigint || takes == kindDouble || takes == kindDecimal):
		raw, err = d.Raw()
		if err == nil {
			err = v.decodeText(asString(raw), t)
		}
	case token == jx.Null:
		*v, err = Null(), d.Null()
	case token == jx.Bool && takes == kindBoolean:
		var b bool
		b, err = d.Bool()
		*v = Bool(b)
	case token == jx.String && t.fields == nil && takes != kindBoolean && takes != kindBigint:
		err = r.quoted(t, v)
	case token == jx.Array && takes == kindArray:
		*v, err = r.array(&t.fields[0])
	case token == jx.Object && takes == kindStruct:
		*v = Struct()
		v.items, err = r.object(t.fields)
	default:
		err = fmt.Errorf("got JSON %s, want %s", token, t)
	}
	return err
}

func (r *jsonReader) quoted(t *dataType, v *Value) error {
	content, err := r.unquote()
	if err != nil {
		return err
	}
	text := asString(content)
	switch t.kind {
	case kindBinary:
		start := len(r.text)
		r.text, err = base64.StdEncoding.AppendDecode(r.text, content)
		if err != nil || bytes.ContainsAny(content, "\r\n") {
			return fmt.Errorf("%s is not base64", quote(text))
		}
		*v = String(asString(r.text[start:]))
		return nil
	case kindFloat, kindDouble:
		if text != "NaN" && text != "Infinity" && text != "-Infinity" {
			return notValid(text, t)
		}
	case kindDecimal:
		if r.envelope == wrapped && connectType(r.schema, r.path) != "string" {
			return errors.New("a quoted decimal in Connect's envelope is base64, unless its schema says string: set decimal.format=NUMERIC")
		}
	}
	if text != trim(text) { // from_json trims less than CAST does
		return notValid(text, t)
	}
	return v.decodeText(text, t)
}

func (r *jsonReader) unquote() ([]byte, error) {
	if !r.escapes {
		return r.decoder.StrBytes()
	}
	raw, err := r.decoder.Raw()
	if err != nil {
		return nil, err
	}
	start := len(r.text)
	r.text, err = appendUnescaped(r.text, raw)
	return r.text[start:], err
}

// appendUnescaped appends what a JSON string stands for.
func appendUnescaped(dst, quoted []byte) ([]byte, error) {
	var d jx.Decoder
	d.ResetBytes(quoted)
	text, err := d.StrAppend(dst)
	if err != nil {
		return dst, err
	}
	// Half a surrogate pair decodes to U+FFFD here and to "?" in Spark.
	if bytes.ContainsRune(text[len(dst):], utf8.RuneError) && (bytes.Contains(quoted, []byte(`\ud`)) || bytes.Contains(quoted, []byte(`\uD`))) {
		return dst, errors.New("the string holds half a surrogate pair")
	}
	return text, nil
}
