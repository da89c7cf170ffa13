package core

import "unicode/utf8"

const sparkSeed = 42

// Spark seeds each value's hash with the last, and runs on through arrays and structs.
var sparkHash = hashFunction{
	name:  "Spark Murmur3",
	bytes: func(key []byte) uint32 { return sparkBytes(sparkSeed, key) },
	types: hive1Hash.types | kinds(kindTimestamp, kindTimestampNTZ, kindTime, kindYearMonth, kindDayTime),
	seed:  sparkSeed,
	next:  sparkNext,
	nest:  func(hash uint32) (start, outer uint32) { return hash, 0 },
}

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

func sparkNext(seed uint32, t *dataType, v scalar) (uint32, error) {
	if v.kind == kindNull {
		return seed, nil
	}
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
