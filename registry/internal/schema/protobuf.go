package schema

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

var (
	errRepeated = errors.New("it is given twice")
	errNotUTF8  = errors.New("the string is not UTF-8")
)

func (t *dataType) wireType() protowire.Type {
	switch t.wire {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	default:
		return protowire.VarintType
	}
}

// readMessage refuses what no serializer writes, such as a field that is given
// twice. Fields that the schema lacks are kept as the datum's text.
func readMessage(a *arena, t *dataType, body []byte, d *datum, depth int) error {
	if err := a.check(depth); err != nil {
		return err
	}
	*d = datum{typ: t, items: a.reserve(len(t.fields))}
	for len(body) > 0 {
		number, wireType, tagSize := protowire.ConsumeTag(body)
		if tagSize < 0 {
			return wireError(tagSize)
		}
		valueSize := protowire.ConsumeFieldValue(number, wireType, body[tagSize:])
		if valueSize < 0 {
			return wireError(valueSize)
		}
		whole := body[:tagSize+valueSize]
		body = body[len(whole):]
		i, known := t.numberIndex[number]
		if !known {
			d.text = append(d.text, whole...)
		} else if err := readField(a, t.fields[i].typ, wireType, whole[tagSize:], &d.items[i], depth); err != nil {
			return inField(t.fields[i].name, err)
		}
	}
	if err := checkOneofs(d); err != nil {
		return err
	}
	for i := range d.items {
		if d.items[i].typ != nil {
			continue
		}
		if t.fields[i].required {
			return inField(t.fields[i].name, errNoValue)
		}
		d.items[i] = *t.fields[i].fallback
	}
	return nil
}

// wireError has its own words, because Protobuf's vary from build to build.
func wireError(code int) error {
	if errors.Is(protowire.ParseError(code), io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return errors.New("not Protobuf's wire format")
}

func checkOneofs(d *datum) error {
	var set []int
	for i := range d.items {
		f := &d.typ.fields[i]
		if f.oneof == 0 || d.items[i].typ == nil {
			continue
		}
		if slices.Contains(set, f.oneof) {
			return inField(f.name, errors.New("another field of its oneof is set too"))
		}
		set = append(set, f.oneof)
	}
	return nil
}

func readField(a *arena, t *dataType, wireType protowire.Type, value []byte, d *datum, depth int) error {
	if t.kind != kindArray {
		if d.typ != nil {
			return errRepeated
		}
		return readElement(a, t, wireType, value, d, depth)
	}
	d.typ = t
	elementType := t.items.wireType()
	if wireType != protowire.BytesType || elementType == protowire.BytesType {
		return readElement(a, t.items, wireType, value, a.extend(d), depth)
	}
	packed, _ := protowire.ConsumeBytes(value)
	for len(packed) > 0 {
		size := protowire.ConsumeFieldValue(1, elementType, packed)
		if size < 0 {
			return wireError(size)
		}
		if err := readElement(a, t.items, elementType, packed[:size], a.extend(d), depth); err != nil {
			return err
		}
		packed = packed[size:]
	}
	return nil
}

// readElement takes a value that is known to be whole.
func readElement(a *arena, t *dataType, wireType protowire.Type, value []byte, d *datum, depth int) error {
	if wireType != t.wireType() {
		return fmt.Errorf("wire type %d does not hold %s", wireType, t.wire)
	}
	d.typ = t
	var bits uint64
	switch wireType {
	case protowire.VarintType:
		bits, _ = protowire.ConsumeVarint(value)
		if len(value) == binary.MaxVarintLen64 && bits <= math.MaxInt64 {
			return errors.New("a number is padded to ten bytes, which Java reads as negative")
		}
	case protowire.Fixed32Type:
		low, _ := protowire.ConsumeFixed32(value)
		bits = uint64(low)
	case protowire.Fixed64Type:
		bits, _ = protowire.ConsumeFixed64(value)
	default:
		d.text, _ = protowire.ConsumeBytes(value)
	}
	d.num = fromWire(t.wire, bits)
	switch {
	case t.kind == kindRecord:
		return readMessage(a, t, d.text, d, depth+1)
	case t.kind == kindString && !utf8.Valid(d.text):
		return errNotUTF8
	case t.kind == kindEnum:
		d.text = t.symbols[d.num]
		if d.text == nil {
			return fmt.Errorf("%s has no value %d", t, d.num)
		}
	}
	return nil
}

// fromWire returns a datum's number.
func fromWire(k protoreflect.Kind, bits uint64) int64 {
	switch k {
	case protoreflect.BoolKind:
		return int64(min(bits, 1))
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind, protoreflect.EnumKind:
		return int64(int32(bits))
	case protoreflect.Uint32Kind:
		return int64(uint32(bits))
	case protoreflect.Sint32Kind:
		return protowire.DecodeZigZag(bits & math.MaxUint32)
	case protoreflect.Sint64Kind:
		return protowire.DecodeZigZag(bits)
	case protoreflect.FloatKind:
		return int64(math.Float64bits(float64(math.Float32frombits(uint32(bits)))))
	default:
		return int64(bits)
	}
}

// appendMessage writes fields by rising number, as Java's, Python's and C++'s libraries do.
func appendMessage(dst []byte, d *datum) []byte {
	for _, i := range d.typ.writeOrder {
		f, value := &d.typ.fields[i], &d.items[i]
		switch {
		case value.typ == nil, f.implicit && value.isZero(), f.packed && len(value.items) == 0:
		case f.packed:
			dst = protowire.AppendTag(dst, f.number, protowire.BytesType)
			start := len(dst)
			for j := range value.items {
				dst = appendElement(dst, &value.items[j])
			}
			dst = insertLength(dst, start)
		case f.typ.kind == kindArray:
			for j := range value.items {
				dst = appendElement(protowire.AppendTag(dst, f.number, f.typ.items.wireType()), &value.items[j])
			}
		default:
			dst = appendElement(protowire.AppendTag(dst, f.number, f.typ.wireType()), value)
		}
	}
	return dst
}

func appendElement(dst []byte, d *datum) []byte {
	switch d.typ.wire {
	case protoreflect.MessageKind:
		return insertLength(appendMessage(dst, d), len(dst))
	case protoreflect.StringKind, protoreflect.BytesKind:
		return protowire.AppendBytes(dst, d.text)
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		return protowire.AppendVarint(dst, protowire.EncodeZigZag(d.num))
	case protoreflect.FloatKind:
		return protowire.AppendFixed32(dst, math.Float32bits(float32(d.float())))
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return protowire.AppendFixed32(dst, uint32(d.num))
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.AppendFixed64(dst, uint64(d.num))
	default:
		return protowire.AppendVarint(dst, uint64(d.num))
	}
}

// insertLength puts the length of dst[start:] before it.
func insertLength(dst []byte, start int) []byte {
	var buffer [10]byte
	return slices.Insert(dst, start, protowire.AppendVarint(buffer[:0], uint64(len(dst)-start))...)
}
