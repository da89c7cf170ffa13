package registrykeys

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
)

// Cases are put to the real serializers, and their keys to Spark.
var Cases = []Case{
	avroTable("avro primitives",
		column{"boolean", `"boolean"`, `true|false`},
		column{"int", `"int"`, `0|1|-1|64|2147483647|-2147483648`},
		column{"long", `"long"`, `123|0|-65|9223372036854775807|-9223372036854775808|4294967296`},
		column{"float", `"float"`, `0.1|0|-0.0|"NaN"|"-Infinity"|3.4e38|1e-45`},
		column{"double", `"double"`, `0.1|0|-0.0|"NaN"|"Infinity"|1e308|5e-324`},
		column{"string", `"string"`, `"ab"|""|"é日本😀"|"\u0000"|"` + strings.Repeat("long ", 30) + `"`},
		column{"bytes", `"bytes"`, `"ab"|""|"\u0000ÿ\u0080"`},
	),
	avroTable("avro two fields",
		column{"tenant", `"string"`, `"acme"|""|"é"|"` + strings.Repeat("x", 64) + `"`},
		column{"id", `"long"`, `123|0|-1|9223372036854775807|-9223372036854775808`},
	),
	avroTable("avro nullable fields",
		column{"tenant", `["null","string"]`, `"acme"|null|""`},
		column{"id", `["long","null"]`, `null|123|0|-1`},
		column{"n", `["null","int"]`, `-2147483648|null`},
		column{"raw", `"bytes"`, `"ÿ"|""`},
	),
	avroTable("avro unions",
		column{"integers", `["int","long"]`, `1|4294967296|{"long":1}`},
		column{"maybe", `["null","long","int"]`, `null|7|{"int":7}`},
		column{"floats", `["float","double"]`, `0.1|{"float":0.1}|{"double":1.5}`},
		column{"one", `["string"]`, `"a"`},
		column{"either", `["null","string","long"]`, `"a"|5|null|{"string":"5"}`},
		column{"owner", "[" + record("Customer", `id "long"`) + "," + record("Shop", `id "long"`) + "]", `{"Shop":{"id":1}}|{"Customer":{"id":1}}`},
	),
	avroTable("avro named types",
		column{"enum", `{"type":"enum","name":"Colour","symbols":["RED","GREEN","BLUE"]}`, `"RED"|"BLUE"`},
		column{"again", `["null","Colour"]`, `"GREEN"|null|"RED"`},
		column{"fixed", `{"type":"fixed","name":"Three","size":3}`, `"abc"|"\u0000ÿ\u0001"`},
		column{"uuid", `{"type":"string","logicalType":"uuid"}`, `"123e4567-e89b-12d3-a456-426614174000"`},
		column{"unknown", `{"type":"long","logicalType":"made-up"}`, `5`},
	),
	avroTable("avro decimals",
		column{"small", `{"type":"bytes","logicalType":"decimal","precision":10,"scale":2}`, `12.5|0|-0.01|1.28|-1.29|99999999.99`},
		column{"whole", `{"type":"bytes","logicalType":"decimal","precision":18}`, `999999999999999999|-999999999999999999|100`},
		column{"wide", `{"type":"bytes","logicalType":"decimal","precision":38,"scale":10}`, `1|-9999999999999999999999999999.9999999999|0|922337203.6854775808`},
		column{"fixed", `{"type":"fixed","name":"D","size":9,"logicalType":"decimal","precision":20,"scale":3}`, `-1.5|0|99999999999999999.999`},
	),
	avroTable("avro times",
		column{"date", logical("int", "date"), `"2024-02-29"|0|-1|"0001-01-01"|"1582-10-04"|"9999-12-31"|"1969-12-30"`},
		column{"millis", logical("long", "timestamp-millis"), `"2024-02-29T12:00:00.123Z"|0|-1|"1500-01-01T00:00:00+02:00"|253402300799999`},
		column{"micros", logical("long", "timestamp-micros"), `"1969-12-31T23:59:59.999999Z"|1709208000123456|-62135596800000000`},
		column{"nanos", logical("long", "timestamp-nanos"), `1709208000123456789|-1`},
		column{"local_millis", logical("long", "local-timestamp-millis"), `"2024-02-29T12:00:00.123"|-1`},
		column{"local_micros", logical("long", "local-timestamp-micros"), `"2024-02-29T12:00:00.123456"|-1|0`},
		column{"local_nanos", logical("long", "local-timestamp-nanos"), `1709208000123456789`},
		column{"time_millis", logical("int", "time-millis"), `"12:34:56.789"|0|86399999`},
		column{"time_micros", logical("long", "time-micros"), `"12:34:56.789012"|86399999999`},
	),
	avroTable("avro nested",
		column{"tags", `{"type":"map","values":"int"}`, `{}|{"a":1}`},
		column{"list", `{"type":"array","items":["null","long"]}`, `[1,null,3]|[]|[null]`},
		column{"address", `["null",` + record("Address", `zip "int"`, `lines {"type":"array","items":"string"}`) + `]`, `{"zip":1,"lines":["a","b"]}|null|{"lines":[],"zip":2}`},
		column{"grid", `{"type":"array","items":{"type":"array","items":"double"}}`, `[[1.5],[],[2,3]]|[]`},
	),
	{Name: "avro string", Versions: []Version{{`{"type":"string"}`, values(`"ab"|""|"é"`)}, {Schema: `["null","string"]`}}},
	{Name: "avro bytes", Versions: []Version{{`{"type":"bytes"}`, values(`"ab"|"\u0000"|""`)}}},
	{Name: "avro long", Versions: []Version{{`{"type":"int"}`, values(`123|0|-1`)}, {Schema: `{"type":"long"}`}}},
	{
		Name:       "avro references",
		References: map[string]string{"com.acme.Tenant": record("com.acme.Tenant", `name "string"`)},
		Versions:   []Version{{record("com.acme.Key", `tenant "com.acme.Tenant"`, `id "long"`), values(`{"tenant":{"name":"a"},"id":1}`)}},
	},
	{
		Name: "avro evolution",
		Versions: []Version{
			{record("com.acme.Key", `id "int"`, `name "string"`, `colour `+colours("RED", "BLUE")), values(
				`{"id":1,"name":"a","colour":"RED"}|{"id":-70000,"name":"","colour":"BLUE"}`)},
			{Schema: record("com.acme.Key", `id "int","doc":"Only this is new."`, `name "string"`, `colour `+colours("RED", "BLUE"))},
			{Schema: record("com.acme.Key", `colour `+colours("BLUE", "GREEN", "RED"), `region "string","default":"eu"`, `name "string"`, `id "long"`)},
			{record("com.acme.Key", `note ["null","string"],"default":null`, `id ["null","long"]`, `label "bytes","aliases":["name"]`,
				`region "string","default":"eu"`, `colour `+colours("BLUE", "GREEN", "RED"), `since `+logical("int", "date")+`,"default":19000`,
				`place `+record("Place", `floor "int","default":3`, `rooms {"type":"array","items":"int"}`)+`,"default":{"rooms":[1,2]}`), values(
				`{"id":1,"label":"a","colour":"RED"}|{"id":-70000,"label":"","colour":"BLUE"}`)},
		},
	},
	{
		Name: "avro dropped field",
		Versions: []Version{
			{record("Key", `gone {"type":"array","items":"string"},"default":[]`, `id "long"`), values(`{"id":1}|{"id":2}`)},
			{Schema: record("Key", `id "long"`)},
		},
	},
	{
		Name: "avro new units", SparkCannotResolve: true,
		Versions: []Version{
			{record("Key", `at `+logical("long", "timestamp-millis"), `price {"type":"bytes","logicalType":"decimal","precision":5,"scale":2}`), values(
				`{"at":"2024-02-29T12:00:00.123Z","price":1.5}|{"at":"1969-01-01T00:00:00Z","price":-999.99}`)},
			{Schema: record("Key", `at `+logical("long", "timestamp-micros"), `price {"type":"fixed","name":"D","size":4,"logicalType":"decimal","precision":9,"scale":2}`)},
		},
	},

	protoTable("protobuf integers", "",
		column{"i32", "int32", `123|0|-1|2147483647|-2147483648`},
		column{"i64", "int64", `0|123|"-9223372036854775808"|"9223372036854775807"`},
		column{"u32", "uint32", `4294967295|0|2147483648|1`},
		column{"u64", "uint64", `"18446744073709551615"|1|0|"9223372036854775808"`},
		column{"s32", "sint32", `-2147483648|0|2147483647`},
		column{"s64", "sint64", `-1|"9223372036854775807"|0`},
		column{"f32", "fixed32", `4294967295|0|7`},
		column{"f64", "fixed64", `"18446744073709551615"|0|7`},
		column{"sf32", "sfixed32", `-1|0|7`},
		column{"sf64", "sfixed64", `-1|0|7`},
	),
	protoTable("protobuf two fields", "",
		column{"tenant", "string", `"acme"|""|"é"|"` + strings.Repeat("x", 128) + `"`},
		column{"id", "int64", `123|0|-1|"9223372036854775807"|300`},
	),
	protoTable("protobuf plain fields", "",
		column{"n", "int32", `-1|0|2147483647`},
		column{"u", "uint32", `0|4294967295`},
		column{"raw", "bytes", `"/w=="|""`},
		column{"id", "optional sint64", `0|null|-5`},
		column{"name", "optional string", `null|""|"a"|"b"`},
	),
	protoTable("protobuf others", `enum Colour { NONE = 0; RED = 1; BLUE = -5; }`,
		column{"b", "bool", `true|false`},
		column{"f", "float", `0.1|0|-0.0|"NaN"|"Infinity"`},
		column{"d", "double", `0|0.1|"NaN"|-0.0|"-Infinity"`},
		column{"s", "string", `"é日本😀"|""|"ab"`},
		column{"raw", "bytes", `"AP+A"|""`},
		column{"colour", "Colour", `"RED"|"NONE"|"BLUE"`},
		column{"maybe", "optional int64", `0|null|5`},
		column{"maybe_colour", "optional Colour", `null|"NONE"`},
		column{"colours", "repeated Colour", `["BLUE","NONE"]|[]`},
	),
	protoTable("protobuf well-known types",
		`import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto"; import "google/protobuf/wrappers.proto";`,
		column{"at", "google.protobuf.Timestamp", `"2024-02-29T12:00:00.123456789Z"|null|"1970-01-01T00:00:00Z"|"1969-12-31T23:59:59.999999999Z"|"0001-01-01T00:00:00Z"`},
		column{"took", "google.protobuf.Duration", `"1.000001999s"|"-1.000001999s"|"0s"|null`},
		column{"wrapped", "google.protobuf.Int64Value", `5|0|null`},
		column{"text", "google.protobuf.StringValue", `""|"a"`},
	),
	protoTable("protobuf nested", `message Address { int32 zip = 1; repeated string lines = 2; }`,
		column{"tags", "map<string, int32>", `{}|{"a":1}|{"":0}`},
		column{"packed", "repeated sint32", `[1,-2,0]|[]`},
		column{"floats", "repeated double", `[]|[0,1.5]`},
		column{"address", "Address", `{"zip":1,"lines":["a",""]}|null|{}`},
		column{"addresses", "repeated Address", `[{},{"zip":2,"lines":["` + strings.Repeat("y", 130) + `"]}]|[]`},
	),
	{
		Name: "protobuf 2", Type: sr.TypeProtobuf, Message: "Key",
		Versions: []Version{{`syntax = "proto2"; enum Size { SMALL = 1; LARGE = 2; }
			message Key { required int64 id = 3; optional string region = 1 [default = "eu"]; optional int32 n = 2; optional Size size = 9;
			optional Size usual = 10 [default = LARGE]; repeated int32 loose = 4; repeated int32 tight = 5 [packed = true]; }`,
			values(`{"id":0}|{"id":1,"region":"","n":0,"size":"SMALL","usual":"SMALL","loose":[1,2],"tight":[1,2]}`)}},
	},
	{
		Name: "protobuf edition", Type: sr.TypeProtobuf, Message: "Key",
		Versions: []Version{{`edition = "2023"; message Key { int64 id = 1; string name = 2 [features.field_presence = IMPLICIT]; repeated int32 list = 3; }`,
			values(`{"id":0,"name":""}|{}|{"id":1,"name":"a","list":[1,2]}`)}},
	},
	{
		Name: "protobuf oneof", Type: sr.TypeProtobuf, Message: "Key",
		Versions: []Version{{`syntax = "proto3"; message Key { string last = 20; oneof id { int64 number = 2; string text = 30; } int32 first = 1; }`,
			values(`{"number":0,"last":"z","first":1}|{"text":"","last":"z"}|{}|{"number":5}`)}},
	},
	{
		Name: "protobuf second message", Type: sr.TypeProtobuf, Message: "acme.Second",
		Versions: []Version{{`syntax = "proto3"; package acme; message First { string id = 1; } message Second { int64 id = 1; }`, values(`{"id":123}|{}`)}},
	},
	{
		Name: "protobuf nested message", Type: sr.TypeProtobuf, Message: "acme.Second.Inner", SparkMessage: "acme.Outer",
		Versions: []Version{
			{`syntax = "proto3"; package acme; message First {} message Second { message Inner { int64 id = 1; } }`, values(`{"id":123}|{}`)},
			{Schema: `syntax = "proto3"; package acme; message Second { message A {} message B {} message Inner { int64 id = 1; } } message Outer { int64 id = 1; }`},
		},
	},
	{
		Name: "protobuf references", Type: sr.TypeProtobuf, Message: "acme.Key",
		References: map[string]string{"tenant.proto": `syntax = "proto3"; package acme.common; message Tenant { string name = 1; }`},
		Versions: []Version{{`syntax = "proto3"; package acme; import "tenant.proto"; message Key { common.Tenant tenant = 1; int64 id = 2; }`,
			values(`{"tenant":{"name":"a"},"id":1}`)}},
	},
	{
		Name: "protobuf from Kafka Connect", Type: sr.TypeProtobuf, Message: "Key",
		Versions: []Version{{`syntax = "proto3"; import "confluent/meta.proto"; import "confluent/type/decimal.proto";
			import "google/type/date.proto"; import "google/type/timeofday.proto";
			message Key { int32 id = 1 [(confluent.field_meta) = { params: [{ key: "connect.type", value: "int16" }] }];
			confluent.type.Decimal price = 2; google.type.Date day = 3; google.type.TimeOfDay time = 4; }`,
			values(`{"id":1,"price":{"value":"BOI=","precision":4,"scale":2},"day":{"year":2024,"month":2,"day":29},"time":{"hours":1,"minutes":2,"seconds":3,"nanos":4}}`)}},
	},
	{
		Name: "protobuf evolution", Type: sr.TypeProtobuf, Message: "Key",
		Versions: []Version{
			{`syntax = "proto3"; message Key { int32 id = 1; string name = 2; uint32 count = 3; }`, values(
				`{"id":1,"name":"a","count":4294967295}|{"id":-7}|{}`)},
			{Schema: `syntax = "proto3"; message Key { string region = 4; string name = 2; int64 id = 1; uint64 count = 3; }`},
			{`syntax = "proto3"; enum Size { ANY = 0; } message Other {}
				message Key { int64 id = 1; string label = 2; uint64 count = 3; string region = 4; optional int32 shard = 5; Size size = 6; repeated int32 list = 7; }`, values(
				`{"id":1,"label":"a","count":4294967295}|{"id":-7}|{}`)},
		},
	},

	{
		Name: "json schema", Type: sr.TypeJSON,
		Versions: []Version{
			{`{"title":"Key","type":"object","properties":{"tenant":{"type":"string"},"id":{"type":"integer"}}}`, values(
				`{"tenant": "a", "id": 1}|{"tenant": "\u00e9\/\"\\\b\n\u001f😀", "id": -9223372036854775808}`)},
			{Schema: `{"title":"Key","description":"Only this is new.","type":"object","properties":{"tenant":{"type":"string"},"id":{"type":"integer"}}}`},
			{`{"$schema":"http://json-schema.org/draft-04/schema#","title":"Key","type":"object","additionalProperties":false,
				"properties":{"id":{"type":"integer"},"region":{"type":"string","default":"eu"},"tenant":{"type":"string"}}}`, values(
				`{"id": 1, "region": "eu", "tenant": "a"}|{"id": -9223372036854775808, "region": "eu", "tenant": "é/\"\\\b\n\u001f😀"}`)},
		},
		JSONColumns: "id bigint,tenant string",
	},
	{
		Name: "json schema references", Type: sr.TypeJSON,
		References: map[string]string{"tenant.json": `{"type":"object","properties":{"name":{"type":"string"}}}`},
		Versions: []Version{
			{`{"type":"object","properties":{"tenant":{"$ref":"tenant.json"},"id":{"type":"integer"}}}`, values(`{"id":1,"tenant":{"name":"a"}}`)},
			{Schema: `{"type":"object","required":["id"],"properties":{"tenant":{"$ref":"tenant.json"},"id":{"type":"integer"}}}`},
		},
		JSONColumns: "tenant struct<name:string>,id bigint",
	},
}

