package registry_test

import (
	"bytes"
	"context"
	"reflect"
	"testing"

	"github.com/keyplace/keyplace/registry"
)

// A sample is a key, as JSON under a schema.
type sample struct{ schema, json string }

func (f *fake) serializer(tb testing.TB, schemas *registry.Schemas, schema string) *registry.Serializer {
	tb.Helper()
	z, err := schemas.Serializer(context.Background(), registry.Target{ID: f.add("t-key", schema)})
	check(tb, err)
	return z
}

func (f *fake) write(tb testing.TB, schemas *registry.Schemas, s sample) []byte {
	tb.Helper()
	key, _, err := f.serializer(tb, schemas, s.schema).FromJSON([]byte(s.json))
	check(tb, err)
	return key
}

const (
	millis = `{"type":"long","logicalType":"timestamp-millis"}`
	micros = `{"type":"long","logicalType":"timestamp-micros"}`
)

func TestIdentity(t *testing.T) {
	var (
		id        = record("a.Key", `id "long"`)
		inEU      = record("a.Key", `id "long"`, `region "string","default":"eu"`)
		inUS      = record("a.Key", `region "string","default":"us"`, `id "long"`)
		anywhere  = record("a.Key", `id "long"`, `region "string"`)
		twoTexts  = record("Pair", `a "string"`, `b "string"`)
		message   = proto3(`message Key { int64 id = 1; }`)
		withMore  = proto3(`message Key { int32 id = 1; string region = 2; optional int32 shard = 3; repeated int32 tags = 4; }`)
		object    = `{"title":"Key","properties":{"id":{"type":"integer"},"name":{}}}`
		newObject = `{"title":"Key","properties":{"id":{"type":"number"},"region":{"default":"eu"}}}`
	)
	// The samples of a group are one key, and no two groups of a case are.
	for name, groups := range map[string][][]sample{
		"avro": {
			{
				{id, `{"id":1}`}, {inEU, `{"id":1}`}, {inUS, `{"id":1,"region":"eu"}`}, {anywhere, `{"id":1,"region":"eu"}`},
				{record("a.Key", `id ["null","int"]`, `note ["null","string"]`), `{"id":1}`},
				{record("a.Key", `customer "double","aliases":["id"]`), `{"customer":1}`},
				{`{"type":"record","name":"b.New","aliases":["a.Key"],"fields":[{"name":"id","type":"long"}]}`, `{"id":1}`},
			},
			{{inUS, `{"id":1}`}, {inEU, `{"id":1,"region":"us"}`}},
			{{inEU, `{"id":1,"region":""}`}},
			{{id, `{"id":-1}`}},
			{{record("a.OrderKey", `id "long"`), `{"id":1}`}},
			{{record("b.Key", `id "long"`), `{"id":1}`}},
			{{twoTexts, `{"a":"x","b":""}`}},
			{{twoTexts, `{"a":"","b":"x"}`}},
			{{`"long"`, `1`}, {`["null","int"]`, `1`}},
			{{`"string"`, `"1"`}, {`"bytes"`, `"1"`}},
			{{millis, `-1500`}, {micros, `-1500000`}},
			{{micros, `-1500001`}},
			{{`{"type":"bytes","logicalType":"decimal","precision":5,"scale":1}`, `1.5`}, {`{"type":"fixed","name":"D","size":9,"logicalType":"decimal","precision":20,"scale":3}`, `1.5`}},
			{{`{"type":"bytes","logicalType":"decimal","precision":5,"scale":1}`, `15`}},
		},
		"protobuf": {
			{{message, `{"id":1}`}, {withMore, `{"id":1}`}, {proto3(`message Key { sint64 customer = 1; }`), `{"customer":1}`}},
			{{withMore, `{"id":1,"shard":0}`}},
			{{withMore, `{"id":1,"tags":[0]}`}},
			{{message, `{}`}, {withMore, `{"id":0}`}},
			{{message, `{"id":-1}`}},
			{{proto3(`message Key { uint64 id = 1; }`), `{"id":"18446744073709551615"}`}},
			{{proto3(`message OrderKey { int64 id = 1; }`), `{"id":1}`}},
		},
		"json": {
			{{object, `{"id":10,"name":"é"}`}, {object, `{"name":"\u00e9","id":1e1}`}, {newObject, `{"region":"eu","id":10.0,"name":"é","other":null}`}},
			{{newObject, `{"region":"us","id":10,"name":"é"}`}},
			{{object, `{"id":9007199254740992}`}},
			{{object, `{"id":9007199254740993}`}},
			{{`{"title":"OrderKey","properties":{}}`, `{"id":9007199254740993}`}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t)
			schemas, seen := f.open(patient), map[string]int{}
			for group, samples := range groups {
				for i, s := range samples {
					identity, err := schemas.AppendIdentity(nil, f.write(t, schemas, s), nil)
					check(t, err)
					if first, ok := seen[string(identity)]; ok != (i > 0) || ok && first != group {
						t.Errorf("%v of group %d: seen before is %t, in group %d", s, group, ok, first)
					}
					seen[string(identity)] = group
				}
			}
		})
	}
}

