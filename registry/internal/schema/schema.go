package schema

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// MaxKey is the size of the longest body that is read, as in core.
const MaxKey = 64 << 10

// A Format is named as its encoding is in a scheme's notation.
type Format string

// The formats that a registry holds.
const (
	Avro     Format = "avro"
	Protobuf Format = "protobuf"
	JSON     Format = "json"
)

// A Source is the text of a schema, or of one that it refers to by Name.
type Source struct{ Name, Text string }

func (s Source) blame(err error) error {
	if s.Name == "" {
		return err
	}
	return fmt.Errorf("%q: %w", s.Name, err)
}

// A Schema is immutable, and safe for concurrent use.
type Schema struct {
	Format  Format
	sources []Source

	types []*Type // one, or each message of a Protobuf file
	file  protoreflect.FileDescriptor
	named map[protoreflect.FullName]*Type
}

// A Type is that of a whole key: a schema, or one message of a Protobuf schema.
type Type struct {
	*Schema
	root    *dataType
	message protoreflect.MessageDescriptor
	check   func() error // whether it is within the limits, and all of it is defined
	columns func() []string
}

// Parse takes a schema last, after those that it refers to, each after its own.
func Parse(format Format, sources []Source) (*Schema, error) {
	s := &Schema{Format: format, sources: sources}
	if format == Protobuf {
		file, err := parseProtobuf(sources)
		if err != nil {
			return nil, err
		}
		s.file, s.named = file, map[protoreflect.FullName]*Type{}
		s.addMessages(file.Messages(), protoTypes{})
		if len(s.types) == 0 {
			return nil, errors.New("the schema defines no message")
		}
		return s, nil
	}
	parse := parseAvro
	if format == JSON {
		parse = parseJSONSchema
	}
	root, err := parse(sources)
	if err != nil {
		return nil, err
	}
	if err := s.add(root).check(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Schema) add(root *dataType) *Type {
	t := &Type{Schema: s, root: root}
	t.columns = sync.OnceValue(t.sparkColumns)
	t.check = sync.OnceValue(func() error {
		return root.walk(func(inner *dataType) error {
			if inner.kind == kindUnknown && s.Format == Protobuf {
				return errors.New(inner.name)
			}
			return nil
		})
	})
	s.types = append(s.types, t)
	return t
}

func (s *Schema) addMessages(messages protoreflect.MessageDescriptors, types protoTypes) {
	for i := range messages.Len() {
		if m := messages.Get(i); !m.IsMapEntry() {
			t := s.add(types.message(m))
			t.message, s.named[m.FullName()] = m, t
			s.addMessages(m.Messages(), types)
		}
	}
}

// Type returns the Protobuf message with this name, in full or not. The name ""
// gives the first message, or the type of a schema in another format.
func (s *Schema) Type(name string) (*Type, error) {
	if name == "" {
		return s.types[0], s.types[0].check()
	}
	if t := s.messageLike(&dataType{names: names{name: name}}); t != nil {
		return t, t.check()
	}
	return nil, fmt.Errorf("the schema has no one message named %q", name)
}

// messageLike returns the message with the same full name, or else the only one
// with the same name outside its package.
func (s *Schema) messageLike(other *dataType) (found *Type) {
	if t, ok := s.named[protoreflect.FullName(other.name)]; ok {
		return t
	}
	for _, t := range s.named {
		if t.root.isVersionOf(other) {
			if found != nil {
				return nil
			}
			found = t
		}
	}
	return found
}

// CutType returns a key's type, given what follows the schema's id. For Protobuf
// that starts with the path to a message.
func (s *Schema) CutType(afterID []byte) (_ *Type, rest []byte, err error) {
	if s.Format != Protobuf {
		return s.types[0], afterID, nil
	}
	r := avroReader{rest: afterID} // the path's numbers are written as Avro's are
	length := r.long()
	if length == 0 && r.err == nil {
		return s.types[0], r.rest, s.types[0].check()
	}
	var m protoreflect.MessageDescriptor
	for messages := s.file.Messages(); length > 0; length-- {
		m, err = messageAt(messages, r.long())
		if err != nil {
			return nil, nil, err
		}
		messages = m.Messages()
	}
	if m == nil || r.err != nil {
		return nil, nil, errors.New("no message indexes follow the schema's id")
	}
	t := s.named[m.FullName()]
	return t, r.rest, t.check()
}

var errMapEntry = errors.New("serializers number a nested message in two ways if a map comes before it")

// messageAt takes an index from Java's serializer, which counts the messages in
// the schema's text, or from the others, which count each map's entry too.
func messageAt(messages protoreflect.MessageDescriptors, index int64) (found protoreflect.MessageDescriptor, err error) {
	declared := int64(0)
	for i := range messages.Len() {
		m := messages.Get(i)
		if m.IsMapEntry() {
			continue
		}
		if int64(i) == index || declared == index {
			if found != nil {
				return nil, fmt.Errorf("the key is a %s or a %s: %w", found.FullName(), m.FullName(), errMapEntry)
			}
			found = m
		}
		declared++
	}
	if found == nil {
		return nil, fmt.Errorf("the schema has no message at index %d", index)
	}
	return found, nil
}

// AppendIndexes appends what [Schema.CutType] reads.
func (t *Type) AppendIndexes(dst []byte) ([]byte, error) {
	if t.Format != Protobuf {
		return dst, nil
	}
	if t == t.types[0] {
		return append(dst, 0), nil
	}
	return appendPath(dst, t.message, 1)
}

func appendPath(dst []byte, m protoreflect.MessageDescriptor, length int64) ([]byte, error) {
	parent, nested := m.Parent().(protoreflect.MessageDescriptor)
	if !nested {
		return binary.AppendVarint(binary.AppendVarint(dst, length), int64(m.Index())), nil
	}
	for i := range m.Index() {
		if parent.Messages().Get(i).IsMapEntry() {
			return dst, fmt.Errorf("%s: %w", m.FullName(), errMapEntry)
		}
	}
	dst, err := appendPath(dst, parent, length+1)
	return binary.AppendVarint(dst, int64(m.Index())), err
}

// read returns a datum that points into the arena and the body.
func (t *Type) read(a *arena, body []byte) (*datum, error) {
	d := &a.reserve(1)[0]
	switch {
	case len(body) > MaxKey:
		return nil, fmt.Errorf("a key of %d bytes is over the limit of %d for decoding", len(body), MaxKey)
	case t.Format == Avro:
		return d, readAvro(a, t.root, body, d)
	case t.Format == Protobuf:
		return d, readMessage(a, t.root, body, d, 0)
	}
	return d, readJSON(a, body, d)
}

// Describe reads a key, and returns its type's full name and its Spark columns.
func (t *Type) Describe(body []byte) (name string, columns []string, err error) {
	a := arenas.Get().(*arena)
	defer a.release()
	d, err := t.read(a, body)
	switch {
	case err != nil:
		return "", nil, err
	case t.Format == JSON:
		name = t.root.name
	case d.typ.name == "":
		name = kindNames[d.kind()]
	default:
		name = d.typ.name
	}
	return name, t.columns(), nil
}
