package schema

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/core"
)

var formats = []Format{Avro, Protobuf, JSON}

// seeds are by format: a schema, and a key in JSON.
var seeds = []struct {
	format       uint8
	schema, json string
}{
	{0, `{"type":"record","name":"K","fields":[{"name":"a","type":"string"},{"name":"b","type":"long"}]}`, `{"a":"tenant","b":123456789}`},
	{0, `{"type":"record","name":"K","fields":[{"name":"a","type":["int","null"]},{"name":"b","type":["null","bytes"]},{"name":"c","type":"int"}]}`, `{"a":-70000,"b":"bytes","c":1}`},
	{0, `{"type":"record","name":"n.K","aliases":["J"],"fields":[{"name":"a","type":{"type":"array","items":["null","K"]},"default":[null]},
		{"name":"b","type":{"type":"map","values":{"type":"enum","name":"E","symbols":["X","Y"]}}},{"name":"c","type":["float","double"]},
		{"name":"d","type":{"type":"fixed","name":"F","size":9,"logicalType":"decimal","precision":20,"scale":2}},{"name":"e","type":"boolean"},
		{"name":"f","type":{"type":"long","logicalType":"timestamp-millis"}}]}`, `{"b":{"k":"Y"},"c":0.5,"d":-1.5,"e":true,"f":"2024-01-01T00:00:00Z"}`},
	{0, `{"type":"bytes","logicalType":"decimal","precision":5}`, `-129`},
	{0, `["null","long"]`, `5`},
	{1, `syntax = "proto3"; message K { string a = 1; int64 b = 2; }`, `{"a":"tenant","b":123456789}`},
	{1, `syntax = "proto3"; message K { sint32 a = 1; optional bytes b = 2; int32 c = 3; optional uint64 d = 15; }`, `{"a":-5,"b":"YQ==","c":-1,"d":0}`},
	{1, `syntax = "proto2"; import "google/protobuf/timestamp.proto"; enum E { X = 1; Y = 2; } message K { repeated K a = 1; map<int32, string> b = 2;
		oneof o { float c = 3; fixed64 d = 4; } optional E e = 5 [default = Y]; repeated sfixed32 f = 600 [packed = true]; optional google.protobuf.Timestamp g = 7; }`,
		`{"a":[{"d":1}],"b":{"1":"x"},"c":0.5,"f":[1,2],"g":"2024-01-01T00:00:00Z"}`},
	{2, `{"title":"K","properties":{"a":{"type":"array","items":{"$ref":"#"}},"b":{"type":["null","string"],"default":"x"}}}`, `{"a":[{"b":"\n"}],"c":[1.5e3,true,null]}`},
}

func parseSeed(format uint8, text string) (*Type, *Writer, error) {
	s, err := Parse(formats[int(format)%len(formats)], []Source{{Text: text}})
	if err != nil {
		return nil, nil, err
	}
	t, err := s.Type("")
	if err != nil {
		return nil, nil, err
	}
	w, err := NewWriter(s)
	return t, w, err
}

// schemeFor returns one that has all of a type's columns: with emitDefaults, backwards.
func schemeFor(t *Type, emitDefaults, withShortcut bool) (core.Scheme, error) {
	columns := slices.Clone(t.columns())
	if emitDefaults {
		slices.Reverse(columns)
	}
	return core.Parse("spark/test:"+strings.Join(columns, ","), core.Encoding{
		Name: "test",
		NewDecoderWithShortcut: func(_ string, columns []core.Column) (_ core.Decoder, shortcut core.Shortcut, _ error) {
			p, err := t.Project(Query{Columns: columns, EmitDefaults: emitDefaults})
			if withShortcut && p.Flat != nil {
				shortcut = func(key []byte, _ core.Headers, hasher *core.Hasher) (uint32, bool) {
					return p.Flat.Hash(key, 0, hasher, hasher.Seed())
				}
			}
			return func(key []byte, _ core.Headers, scratch *core.Scratch) ([]core.Value, error) {
				return p.Read(key, scratch)
			}, shortcut, err
		},
	})
}

// checker returns a test that the shortcut agrees with the decoder, and that
// rewriting a key keeps its hash and identity and is done once it is done.
func checker(from *Type, to *Type, w *Writer) func(t *testing.T, body []byte) {
	var id Identifier
	id.Prefer(to.Schema)
	var pairs [][2]core.Scheme
	for _, emitDefaults := range []bool{false, true} {
		if full, err := schemeFor(from, emitDefaults, false); err == nil && from.Format != JSON {
			quick, _ := schemeFor(from, emitDefaults, true)
			pairs = append(pairs, [2]core.Scheme{full, quick})
		}
	}
	return func(t *testing.T, body []byte) {
		body = append([]byte{}, body...) // not null
		for _, pair := range pairs {
			want, wantErr := pair[0].Hash(body)
			if got, err := pair[1].Hash(body); got != want || (err == nil) != (wantErr == nil) {
				t.Fatalf("the shortcut gave %d, %v; the decoder %d, %v", got, err, want, wantErr)
			}
		}
		identity, readErr := id.Append(nil, from, body)
		rewritten, err := w.AppendRewritten([]byte{}, from, to, body)
		if err != nil || len(rewritten) > MaxKey {
			return
		}
		if got, err := id.Append(nil, to, rewritten); readErr != nil || err != nil || !bytes.Equal(got, identity) {
			t.Fatalf("%q has the identity %q, %v; it was %q, %v", rewritten, got, err, identity, readErr)
		}
		if again, err := w.AppendRewritten(nil, to, to, rewritten); err != nil || !bytes.Equal(again, rewritten) {
			t.Fatalf("%q was rewritten again as %q, %v", rewritten, again, err)
		}
		for _, pair := range pairs {
			want, _ := pair[0].Hash(body)
			if got, _ := pair[0].Hash(rewritten); got != want {
				t.Fatalf("%q has the hash %d; it was %d", rewritten, got, want)
			}
		}
	}
}

func FuzzBodies(f *testing.F) {
	var checks []func(*testing.T, []byte)
	for i, seed := range seeds {
		from, _, err := parseSeed(seed.format, seed.schema)
		if err != nil {
			f.Fatal(err)
		}
		to, w, _ := parseSeed(seed.format, seed.schema+" ")
		body, err := w.AppendFromJSON(nil, to, []byte(seed.json))
		if err != nil {
			f.Fatal(err)
		}
		checks = append(checks, checker(from, to, w))
		for at := range body {
			f.Add(uint8(i), body[:at])
			for _, b := range []byte{body[at], 0, 2, 0x80, 0xff} {
				f.Add(uint8(i), append(append(bytes.Clone(body[:at]), b), body[at+1:]...))
			}
		}
	}
	f.Fuzz(func(t *testing.T, seed uint8, body []byte) { checks[int(seed)%len(checks)](t, body) })
}

func FuzzSchemasAndJSON(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed.format, seed.schema, seed.json)
	}
	f.Fuzz(func(t *testing.T, format uint8, text, json string) {
		typ, w, err := parseSeed(format, text)
		if err != nil {
			return
		}
		check := checker(typ, typ, w)
		check(t, []byte(json))
		body, err := w.AppendFromJSON(nil, typ, []byte(json))
		if err != nil || len(body) > MaxKey {
			return
		}
		if _, _, err := typ.Describe(body); err != nil && !strings.Contains(err.Error(), "limit") {
			t.Fatalf("%q, which was just written, cannot be read: %v", body, err)
		}
		check(t, body)
	})
}