func TestIdentityLooksThroughFramingAndAMapsOrder(t *testing.T) {
	f := newFake(t)
	schemas, id := f.open(patient), f.add("t-key", `{"type":"map","values":"int"}`)
	const ab, ba = "\x04\x02a\x02\x02b\x04\x00", "\x02\x02b\x04\x01\x06\x02a\x02\x00"
	want, err := schemas.AppendIdentity([]byte("x"), framed(id, ab), nil)
	check(t, err)
	for _, form := range [][2][]byte{{framed(id, ba)}, {append(guid(id).AppendPrefix(nil), ab...)}, {[]byte(ab), guid(id).AppendPrefix(nil)}} {
		if got, err := schemas.AppendIdentity([]byte("x"), form[0], schemaHeader(form[1])); err != nil || !bytes.Equal(got, want) || got[0] != 'x' {
			t.Errorf("%q gave %q, %v; want %q", form, got, err, want)
		}
	}
}

func TestDescribe(t *testing.T) {
	f := newFake(t)
	schemas := f.open(patient)
	either := "[" + record("a.CustomerKey", `id "long"`) + "," + record("a.OrderKey", `n "int"`) + "]"
	for s, want := range map[sample]registry.Description{
		{record("a.Key", `id "long"`, `m {"type":"map","values":"int"}`, `next ["null","Key"]`, `interval "int"`), `{"id":1,"m":{},"interval":1}`}: {
			Encoding: "avro", Name: "a.Key", Columns: []string{"id bigint", "`interval` int"},
		},
		{`"string"`, `"x"`}: {Encoding: "avro", Name: "string", Columns: []string{"key string"}},
		{either, `{"n":1}`}: {Encoding: "avro", Name: "a.OrderKey"},
		{proto3(`package a; message Key { map<string, int32> m = 1; uint32 id = 2; }`), `{}`}: {Encoding: "protobuf", Name: "a.Key", Columns: []string{"id int"}},
		{`{"title":"Key","properties":{"pk.id":{"$ref":"#/$defs/id"},"any":{},"name":{"oneOf":[{"type":"null"},{"type":"string"}]}},"$defs":{"id":{"type":["integer","null"]}}}`, `{}`}: {
			Encoding: "json", Name: "Key", Columns: []string{"`pk.id` bigint", "name string"},
		},
	} {
		got, err := schemas.Describe(f.write(t, schemas, s), nil)
		want.ID.ID = uint32(len(f.versions))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestABigEndianNumberIsNotDescribed(t *testing.T) {
	f := newFake(t)
	f.add("t-key", record("Key", `id "long"`))
	_, err := f.open(patient).Describe([]byte{0, 0, 0, 0, 1, 2, 3, 4}, nil)
	wantError(t, err, "2 bytes follow")
}
