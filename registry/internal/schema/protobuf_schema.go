package schema

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// A registry lets a schema import some files with no reference. These are
// Protobuf's own, and those in which Kafka Connect writes decimals, dates and times.
var (
	wellKnownFiles = []protoreflect.FileDescriptor{
		anypb.File_google_protobuf_any_proto, durationpb.File_google_protobuf_duration_proto,
		emptypb.File_google_protobuf_empty_proto, fieldmaskpb.File_google_protobuf_field_mask_proto,
		structpb.File_google_protobuf_struct_proto, timestamppb.File_google_protobuf_timestamp_proto,
		wrapperspb.File_google_protobuf_wrappers_proto,
	}
	connectFiles = map[string]string{
		"confluent/type/decimal.proto": `package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
		"google/type/date.proto":       `package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
		"google/type/timeofday.proto":  `package google.type; message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`,
	}
)

// Imports returns the files that a .proto file imports.
func Imports(source Source) ([]string, error) {
	file, err := parseProtoFile(source)
	return file.GetDependency(), err
}

func parseProtoFile(source Source) (_ *descriptorpb.FileDescriptorProto, err error) {
	defer func() {
		if cause := recover(); cause != nil { // the parser panics on some bytes that are not UTF-8
			err = fmt.Errorf("not a .proto file: its parser failed with %v", cause)
		}
	}()
	// Serializers other than Java's register a compiled file, which some registries give back as it is.
	if compiled, err := base64.StdEncoding.DecodeString(source.Text); err == nil {
		file := new(descriptorpb.FileDescriptorProto)
		err := proto.Unmarshal(compiled, file)
		file.Name = &source.Name
		return file, err
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(source.Name, strings.NewReader(source.Text), handler)
	if err != nil {
		return nil, err
	}
	result, err := parser.ResultFromAST(tree, true, handler)
	if err != nil {
		return nil, err
	}
	_, err = options.InterpretUnlinkedOptions(result)
	setEnumDefaults(result.FileDescriptorProto().GetMessageType())
	return result.FileDescriptorProto(), err
}

// setEnumDefaults does what the parser leaves until it knows that a field is an enum.
func setEnumDefaults(messages []*descriptorpb.DescriptorProto) {
	for _, m := range messages {
		setEnumDefaults(m.GetNestedType())
		for _, f := range m.GetField() {
			for _, option := range f.GetOptions().GetUninterpretedOption() {
				if name := option.GetName()[0]; name.GetNamePart() == "default" && !name.GetIsExtension() {
					f.DefaultValue = option.IdentifierValue
				}
			}
		}
	}
}

// parseProtobuf returns the last source's file. An import that is missing matters
// only if a key has a field from it: most define options.
func parseProtobuf(sources []Source) (file protoreflect.FileDescriptor, err error) {
	files := new(protoregistry.Files)
	for _, known := range wellKnownFiles {
		if err := files.RegisterFile(known); err != nil {
			return nil, err
		}
	}
	for _, source := range sources {
		file, err = linkProtoFile(source, files)
		if err != nil {
			return nil, source.blame(err)
		}
	}
	return file, nil
}

func linkProtoFile(source Source, files *protoregistry.Files) (protoreflect.FileDescriptor, error) {
	if linked, err := files.FindFileByPath(source.Name); err == nil {
		return linked, nil
	}
	source.Name = cmp.Or(source.Name, "schema")
	parsed, err := parseProtoFile(source)
	if err != nil {
		return nil, err
	}
	for _, name := range parsed.GetDependency() {
		if text, ok := connectFiles[name]; ok {
			if _, err := linkProtoFile(Source{name, `syntax = "proto3"; ` + text}, files); err != nil {
				return nil, err
			}
		}
	}
	file, err := protodesc.FileOptions{AllowUnresolvable: true}.New(parsed, files)
	if err != nil {
		return nil, err
	}
	return file, files.RegisterFile(file)
}

var protoKinds = map[protoreflect.Kind]kind{
	protoreflect.BoolKind: kindBoolean, protoreflect.FloatKind: kindFloat, protoreflect.DoubleKind: kindDouble,
	protoreflect.StringKind: kindString, protoreflect.BytesKind: kindBytes,

	protoreflect.Int32Kind: kindInt, protoreflect.Sint32Kind: kindInt, protoreflect.Sfixed32Kind: kindInt,
	protoreflect.Uint32Kind: kindInt, protoreflect.Fixed32Kind: kindInt,

	protoreflect.Int64Kind: kindLong, protoreflect.Sint64Kind: kindLong, protoreflect.Sfixed64Kind: kindLong,
	protoreflect.Uint64Kind: kindLong, protoreflect.Fixed64Kind: kindLong,
}

var protoMeanings = map[string]meaning{"google.protobuf.Timestamp": meansTimestamp, "google.protobuf.Duration": meansDuration}

func (t *dataType) isUnsigned() bool {
	switch t.wire {
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind, protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return true
	default:
		return false
	}
}

// protoTypes models messages and enums, each once. A map is an array of its
// entries, as it is on the wire.
type protoTypes map[protoreflect.FullName]*dataType

func (types protoTypes) message(m protoreflect.MessageDescriptor) *dataType {
	if t, ok := types[m.FullName()]; ok {
		return t
	}
	t := &dataType{kind: kindRecord, wire: protoreflect.MessageKind, numberIndex: map[protoreflect.FieldNumber]int{}}
	t.name = string(m.FullName())
	if m.Fields().Len() == 2 { // seconds and nanos, unless a schema has taken the name for its own
		t.meaning = protoMeanings[t.name]
	}
	types[m.FullName()] = t
	for i := range m.Fields().Len() {
		f := types.field(m.Fields().Get(i))
		_ = t.addField(f) // Protobuf has refused a repeated name
		t.numberIndex[f.number], t.writeOrder = i, append(t.writeOrder, i)
	}
	slices.SortFunc(t.writeOrder, func(a, b int) int { return cmp.Compare(t.fields[a].number, t.fields[b].number) })
	return t
}

func (types protoTypes) field(d protoreflect.FieldDescriptor) field {
	f := field{
		names: names{string(d.Name()), []string{fmt.Sprint("#", d.Number())}}, typ: types.element(d), fallback: new(datum),
		number: d.Number(), required: d.Cardinality() == protoreflect.Required, packed: d.IsPacked(),
	}
	if oneof := d.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		f.oneof = oneof.Index() + 1
	}
	switch {
	case f.required:
		f.fallback = nil
	case d.Cardinality() == protoreflect.Repeated:
		f.typ = &dataType{kind: kindArray, items: f.typ}
		if d.IsMap() {
			f.typ.meaning = meansMap
		}
		f.fallback.typ = f.typ
	case d.ContainingMessage().IsMapEntry(): // its key and value are always written
		*f.fallback = datum{typ: f.typ, text: f.typ.symbols[0]}
		if f.typ.kind == kindRecord {
			f.fallback.typ = nil
		}
	case !d.HasPresence():
		f.implicit, *f.fallback = true, datum{typ: f.typ, text: f.typ.symbols[0]}
	}
	if d.HasDefault() && f.typ.kind != kindUnknown {
		f.declared = protoDatum(f.typ, d.Default())
	}
	return f
}

