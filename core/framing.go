package core

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
)

// SchemaIDHeader holds Confluent's prefix, for a key that is the bare body.
const SchemaIDHeader = "__key_schema_id"

// A Framing is the first byte of the prefix that a schema registry's serializer
// puts before a key.
type Framing byte

// The framings, and what follows each.
const (
	FramedByID   Framing = 0 // Confluent's: a schema id
	FramedByGUID Framing = 1 // Confluent's: a GUID
	FramedByGlue Framing = 3 // AWS Glue's: how the body is compressed, and a UUID
)

const (
	idPrefix, guidPrefix, gluePrefix = 1 + 4, 1 + 16, 1 + 1 + 16

	gluePlain, glueZlib = 0, 5
)

// A SchemaID is what a key's prefix says of its schema.
type SchemaID struct {
	ID      uint32   // if it is FramedByID
	GUID    [16]byte // if it is not
	Framing Framing
}

// CutSchemaID reads the prefix of a key, or of its [SchemaIDHeader]. It inflates
// what Glue has compressed.
func CutSchemaID(framed []byte) (id SchemaID, rest []byte, err error) {
	if len(framed) >= idPrefix {
		id.Framing = Framing(framed[0])
		switch {
		case id.Framing == FramedByID:
			id.ID = binary.BigEndian.Uint32(framed[1:])
			return id, framed[idPrefix:], nil
		case id.Framing == FramedByGUID && len(framed) >= guidPrefix:
			id.GUID = [16]byte(framed[1:])
			return id, framed[guidPrefix:], nil
		case id.Framing == FramedByGlue && len(framed) >= gluePrefix && framed[1] == gluePlain:
			id.GUID = [16]byte(framed[2:])
			return id, framed[gluePrefix:], nil
		case id.Framing == FramedByGlue && len(framed) >= gluePrefix && framed[1] == glueZlib:
			id.GUID = [16]byte(framed[2:])
			rest, err = inflate(framed[gluePrefix:])
			return id, rest, err
		}
	}
	return SchemaID{}, nil, fmt.Errorf("key %s has no schema registry prefix", quote(asString(framed)))
}

// AppendPrefix appends what [CutSchemaID] reads, for a body that is not compressed.
func (id SchemaID) AppendPrefix(dst []byte) []byte {
	dst = append(dst, byte(id.Framing))
	switch id.Framing {
	case FramedByID:
		return binary.BigEndian.AppendUint32(dst, id.ID)
	case FramedByGlue:
		dst = append(dst, gluePlain)
	}
	return append(dst, id.GUID[:]...)
}

// String returns the id or the GUID as a registry writes it.
func (id SchemaID) String() string {
	if id.Framing == FramedByID {
		return fmt.Sprint(id.ID)
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x", [4]byte(id.GUID[:]), [2]byte(id.GUID[4:]), [2]byte(id.GUID[6:]), [2]byte(id.GUID[8:]), [6]byte(id.GUID[10:]))
}

// unframed returns a key without its registry prefix.
func unframed(key []byte, headers Headers) ([]byte, error) {
	if headers != nil && headers.Header(SchemaIDHeader) != nil {
		return key, nil
	}
	_, body, err := CutSchemaID(key)
	return body, err
}

func inflate(compressed []byte) (body []byte, err error) {
	reader, err := zlib.NewReader(bytes.NewReader(compressed))
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(reader, maxDecodedKey+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("inflating a Glue key: %w", err)
	case len(body) > maxDecodedKey:
		return nil, fmt.Errorf("a Glue key inflates to more than the limit of %d bytes", maxDecodedKey)
	}
	return body, nil
}