func values(list string) []string { return strings.Split(list, "|") }

func logical(typ, name string) string { return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, typ, name) }

func colours(symbols ...string) string {
	return `{"type":"enum","name":"Colour","symbols":["` + strings.Join(symbols, `","`) + `"]}`
}

// record takes fields as `name type`, where the type is JSON and may have more attributes after it.
func record(name string, fields ...string) string {
	texts := make([]string, len(fields))
	for i, f := range fields {
		fieldName, typ, _ := strings.Cut(f, " ")
		texts[i] = fmt.Sprintf(`{"name":%q,"type":%s}`, fieldName, typ)
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(texts, ","))
}

// A column is a field, and values for it in JSON with | between them.
type column struct{ name, typ, values string }

// rows gives objects in which each value of each column occurs.
func rows(columns []column) (objects []string) {
	for row, more := 0, true; more; row++ {
		var members []string
		more = false
		for _, c := range columns {
			list := values(c.values)
			members = append(members, fmt.Sprintf("%q:%s", c.name, list[row%len(list)]))
			more = more || row+1 < len(list)
		}
		objects = append(objects, "{"+strings.Join(members, ",")+"}")
	}
	return objects
}

func avroTable(name string, columns ...column) Case {
	var fields []string
	for _, c := range columns {
		fields = append(fields, c.name+" "+c.typ)
	}
	return Case{Name: name, Versions: []Version{{record("Key", fields...), rows(columns)}}}
}

func protoTable(name, preamble string, columns ...column) Case {
	var fields []string
	for i, c := range columns {
		fields = append(fields, fmt.Sprintf("%s %s = %d;", c.typ, c.name, i+1))
	}
	schema := fmt.Sprintf(`syntax = "proto3"; %s message Key { %s }`, preamble, strings.Join(fields, " "))
	return Case{Name: name, Type: sr.TypeProtobuf, Message: "Key", Versions: []Version{{schema, rows(columns)}}}
}
