package identity

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
)

const (
	id7  = "\x00\x00\x00\x00\x07"
	uuid = "0123456789abcdef"
)

func read(tb testing.TB, r *Reader, key string, headers core.Headers) (identity, form string) {
	tb.Helper()
	s, err := r.Read([]byte(key), headers)
	if err != nil {
		tb.Fatal(err)
	}
	return string(s.Identity), s.Form.Name
}

func TestSpellingsOfOneKeyAndOfNoOther(t *testing.T) {
	var compressed bytes.Buffer
	w := zlib.NewWriter(&compressed)
	_, _ = w.Write([]byte("\x04ab"))
	_ = w.Close()

	r, owners := NewReader(nil), map[string]int{}
	for i, spellings := range [][]string{
		{"ab", `"ab"`, `"\u0061b"`, id7 + "\x04ab", "\x01" + uuid + "\x04ab", "\x03\x00" + uuid + "\x04ab", "\x03\x05" + uuid + compressed.String(), `{"schema":{"type":"string"},"payload":"ab"}`},
		{`{"a":1,"b":{"c":"x","d":[1,2]}}`, "{ \"b\": {\"d\": [1, 2], \"c\": \"x\"},\n\"a\": \"1\" }\n", id7 + `{"b":{"d":[1,2],"c":"x"},"a":1}`,
			`{"payload":{"a":1,"b":{"c":"x","d":[1,2]}},"schema":null}`, `"{\"a\":1,\"b\":{\"c\":\"x\",\"d\":[1,2]}}"`},
		{`{"a":1,"b":{"c":"x","d":[2,1]}}`}, {`{"a":1,"b":2}`}, {`{"a":2,"b":1}`}, {`{"a":1,"b":2,"b":2}`}, {`{"a1":"","b":2}`},
		{`{"a":null}`}, {`{"a":"null"}`}, {`{"a":"x y"}`}, {`{"a":"xy"}`}, {`[1,23]`}, {`[12,3]`}, {`[[1],23]`},
		{`{"schema":"mine","payload":"ab"}`}, {`{"schema":{},"payload":"ab","more":1}`},
		{"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", `"A0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`},
		{"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1x"}, {"A0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1x"},
		{" ab"}, {"AB"}, {`"ab`}, {`"ab" x`}, {`{"a":1,"b":2} x`}, {`{"a":1,"b":2`},
		{"\x00\x00\x00\x00\x00\x04ab"}, // a small long has the id 0
		{strings.Repeat("[", 100) + strings.Repeat("]", 100)},
	} {
		want, _ := read(t, r, spellings[0], nil)
		if other, taken := owners[want]; taken {
			t.Errorf("%q has the identity of row %d", spellings[0], other)
		}
		owners[want] = i
		for _, key := range spellings[1:] {
			if got, _ := read(t, r, key, nil); got != want {
				t.Errorf("%q is not %q", key, spellings[0])
			}
		}
	}
}

func TestAProtobufKeyIsTheSameWithItsPrefixInAHeader(t *testing.T) {
	r := NewReader(nil)
	want, _ := read(t, r, id7+"\x02\x02\x08\x7b", nil)
	got, form := read(t, r, "\x08\x7b", &record.Record{Headers: record.Headers{}.Append(core.SchemaIDHeader, []byte("\x01"+uuid+"\x02\x02"))})
	if got != want || form != "schema GUID 30313233-3435-3637-3839-616263646566, in a header" {
		t.Errorf("got %q as %s, want %q", got, form, want)
	}
}

func TestFormsAreNamedForWhatSetsThemApart(t *testing.T) {
	r := NewReader(nil)
	for _, tc := range [][2]string{
		{"k", "plain"}, {`"k"`, "in quotes"}, {id7 + "\x02", "schema id 7"},
		{`{"a":"x y","b":1}`, `JSON {"a":"…","b":…}`}, {`{"a":"z","b":null}`, `JSON {"a":"…","b":…}`},
		{`{"a": "z","b":1}`, `JSON {"a":"…","b":…}, with spaces`}, {`{"a": "z", "b":1}`, `JSON {"a":"…","b":…}, with spaces (2)`},
		{`{"schema":{"name":"shop.Key"},"payload":{"a":[1]}}`, `Connect's envelope shop.Key, JSON {"a":[…]}`},
	} {
		if _, form := read(t, r, tc[0], nil); form != tc[1] {
			t.Errorf("%s is %s, want %s", tc[0], form, tc[1])
		}
	}
	for i := range 3 * MaxForms {
		read(t, r, fmt.Sprintf(`{"f%d":1}`, i), nil)
		read(t, r, fmt.Sprintf("\x00\x00\x00\x01%c.", i%128), nil)
	}
	if len(r.Forms()) != MaxForms {
		t.Errorf("there are %d forms", len(r.Forms()))
	}
}

// Indenting JSON must change its form at most.
func FuzzRead(f *testing.F) {
	for _, key := range []string{`{"a":[1,{"b":null}],"c":"\u00e9"}`, `{"schema":{"name":1},"payload":[]}`, `"[1]"`, id7 + `"a"`, "\x03\x05" + uuid + "x"} {
		f.Add(key)
	}
	f.Fuzz(func(t *testing.T, key string) {
		r := NewReader(nil)
		identity, form := read(t, r, key, nil)
		var indented bytes.Buffer
		if strings.HasPrefix(key, "{") && form != "plain" && json.Indent(&indented, []byte(key), "", " ") == nil && indented.Len() <= maxKeyBytes {
			if got, _ := read(t, r, indented.String(), nil); got != identity {
				t.Errorf("%q has another identity once it is indented", key)
			}
		}
	})
}
