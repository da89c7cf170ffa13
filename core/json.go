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
	envelope bool
}

var jsonReaders = sync.Pool{New: func() any { return new(jsonReader) }}

func (r *recipe) hashJSON(key []byte) (uint32, error) {
	reader := jsonReaders.Get().(*jsonReader)
	defer jsonReaders.Put(reader)
	object, envelope := key, false
	if bytes.Contains(key, []byte(`"payload"`)) && slices.ContainsFunc(r.columns, outsideEnvelope) {
		if payload := connectPayload(&reader.decoder, key); payload != nil {
			object, envelope = payload, true
		}
	}
	values, err := reader.read(object, r.columns, envelope)
	if err != nil {
		return 0, fmt.Errorf("key %s: %w", quote(asString(key)), err)
	}
	return r.hashColumns(values)
}

func outsideEnvelope(c column) bool { return c.name != "schema" && c.name != "payload" }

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

func atEnd(d *jx.Decoder) bool { return errors.Is(d.Skip(), io.EOF) }

func (r *jsonReader) read(object []byte, columns []column, envelope bool) ([]Value, error) {
	if !utf8.Valid(object) {
		return nil, errors.New("not UTF-8")
	}
	r.decoder.ResetBytes(object)
	r.values, r.open, r.text = r.values[:0], r.open[:0], r.text[:0]
	r.escapes, r.envelope = bytes.IndexByte(object, '\\') >= 0, envelope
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
	for range columns {
		r.values = append(r.values, Value{kind: unread})
	}
	fields := r.values[start:]
	members, err := r.decoder.ObjIter()
	for err == nil && members.Next() {
		i := slices.IndexFunc(columns, func(c column) bool { return c.name == string(members.Key()) })
		switch {
		case i < 0:
			err = r.decoder.Skip()
		case fields[i].kind != unread:
			err = columns[i].blame(errors.New("the field is repeated"))
		default:
			if fields[i], err = r.value(&columns[i].typ); err != nil {
				err = columns[i].blame(err)
			}
		}
	}
	if err == nil {
		err = members.Err()
	}
	for i := 0; i < len(fields) && err == nil; i++ {
		if fields[i].kind == unread {
			err = columns[i].blame(errors.New("the field is missing"))
		}
	}
	return fields, err
}

func (r *jsonReader) array(element *dataType) (Value, error) {
	opened := len(r.open)
	elements, err := r.decoder.ArrIter()
	for err == nil && elements.Next() {
		var v Value
		v, err = r.value(element)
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
func (r *jsonReader) value(t *dataType) (Value, error) {
	d, takes := &r.decoder, kindFacts[t.kind].takes
	switch token := d.Next(); {
	case token == jx.Null:
		return Null(), d.Null()
	case token == jx.Bool && takes == kindBoolean:
		b, err := d.Bool()
		return Bool(b), err
	case token == jx.Number && (takes == kindBigint || takes == kindDouble || takes == kindDecimal):
		raw, err := d.Raw()
		if err != nil {
			return Value{}, err
		}
		return decodeText(asString(raw), t)
	case token == jx.String && t.fields == nil && takes != kindBoolean && takes != kindBigint:
		return r.quoted(t)
	case token == jx.Array && takes == kindArray:
		return r.array(t.item(0))
	case token == jx.Object && takes == kindStruct:
		fields, err := r.object(t.fields)
		return Struct(fields...), err
	default:
		return Value{}, fmt.Errorf("got JSON %s, want %s", token, t)
	}
}

func (r *jsonReader) quoted(t *dataType) (Value, error) {
	content, err := r.unquote()
	if err != nil {
		return Value{}, err
	}
	text := asString(content)
	switch t.kind {
	case kindString, kindVarchar, kindChar:
		return String(text), nil
	case kindBinary:
		start := len(r.text)
		if r.text, err = base64.StdEncoding.AppendDecode(r.text, content); err != nil || bytes.ContainsAny(content, "\r\n") {
			return Value{}, fmt.Errorf("%s is not base64", quote(text))
		}
		return String(asString(r.text[start:])), nil
	case kindFloat, kindDouble:
		if text != "NaN" && text != "Infinity" && text != "-Infinity" {
			return Value{}, notValid(text, t)
		}
	case kindDecimal:
		if r.envelope {
			return Value{}, errors.New("a quoted decimal in Connect's envelope is base64: set decimal.format=NUMERIC")
		}
	}
	if text != trim(text) { // from_json trims less than CAST does
		return Value{}, notValid(text, t)
	}
	return decodeText(text, t)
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
