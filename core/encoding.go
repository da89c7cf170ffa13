package core

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// maxDecodedKey bounds a key that has to be parsed. Keys that are hashed as
// they are have no limit.
const maxDecodedKey = 64 << 10

// encoding says how a key's bytes hold its columns.
type encoding uint8

const (
	encodingText encoding = iota
	encodingBigEndian
	encodingJSON
)

var encodingNames = []string{"text", "bigendian", "json"}

// bigEndianWidths are the sizes that Kafka's number serializers write.
var bigEndianWidths = [len(kindFacts)]int{kindSmallint: 2, kindInt: 4, kindBigint: 8, kindFloat: 4, kindDouble: 8}

var errNotOneValue = errors.New("a text key holds one plain value: use /json, or give typed values")

// check refuses columns that the encoding cannot hold. Text passes, since a
// scheme for typed values is written without an encoding.
func (e encoding) check(columns []column) error {
	switch {
	case e == encodingBigEndian && (len(columns) > 1 || bigEndianWidths[columns[0].typ.kind] == 0):
		return errors.New("bigendian holds one column: choose from smallint, int, bigint, float, double")
	case e == encodingJSON && slices.ContainsFunc(columns, lacksName):
		return errors.New("json finds columns and struct fields by name, as in spark/json:id bigint")
	}
	return nil
}

func lacksName(c column) bool {
	t := &c.typ
	for t.kind == kindArray {
		t = t.item(0)
	}
	return c.name == "" || slices.ContainsFunc(t.fields, lacksName)
}

// takesAnyBytes reports whether a key is its one column, with nothing to parse.
func (r *recipe) takesAnyBytes() bool {
	return r.encoding == encodingText && len(r.columns) == 1 && kinds(kindString, kindBinary).has(r.columns[0].typ.kind)
}

// wireHasher picks the quickest way from a key's bytes to its columns' hash.
func (r *recipe) wireHasher() hasher {
	sparkBigint := r.hasher == hashSpark && len(r.columns) == 1 && r.columns[0].typ.kind == kindBigint
	switch {
	case r.hasher == hashSpark && r.takesAnyBytes():
		return hashSpark
	case sparkBigint && r.encoding == encodingBigEndian:
		return hashSparkLong
	case sparkBigint && r.encoding == encodingText:
		return hashSparkDigits
	}
	return hashDecoded
}

// hashKey decodes key and hashes its columns.
func (r *recipe) hashKey(key []byte) (hash uint32, err error) {
	t := &r.columns[0].typ
	var v Value
	switch {
	case r.encoding == encodingText && (len(r.columns) > 1 || t.fields != nil):
		return 0, errNotOneValue
	case key == nil: // every column is null, and nulls add nothing to a hash
		return r.hasher.seed(), nil
	case len(key) > maxDecodedKey && !r.takesAnyBytes():
		return 0, fmt.Errorf("a key of %d bytes is over the limit of %d for decoding", len(key), maxDecodedKey)
	case r.encoding == encodingJSON:
		return r.hashJSON(key)
	case r.encoding == encodingBigEndian:
		v, err = decodeBigEndian(key, t)
	default:
		err = v.decodeText(asString(key), t)
	}
	if err != nil {
		return 0, err
	}
	return r.hasher.chain(r.hasher.seed(), t, &v)
}

func decodeBigEndian(key []byte, t *dataType) (Value, error) {
	if width := bigEndianWidths[t.kind]; len(key) != width {
		return Value{}, fmt.Errorf("%s has %d bytes, but a big-endian %s has %d", quote(asString(key)), len(key), t, width)
	}
	bits := int64(int8(key[0]))
	for _, b := range key[1:] {
		bits = bits<<8 | int64(b)
	}
	switch t.kind {
	case kindFloat:
		return Float(float64(math.Float32frombits(uint32(bits)))), nil
	case kindDouble:
		return Float(math.Float64frombits(uint64(bits))), nil
	default:
		return Int(bits), nil
	}
}
