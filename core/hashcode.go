package core

import (
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

// javaHashCode is the hashCode of a Java String, Integer or Long.
var javaHashCode = hashFunction{
	name:      "Java hashCode",
	types:     kinds(kindString, kindInt, kindBigint),
	oneColumn: true,
	needsUTF8: true,
	next:      func(_ uint32, t *dataType, v scalar) (uint32, error) { return hashCode(t, v) },
}

func hashCode(t *dataType, v scalar) (hash uint32, err error) {
	switch {
	case v.kind == kindNull:
		return 0, nil
	case t.kind == kindInt:
		return uint32(v.num), nil
	case t.kind == kindBigint:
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
