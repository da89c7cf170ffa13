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

// hive1Scalar is ObjectInspectorUtils.hashCode.
func hive1Scalar(t *dataType, v *Value) (uint32, error) {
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
func hive2Scalar(t *dataType, v *Value) uint32 {
	switch t.kind {
	case kindString, kindVarchar:
		return hiveMurmur3(asBytes(v.text))
	case kindChar:
		return hiveMurmur3(asBytes(strings.TrimRight(v.text, " ")))
	case kindSmallint:
		return hiveMurmur3([]byte{byte(v.num >> 8), byte(v.num)})
	case kindInt, kindDate:
		return murmur3Int(hiveSeed, bits.ReverseBytes32(uint32(v.num)))
	case kindBigint:
		return murmur3Long(hiveSeed, bits.ReverseBytes64(uint64(v.num)))
	case kindFloat: // Hive hands the bits to putFloat, which converts them as a number.
		return murmur3Int(hiveSeed, bits.ReverseBytes32(math.Float32bits(float32(int32(v.floatBits())))))
	case kindDouble:
		return murmur3Long(hiveSeed, bits.ReverseBytes64(math.Float64bits(float64(int64(v.doubleBits())))))
	default:
		return uint32(v.num)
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
