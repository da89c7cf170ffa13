package core

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"strings"
)

const maxPrecision = 38

// decimal is an unscaled value as a sign and a 128-bit magnitude, which holds
// 38 digits without math/big's allocations.
type decimal struct {
	negative  bool
	high, low uint64
}

// parseDecimal reads text at t's scale, rounding half up.
func parseDecimal(text string, t *dataType) (decimal, error) {
	s := scanner{rest: trim(text)}
	d := decimal{negative: s.sign() < 0}
	whole, fraction, exponent := s.digits(), "", 0
	if s.accept('.') {
		fraction = s.digits()
	}
	if s.accept('e') || s.accept('E') {
		exponent = int(s.sign() * s.number(1, 3, 999))
	}
	// Spark rejects a large exponent even on zero.
	if !s.done() || whole == "" && fraction == "" || exponent-len(fraction) >= maxPrecision {
		return d, notValid(text, t)
	}

	whole = strings.TrimLeft(whole, "0")
	digit := func(i int) uint64 {
		switch {
		case i < 0 || i >= len(whole)+len(fraction):
			return 0
		case i < len(whole):
			return uint64(whole[i] - '0')
		default:
			return uint64(fraction[i-len(whole)] - '0')
		}
	}
	kept := len(whole) + exponent + t.scale
	significant, nines := 0, 0
	for i := 0; i < kept && significant <= t.size; i++ {
		next := digit(i)
		d = d.timesPlus(10, next)
		if significant > 0 || next > 0 {
			significant++
		}
		if next == 9 {
			nines++
		}
	}
	roundUp := digit(kept) >= 5
	if significant > t.size || roundUp && nines == t.size {
		return decimal{}, fmt.Errorf("%s is out of range for %s", quote(text), t)
	}
	if roundUp {
		d = d.timesPlus(1, 1)
	}
	return d, nil
}

func (d decimal) timesPlus(factor, addend uint64) decimal {
	overflow, low := bits.Mul64(d.low, factor)
	low, carry := bits.Add64(low, addend, 0)
	return decimal{d.negative, d.high*factor + overflow + carry, low}
}

func (d decimal) divideBy10() (quotient decimal, remainder uint64) {
	low, remainder := bits.Div64(d.high%10, d.low, 10)
	return decimal{d.negative, d.high / 10, low}, remainder
}

func (d decimal) twosComplement() (high, low uint64) {
	if !d.negative {
		return d.high, d.low
	}
	low, borrow := bits.Sub64(0, d.low, 0)
	return -d.high - borrow, low
}

// shortestBytes is Java's BigInteger.toByteArray.
func (d decimal) shortestBytes(buf *[16]byte) []byte {
	high, low := d.twosComplement()
	binary.BigEndian.PutUint64(buf[:8], high)
	binary.BigEndian.PutUint64(buf[8:], low)
	b := buf[:]
	for len(b) > 1 && int8(b[0]) == int8(b[1])>>7 {
		b = b[1:]
	}
	return b
}
