package core_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/keyplace/keyplace/core"
)

// A sample is one value in its typed and wire forms.
type sample struct {
	ddl        string
	value      core.Value
	text, json string
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func drawScalar(random *rand.Rand) sample {
	when := time.UnixMicro(random.Int64N(31e16) - 6e16).In(time.FixedZone("", 900*(random.IntN(105)-48)))
	n := oneOf(random, int64(random.Uint64())>>random.IntN(64), int64(random.Uint64()), math.MinInt64, math.MaxInt64, 0)
	f := random.NormFloat64() * math.Pow10(random.IntN(600)-300)
	s := ""
	for range random.IntN(12) {
		s += oneOf(random, "a", "Z", " ", "\x00", "\n", `"`, `\`, "<", "é", "語", "\u2028", "😀")
	}
	bare := func(ddl string, v core.Value, text string) sample { return sample{ddl, v, text, text} }
	text := func(ddl string, v core.Value, text string) sample { return sample{ddl, v, text, quoted(text)} }
	return oneOf(random,
		bare("boolean", core.Bool(n > 0), fmt.Sprint(n > 0)),
		bare("smallint", core.Int(int64(int16(n))), fmt.Sprint(int16(n))),
		bare("bigint", core.Int(n), fmt.Sprint(n)),
		bare("double", core.Float(f), fmt.Sprint(f)),
		bare("decimal(25,2)", core.Decimal(fmt.Sprintf("%de-3", n)), big.NewRat(n, 1000).FloatString(2)),
		text("string", core.String(s), s),
		text("date", core.Date(when), when.Format(time.DateOnly)),
		text("timestamp", core.Timestamp(when), when.Format(time.RFC3339Nano)),
		text("timestamp_ntz", core.TimestampNTZ(when), when.Format("2006-01-02 15:04:05.999999")),
	)
}

func drawType(random *rand.Rand, depth int) sample {
	switch shape := random.IntN(4); {
	case shape == 1:
		return sample{ddl: drawScalar(random).ddl, json: "null"}
	case shape == 2 && depth > 0:
		e := drawType(random, depth-1)
		return sample{ddl: "array<" + e.ddl + ">", value: core.Array(e.value, core.Null(), e.value), json: "[" + e.json + ",null, " + e.json + "]"}
	case shape == 3 && depth > 0:
		fields := drawColumns(random, depth-1, ":")
		return sample{ddl: "struct<" + fields.ddl + ">", value: core.Struct(fields.values...), json: fields.json}
	default:
		return drawScalar(random)
	}
}

type row struct {
	ddl, json string
	values    []core.Value
}

func drawColumns(random *rand.Rand, depth int, afterName string) (r row) {
	var ddl []string
	members := []string{`"other":[{"a":1}]`}
	for _, name := range shuffled(random, []string{"id", "ID", "date", "`a b`"})[:1+random.IntN(3)] {
		s := drawType(random, depth)
		ddl, r.values = append(ddl, name+afterName+s.ddl), append(r.values, s.value)
		members = append(members, quoted(strings.Trim(name, "`"))+": "+s.json)
	}
	r.ddl, r.json = strings.Join(ddl, ","), "{"+strings.Join(shuffled(random, members), ",")+"}"
	return r
}

func shuffled(random *rand.Rand, list []string) []string {
	random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

func wantSameHash(t *testing.T, notation string, key []byte, values ...core.Value) {
	scheme := core.MustParse(notation)
	typed, typedErr := scheme.HashValues(values...)
	wire, wireErr := scheme.Hash(key)
	if typed != wire || typedErr != nil || wireErr != nil {
		t.Fatalf("%s: key %q hashes to %d, %v; its values to %d, %v", scheme, key, wire, wireErr, typed, typedErr)
	}
}

func TestWireAndTypedFormsAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		s := drawScalar(random)
		wantSameHash(t, "spark:"+s.ddl, []byte(s.text), s.value)

		r := drawColumns(random, 2, " ")
		wantSameHash(t, "spark/json:"+r.ddl, []byte(r.json), r.values...)
		wantSameHash(t, "spark/json:"+r.ddl, []byte(`{"payload":`+r.json+`,"schema":{}}`), r.values...)

		wantSameHash(t, "spark/json:id int,payload string", []byte(`{"schema":{},"payload":{"id":1,"payload":"p"}}`), core.Int(1), core.String("p"))
		wantSameHash(t, "spark/json:schema string,payload string", []byte(`{"schema":"s","payload":"p"}`), core.String("s"), core.String("p"))

		const decimalAsString = `{"schema":{"fields":[{"field":"a","items":{"fields":[{"type":"string","field":"b"}]}}]},"payload":{"a":[{"b":"12.50"}]}}`
		wantSameHash(t, "spark/json:a array<struct<b:decimal(9,2)>>", []byte(decimalAsString), core.Array(core.Struct(core.Decimal("12.5"))))
		wantSameHash(t, "spark/json:"+r.ddl, []byte("\x00\x00\x00\x00\x06"+r.json), r.values...)

		bits := random.Uint64()
		key := binary.BigEndian.AppendUint64(nil, bits)
		wantSameHash(t, "hive-bucket-v2/bigendian:smallint", key[6:], core.Int(int64(int16(bits))))
		wantSameHash(t, "iceberg/bigendian:int", key[4:], core.Int(int64(int32(bits))))
		wantSameHash(t, "spark-rdd/bigendian:bigint", key, core.Int(int64(bits)))
		wantSameHash(t, "spark/bigendian:float", key[:4], core.Float(float64(math.Float32frombits(uint32(bits>>32)))))
		wantSameHash(t, "hive-bucket-v1/bigendian:double", key, core.Float(math.Float64frombits(bits)))
	}
}

// A JSON key is scanned for these a word at a time.
func TestEscapesAndBadBytesAreSeenAtAnyOffset(t *testing.T) {
	for before := range 17 {
		for after := range 9 {
			around := func(middle string) string { return strings.Repeat("x", before) + middle + strings.Repeat("y", after) }
			wantSameHash(t, "spark/json:a string", []byte(`{"a":"`+around(`\n`)+`"}`), core.String(around("\n")))
			if _, err := core.MustParse("spark/json:a string").Hash([]byte(`{"a":"` + around("\x80") + `"}`)); err == nil {
				t.Errorf("took %q for UTF-8", around("\x80"))
			}
		}
	}
}

func TestKeysThatDoNotDecode(t *testing.T) {
	for _, tc := range [][3]string{
		{"spark:bigint", "", "not a valid bigint"},
		{"spark:bigint", "9223372036854775808", "not a valid bigint"},
		{"spark:tinyint", "128", "out of range for tinyint"},
		{"spark:decimal(3,2)", "9.995", "out of range"},
		{"spark:timestamp", "2024-02-29 12:00:00", "Z or an offset"},
		{"spark:timestamp_ntz", "2024-02-29 12:00:00Z", "no zone"},
		{"spark:varchar(2)", "abc", "too long"},
		{"spark:int,int", "1", "holds one plain value"},
		{"spark:bigint", strings.Repeat("0", 65537), "over the limit of 65536"},
		{"spark-rdd", "\xff", "not UTF-8"},
		{"debezium-murmur", "\xff", "not UTF-8"},
		{"event-hubs", "\xff", "not UTF-8"},
		{"spring/json:id int", `{"id":null}`, "null has no hash"},
		{"event-hubs/json:id string", `{"id":null}`, "null has no hash"},
		{"debezium/json:a int,b int", `{"a":null,"b":null}`, "every column is null"},
		{"hive-bucket-v1:date", "1582-10-04", "before 1582-10-15"},
		{"spark/bigendian:bigint", "1234", "has 4 bytes"},
		{"spark/json:id int", `{"ID":1}`, `"id": the field is missing`},
		{"spark/json:id int", `{"id":1,"id":1}`, "repeated"},
		{"spark/json:id int", `{"id":"1"}`, "got JSON string, want int"},
		{"spark/json:id int", `{"id":1.0}`, "not a valid int"},
		{"spark/json:id int", `{"id":1} {}`, "text follows"},
		{"spark/json:id int", `{"id":1} tru`, "text follows"},
		{"spark/json:id int", `{"id":1,}`, "field name"},
		{"spark/json:id int", `1`, "not a JSON object"},
		{"spark/json:id int", `{"payload":{"id":1}}`, "missing"},
		{"spark/json:id date", `{"id":19782}`, "got JSON number"},
		{"spark/json:id string", `{"id":"\ud800"}`, "surrogate"},
		{"spark/json:id string", "{\"id\":\"\xff\"}", "not UTF-8"},
		{"spark/json:id decimal(9,2)", `{"schema":{},"payload":{"id":"1234"}}`, "decimal.format"},
		{"spark/json:id decimal(9,2)", `{"schema":{"fields":[{"type":"string","field":"a"},{"type":"bytes","field":"id"}]},"payload":{"id":"1234"}}`, "decimal.format"},
		{"spark/avro:id int", "\x00\x00\x00\x00\x01\x02", "registry package"},
		{"java/windowed", "1234567", "shorter than the 8 bytes"},
		{"java/unframed", "user-1", "no schema registry prefix"},
		{"java/unframed", "\x03\x050123456789abcdefnot zlib", "inflating a Glue key"},
		{"java/before(/)", "a:b", `has no "/"`},
		{"java/header(h)", "k", `no header "h"`},
		{"java/field(id)", `{"ID":1}`, "missing"},
		{"java/field(id)", `{"id":null}`, "has no text"},
		{"java/field(id)", `{"id":1,"id":2}`, "repeated"},
		{"java/field(id)", `{"id":1}}`, "text follows"},
		{"spark/json:schema string", `{"schema":null,"payload":{"schema":"x"}}`, "both Connect's envelope and its payload"},
		{"iceberg/json:id int", `{"id":null}`, "no Iceberg bucket"},
	} {
		if _, err := core.MustParse(tc[0]).Partition([]byte(tc[1]), 12); err == nil || !strings.Contains(err.Error(), tc[2]) {
			t.Errorf("%s on %.30q gave %v, want %q", tc[0], tc[1], err, tc[2])
		}
	}
}

func TestValuesThatDoNotFit(t *testing.T) {
	for i, tc := range []struct {
		scheme string
		value  core.Value
		want   string
	}{
		{"java", core.Int(1), "hashes bytes"},
		{"spark:int,int", core.Int(1), "1 values for 2 columns"},
		{"spark:id int", core.String("1"), `"id": got a string value, want int`},
		{"spark:float", core.Float(1e39), "out of range"},
		{"spark:timestamp", core.Timestamp(time.Unix(1<<58, 0)), "out of range"},
		{"spark:timestamp", core.TimestampNTZ(time.Unix(0, 0)), "want timestamp"},
		{"spark:time(3)", core.TimeOfDay(time.Microsecond), "too precise"},
		{"spark:interval year", core.Months(13), "too precise"},
		{"spark:interval day", core.Duration(time.Hour), "too precise"},
		{"spark:struct<int,int>", core.Struct(core.Null()), "1 values for struct"},
	} {
		if _, err := core.MustParse(tc.scheme).PartitionValues(12, tc.value); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("case %d gave %v, want %q", i, err, tc.want)
		}
	}
}

