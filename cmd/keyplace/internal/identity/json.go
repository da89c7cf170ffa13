package identity

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-faster/jx"
	"github.com/zeebo/xxh3"
)

const maxDepth = 32

var errTooDeep = errors.New("nested too deeply")

// A jsonReader gives JSON an identity. That of a string or a number is its text,
// so that quotes make no difference. That of an object is a hash of its members,
// in which their order makes none.
type jsonReader struct {
	decoder          jx.Decoder
	identity, layout []byte
	unquoted         []byte
	spacesInText     int
}

// read reports false, and leaves t alone, unless text is a JSON object, array or string.
func (r *jsonReader) read(text []byte, t *traits) (identity []byte, ok bool) {
	if len(text) > 0 && text[0] != '"' {
		return r.readStructure(text, t)
	}
	r.decoder.ResetBytes(text)
	unquoted, err := r.decoder.StrAppend(r.unquoted[:0])
	if err != nil || !atEnd(&r.decoder) {
		return nil, false
	}
	r.unquoted, t.quoted = unquoted, true
	if identity, ok := r.readStructure(unquoted, t); ok { // JSON that was serialized twice
		return identity, true
	}
	return unquoted, true
}

func (r *jsonReader) readStructure(text []byte, t *traits) (identity []byte, ok bool) {
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return nil, false
	}
	schema, payload := OpenEnvelope(text)
	r.identity, r.layout, r.spacesInText = r.identity[:0], r.layout[:0], 0
	r.decoder.ResetBytes(payload)
	if r.value(&r.decoder, 0) != nil || !atEnd(&r.decoder) {
		return nil, false
	}
	t.schema, t.layout = schema, r.layout
	t.spaces, t.escapes = max(countSpaces(payload)-r.spacesInText, 0), bytes.IndexByte(payload, '\\') >= 0
	return r.identity, true
}

// value appends to the identity and the layout.
func (r *jsonReader) value(d *jx.Decoder, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	switch d.Next() {
	case jx.Object:
		return r.object(d, depth)
	case jx.Array:
		return r.array(d, depth)
	case jx.String:
		text, err := d.StrBytes()
		r.identity, r.layout = append(r.identity, text...), append(r.layout, `"…"`...)
		r.spacesInText += countSpaces(text)
		return err
	case jx.Null:
		r.identity = append(r.identity, notText) // "null" is not null
	}
	raw, err := d.Raw()
	r.identity, r.layout = append(r.identity, raw...), append(r.layout, "…"...)
	return err
}

// notText is in no UTF-8, so it sets what follows apart from any string.
const notText = 0xff

func (r *jsonReader) object(d *jx.Decoder, depth int) error {
	var sum xxh3.Uint128
	start := len(r.identity)
	r.layout = append(r.layout, '{')
	err := d.ObjBytes(func(d *jx.Decoder, name []byte) error {
		r.identity = append(append(r.identity, name...), notText)
		r.layout = append(append(append(r.layout, '"'), name...), `":`...)
		r.spacesInText += countSpaces(name)
		err := r.value(d, depth+1)
		member := xxh3.Hash128(r.identity[start:])
		sum.Hi, sum.Lo = sum.Hi+member.Hi, sum.Lo+member.Lo
		r.identity, r.layout = r.identity[:start], append(r.layout, ',')
		return err
	})
	r.layout = append(bytes.TrimSuffix(r.layout, []byte(",")), '}')
	r.identity = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(append(r.identity, notText, '{'), sum.Hi), sum.Lo)
	return err
}

// array keeps the elements' order. Their number is no part of the layout.
func (r *jsonReader) array(d *jx.Decoder, depth int) error {
	layoutEnd := len(r.layout)
	r.identity = append(r.identity, notText, '[')
	err := d.Arr(func(d *jx.Decoder) error {
		err := r.value(d, depth+1)
		r.identity = append(r.identity, notText, ',')
		return err
	})
	r.identity, r.layout = append(r.identity, notText, ']'), append(r.layout[:layoutEnd], "[…]"...)
	return err
}

// OpenEnvelope returns the two members of Kafka Connect's envelope. Any other text
// is its own payload, and has no schema.
func OpenEnvelope(text []byte) (schema, payload []byte) {
	if !bytes.Contains(text, []byte(`"payload"`)) {
		return nil, text
	}
	d, members := jx.DecodeBytes(text), 0
	err := d.ObjBytes(func(d *jx.Decoder, name []byte) error {
		d.Next() // skips white space
		raw, err := d.Raw()
		members++
		switch string(name) {
		case "schema":
			schema = raw
		case "payload":
			payload = raw
		}
		return err
	})
	isSchema := jx.Raw(schema).Type() == jx.Object || jx.Raw(schema).Type() == jx.Null
	if err != nil || members != 2 || !isSchema || payload == nil || !atEnd(d) {
		return nil, text
	}
	return schema, payload
}

// schemaName returns "" for a Connect schema that has no name.
func schemaName(schema []byte) (name string) {
	_ = jx.DecodeBytes(schema).Obj(func(d *jx.Decoder, member string) (err error) {
		if member != "name" {
			return d.Skip()
		}
		name, err = d.Str()
		return err
	})
	return name
}

func atEnd(d *jx.Decoder) bool { return d.Skip() == io.EOF } //nolint:errorlint // jx wraps the EOF of a value that is cut short

func countSpaces(text []byte) (spaces int) {
	for _, b := range text {
		if b <= ' ' {
			spaces++
		}
	}
	return spaces
}
