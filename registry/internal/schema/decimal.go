package schema

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"strconv"
)

// An Avro decimal is its unscaled value, in big-endian two's complement.

var errEmptyDecimal = errors.New("a decimal has no bytes")

// appendDecimal writes a decimal with an exponent: 12.50 is 1250e-2.
func appendDecimal(dst []byte, d *datum) []byte {
	if len(d.text) <= 8 {
		unscaled := int64(int8(d.text[0]))
		for _, b := range d.text[1:] {
			unscaled = unscaled<<8 | int64(b)
		}
		dst = strconv.AppendInt(dst, unscaled, 10)
	} else {
		unscaled := new(big.Int).SetBytes(d.text)
		if int8(d.text[0]) < 0 {
			unscaled.Sub(unscaled, powerOf256(len(d.text)))
		}
		dst = unscaled.Append(dst, 10)
	}
	return strconv.AppendInt(append(dst, 'e'), int64(-d.typ.scale), 10)
}

func powerOf256(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*n)) }

// significand reduces a number in JSON's syntax to the one form that all its
// spellings share: digits with no zero at either end, and a power of ten.
func significand(number []byte) (negative bool, digits []byte, exponent int64) {
	if at := bytes.IndexAny(number, "eE"); at >= 0 {
		exponent, _ = strconv.ParseInt(string(number[at+1:]), 10, 48) // one that is out of range is clamped
		number = number[:at]
	}
	number, negative = bytes.CutPrefix(number, []byte("-"))
	if whole, fraction, ok := bytes.Cut(number, []byte(".")); ok {
		number = append(bytes.Clone(whole), fraction...)
		exponent -= int64(len(fraction))
	}
	number = bytes.TrimLeft(number, "0")
	if len(number) == 0 {
		return false, nil, 0
	}
	digits = bytes.TrimRight(number, "0")
	return negative, digits, exponent + int64(len(number)-len(digits))
}

// decimalDatum returns a number as a decimal of type t, in as few bytes as t allows.
func decimalDatum(t *dataType, number []byte) (datum, error) {
	negative, digits, exponent := significand(number)
	zeros := exponent + int64(t.scale)
	if zeros < 0 || len(digits) > 0 && int64(len(digits))+zeros > int64(t.precision) {
		return datum{}, fmt.Errorf("%s cannot hold %.64s", t, string(number))
	}
	unscaled, _ := new(big.Int).SetString("0"+string(digits)+string(bytes.Repeat([]byte("0"), int(zeros))), 10)
	size := unscaled.BitLen()/8 + 1
	if negative {
		unscaled.Neg(unscaled)
		size = new(big.Int).Not(unscaled).BitLen()/8 + 1
	}
	if t.kind == kindFixed {
		size = t.size
	}
	return datum{typ: t, text: unscaled.Mod(unscaled, powerOf256(size)).FillBytes(make([]byte, size))}, nil
}
