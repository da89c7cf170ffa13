package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/registry/internal/schema"
)

// ErrNoTarget reports a [Target] that names no schema in a registry.
var ErrNoTarget = errors.New("give a schema's id or its subject")

// A Target is the schema that keys are to be written under, and how.
type Target struct {
	// ID is the schema's. If it is 0, the schema is the latest of Subject.
	//
	// A file's schema takes any ID, and ignores Subject. With no ID its keys have the
	// id 0, so they suit only a scheme that does not hash the prefix.
	ID      int
	Subject string

	// Message is the Protobuf message for [Serializer.FromJSON], if not the first.
	Message string
	// InHeader writes the key bare, and its schema's GUID in [core.SchemaIDHeader].
	// Set it if the topic's producers do: see [Description.InHeader].
	InHeader bool
}

// A Serializer writes the bytes that Confluent's serializers write under one
// schema. It is safe for concurrent use.
type Serializer struct {
	schemas    *Schemas
	id         core.SchemaID
	inHeader   bool
	message    string
	schema     *schema.Schema
	writer     *schema.Writer
	identifier schema.Identifier
}

// Serializer fetches the target's schema.
func (s *Schemas) Serializer(ctx context.Context, target Target) (*Serializer, error) {
	found, err := s.loadTarget(ctx, target)
	if err != nil {
		return nil, err
	}
	framing := core.FramedByID
	if target.InHeader {
		framing = core.FramedByGUID
	}
	at := slices.IndexFunc(found.ids, func(id core.SchemaID) bool { return id.Framing == framing })
	switch {
	case at < 0 && target.InHeader:
		return nil, errors.New("a header holds the schema's GUID, which only a registry that has GUIDs can give")
	case at < 0:
		return nil, errNoID
	}
	z := &Serializer{schemas: s, id: found.ids[at], inHeader: target.InHeader, message: target.Message, schema: found.Schema}
	z.writer, err = schema.NewWriter(found.Schema)
	if err == nil && target.Message != "" {
		_, err = found.Type(target.Message)
	}
	if err != nil {
		return nil, blame(z.id, err)
	}
	z.identifier.Prefer(found.Schema)
	return z, nil
}

func (s *Schemas) loadTarget(ctx context.Context, target Target) (registered, error) {
	switch {
	case target.ID != 0 || s.file != nil:
		return s.load(ctx, target.ID)
	case target.Subject == "":
		return registered{}, ErrNoTarget
	}
	found, err := s.client.schemaAt(ctx, subjectPath(target.Subject)+"/latest")
	if err != nil {
		return found, fmt.Errorf("subject %q: %w", target.Subject, err)
	}
	s.keep(found)
	return found, nil
}

// ID returns the id that keys are written with, or the GUID if that goes in a header.
func (z *Serializer) ID() core.SchemaID { return z.id }

// Encoding returns "avro", "protobuf" or "json".
func (z *Serializer) Encoding() string { return string(z.schema.Format) }

// FromJSON returns the key that has the values in text, and its
// [core.SchemaIDHeader], which is nil unless the target is InHeader.
//
// For Protobuf, text is in Protobuf's JSON mapping. For Avro it is plain JSON, in
// which a union may name its branch, as in {"long": 5}; a decimal is a number; a
// date or time is a number or ISO 8601; and bytes are characters up to U+00FF.
func (z *Serializer) FromJSON(text []byte) (key, header []byte, err error) {
	t, err := z.schema.Type(z.message)
	if err == nil {
		key, header, err = z.frame(nil, t)
	}
	if err == nil {
		key, err = z.writer.AppendFromJSON(key, t, text)
	}
	if err != nil {
		return nil, nil, blame(z.id, err)
	}
	return key, header, nil
}

// Rewrite appends to dst the same key under the target's schema. It drops the
// fields that the target lacks, and gives those that it adds their defaults. A
// value that the target cannot hold is an error that names the field. A null key
// gives nil, and has no header.
//
// The caller must remove every [core.SchemaIDHeader] from the record, and add the
// one returned if that is not nil. Two keys may become one: see AppendIdentity.
func (z *Serializer) Rewrite(dst, key []byte, headers core.Headers) (rewritten, header []byte, err error) {
	if key == nil {
		return nil, nil, nil
	}
	k, err := z.schemas.open(key, headers)
	if err != nil {
		return nil, nil, err
	}
	t, err := z.writer.TypeFor(k.typ)
	if err == nil {
		rewritten, header, err = z.frame(dst, t)
	}
	if err == nil {
		rewritten, err = z.writer.AppendRewritten(rewritten, k.typ, t, k.body)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("from schema %s to %s: %w", k.id, z.id, err)
	}
	return rewritten, header, nil
}

// AppendIdentity is like [Schemas.AppendIdentity], and the target's names and
// defaults hold. Give it keys as they were before Rewrite, and compare:
//
//   - Different identities that are rewritten alike are two keys that would become one.
//   - One identity that is rewritten in two ways is a key whose forms would still not
//     meet. Its producers chose differently where the schema lets them: the order of
//     JSON members or of a map, a JSON null or none, or a union's branch.
//
// A key that Rewrite refuses may still have an identity.
func (z *Serializer) AppendIdentity(dst, key []byte, headers core.Headers) ([]byte, error) {
	return z.schemas.appendIdentity(&z.identifier, dst, key, headers)
}

// frame appends a key's prefix to dst, or returns it as a header.
func (z *Serializer) frame(dst []byte, t *schema.Type) (key, header []byte, err error) {
	if !z.inHeader {
		key, err = t.AppendIndexes(z.id.AppendPrefix(dst))
		return key, nil, err
	}
	if dst == nil { // a bare body may be empty, which is not null
		dst = []byte{}
	}
	header, err = t.AppendIndexes(z.id.AppendPrefix(make([]byte, 0, 24)))
	return dst, header, err
}
