package core

import (
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

const sparkSeed = 42

// sparkBytes is not standard Murmur3: each tail byte is sign-extended and
// mixed as a whole block.
func sparkBytes(seed uint32, data []byte) uint32 {
	hash := murmur3Blocks(seed, data)
	if left := len(data) & 3; left > 0 { // all three rounds, which is quicker than guessing how many
		word := tail(data)
		hash = murmur3Round(hash, uint32(int8(word)))
		second := murmur3Round(hash, uint32(int8(word>>8)))
		third := murmur3Round(second, uint32(int8(word>>16)))
		hash = [4]uint32{hash, hash, second, third}[left]
	}
	return murmur3Finish(hash, len(data))
}

func sparkScalar(seed uint32, t *dataType, v *Value) (uint32, error) {
	switch t.kind {
	case kindString, kindVarchar, kindBinary:
		return sparkBytes(seed, asBytes(v.text)), nil
	case kindChar:
		return sparkChar(seed, v.text, t.size), nil
	case kindBigint, kindTimestamp, kindTimestampNTZ, kindTime, kindDayTime:
		return murmur3Long(seed, uint64(v.num)), nil
	case kindFloat:
		return murmur3Int(seed, zeroUnsigned(v.floatBits(), 1<<31)), nil
	case kindDouble:
		return murmur3Long(seed, zeroUnsigned(v.doubleBits(), 1<<63)), nil
	case kindDecimal:
		d, err := parseDecimal(v.text, t)
		if t.size <= 18 {
			_, low := d.twosComplement()
			return murmur3Long(seed, low), err
		}
		var buf [16]byte
		return sparkBytes(seed, d.shortestBytes(&buf)), err
	default:
		return murmur3Int(seed, uint32(v.num)), nil
	}
}

// zeroUnsigned gives -0.0 the bits of 0.0.
func zeroUnsigned[T uint32 | uint64](bits, signBit T) T {
	if bits == signBit {
		return 0
	}
	return bits
}

// sparkChar pads text to width characters, as a table stores it.
func sparkChar(seed uint32, text string, width int) uint32 {
	padded := append(make([]byte, 0, maxCharWidth*utf8.UTFMax), text...)
	for range width - utf8.RuneCountInString(text) {
		padded = append(padded, ' ')
	}
	return sparkBytes(seed, padded)
}

// javaHashCode is what an RDD's HashPartitioner uses.
func javaHashCode(t *dataType, v *Value) (hash uint32, err error) {
	switch t.kind {
	case kindInt:
		return uint32(v.num), nil
	case kindBigint:
		return fold(uint64(v.num)), nil
	}
	if !utf8.ValidString(v.text) {
		return 0, fmt.Errorf("%s is not UTF-8, so no one Java string stands for it", quote(v.text))
	}
	for _, r := range v.text {
		if utf16.RuneLen(r) == 2 {
			high, low := utf16.EncodeRune(r)
			hash, r = 31*hash+uint32(high), low
		}
		hash = 31*hash + uint32(r)
	}
	return hash, nil
}

// fold is Java's Long.hashCode.
func fold(x uint64) uint32 { return uint32(x ^ x>>32) }
