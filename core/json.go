package core

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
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
	r.escapes, r.envelope = false, e
	if !isPlainASCII(object) {
		if !utf8.Valid(object) {
			return nil, errors.New("not UTF-8")
		}
		r.escapes = bytes.IndexByte(object, '\\') >= 0
	}
	r.decoder.ResetBytes(object)
	r.values, r.open, r.text = r.values[:0], r.open[:0], r.text[:0]
	values, err := r.object(columns)
	switch {
	case err != nil && jx.Raw(object).Type() != jx.Object:
		return nil, errors.New("not a JSON object")
	case err == nil && !atEnd(&r.decoder):
		return nil, errors.New("text follows the JSON object")
	}
	return values, err
}

// isPlainASCII reports whether text has 8 bytes or more, all ASCII and none a
// backslash. It takes a word at a time, and the last word overlaps, so that no
// branch depends on how many bytes are left over.
func isPlainASCII(text []byte) bool {
	const ones = 0x0101010101010101
	if len(text) < 8 {
		return false
	}
	var flags uint64
	for i := 0; i < len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[min(i, len(text)-8):])
		flags |= word | ((word ^ ones*'\\') - ones) // a backslash becomes 0, and then 0xff
	}
	return flags&(ones*0x80) == 0
}

func (r *jsonReader) object(columns []column) ([]Value, error) {
	start := len(r.values)
	r.values = slices.Grow(r.values, len(columns))[:start+len(columns)]
	fields, missing, hasPayload := r.values[start:], len(columns), false
	for i := range fields {
		fields[i].kind = unread
	}
	// ObjBytes is quicker than ObjIter, but rewords its callback's error, so that is kept here.
	var err error
	syntaxErr := r.decoder.ObjBytes(func(d *jx.Decoder, name []byte) error {
		i := 0
		for i < len(columns) && columns[i].name != string(name) {
			i++
		}
		switch {
		case i == len(columns):
			hasPayload = hasPayload || string(name) == "payload"
			err = d.Skip()
		case fields[i].kind != unread:
			err = columns[i].blame(errors.New("the field is repeated"))
		default:
			missing--
			err = r.member(&columns[i], &fields[i])
		}
		return err
	})
	if err == nil {
		err = syntaxErr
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
		r.decoder.Next() // skips white space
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
	switch {
	case t.kind == kindArray && r.decoder.Next() == jx.Array:
		*v, err = r.array(&t.fields[0])
		return err
	case t.kind == kindStruct && r.decoder.Next() == jx.Object:
		*v = Struct()
		v.items, err = r.object(t.fields)
		return err
	}
	// The first byte of a valid value tells its type sooner than asking the decoder does.
	raw, err := r.decoder.Raw()
	if err != nil {
		return err
	}
	switch first, takes := raw[0], kindFacts[t.kind].takes; {
	case first == '"' && takes == kindString && t.kind != kindBinary:
		raw, err = r.unquote(raw)
		v.kind, v.num, v.text = kindString, 0, asString(raw)
	case (first == '-' || first >= '0' && first <= '9') && (takes == kindBigint || takes == kindDouble || takes == kindDecimal):
		err = v.decodeText(asString(raw), t)
	case first == 'n':
		*v = Null()
	case (first == 't' || first == 'f') && takes == kindBoolean:
		*v = Bool(first == 't')
	case first == '"' && t.fields == nil && takes != kindBoolean && takes != kindBigint:
		err = r.quoted(raw, t, v)
	default:
		err = fmt.Errorf("got JSON %s, want %s", raw.Type(), t)
	}
	return err
}

func (r *jsonReader) quoted(raw []byte, t *dataType, v *Value) error {
	content, err := r.unquote(raw)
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

func (r *jsonReader) unquote(raw []byte) (_ []byte, err error) {
	if !r.escapes {
		return raw[1 : len(raw)-1], nil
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