func (types protoTypes) element(d protoreflect.FieldDescriptor) *dataType {
	switch m, e := d.Message(), d.Enum(); {
	case d.Kind() == protoreflect.GroupKind:
		return &dataType{kind: kindUnknown, names: names{name: fmt.Sprintf("field %s is a group, which keyplace does not read", d.FullName())}}
	case m != nil && m.IsPlaceholder(), e != nil && e.IsPlaceholder():
		return &dataType{kind: kindUnknown, names: names{name: fmt.Sprintf("the type of field %s is not defined: an import is missing", d.FullName())}}
	case m != nil:
		return types.message(m)
	case e != nil:
		return types.enum(e)
	}
	return &dataType{kind: protoKinds[d.Kind()], wire: d.Kind()}
}

func (types protoTypes) enum(e protoreflect.EnumDescriptor) *dataType {
	if t, ok := types[e.FullName()]; ok {
		return t
	}
	t := &dataType{kind: kindEnum, wire: protoreflect.EnumKind, symbols: map[int64][]byte{}, numbers: map[string]int64{}}
	t.name = string(e.FullName())
	for i := e.Values().Len() - 1; i >= 0; i-- { // of two names for one number, the first counts
		name, number := string(e.Values().Get(i).Name()), int64(e.Values().Get(i).Number())
		t.symbols[number], t.numbers[name] = []byte(name), number
	}
	types[e.FullName()] = t
	return t
}

func protoDatum(t *dataType, v protoreflect.Value) *datum {
	d := datum{typ: t}
	switch {
	case t.kind == kindBoolean && v.Bool():
		d.num = 1
	case t.isUnsigned():
		d.num = int64(v.Uint())
	case t.kind.isInteger():
		d.num = v.Int()
	case t.kind.isFloat():
		d = floatDatum(t, v.Float())
	case t.kind == kindString:
		d.text = []byte(v.String())
	case t.kind == kindBytes:
		d.text = v.Bytes()
	case t.kind == kindEnum:
		d.num = int64(v.Enum())
		d.text = t.symbols[d.num]
	}
	return &d
}
