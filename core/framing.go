package core

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
)

// What a schema registry's serializer puts before a key.
const (
	idMagic, idPrefix     = 0, 1 + 4      // Confluent's, with a schema id
	guidMagic, guidPrefix = 1, 1 + 16     // Confluent's, with a GUID
	glueMagic, gluePrefix = 3, 1 + 1 + 16 // AWS Glue's: how the body is compressed, and a UUID

	gluePlain, glueZlib = 0, 5

	// schemaIDHeader holds Confluent's prefix, for a key that is the bare body.
	schemaIDHeader = "__key_schema_id"
)

// unframed returns a key without its registry prefix.
func unframed(key []byte, headers Headers) ([]byte, error) {
	switch {
	case headers != nil && headers.Header(schemaIDHeader) != nil:
		return key, nil
	case len(key) >= idPrefix && key[0] == idMagic:
		return key[idPrefix:], nil
	case len(key) >= guidPrefix && key[0] == guidMagic:
		return key[guidPrefix:], nil
	case len(key) >= gluePrefix && key[0] == glueMagic && key[1] == gluePlain:
		return key[gluePrefix:], nil
	case len(key) >= gluePrefix && key[0] == glueMagic && key[1] == glueZlib:
		return inflate(key[gluePrefix:])
	}
	return nil, fmt.Errorf("key %s has no schema registry prefix", quote(asString(key)))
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
