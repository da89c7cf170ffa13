package schema

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"
)

// A Writer writes bodies under one schema, as Confluent's serializers do.
type Writer struct {
	schema    *Schema
	validator *jsonschema.Schema // for JSON Schema
}

// NewWriter fails on a JSON Schema that is not valid.
func NewWriter(s *Schema) (w *Writer, err error) {
	w = &Writer{schema: s}
	if s.Format == JSON {
		w.validator, err = newValidator(s.sources)
	}
	return w, err
}

// AppendFromJSON appends the body of a key of type t, which is the schema's.
func (w *Writer) AppendFromJSON(dst []byte, t *Type, text []byte) (_ []byte, err error) {
	if len(text) > MaxKey {
		return dst, fmt.Errorf("%d bytes of JSON are over the limit of %d for a key", len(text), MaxKey)
	}
	var d *datum
	if t.Format == Protobuf {
		d, err = messageFromJSON(t, text)
	} else {
		d, err = parseJSON(text)
	}
	if err == nil && t.Format == Avro {
		*d, err = new(avroFromJSON).value(t.root, d)
	}
	if err != nil {
		return dst, err
	}
	return w.append(dst, t, d)
}

func messageFromJSON(t *Type, text []byte) (*datum, error) {
	message := dynamicpb.NewMessage(t.message)
	if err := protojson.Unmarshal(text, message); err != nil {
		return nil, err
	}
	body, err := proto.Marshal(message) // with its fields in any order
	if err != nil {
		return nil, err
	}
	d, err := t.read(new(arena), body)
	if err != nil {
		return nil, err
	}
	return d, settle(d)
}

// settle removes what is particular to Go's Protobuf from a message.
func settle(d *datum) error {
	if d.dataType().meaning == meansMap && len(d.items) > 1 {
		return errMapOrder
	}
	if d.kind().isFloat() && math.IsNaN(d.float()) {
		*d = floatDatum(d.typ, quietNaN)
	}
	for i := range d.items {
		err := settle(&d.items[i])
		if err != nil && d.kind() == kindRecord {
			err = inField(d.typ.fields[i].name, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// TypeFor returns the schema's type for keys that were written as from.
func (w *Writer) TypeFor(from *Type) (*Type, error) {
	s := w.schema
	switch {
	case from.Format != s.Format:
		return nil, fmt.Errorf("the key is %s, and the new schema is %s", from.Format, s.Format)
	case s.Format != Protobuf:
		return s.types[0], nil
	}
	if t := s.messageLike(from.root); t != nil {
		return t, t.check()
	}
	return nil, fmt.Errorf("the new schema has no one message that matches %s", from.root.name)
}

var errOtherSpelling = errors.New("the key has the new schema already, in other bytes than Confluent's serializer writes, so its producer would not find the rewritten keys")

// AppendRewritten appends the body that the same key has as type to, which
// [Writer.TypeFor] gave.
func (w *Writer) AppendRewritten(dst []byte, from, to *Type, body []byte) ([]byte, error) {
	a := arenas.Get().(*arena)
	defer a.release()
	d, err := from.read(a, body)
	if err != nil {
		return dst, err
	}
	was, out := d.dataType(), d
	if from.Format == JSON {
		was = from.root
	}
	switch {
	case was.name != "" && to.root.name != "" && !to.root.isVersionOf(was):
		err = fmt.Errorf("the key is a %q, and the new schema is for a %q", was.name, to.root.name)
	case from.Format == JSON:
		err = convertJSON(a, from.root, to.root, d)
	default:
		out = &a.reserve(1)[0]
		err = convert(a, to.root, d, out)
	}
	if err != nil {
		return dst, err
	}
	written, err := w.append(dst, to, out)
	if err == nil && !bytes.Equal(written[len(dst):], body) && slices.Equal(from.sources, to.sources) {
		return dst, errOtherSpelling
	}
	return written, err
}

func (w *Writer) append(dst []byte, t *Type, d *datum) ([]byte, error) {
	switch t.Format {
	case Avro:
		return appendAvroKey(dst, t.root, d), nil
	case Protobuf:
		return appendMessage(dst, d), nil
	}
	if err := validate(w.validator, d); err != nil {
		return dst, err
	}
	return appendJSON(dst, d), nil
}
