package schema

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/keyplace/keyplace/core"
)

// Flat is a [core.Shortcut] for the usual key: a few strings and integers. It
// gives up on anything else, and leaves every error to [Projection.Read].
type Flat struct {
	isProtobuf bool
	fields     []flatField
	again      *Flat // a further pass, for columns that are written before the ones they follow
}

type flatField struct {
	column  int // or -1 if none names the field
	isText  bool
	isInt32 bool

	// Avro's
	nullable bool
	nullTag  byte // the byte that picks the union's null

	// Protobuf's
	tag         byte
	isZigzag    bool
	isString    bool
	zeroIsNull  bool
	unsetIsNull bool
}

func (t *Type) flat(q *Query) *Flat {
	flat, fields := &Flat{isProtobuf: t.Format == Protobuf}, t.root.fields
	if t.root.kind != kindRecord && t.root.kind != kindBytes {
		fields = []field{{names: names{name: q.Columns[0].Name}, typ: t.root}}
	}
	var names []string
	for i := range fields {
		f := &fields[i]
		next, ok := flatAvroField(f.typ)
		if flat.isProtobuf {
			f = &fields[t.root.writeOrder[i]]
			next, ok = flatProtobufField(f, q.EmitDefaults)
		}
		if !ok {
			return nil
		}
		next.column = -1
		names, flat.fields = append(names, f.name), append(flat.fields, next)
	}
	unnamed, last, previous := slices.Clone(flat.fields), flat, -1
	for column, c := range q.Columns {
		at := slices.Index(names, c.Name)
		if at < 0 {
			return nil
		}
		if at < previous {
			last.again = &Flat{isProtobuf: flat.isProtobuf, fields: slices.Clone(unnamed)}
			last = last.again
		}
		last.fields[at].column, previous = column, at
	}
	return flat
}

func flatAvroField(t *dataType) (f flatField, ok bool) {
	null := slices.IndexFunc(t.branches, func(b *dataType) bool { return b.kind == kindNull })
	if null >= 0 && len(t.branches) == 2 {
		f.nullable, f.nullTag, t = true, byte(2*null), t.branches[1-null]
	}
	f.isText, f.isInt32 = t.kind == kindString || t.kind == kindBytes, t.kind == kindInt
	return f, t.meaning == "" && (f.isText || t.kind.isInteger())
}

func flatProtobufField(f *field, emitDefaults bool) (flatField, bool) {
	t := f.typ
	flat := flatField{
		isText: t.kind == kindString || t.kind == kindBytes, isInt32: t.kind == kindInt,
		tag:      byte(protowire.EncodeTag(f.number, t.wireType())),
		isZigzag: t.wire == protoreflect.Sint32Kind || t.wire == protoreflect.Sint64Kind, isString: t.kind == kindString,
		zeroIsNull: f.implicit && !emitDefaults, unsetIsNull: !f.implicit || !emitDefaults,
	}
	isVarint := t.kind.isInteger() && t.wireType() == protowire.VarintType && t.wire != protoreflect.Uint32Kind
	return flat, (flat.isText || isVarint) && f.number < 16 && f.oneof == 0 && !f.required && f.declared == nil
}

// Hash adds the columns of the body at key[start:]. In both formats a field is a mark
// that it is set, which Avro may lack, then a varint: its value, or its text's length.
func (flat *Flat) Hash(key []byte, start int, hasher *core.Hasher, hash uint32) (_ uint32, ok bool) {
	at := start
	for i := range flat.fields {
		f := &flat.fields[i]
		isWritten, isNull := true, false
		switch {
		case flat.isProtobuf && at < len(key) && key[at] == f.tag:
			at++
		case flat.isProtobuf:
			isWritten, isNull = false, f.unsetIsNull
		case !f.nullable:
		case at < len(key) && key[at]&^2 == 0:
			isWritten, isNull = key[at] != f.nullTag, key[at] == f.nullTag
			at++
		default:
			return 0, false
		}
		var n int64
		if isWritten {
			var u uint64
			if at < len(key) && key[at] < 0x80 {
				u, at = uint64(key[at]), at+1
			} else {
				u, at = longVarint(key, at)
			}
			if at < 0 {
				return 0, false
			}
			n, isNull = int64(u), u == 0 && f.zeroIsNull
			if !flat.isProtobuf || f.isZigzag {
				n = protowire.DecodeZigZag(u)
			}
		}
		var text []byte
		if f.isText {
			if uint64(n) > uint64(len(key)-at) {
				return 0, false
			}
			text = key[at : at+int(n)]
			at += len(text)
		}
		ok = true
		switch {
		case f.isInt32 && n != int64(int32(n)), f.isString && !utf8.Valid(text):
			ok = false
		case f.column < 0:
		case isNull:
			hash, ok = hasher.Null(hash, f.column)
		case f.isText:
			hash, ok = hasher.String(hash, f.column, text)
		default:
			hash, ok = hasher.Int(hash, f.column, n)
		}
		if !ok {
			return 0, false
		}
	}
	if flat.again != nil {
		return flat.again.Hash(key, start, hasher, hash)
	}
	return hash, at == len(key)
}

// longVarint returns the number at key[at:] and where it ends, or -1 to give up.
// It does not branch on the length, which varies from key to key.
func longVarint(key []byte, at int) (n uint64, end int) {
	if len(key) >= 8 && at < len(key) {
		from := min(at, len(key)-8)
		word := binary.LittleEndian.Uint64(key[from:]) >> (8 * (at - from) & 63)
		lasts := ^word & 0x8080808080808080
		end = at + bits.TrailingZeros64(lasts)/8 + 1
		if lasts != 0 && end <= len(key) {
			n = word & (lasts ^ (lasts - 1))
			n = n&0x007f007f007f007f | n&0x7f007f007f007f00>>1
			n = n&0x00003fff00003fff | n&0x3fff00003fff0000>>2
			return n&0x000000000fffffff | n&0x0fffffff00000000>>4, end
		}
	}
	n, size := binary.Uvarint(key[at:])
	if size <= 0 || key[at+size-1] == 0 {
		return 0, -1
	}
	return n, at + size
}
