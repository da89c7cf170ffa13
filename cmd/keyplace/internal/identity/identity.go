// Package identity reads a key through the way in which it is spelled: a schema
// registry's prefix or header, Kafka Connect's envelope, the order and spacing of
// JSON, quotes, a number's encoding, and a UUID's letter case. Kafka hashes and
// compacts by bytes, so to it each spelling is another key.
package identity

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/registry"
)

const (
	maxKeyBytes = 64 << 10 // a longer key is taken as it is

	// Binary keys may start like any number of ids, so a registry is not asked for ever.
	maxUnknownIDs = 64
)

// A Spelling is a key, taken apart.
type Spelling struct {
	Form *Form
	// Identity is equal for keys that hold the same, whatever their forms. It does
	// not tell two types of key apart.
	Identity []byte
	// Registered is the identity that the key's schema gives it, which does tell
	// types apart, and holds when a field is added. It is nil without the schema.
	Registered []byte
}

// A Reader reads the keys of one source.
type Reader struct {
	schemas *registry.Schemas
	forms   forms
	json    jsonReader

	registered map[core.SchemaID]bool
	unknownIDs int

	body, exact []byte
}

// NewReader takes nil if there are no schemas.
func NewReader(schemas *registry.Schemas) *Reader {
	return &Reader{schemas: schemas, forms: newForms(), registered: map[core.SchemaID]bool{}}
}

// Forms returns those that keys have had so far, each at its Index.
func (r *Reader) Forms() []*Form { return r.forms.all }

// Read returns a spelling that is valid until the next call. Headers may be nil.
// It fails only if the registry is unavailable.
func (r *Reader) Read(key []byte, headers core.Headers) (s Spelling, err error) {
	if len(key) == 0 || len(key) > maxKeyBytes || headers == nil && startsPlainly(key) && !isUpperCaseUUID(key) {
		return Spelling{Form: r.forms.plain(), Identity: key}, nil
	}
	var t traits
	s.Identity = r.unframe(key, headers, &t)
	if identity, isJSON := r.json.read(s.Identity, &t); isJSON {
		s.Identity = identity
	} else if text, isString := avroString(s.Identity); isString && t.framed {
		s.Identity = text
	} else if number, isSmall := smallNumber(key); isSmall && !t.framed {
		r.body = strconv.AppendUint(r.body[:0], uint64(number), 10)
		s.Identity, t.width = r.body, len(key)
	}
	if !t.framed && isUpperCaseUUID(s.Identity) {
		s.Identity, t.upperCase = bytes.ToLower(s.Identity), true
	}
	s.Form = r.forms.of(&t)
	if t.framed && r.schemas != nil {
		s.Registered, err = r.askRegistry(t.id, key, headers)
	}
	if s.Registered != nil && s.Form.Schema == nil {
		schema, _ := r.schemas.Describe(key, headers) // it has just read the key
		s.Form.Schema = &schema
	}
	return s, err
}

// startsPlainly spares most keys all further work.
func startsPlainly(key []byte) bool {
	return core.Framing(key[0]) > core.FramedByGlue && key[0] != '{' && key[0] != '[' && key[0] != '"'
}

// smallNumber reads an int or a long below 2^24, as Kafka's serializers write it.
// A greater one could as well be text, or a key with a schema's id.
func smallNumber(key []byte) (number uint32, ok bool) {
	if len(key) != 4 && len(key) != 8 || len(bytes.TrimLeft(key, "\x00")) > 3 {
		return 0, false
	}
	return binary.BigEndian.Uint32(key[len(key)-4:]), true
}

// isUpperCaseUUID reports a UUID with any capital. Swift and SQL Server print them so, and Java and Go do not.
func isUpperCaseUUID(text []byte) bool {
	hasDashes := len(text) == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-'
	return hasDashes && bytes.ContainsAny(text, "ABCDEF") && len(bytes.Trim(text, "0123456789abcdefABCDEF-")) == 0
}

// unframe returns what follows the schema's id, with a Protobuf key's message indexes.
func (r *Reader) unframe(key []byte, headers core.Headers, t *traits) []byte {
	if headers != nil {
		if header := headers.Header(core.SchemaIDHeader); header != nil {
			id, indexes, err := core.CutSchemaID(header)
			t.id, t.framed, t.inHeader = id, err == nil, err == nil
			r.body = append(append(r.body[:0], indexes...), key...)
			return r.body
		}
	}
	id, body, ok := CutPrefix(key)
	if !ok {
		return key
	}
	t.id, t.framed, t.compressed = id, true, id.Framing == core.FramedByGlue && key[1] != 0
	return body
}

// CutPrefix is [core.CutSchemaID] for a key that may well have no prefix. A small
// big-endian number starts with the id 0, which no registry gives.
func CutPrefix(key []byte) (id core.SchemaID, body []byte, ok bool) {
	const shortestGUIDPrefix, maxID = 17, 1<<24 - 1
	switch {
	case len(key) <= 5, core.Framing(key[0]) > core.FramedByGlue:
		return id, nil, false
	case core.Framing(key[0]) != core.FramedByID && len(key) < shortestGUIDPrefix:
		return id, nil, false
	}
	id, body, err := core.CutSchemaID(key)
	return id, body, err == nil && (id.Framing != core.FramedByID || id.ID > 0 && id.ID <= maxID)
}

// avroString returns the text of a body that is one string and nothing more.
func avroString(body []byte) (text []byte, ok bool) {
	length, size := binary.Varint(body)
	if size <= 0 || length <= 0 || length != int64(len(body)-size) {
		return nil, false
	}
	return body[size:], !slices.ContainsFunc(body[size:], func(b byte) bool { return b < ' ' })
}

// askRegistry returns nil for a key that the registry cannot read.
func (r *Reader) askRegistry(id core.SchemaID, key []byte, headers core.Headers) ([]byte, error) {
	registered, asked := r.registered[id]
	if !registered && (asked || r.unknownIDs >= maxUnknownIDs) {
		return nil, nil
	}
	exact, err := r.schemas.AppendIdentity(r.exact[:0], key, headers)
	if !asked {
		r.registered[id] = !errors.Is(err, registry.ErrNotFound)
		if !r.registered[id] {
			r.unknownIDs++
		}
	}
	switch {
	case errors.Is(err, registry.ErrUnavailable):
		return nil, err
	case err == nil:
		r.exact = exact
		return exact, nil
	}
	return nil, nil
}

// MayBeNumber reports a key with a prefix whose rest is unlike what a serializer
// writes, and like the end of a big-endian number. Most Avro and Protobuf ends in
// text or in a varint's last byte, and neither is likely to start with zeros.
func MayBeNumber(key []byte) bool {
	if len(key)%4 != 0 {
		return false
	}
	const firstProtobufTag = 8
	_, body, ok := CutPrefix(key)
	return ok && len(body) > 1 && (body[len(body)-1] >= 0x80 || body[0] == 0 && body[1] < firstProtobufTag)
}
