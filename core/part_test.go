package core_test

import (
	"bytes"
	"compress/zlib"
	"errors"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/core"
)

func deflated(text string) string {
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func TestEachPartFindsTheSameKey(t *testing.T) {
	const key, javaHash = "12413413", 1804170678
	const time, guid = "\x00\x00\x01\x8b\xcf\xe5\x68\x00", "0123456789abcdef"
	for _, tc := range []struct{ parts, key, header string }{
		{"windowed", key + time, ""},
		{"window-store", key + time + "\x00\x00\x00\x01", ""},
		{"session", key + time + time, ""},
		{"join-store", time + "\x01" + key, ""},
		{"unframed", "\x00\x00\x00\x00\x07" + key, ""},
		{"unframed", "\x01" + guid + key, ""},
		{"unframed", key, "__key_schema_id"},
		{"unframed", "\x03\x00" + guid + key, ""},
		{"unframed", "\x03\x05" + guid + deflated(key), ""},
		{"before(::)", key + "::a::b", ""},
		{"field(pk.id)", `{"a":{"pk.id":1}, "pk.id": 12413413 }`, ""},
		{"field(id)", `{"id": "\u00312413413"}`, ""},
		{"field(id)", `{"schema":{},"payload":{"id":"12413413"}}`, ""},
		{"field(id)", "\x00\x00\x00\x00\x07" + `{"id":12413413}`, ""},
		{"header(Id)", "other", "Id"},
		{"windowed/unframed/before(/)", "\x00\x00\x00\x00\x07" + key + "/x" + time, ""},
	} {
		record := core.NewRecord("t", []byte(tc.key), nil, core.Header{Name: tc.header, Value: []byte(key)})
		scheme := core.MustParse("java/" + tc.parts)
		digest, err := scheme.Digest(record.Key, record)
		routing, _ := scheme.AppendRoutingKey(nil, record.Key, record)
		if digest.Hash() != javaHash || string(routing) != key || err != nil {
			t.Errorf("%s of %q is %q, with hash %d, %v", tc.parts, tc.key, routing, digest.Hash(), err)
		}
	}
}

func TestANullKeyStaysNullAndAnEmptyPartIsEmpty(t *testing.T) {
	if _, err := core.MustParse("java/windowed").Partition(nil, 12); !errors.Is(err, core.ErrKeyless) {
		t.Errorf("a null key gave %v", err)
	}
	if got, err := core.MustParse("java/before(/)").Partition([]byte("/a"), 12); got != 9 {
		t.Errorf("an empty part went to %d, %v; Java puts the empty key in 9", got, err)
	}
	if _, err := core.MustParse("java/header(h)").Partition(nil, 12); err == nil || errors.Is(err, core.ErrKeyless) {
		t.Errorf("a missing header gave %v", err)
	}
}

func TestAGlueKeyCannotInflateWithoutBound(t *testing.T) {
	key := "\x03\x050123456789abcdef" + deflated(strings.Repeat("x", 1<<20))
	if _, err := core.MustParse("java/unframed").Hash([]byte(key)); err == nil || !strings.Contains(err.Error(), "limit of 65536") {
		t.Errorf("got %v", err)
	}
}

func TestRoutingKeysGoByValue(t *testing.T) {
	scheme := core.MustParse("spark/json:a string,b array<decimal(5,2)>")
	routing := func(key string) string {
		bytes, err := scheme.AppendRoutingKey(nil, []byte(key), nil)
		if err != nil {
			t.Fatal(err)
		}
		return string(bytes)
	}
	if routing(`{"a":"x","b":[1.5],"c":1}`) != routing(`{"b": [1.50], "a": "\u0078"}`) {
		t.Error("two spellings of one key differ")
	}
	distinct := map[string]bool{}
	keys := []string{`{"a":"x","b":[1.5]}`, `{"a":"x","b":[1.5,null]}`, `{"a":"","b":[]}`, `{"a":null,"b":[]}`, `{"a":"","b":null}`}
	for _, key := range keys {
		distinct[routing(key)] = true
	}
	if len(distinct) != len(keys) {
		t.Error("different keys are alike")
	}
}
