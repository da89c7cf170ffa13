package core

import (
	"errors"
	"math"
	"math/bits"
	"strings"
)

const (
	hiveSeed       = 104729
	gregorianStart = -141427 // 1582-10-15 in days from 1970
)

var errJulianDate = errors.New("a date before 1582-10-15 has one bucket in Hive 2 and another in later versions")

var (
	hive2Hash = hashFunction{
		name: "Hive Murmur3",
		types: kinds(kindBoolean, kindTinyint, kindSmallint, kindInt, kindBigint, kindFloat, kindDouble,
			kindString, kindVarchar, kindChar, kindDate, kindArray, kindStruct),
		refusals: hiveRefusals,
		next:     times31(hive2Scalar),
		nest:     nestTimes31,
	}
	hive1Hash = hashFunction{
		name:     "Hive hashCode",
		types:    hive2Hash.types | kinds(kindDecimal, kindBinary),
		refusals: hiveRefusals,
		next:     times31(hive1Scalar),
		nest:     nestTimes31,
	}

	hiveRefusals = map[kind]string{
		kindTimestamp:    "Hive's hash depends on the JVM's zone or on an internal encoding",
		kindTimestampNTZ: "Hive's hash depends on the JVM's zone or on an internal encoding",
		kindDecimal:      "Hive hashes an internal buffer, not the value",
		kindBinary:       "Hive hashes an internal buffer, not the value",
	}
)

// times31 combines values as Java's List does: each is hashed alone, and null is 0.
func times31(alone func(*dataType, scalar) (uint32, error)) func(uint32, *dataType, scalar) (uint32, error) {
	return func(before uint32, t *dataType, v scalar) (uint32, error) {
		if v.kind == kindNull {
			return 31 * before, nil
		}
		hash, err := alone(t, v)
		return 31*before + hash, err
	}
}

func nestTimes31(before uint32) (start, outer uint32) { return 0, 31 * before }

// hive1Scalar is ObjectInspectorUtils.hashCode.
func hive1Scalar(t *dataType, v scalar) (uint32, error) {
	switch t.kind {
	case kindString:
		return polynomial(0, v.text), nil
	case kindVarchar, kindBinary:
		return polynomial(1, v.text), nil
	case kindChar:
		return polynomial(1, strings.TrimRight(v.text, " ")), nil
	case kindBigint:
		return fold(uint64(v.num)), nil
	case kindFloat:
		return v.floatBits(), nil
	case kindDouble:
		return fold(v.doubleBits()), nil
	case kindDecimal:
		d, err := parseDecimal(v.text, t)
		return bigDecimalHashCode(d, t.scale), err
	case kindDate:
		if v.num < gregorianStart {
			return 0, errJulianDate
		}
	}
	return uint32(v.num), nil
}

func polynomial(hash uint32, text string) uint32 {
	for i := range len(text) {
		hash = 31*hash + uint32(int8(text[i]))
	}
	return hash
}

// bigDecimalHashCode hashes d without its trailing fractional zeros.
func bigDecimalHashCode(d decimal, scale int) (hash uint32) {
	for ; scale > 0; scale-- {
		tenth, digit := d.divideBy10()
		if digit != 0 {
			break
		}
		d = tenth
	}
	for _, word := range [...]uint64{d.high >> 32, d.high, d.low >> 32, d.low} {
		hash = 31*hash + uint32(word)
	}
	if d.negative {
		hash = -hash
	}
	return 31*hash + uint32(scale)
}

// hive2Scalar is ObjectInspectorUtils.hashCodeMurmur, which hashes numbers
// big-endian.
func hive2Scalar(t *dataType, v scalar) (uint32, error) {
	switch t.kind {
	case kindString, kindVarchar:
		return hiveMurmur3(asBytes(v.text)), nil
	case kindChar:
		return hiveMurmur3(asBytes(strings.TrimRight(v.text, " "))), nil
	case kindSmallint:
		return hiveMurmur3([]byte{byte(v.num >> 8), byte(v.num)}), nil
	case kindInt, kindDate:
		return murmur3Int(hiveSeed, bits.ReverseBytes32(uint32(v.num))), nil
	case kindBigint:
		return murmur3Long(hiveSeed, bits.ReverseBytes64(uint64(v.num))), nil
	case kindFloat: // Hive hands the bits to putFloat, which converts them as a number.
		return murmur3Int(hiveSeed, bits.ReverseBytes32(math.Float32bits(float32(int32(v.floatBits()))))), nil
	case kindDouble:
		return murmur3Long(hiveSeed, bits.ReverseBytes64(math.Float64bits(float64(int64(v.doubleBits()))))), nil
	default:
		return uint32(v.num), nil
	}
}

// hiveMurmur3 is not standard Murmur3: tail bytes are sign-extended.
func hiveMurmur3(data []byte) uint32 {
	var word uint32
	for i, b := range data[len(data)&^3:] {
		word ^= uint32(int8(b)) << (8 * i)
	}
	return murmur3Finish(murmur3Blocks(hiveSeed, data)^murmur3Scramble(word), len(data))
}
