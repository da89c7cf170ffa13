package core

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

// kind is a column type without its parameters.
type kind uint8

const (
	kindNull kind = iota
	kindBoolean
	kindTinyint
	kindSmallint
	kindInt
	kindBigint
	kindFloat
	kindDouble
	kindDecimal
	kindString
	kindVarchar
	kindChar
	kindBinary
	kindDate
	kindTimestamp
	kindTimestampNTZ
	kindTime
	kindYearMonth
	kindDayTime
	kindArray
	kindStruct
)

// Dates and timestamps span the years 1 to 9999, as Spark documents.
const (
	firstDay, lastDay = -719162, 2932896
	microsPerDay      = 86400e6
)

// kindFacts gives each kind its name, the kind of Value it takes, and the
// range of that Value's number.
var kindFacts = [...]struct {
	name     string
	takes    kind
	min, max int64
}{
	kindBoolean:      {"boolean", kindBoolean, 0, 1},
	kindTinyint:      {"tinyint", kindBigint, math.MinInt8, math.MaxInt8},
	kindSmallint:     {"smallint", kindBigint, math.MinInt16, math.MaxInt16},
	kindInt:          {"int", kindBigint, math.MinInt32, math.MaxInt32},
	kindBigint:       {"bigint", kindBigint, math.MinInt64, math.MaxInt64},
	kindFloat:        {"float", kindDouble, math.MinInt64, math.MaxInt64},
	kindDouble:       {"double", kindDouble, math.MinInt64, math.MaxInt64},
	kindDecimal:      {"decimal", kindDecimal, 0, 0},
	kindString:       {"string", kindString, 0, 0},
	kindVarchar:      {"varchar", kindString, 0, 0},
	kindChar:         {"char", kindString, 0, 0},
	kindBinary:       {"binary", kindString, 0, 0},
	kindDate:         {"date", kindDate, firstDay, lastDay},
	kindTimestamp:    {"timestamp", kindTimestamp, firstDay * microsPerDay, (lastDay+1)*microsPerDay - 1},
	kindTimestampNTZ: {"timestamp_ntz", kindTimestampNTZ, firstDay * microsPerDay, (lastDay+1)*microsPerDay - 1},
	kindTime:         {"time", kindTime, 0, microsPerDay*1000 - 1},
	kindYearMonth:    {"interval year to month", kindYearMonth, math.MinInt32, math.MaxInt32},
	kindDayTime:      {"interval day to second", kindDayTime, math.MinInt64, math.MaxInt64},
	kindArray:        {"array", kindArray, 0, 0},
	kindStruct:       {"struct", kindStruct, 0, 0},
}

type kindSet uint32

func kinds(list ...kind) (set kindSet) {
	for _, k := range list {
		set |= 1 << k
	}
	return set
}

func (s kindSet) has(k kind) bool { return s&(1<<k) != 0 }

func (s kindSet) names() (names []string) {
	for k, facts := range kindFacts {
		if s.has(kind(k)) {
			names = append(names, facts.name)
		}
	}
	return names
}

type column struct {
	name string
	typ  dataType
}

// blame names the column in an error about its value.
func (c *column) blame(err error) error {
	if c.name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", quote(c.name), err)
}

type dataType struct {
	kind   kind
	size   int            // a decimal's or time's precision, a char's or varchar's width
	scale  int            // a decimal's
	step   int64          // a time or interval is a multiple of this
	units  []intervalUnit // an interval's, largest first
	fields []column       // a struct's, or an array's one element
}

// item returns the type of an array's or struct's ith value.
func (t *dataType) item(i int) *dataType {
	return &t.fields[min(i, len(t.fields)-1)].typ
}

// holds reports whether v, which is not null, is a value of the type.
func (t *dataType) holds(v *Value) bool {
	if facts := &kindFacts[t.kind]; v.kind != facts.takes || v.num < facts.min || v.num > facts.max {
		return false
	}
	switch t.kind {
	case kindChar, kindVarchar:
		return utf8.ValidString(v.text) && utf8.RuneCountInString(v.text) <= t.size
	case kindFloat:
		return math.IsInf(v.float(), 0) || !math.IsInf(float64(float32(v.float())), 0)
	case kindTime, kindYearMonth, kindDayTime:
		return v.num%t.step == 0
	case kindStruct:
		return len(v.items) == len(t.fields)
	default:
		return true
	}
}

// mismatch says why the type does not hold v.
func (t *dataType) mismatch(v *Value) error {
	switch {
	case v.kind != kindFacts[t.kind].takes:
		return fmt.Errorf("got a %s value, want %s", kindFacts[v.kind].name, t)
	case v.kind == kindString:
		return fmt.Errorf("%s is not UTF-8 or is too long for %s", quote(v.text), t)
	case v.kind == kindStruct:
		return fmt.Errorf("got %d values for %s", len(v.items), t)
	case v.kind == kindBigint:
		return fmt.Errorf("%d is out of range for %s", v.num, t)
	default:
		return fmt.Errorf("the value is out of range or too precise for %s", t)
	}
}

func (t *dataType) String() string {
	name := kindFacts[t.kind].name
	switch t.kind {
	case kindDecimal:
		return fmt.Sprintf("decimal(%d,%d)", t.size, t.scale)
	case kindChar, kindVarchar, kindTime:
		if t.kind != kindTime || t.size != maxTimePrecision {
			return fmt.Sprintf("%s(%d)", name, t.size)
		}
	case kindYearMonth, kindDayTime:
		name = "interval " + t.units[0].name
		if len(t.units) > 1 {
			name += " to " + t.units[len(t.units)-1].name
		}
	case kindArray, kindStruct:
		return name + "<" + formatColumns(t.fields, ":") + ">"
	}
	return name
}

func formatColumns(columns []column, afterName string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		switch {
		case c.name == "":
		case plainWord.MatchString(c.name):
			parts[i] = c.name + afterName
		default:
			parts[i] = "`" + strings.ReplaceAll(c.name, "`", "``") + "`" + afterName
		}
		parts[i] += c.typ.String()
	}
	return strings.Join(parts, ",")
}
