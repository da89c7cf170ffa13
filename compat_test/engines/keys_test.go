// Package engines proves keyplace against the real systems. Run `make compat`.
package engines

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/keyplace/keyplace/compat_test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func seeded() *rand.Rand { return rand.New(rand.NewPCG(2027, 1)) }

// byteKeys returns the empty key, then distinct keys of every tail length:
// ASCII, other text, and binary with high bytes.
func byteKeys(count int) [][]byte {
	random, letters := seeded(), []rune("aZ09-_ é€語😀")
	keys, seen := [][]byte{{}, []byte("12413413"), []byte("074cpxe")}, map[string]bool{"": true}
	for i := 0; len(keys) < count; i++ {
		var key []byte
		for range 1 + i/3%41 {
			switch i % 3 {
			case 0:
				key = append(key, byte(' '+random.IntN(95)))
			case 1:
				key = utf8.AppendRune(key, letters[random.IntN(len(letters))])
			default:
				key = append(key, byte(random.Uint32()))
			}
		}
		if !seen[string(key)] {
			keys, seen[string(key)] = append(keys, key), true
		}
	}
	return keys
}

// plainSpellings returns values of a type, its limits among them, in spellings
// that keyplace must accept.
func plainSpellings(typ string) (values []string) {
	random := seeded()
	with := func(edges string, draw func() string) []string {
		values = strings.Split(edges, "|")
		for range 12 {
			values = append(values, draw())
		}
		return values
	}
	moment := func(layout string) func() string {
		return func() string {
			return time.UnixMicro(random.Int64N(8e15) - 3e15).In(time.FixedZone("", 1800*(random.IntN(50)-24))).Format(layout)
		}
	}
	name, size, _ := strings.Cut(typ, "(")
	switch name {
	case "boolean":
		return []string{"true", "false"}
	case "tinyint", "smallint", "int", "bigint":
		shift := map[string]int{"tinyint": 56, "smallint": 48, "int": 32}[name]
		return with(fmt.Sprintf("0|1|-1|123|%d|%d", int64(math.MinInt64)>>shift, int64(math.MaxInt64)>>shift),
			func() string { return fmt.Sprint(int64(random.Uint64()) >> shift >> random.IntN(64-shift)) })
	case "float", "double":
		return with("0.0|-0.0|1.5|NaN|Infinity|-Infinity|1.4E-45|3.4028235E38|16777217", func() string {
			return strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(40)-20), 'g', -1, 64)
		})
	case "decimal":
		var precision, scale int
		_, _ = fmt.Sscanf(size, "%d,%d", &precision, &scale)
		largest := strings.TrimSuffix("0"+strings.Repeat("9", precision-scale)+"."+strings.Repeat("9", scale), ".")
		if precision > scale {
			largest = largest[1:]
		}
		return with("0|0.5|-0.5|0.125|-0.005|0.10|"+largest+"|-"+largest, func() string {
			digits := fmt.Sprintf("%019d%019d", random.Int64(), random.Int64())
			whole := strings.TrimLeft(digits[:random.IntN(precision-scale+1)], "0")
			return []string{"", "-"}[random.IntN(2)] + cmp.Or(whole, "0") + "." + digits[37-random.IntN(scale+1):]
		})
	case "varchar", "char":
		return strings.Split("|a|abc|abc | a|é€|😀|abcde|語語語語語", "|")
	case "string", "binary":
		for _, key := range byteKeys(60) {
			if name == "binary" || utf8.Valid(key) {
				values = append(values, string(key))
			}
		}
		return values
	case "date":
		return with("1970-01-01|1969-12-31|2024-02-29|1582-10-15|9999-12-31", moment(time.DateOnly))
	case "timestamp":
		return with("1970-01-01T00:00:00Z|1969-12-31T23:59:59.999999Z|0001-01-01T00:00:00Z|1582-10-10T00:00:00Z|9999-12-31T23:59:59.999999Z",
			moment(time.RFC3339Nano))
	case "timestamp_ntz":
		return with("1970-01-01T00:00:00|0001-01-01T00:00:00|9999-12-31T23:59:59.999999", moment("2006-01-02T15:04:05.999999"))
	case "time":
		return with("00:00:00|23:59:59", moment(map[string]string{"": "15:04:05.999999", "3)": "15:04:05.999"}[size]))
	}
	return strings.Split(map[string]string{
		"interval year to month":  "0-0|1-2|-1-11|178956970-7|INTERVAL '3-4' YEAR TO MONTH",
		"interval year":           "0|-7|INTERVAL '3' YEAR",
		"interval month":          "0|14|-14",
		"interval day to second":  "0 00:00:00|1 02:03:04.5|-400 23:59:59.999999|INTERVAL '-1 02:03:04' DAY TO SECOND",
		"interval day":            "0|-3|100000",
		"interval hour to minute": "0:00|25:30|-1:59",
		"interval second":         "0|1.5|-86401.000001",
	}[typ], "|")
}

