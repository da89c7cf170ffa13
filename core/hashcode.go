package core

import (
	"errors"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

// javaTypes stand for Java's String, Integer and Long.
var javaTypes = kinds(kindString, kindInt, kindBigint)

var errNullHasNoHash = errors.New("null has no hash")

var (
	javaHashCode = hashCodeOfOneColumn(errNullHasNoHash)
	sparkRDDHash = hashCodeOfOneColumn(nil) // null hashes to 0
)

func hashCodeOfOneColumn(errNull error) hashFunction {
	return hashFunction{
		name:       "Java hashCode",
		types:      javaTypes,
		oneColumn:  true,
		needsUTF8:  true,
		errAllNull: errNull,
		next:       func(_ uint32, t *dataType, v scalar) (uint32, error) { return hashCode(t, v) },
	}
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
	for _, r := range v.text {
		if utf16.RuneLen(r) == 2 {
			high, low := utf16.EncodeRune(r)
			hash, r = 31*hash+uint32(high), low
		}
		hash = 31*hash + uint32(r)
	}
	return hash, checkJavaString(v.text)
}

func checkJavaString(text string) error {
	if !utf8.ValidString(text) {
		return fmt.Errorf("%s is not UTF-8, so no one Java string stands for it", quote(text))
	}
	return nil
}

// fold is Java's Long.hashCode.
func fold(x uint64) uint32 { return uint32(x ^ x>>32) }
