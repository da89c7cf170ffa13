package schema

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// An avroReader keeps its first error, and gives zeros from then on.
type avroReader struct {
	rest  []byte
	err   error
	arena *arena
}

func readAvro(a *arena, t *dataType, body []byte, into *datum) error {
	if t.kind == kindBytes { // Confluent writes such a key with no length
		if t.meaning == meansDecimal && len(body) == 0 {
			return errEmptyDecimal
		}
		*into = datum{typ: t, text: body}
		return nil
	}
	r := avroReader{rest: body, arena: a}
	r.value(t, into, 0)
	if r.err == nil && len(r.rest) > 0 {
		return fmt.Errorf("%d bytes follow the key's last field", len(r.rest))
	}
	return r.err
}

func (r *avroReader) fail(err error) {
	if r.err == nil {
		r.rest, r.err = nil, err
	}
}

func (r *avroReader) long() int64 {
	n, size := binary.Varint(r.rest)
	switch {
	case size == 0:
		r.fail(errCutShort)
	case size < 0:
		r.fail(errors.New("a number is longer than 64 bits"))
	default:
		r.rest = r.rest[size:]
	}
	return n
}

func (r *avroReader) take(n int64) []byte {
	if n < 0 || n > int64(len(r.rest)) {
		r.fail(errCutShort)
		return make([]byte, 8) // enough for any number
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *avroReader) value(t *dataType, d *datum, depth int) {
	d.typ = t
	switch t.kind {
	case kindBoolean:
		d.num = int64(r.take(1)[0])
		if d.num > 1 {
			r.fail(fmt.Errorf("%d is not a boolean", d.num))
		}
	case kindInt:
		d.num = r.long()
		if d.num != int64(int32(d.num)) {
			r.fail(fmt.Errorf("%d is out of range for int", d.num))
		}
	case kindLong:
		d.num = r.long()
	case kindFloat:
		*d = floatDatum(t, float64(math.Float32frombits(binary.LittleEndian.Uint32(r.take(4)))))
	case kindDouble:
		d.num = int64(binary.LittleEndian.Uint64(r.take(8)))
	case kindString, kindBytes:
		d.text = r.take(r.long())
	case kindFixed:
		d.text = r.take(int64(t.size))
	case kindEnum:
		d.num = r.long()
		d.text = t.symbols[d.num]
		if d.text == nil {
			r.fail(fmt.Errorf("%s has no symbol number %d", t, d.num))
		}
	case kindUnion:
		branch := r.long()
		if branch < 0 || branch >= int64(len(t.branches)) {
			r.fail(fmt.Errorf("the union has no branch number %d", branch))
			return
		}
		r.value(t.branches[branch], d, depth)
	case kindRecord:
		r.record(d, depth)
	case kindArray, kindMap:
		r.blocks(d, depth)
	}
	if t.meaning == meansDecimal && len(d.text) == 0 {
		r.fail(errEmptyDecimal)
	}
}

func (r *avroReader) withinLimits(depth int) bool {
	if err := r.arena.check(depth); err != nil {
		r.fail(err)
	}
	return r.err == nil
}

func (r *avroReader) record(d *datum, depth int) {
	if !r.withinLimits(depth) {
		return
	}
	d.items = r.arena.reserve(len(d.typ.fields))
	for i := range d.items {
		r.value(d.typ.fields[i].typ, &d.items[i], depth+1)
		if r.err != nil {
			r.err = inField(d.typ.fields[i].name, r.err)
			return
		}
	}
}

func (r *avroReader) blocks(d *datum, depth int) {
	for count := r.long(); count != 0 && r.err == nil; count = r.long() {
		if count < 0 { // the block's size follows
			count = -max(count, -math.MaxInt64)
			r.long()
		}
		for ; count > 0 && r.withinLimits(depth); count-- {
			if d.typ.kind == kindMap {
				r.value(stringType, r.arena.extend(d), depth+1)
			}
			r.value(d.typ.items, r.arena.extend(d), depth+1)
		}
	}
}

// appendAvroKey takes a datum of type t.
func appendAvroKey(dst []byte, t *dataType, d *datum) []byte {
	if t.kind == kindBytes {
		return append(dst, d.text...)
	}
	return appendAvro(dst, t, d)
}

func appendAvro(dst []byte, t *dataType, d *datum) []byte {
	switch t.kind {
	case kindBoolean:
		return append(dst, byte(d.num))
	case kindInt, kindLong, kindEnum:
		return binary.AppendVarint(dst, d.num)
	case kindFloat:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(d.float())))
	case kindDouble:
		return binary.LittleEndian.AppendUint64(dst, uint64(d.num))
	case kindString, kindBytes:
		return append(binary.AppendVarint(dst, int64(len(d.text))), d.text...)
	case kindFixed:
		return append(dst, d.text...)
	case kindUnion:
		return appendAvro(binary.AppendVarint(dst, int64(slices.Index(t.branches, d.typ))), d.typ, d)
	case kindRecord:
		for i := range d.items {
			dst = appendAvro(dst, t.fields[i].typ, &d.items[i])
		}
	case kindArray, kindMap:
		return appendAvroBlock(dst, t, d.items)
	}
	return dst
}

func appendAvroBlock(dst []byte, t *dataType, items []datum) []byte {
	step := 1
	if t.kind == kindMap {
		step = 2
	}
	if len(items) > 0 {
		dst = binary.AppendVarint(dst, int64(len(items)/step))
	}
	for i := 0; i < len(items); i += step {
		if t.kind == kindMap {
			dst = appendAvro(dst, stringType, &items[i])
		}
		dst = appendAvro(dst, t.items, &items[i+step-1])
	}
	return append(dst, 0)
}