// awkwardSpellings are those where keyplace must give Spark's value or an error.
var awkwardSpellings = map[string]string{
	"boolean": "T|yes|Y|1|0|No|f| true |tru|2|on|yeſ|TRUE\n|",
	"int": "+5|-0|007| 12|12 |\t12\n|1 2|1.0|1.|1.5|1e3|0x10|1_000|1,000|+|-||--1|+-1|٣|\u00a012|12\x00|12\x7f|12L|" +
		"2147483648|-2147483649|00000000000000000000001",
	"bigint":  "+5|007| 12 |1.0|1e3|9223372036854775808|-9223372036854775809|18446744073709551617|+9223372036854775807|-00000000000000000009223372036854775808",
	"tinyint": "128|-129|+127|256",
	"double": "1.|.5|.|+1e+3|1E-400|1e999|-1e999|1e|1d|1f|0x1p3|1_0|inf|+INF|-infinity|nan|+nan|-NaN|Infin| 1.5\t|1,5||" +
		"2.2250738585072011e-308|9007199254740993|4.9e-324|2.4703282292062327e-324",
	"float": "1.00000017881393421514957253748434595763683319091796875001|3.4028236e38|1e39|7e-46|-1e-60|0.1|1.5F",
	"decimal(10,2)": "1.005|-1.005|1.004999999999999999999999999999999999999999999|99999999.994|99999999.995|-0.004|1e2|1E+7|1e8|15e-3|.5|5.|.|+1| 1 |" +
		"1e|0e10|0e37|0e38|0e50|0.0e39|1e-999|1e-9999|00000000000000000000000000000000000000001|1,000.00|1_0|NaN|١|0.00000000001e12|",
	"decimal(38,38)": "1|0.999999999999999999999999999999999999995|5e-39|4e-39|0.1e0|-.1",
	"date": "2024|2024-2|2024-2-9|2024-02-29 |2024-02-29 12:00|2024-02-29Tjunk|2024-02-29x|2024-02T00|2023-02-29|2024-13-01|2024-00-10|2024-01-00|" +
		"24-02-29|02024-02-29|+2024-02-29|-2024-02-29|0000-01-01|0001-01-01|1582-10-10|20240229|2024/02/29|29.02.2024|2024-|2024-02-|today|epoch|",
	"timestamp": "2024-02-29 12:00:00Z|2024-2-9T1:2:3Z|2024-02-29T12:00Z|2024-02-29T12Z|2024-02-29Z|2024-02-29 12:00:00 UTC|2024-02-29 12:00:00GMT|" +
		"2024-02-29T12:00:00+1|2024-02-29T12:00:00+01|2024-02-29T12:00:00+0130|2024-02-29T12:00:00+1:30|2024-02-29T12:00:00+01:3|" +
		"2024-02-29T12:00:00 -05:00|2024-02-29T12:00:00+18:00|2024-02-29T12:00:00+18:01|2024-02-29T12:00:00+01:30:15|2024-02-29T12:00:00z|" +
		"2024-02-29T12:00:00 Europe/Paris|2024-02-29T12:00:00UTC+1|2024-02-29T12:00:00.Z|2024-02-29T12:00:00.1234567Z|" +
		"1969-12-31T23:59:59.9999999Z|2024-02-29T24:00:00Z|2016-12-31T23:59:60Z|2024-02-29t12:00:00Z|2024-02-29  12:00:00Z|1709208000",
	"timestamp_ntz":          "2024|2024-02|2024-02-29|2024-02-29 |2024-02-29T|2024-02-29 12|2024-02-29 1:2|2024-02-29 12:00:00Z|2024-02-29 12:00.5|12:00:00",
	"time":                   "1:2|1:2:3|12|24:00:00|12:00:00.1234567|12:00:00Z|T12:00:00| 12:00:00 |12:00:00 PM|12:60:00",
	"time(3)":                "12:00:00.1234|12:00:00.9999",
	"interval year to month": "+1-2|1-12|1|-0-1|1-02|1-002| 1-2 |178956970-8|-178956970-8|interval '1-2' year to month|INTERVAL -'1-2' YEAR TO MONTH|INTERVAL '1' YEAR",
	"interval day to second": "1 2:3:4|1 24:00:00|1  02:03:04|1 02:03|+1 02:03:04.1234567|-0 00:00:00.0000009|1 02:03:04.|106751992 00:00:00|1 day",
	"interval second":        "1.|.5|+1|1e3",
}

