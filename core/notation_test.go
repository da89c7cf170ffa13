package core_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/core"
)

var canonical = map[string]string{
	"JAVA":                                        "java",
	" java/text @ 012 ":                           "java@12",
	"librdkafka-MURMUR2_random":                   "librdkafka-murmur2_random",
	"spark/TEXT:LONG":                             "spark:bigint",
	"spark:String":                                "spark:string",
	"spark:numeric, dec(5)":                       "spark:decimal(10,0),decimal(5,0)",
	"spark:Id: Integer":                           "spark:Id int",
	"spark:date date, time time(6)":               "spark:date date,time time",
	"spark:interval int":                          "spark:interval int",
	"spark:INTERVAL day TO minute":                "spark:interval day to minute",
	"spark:i interval year":                       "spark:i interval year",
	"spark/json:`a@b``c` byte@3":                  "spark/json:`a@b``c` tinyint@3",
	"spark:`x@1` int":                             "spark:`x@1` int",
	"spark:struct<a int, b:real>":                 "spark:struct<a:int,b:float>",
	"spark:array< array< short > >":               "spark:array<array<smallint>>",
	"iceberg/BigEndian:timestamp_ltz":             "",
	"Java / Window-Store @6":                      "java/window-store@6",
	"java/before(/)@12":                           "java/before(/)@12",
	"Murmur3-Abs( 025342 )/field(pk.id)@12":       "murmur3-abs(25342)/field(pk.id)@12",
	"murmur2-mask(0x9747B28C)":                    "murmur2-mask(2538058380)",
	"murmur2-mask(-1)":                            "murmur2-mask(-1)",
	"flink(+256)/bigendian:long@4":                "flink(256)/bigendian:bigint@4",
	"java/before(:)":                              "java/before(:)",
	"java/before(@)@3":                            "java/before(@)@3",
	"java/before( )":                              "java/before( )",
	"java/before())":                              `java/before(\x29)`,
	`java/before(\x00"\\)`:                        `java/before(\x00"\\)`,
	"spark/HEADER(Id)/field(pk.ID):int":           "spark/header(Id)/field(pk.ID):int",
	"spark/windowed/session/Avro:a int":           "spark/windowed/session/avro:a int",
	"spark/protobuf(emit.default.values):a int@2": "spark/protobuf(emit.default.values):a int@2",
}

func TestCanonicalForm(t *testing.T) {
	for notation, want := range canonical {
		if got, err := core.Parse(notation); got.String() != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", notation, got, err, want)
		}
	}
}

func TestParseNamesThePartAndTheChoices(t *testing.T) {
	for notation, want := range map[string]string{
		"":                                `unknown name "": choose from java, sarama,`,
		"murmur3":                         `unknown name "murmur3": choose from java,`,
		"spark/xml":                       `unknown encoding "xml": choose from text, bigendian, json`,
		"spark:uuid":                      `unknown type "uuid": choose from boolean, tinyint,`,
		"spark:":                          `unknown type ""`,
		"spark:int,":                      `unknown type ""`,
		"spark:a int not null":            `unexpected "not"`,
		"spark:array<int":                 `want ">"`,
		"spark:array<int,int>":            "one element type",
		"spark:a int,a int":               "named twice",
		"spark:map<int,int>":              "a map has no hash",
		"spark:string collate UTF8_LCASE": "collated",
		"spark:decimal(39,0)":             "1 to 38 digits",
		"spark:decimal(2,3)":              "1 to 38 digits",
		"spark:char":                      "need a width",
		"spark:char(256)":                 "limit is 255",
		"spark:time(9)":                   "from 0 to 6",
		"spark:interval month to day":     "units lie within",
		"spark/json:bigint":               "by name",
		"spark/json:a array<struct<int>>": "by name",
		"spark/bigendian:string":          "choose from smallint",
		"java:bigint":                     "takes no columns",
		"java/json":                       "takes no columns or encoding",
		"java(1)":                         "takes no parameter",
		"crc32-abs(1)":                    "takes no parameter",
		"hashcode-abs(1)":                 "takes no parameter",
		"murmur3-abs(x)":                  "is a whole number",
		"murmur3-abs(4294967296)":         "does not fit in 32 bits",
		"murmur2-abs(-2147483649)":        "does not fit in 32 bits",
		"flink(0)":                        "from 1 to 32768",
		"flink(32769)":                    "from 1 to 32768",
		"spring:int,int":                  "takes one column",
		"event-hubs:int":                  "choose from string",
		"java/before":                     "write the part as before(SEP)",
		"java/before(":                    "goes in parentheses",
		"java/session(1)":                 "write the part as session",
		`java/before(\)`:                  "one of Go's escapes",
		"java/windowd":                    "its parts are windowed,",
		"java/unframed/header(h)":         "the first part",
		"spark/json/unframed:a int":       "an encoding comes last",
		"spark/json(x):a int":             "takes no parameter",
		"java@0":                          `count "0" is not a number from 1`,
		"java@-1":                         `count "-1"`,
		"java@2147483648":                 `count "2147483648"`,
		"iceberg:int,int":                 "takes one column",
		"iceberg:double":                  "does not take double",
		"spark-rdd:date":                  "choose from int, bigint, string",
		"hive-bucket-v1:timestamp":        "JVM's zone",
		"hive-bucket-v2:array<binary>":    "internal buffer",

		"spark:" + strings.Repeat("array<", 17) + "int" + strings.Repeat(">", 17): "limit of 16",
		"spark:" + strings.Repeat("int,", 5000):                                   "limit of 16384 bytes",
	} {
		if _, err := core.Parse(notation); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.40q) gave %v, want %q", notation, err, want)
		}
	}
}

func TestNotationRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		notation := "spark/json:" + drawColumns(random, 2, " ").ddl + oneOf(random, "", "@7")
		if got, err := core.Parse(notation); got.String() != notation {
			t.Fatalf("Parse(%q) = %q, %v", notation, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for notation := range canonical {
		f.Add(notation)
	}
	f.Fuzz(func(t *testing.T, notation string) {
		scheme, err := core.Parse(notation)
		if err != nil || len(notation) > 1000 {
			return
		}
		if again, err := core.Parse(scheme.String()); again.String() != scheme.String() {
			t.Errorf("%q became %q, then %q, %v", notation, scheme, again, err)
		}
	})
}
