package core

import (
	"errors"

	"github.com/go-faster/jx"
)

// envelope is what is known of Kafka Connect's wrapping round an object:
// {"schema": ..., "payload": ...}.
type envelope uint8

const (
	mayWrap envelope = iota
	wrapped
	bare
)

// errWrapped reports an object that lacks a column, and has a payload.
var errWrapped = errors.New("the columns may be in an envelope")

// readEnvelope reads the columns from the payload if key is Connect's envelope.
func (r *jsonReader) readEnvelope(key []byte, columns []column, ambiguous bool) ([]Value, error) {
	schema, payload := openEnvelope(&r.decoder, key)
	if payload == nil {
		return r.read(key, columns, bare)
	}
	r.schema = schema
	outerErr := errWrapped
	if ambiguous {
		_, outerErr = r.read(key, columns, bare)
	}
	values, err := r.read(payload, columns, wrapped)
	r.schema = nil
	switch {
	case outerErr != nil:
		return values, err
	case err == nil:
		return nil, errors.New("both Connect's envelope and its payload have these columns")
	}
	return r.read(key, columns, bare)
}

// openEnvelope returns nothing unless key is an object of just a schema, and a
// payload that is an object.
func openEnvelope(d *jx.Decoder, key []byte) (schema, payload []byte) {
	d.ResetBytes(key)
	fields := 0
	err := d.ObjBytes(func(d *jx.Decoder, name []byte) error {
		raw, err := d.Raw()
		fields++
		switch string(name) {
		case "schema":
			schema = raw
		case "payload":
			payload = raw
		}
		return err
	})
	if err != nil || fields != 2 || schema == nil || jx.Raw(payload).Type() != jx.Object || !atEnd(d) {
		return nil, nil
	}
	return schema, payload
}

// connectType returns the type that a Connect schema gives the value at path.
func connectType(schema []byte, path []string) string {
	var d jx.Decoder
	for _, name := range path {
		if name == "" {
			schema, _ = jsonMember(&d, schema, "items")
			continue
		}
		fields, _ := jsonMember(&d, schema, "fields")
		schema = nil
		_ = jx.DecodeBytes(fields).Arr(func(list *jx.Decoder) error { // a schema that is not as expected gives no type
			field, err := list.Raw()
			if text, _ := jsonMemberText(&d, field, "field"); string(text) == name {
				schema = field
			}
			return err
		})
	}
	text, _ := jsonMemberText(&d, schema, "type")
	return asString(text)
}