// mutations returns seeded edits of the spellings: more awkward ones than anybody would list.
func mutations(spellings []string, count int) (keys [][]byte) {
	const characters = "0123456789+-.:eETZ '\t_x"
	for random := seeded(); len(keys) < count; {
		key := []byte(spellings[random.IntN(len(spellings))])
		for range 1 + random.IntN(2) {
			at := random.IntN(len(key) + 1)
			inserted := []byte{characters[random.IntN(len(characters))]}[:random.IntN(2)]
			key = slices.Replace(key, at, min(len(key), at+random.IntN(2)), inserted...)
		}
		if !hugeExponent.Match(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Spark takes minutes to rescale a decimal with such an exponent.
var hugeExponent = regexp.MustCompile(`[eE][-+]?\d{5}`)

func asKeys(spellings []string) (keys [][]byte) {
	for _, s := range spellings {
		keys = append(keys, []byte(s))
	}
	return keys
}

// asJSON writes a plain spelling as the field c of an object.
func asJSON(typ, spelling string) []byte {
	var value any = spelling
	switch name, _, _ := strings.Cut(typ, "("); name {
	case "binary":
		value = base64.StdEncoding.EncodeToString([]byte(spelling))
	case "boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal":
		if json.Valid([]byte(spelling)) {
			value = json.RawMessage(spelling)
		}
	}
	key, _ := json.Marshal(map[string]any{"c": value})
	return key
}

// compositeKeys are JSON keys of several or nested columns.
var compositeKeys = []struct {
	columns string
	keys    []string
}{
	{"a string,b bigint", []string{
		`{"a":"Alice","b":1}`, `{"b":-9223372036854775808,"x":[1],"a":"\u00e9\ud83d\ude00\n"}`, `{"a":null,"b":9007199254740993}`,
		`{"a":"","b":null}`, `{"a":null,"b":null}`,
	}},
	{"a string,b string", []string{`{"a":"ab","b":"c"}`, `{"a":"a","b":"bc"}`}},
	{"a array<int>,b date", []string{
		`{"a":[],"b":"2024-02-29"}`, `{"a":[1,null,-2],"b":null}`, `{"a":null,"b":"1969-12-31"}`, `{"a":[null],"b":null}`,
	}},
	{"a array<array<string>>", []string{`{"a":[["a","b"],["c"]]}`, `{"a":[["a"],["b","c"]]}`, `{"a":[[],null,["é"]]}`}},
	{"a int,b struct<x:boolean,y:array<struct<z:double>>>", []string{
		`{"a":7,"b":{"x":true,"y":[{"z":1.5},null,{"z":null}]}}`, `{"a":7,"b":null}`, `{"a":7,"b":{"y":null,"x":null}}`,
	}},
}
