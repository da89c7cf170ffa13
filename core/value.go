package core

import (
	"math"
	"time"
)

// A Value is one column of a typed key. The column's declared type decides
// how it hashes, and a value that does not fit that type is an error. The zero
// Value is null.
type Value struct {
	scalar
	items []Value // of an array or struct
}

// A scalar is small enough to be passed in registers.
type scalar struct {
	kind kind
	num  int64
	text string
}

// Null returns a null of any type.
func Null() Value { return Value{} }

// Bool returns a boolean.
func Bool(b bool) Value {
	if b {
		return Value{scalar: scalar{kind: kindBoolean, num: 1}}
	}
	return Value{scalar: scalar{kind: kindBoolean}}
}

// Int returns a tinyint, smallint, int or bigint.
func Int(i int64) Value { return Value{scalar: scalar{kind: kindBigint, num: i}} }

// Float returns a double, or a float rounded from it.
func Float(f float64) Value {
	return Value{scalar: scalar{kind: kindDouble, num: int64(math.Float64bits(f))}}
}

// Decimal returns a decimal such as "12.50", rounded half up to its column's scale.
func Decimal(digits string) Value { return Value{scalar: scalar{kind: kindDecimal, text: digits}} }

// String returns a string, varchar, char or binary.
func String(s string) Value { return Value{scalar: scalar{kind: kindString, text: s}} }

// Bytes is like String, and does not copy b. A nil b is null.
func Bytes(b []byte) Value {
	if b == nil {
		return Null()
	}
	return String(asString(b))
}

// Date returns the calendar date of t in t's own location.
func Date(t time.Time) Value {
	micros := wallClockMicros(t)
	return Value{scalar: scalar{kind: kindDate, num: micros/microsPerDay + micros%microsPerDay>>63}} // floored
}

// Timestamp returns the instant t, floored to the microsecond.
func Timestamp(t time.Time) Value {
	return Value{scalar: scalar{kind: kindTimestamp, num: wallClockMicros(t.UTC())}}
}

// TimestampNTZ returns the wall clock of t in t's own location.
func TimestampNTZ(t time.Time) Value {
	return Value{scalar: scalar{kind: kindTimestampNTZ, num: wallClockMicros(t)}}
}

// TimeOfDay returns a time.
func TimeOfDay(sinceMidnight time.Duration) Value {
	return Value{scalar: scalar{kind: kindTime, num: int64(sinceMidnight)}}
}

// Months returns an interval of years and months.
func Months(months int) Value { return Value{scalar: scalar{kind: kindYearMonth, num: int64(months)}} }

// Duration returns an interval of days to seconds, cut to the microsecond.
func Duration(d time.Duration) Value {
	return Value{scalar: scalar{kind: kindDayTime, num: d.Microseconds()}}
}

// Array returns an array.
func Array(elements ...Value) Value { return Value{scalar{kind: kindArray}, elements} }

// Struct returns a struct, with its fields in their declared order.
func Struct(fields ...Value) Value { return Value{scalar{kind: kindStruct}, fields} }

// wallClockMicros clamps far years, so that they stay out of range and do not wrap.
func wallClockMicros(t time.Time) int64 {
	const far = 1e12
	_, offset := t.Zone()
	return (min(max(t.Unix(), -far), far)+int64(offset))*1e6 + int64(t.Nanosecond()/1e3)
}

func (v scalar) float() float64 { return math.Float64frombits(uint64(v.num)) }

// floatBits and doubleBits give every NaN the same bits, as Java does.
func (v scalar) floatBits() uint32 {
	if math.IsNaN(v.float()) {
		return 0x7fc00000
	}
	return math.Float32bits(float32(v.float()))
}

func (v scalar) doubleBits() uint64 {
	if math.IsNaN(v.float()) {
		return 0x7ff8000000000000
	}
	return uint64(v.num)
}
