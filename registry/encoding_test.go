package registry_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/registry"
)

// That values are Spark's is proved in compat_test/registrykeys.

func TestKeysThatCannotBePlaced(t *testing.T) {
	var (
		id       = record("Key", `id "long"`)
		message  = proto3(`message Key { int64 id = 1; string name = 2; }`)
		withMap  = proto3(`message Key { map<int32, int32> m = 1; message A { int64 id = 1; } message B { int64 id = 1; } }`)
		linked   = record("Key", `next ["null","Key"]`, `id "long"`)
		nulls    = record("Key", `list {"type":"array","items":"null"}`, `id "long"`)
		anyCount = "\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01"
	)
	for _, tc := range []struct{ schema, columns, body, want string }{
		{id, "avro:id bigint", "", `field "id": the key is cut short`},
		{id, "avro:id bigint", "\x02\x02", "1 bytes follow"},
		{id, "avro:id int", "\x80\x80\x80\x80\x10", "2147483648 is out of range for int"},
		{id, "avro:id string", "\x02", `field "id": the scheme says string, but Spark reads it as bigint`},
		{id, "avro:ID bigint", "\x02", `field "ID": record "Key" has the fields "id"`},
		{id, "protobuf:id bigint", "\x02", "the key is avro, not protobuf"},
		{`"long"`, "avro:a bigint,b bigint", "\x02", "the key is one long, and the scheme has 2 columns"},
		{record("Key", `id ["string","long"]`), "avro:id bigint", "\x02\x02", "the schema says [string, long]"},
		{record("Key", `id `+millis), "avro:id timestamp", anyCount, "out of range"},
		{linked, "avro:id bigint", strings.Repeat("\x02", 100), "deeper than the limit of 32"},
		{nulls, "avro:id bigint", anyCount, "more than the limit of 262144 values"},
		{`"string"`, "avro:key string", "\x80\x80\x08" + strings.Repeat("x", 1<<16), "over the limit of 65536"},
		{message, "protobuf:id bigint", "", "no message indexes"},
		{message, "protobuf:id bigint", "\x02\x02", "no message at index 1"},
		{message, "protobuf:id bigint", "\x00\x08\x01\x08\x02", `field "id": it is given twice`},
		{message, "protobuf:id bigint", "\x00\x0a\x00", `field "id": wire type 2`},
		{message, "protobuf:id bigint", "\x00\x12\x01\xff", `field "name": the string is not UTF-8`},
		{message, "protobuf:id bigint", "\x00\x08" + strings.Repeat("\xff", 9) + "\x00", "padded to ten bytes"},
		{withMap, "protobuf:id bigint", "\x04\x00\x02", "a Key.A or a Key.B"},
		{proto3(`import "x.proto"; message Key { X id = 1; }`), "protobuf:id bigint", "\x00", "Key.id is not defined"},
		{proto3(`enum E { A = 0; } message Key { E id = 1; }`), "protobuf:id string", "\x00\x08\x07", `enum "E" has no value 7`},
	} {
		f := newFake(t)
		scheme, key := f.open(patient).MustParse("spark/"+tc.columns), framed(f.add("t-key", tc.schema), tc.body)
		for range 2 { // the second may take the shortcut
			_, err := scheme.Hash(key)
			wantError(t, err, tc.want)
		}
	}
}

func TestKeysWithNoSchemaID(t *testing.T) {
	f := newFake(t)
	scheme := f.open(patient).MustParse("spark/avro:id bigint")
	for want, form := range map[string][2][]byte{
		"no schema registry prefix":          {[]byte("user-1")},
		"__key_schema_id holds no schema id": {framed(1, "\x02"), []byte("7")},
		"AWS Glue":                           {append([]byte{3}, make([]byte, 18)...)},
	} {
		_, err := scheme.Digest(form[0], schemaHeader(form[1]))
		wantError(t, err, want)
	}
	if hash, err := scheme.Hash(nil); hash != 42 || err != nil || f.requests.Load() > 0 {
		t.Errorf("a null key gave %d, %v, after %d requests; Spark's hash of null is 42", hash, err, f.requests.Load())
	}
}

func TestNotationsThatAreRefused(t *testing.T) {
	schemas := newFake(t).open(patient)
	for notation, want := range map[string]string{
		"spark/avro(emit.default.values):id int": "avro takes no parameter",
		"spark/protobuf(defaults):id int":        "is emit.default.values",
		"spark/unframed/avro:id int":             "leave out unframed",
	} {
		_, err := schemas.Parse(notation)
		wantError(t, err, want)
	}
}

func TestAColumnThatTheWritersSchemaLacks(t *testing.T) {
	version := func(region string) string { return record("Key", `id "long"`, "region "+region) }
	for want, later := range map[string][]string{
		"":                   {version(`"string","default":"eu"`), version(`"string"`), version(`["string","null"],"default":"eu"`)},
		"with a default":     {version(`"string"`), record("Other", `region "string","default":"eu"`)},
		"disagree on the va": {version(`"string","default":"eu"`), version(`"string","default":"us"`)},
	} {
		f := newFake(t)
		key := framed(f.add("t-key", record("Key", `id "long"`)), "\x02")
		for _, schema := range later {
			f.add("t-key", schema)
		}
		scheme := f.open(patient).MustParse("spark/avro:id bigint,region string")
		got, err := scheme.Hash(key)
		if want != "" {
			wantError(t, err, want)
		} else if typed, _ := scheme.HashValues(core.Int(1), core.String("eu")); got != typed || err != nil {
			t.Errorf("got %d, %v; want %d", got, err, typed)
		}
	}
}

func TestPartsAndOtherSystems(t *testing.T) {
	f := newFake(t)
	schemas := f.open(patient)
	key := framed(f.add("t-key", record("Key", `id ["null","int"]`)), "\x02\xf6\x01")
	for name, suffix := range map[string]string{"spark/windowed": "12345678", "iceberg": "", "hive-bucket-v2": "", "debezium": ""} {
		scheme := schemas.MustParse(name + "/avro:id int")
		want, err := scheme.HashValues(core.Int(123))
		check(t, err)
		_, wantNull := scheme.HashValues(core.Null())
		for range 2 {
			if got, err := scheme.Hash(append(key, suffix...)); got != want || err != nil {
				t.Errorf("%s gave %d, %v; want %d", name, got, err, want)
			}
			if _, err := scheme.Hash(framed(1, "\x00"+suffix)); (err == nil) != (wantNull == nil) {
				t.Errorf("%s of a null gave %v; want %v", name, err, wantNull)
			}
		}
	}
}

func ExampleFromFile() {
	schemas, err := registry.FromFile("testdata/key.avsc")
	if err != nil {
		panic(err)
	}
	scheme := schemas.MustParse("spark/avro:id bigint")
	fmt.Println(scheme.Partition([]byte{0, 0, 0, 0, 7, 0x02}, 4)) // schema 7, id 1
	fmt.Println(scheme.Partition([]byte{0, 0, 0, 0, 9, 0x02}, 4)) // schema 9, id 1
	// Output:
	// 1 <nil>
	// 1 <nil>
}
