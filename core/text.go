package core

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func decodeText(key []byte, t *dataType) (scalar, error) {
	var v Value
	err := v.decodeText(asString(key), t)
	return v.scalar, err
}

// decodeText reads text as Spark's ANSI CAST does. It refuses some spellings
// that Spark takes, and never gives another value than Spark's.
func (v *Value) decodeText(text string, t *dataType) error {
	ok := true
	v.kind = kindFacts[t.kind].takes
	switch v.kind {
	case kindString, kindDecimal:
		v.num, v.text = 0, text
	case kindBigint:
		v.num, ok = parseInteger(trim(text))
	case kindBoolean:
		*v, ok = parseBoolean(trim(text))
	case kindDouble:
		*v, ok = parseFloat(trim(text), t.kind)
	case kindYearMonth, kindDayTime:
		*v, ok = parseInterval(trim(text), t)
	default:
		*v, ok = parseDateTime(trim(text), v.kind)
	}
	if !ok {
		return notValid(text, t)
	}
	return nil
}

func notValid(text string, t *dataType) error {
	hint := ""
	switch t.kind {
	case kindTimestamp:
		hint = ": it needs a date, a time, and Z or an offset"
	case kindTimestampNTZ:
		hint = ": it needs a date and no zone"
	}
	return fmt.Errorf("%s is not a valid %s%s", quote(text), t, hint)
}

// trim drops the ASCII space and control characters that Spark's casts ignore.
func trim(text string) string {
	for text != "" && text[0] <= ' ' {
		text = text[1:]
	}
	for text != "" && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}

// parseInteger reads plain digits that cannot overflow without strconv, for speed.
func parseInteger(text string) (n int64, ok bool) {
	const safeDigits = 18
	i := 0
	for ; i < min(len(text), safeDigits) && text[i]-'0' <= 9; i++ {
		n = n*10 + int64(text[i]-'0')
	}
	if i == len(text) || len(text) > maxDecodedKey {
		return n, i > 0 && i == len(text)
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil
}

func parseBoolean(text string) (Value, bool) {
	// Equal lengths keep out non-ASCII letters that fold to ASCII ones.
	spelled := func(word string) bool { return len(word) == len(text) && strings.EqualFold(word, text) }
	if slices.ContainsFunc([]string{"true", "t", "yes", "y", "1"}, spelled) {
		return Bool(true), true
	}
	return Bool(false), slices.ContainsFunc([]string{"false", "f", "no", "n", "0"}, spelled)
}

func parseFloat(text string, k kind) (Value, bool) {
	size := 64
	if k == kindFloat {
		size = 32
	}
	f, err := strconv.ParseFloat(text, size)
	return Float(f), err == nil && !strings.ContainsAny(text, "_xX") // Go's syntax, not Java's
}

// scanner reads the fields of a date, time or interval. After a mismatch,
// failed stays set.
type scanner struct {
	rest   string
	failed bool
}

func (s *scanner) require(ok bool) { s.failed = s.failed || !ok }
func (s *scanner) done() bool      { return !s.failed && s.rest == "" }

func (s *scanner) accept(c byte) bool {
	if s.rest == "" || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// sign reads an optional + or -, and returns 1 or -1.
func (s *scanner) sign() int64 {
	if s.accept('-') {
		return -1
	}
	s.accept('+')
	return 1
}

func (s *scanner) digits() string {
	n := 0
	for n < len(s.rest) && s.rest[n]-'0' <= 9 {
		n++
	}
	digits := s.rest[:n]
	s.rest = s.rest[n:]
	return digits
}

// number reads a number of fewest to most digits that is no more than limit.
func (s *scanner) number(fewest, most int, limit int64) (n int64) {
	digits := s.digits()
	for i := range min(len(digits), most) {
		n = n*10 + int64(digits[i]-'0')
	}
	s.require(len(digits) >= fewest && len(digits) <= most && n <= limit)
	return n
}

// micros reads an optional fraction of a second, and cuts it as Spark does.
func (s *scanner) micros() (micros int64) {
	if !s.accept('.') {
		return 0
	}
	digits := s.digits()
	s.require(digits != "" && len(digits) <= 9)
	for i := range 6 {
		micros *= 10
		if i < len(digits) {
			micros += int64(digits[i] - '0')
		}
	}
	return micros
}