func FuzzDecoders(f *testing.F) {
	var schemes []core.Scheme
	for _, notation := range []string{
		"spark:boolean", "spark:int", "spark:float", "spark:decimal(38,10)", "hive-bucket-v1:decimal(9,2)", "spark:char(5)", "spark:date",
		"spark:timestamp", "spark:time", "spark:interval day to second", "spark:interval year to month", "spark/bigendian:double",
		"java/unframed/field(a)", "java/join-store/before(:)", "spark/json:a decimal(9,2)",
	} {
		schemes = append(schemes, core.MustParse(notation))
	}
	object := core.MustParse("spark/json:a string,b array<struct<c:binary>>")
	decimal := core.MustParse("iceberg:decimal(38,10)")
	for _, seed := range []string{"-1.5e3", "2024-2-29T1:2:3.4+05:30", "1 02:03:04", `{"a":"\u00e9","b":[{"c":"AA=="}]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, key []byte) {
		for _, scheme := range schemes {
			if p, err := scheme.Partition(key, 7); (err == nil) != (p >= 0 && p < 7) {
				t.Errorf("%s put %q in partition %d, %v", scheme, key, p, err)
			}
		}
		if _, err := object.Hash(key); err == nil && key != nil && !json.Valid(key) {
			t.Errorf("took %q for JSON", key)
		}
		if hash, err := decimal.Hash(key); err == nil {
			exact, _ := new(big.Rat).SetString(strings.TrimFunc(string(key), func(r rune) bool { return r <= ' ' }))
			if want, _ := decimal.HashValues(core.Decimal(exact.FloatString(10))); hash != want {
				t.Errorf("%s rounds otherwise than math/big", strconv.Quote(string(key)))
			}
		}
	})
}
