package core

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// unread marks a field that the object has not given yet.
const unread kind = 0xff

// jsonReader decodes a key into values that point into its reused buffers.
type jsonReader struct {
	decoder  jx.Decoder
	values   []Value // the fields and elements read so far
	open     []Value // the elements of arrays that are not yet closed
	text     []byte
	escapes  bool // the key holds a backslash
	envelope envelope
}

// envelope is what is known of Kafka Connect's wrapping round an object.
type envelope uint8

const (
	mayWrap envelope = iota
	wrapped
	bare
)

// errWrapped reports an object that lacks a column, and has a payload.
var errWrapped = errors.New("the columns may be in an envelope")

var jsonReaders = sync.Pool{New: func() any { return new(jsonReader) }}

func (r *recipe) hashJSON(key []byte) (hash uint32, err error) {
	reader := jsonReaders.Get().(*jsonReader)
	hash, err = r.hashObject(reader, key, mayWrap)
	if errors.Is(err, errWrapped) || slices.ContainsFunc(r.columns, namedAsInEnvelope) {
		payload, outer := connectPayload(&reader.decoder, key), err
		if jx.Raw(payload).Type() != jx.Object {
			hash, err = r.hashObject(reader, key, bare)
		} else if inner, innerErr := r.hashObject(reader, payload, wrapped); outer != nil {
			hash, err = inner, innerErr
		} else if innerErr == nil {
			err = errors.New("both Connect's envelope and its payload have these columns")
		}
	}
	jsonReaders.Put(reader)
	if err != nil {
		return 0, fmt.Errorf("key %s: %w", quote(asString(key)), err)
	}
	return hash, nil
}

func namedAsInEnvelope(c column) bool { return c.name == "schema" || c.name == "payload" }

func (r *recipe) hashObject(reader *jsonReader, object []byte, e envelope) (uint32, error) {
	values, err := reader.read(object, r.columns, e)
	if err != nil {
		return 0, err
	}
	return r.hashColumns(values)
}

// connectPayload returns the payload if key is Kafka Connect's envelope: an
// object of just a schema and a payload.
func connectPayload(d *jx.Decoder, key []byte) (payload []byte) {
	d.ResetBytes(key)
	fields, hasSchema := 0, false
	err := d.ObjBytes(func(d *jx.Decoder, name []byte) error {
		raw, err := d.Raw()
		fields++
		hasSchema = hasSchema || string(name) == "schema"
		if string(name) == "payload" {
			payload = raw
		}
		return err
	})
	if err != nil || fields != 2 || !hasSchema || !atEnd(d) {
		return nil
	}
	return payload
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
			if err = r.value(&columns[i].typ, &fields[i]); err != nil {
				err = columns[i].blame(err)
			}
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
	return nil, columns[i].blame(errors.New("the field is missing"))
}

func (r *jsonReader) array(element *dataType) (Value, error) {
	opened := len(r.open)
	elements, err := r.decoder.ArrIter()
	for err == nil && elements.Next() {
		var v Value
		err = r.value(element, &v)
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
		if raw, err = d.Raw(); err == nil {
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
		*v, err = r.array(t.item(0))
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
		if r.text, err = base64.StdEncoding.AppendDecode(r.text, content); err != nil || bytes.ContainsAny(content, "\r\n") {
			return fmt.Errorf("%s is not base64", quote(text))
		}
		*v = String(asString(r.text[start:]))
		return nil
	case kindFloat, kindDouble:
		if text != "NaN" && text != "Infinity" && text != "-Infinity" {
			return notValid(text, t)
		}
	case kindDecimal:
		if r.envelope == wrapped {
			return errors.New("a quoted decimal in Connect's envelope is base64: set decimal.format=NUMERIC")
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
	var d jx.Decoder
	d.ResetBytes(raw)
	start := len(r.text)
	if r.text, err = d.StrAppend(r.text); err != nil {
		return nil, err
	}
	// Half a surrogate pair decodes to U+FFFD here and to "?" in Spark.
	if bytes.ContainsRune(r.text[start:], utf8.RuneError) && (bytes.Contains(raw, []byte(`\ud`)) || bytes.Contains(raw, []byte(`\uD`))) {
		return nil, errors.New("the string holds half a surrogate pair")
	}
	return r.text[start:], nil
}
