package registry_test

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/keyplace/keyplace/registry"
)

// That bytes are the real serializers' is proved in compat_test/registrykeys.

func decimal(precision, scale int) string {
	return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, precision, scale)
}

func avroKey(typ string) string { return record("Key", "f "+typ) }

func protoKey(fields string) string { return proto3("message Key { " + fields + " }") }

func TestKeysThatTheNewSchemaCannotHold(t *testing.T) {
	enum := func(symbols string) string {
		return avroKey(`{"type":"enum","name":"E","symbols":[` + symbols + `],"default":"A"}`)
	}
	for _, tc := range []struct{ from, json, to, want string }{
		{avroKey(`"long"`), `{"f":2147483648}`, avroKey(`"int"`), `field "f": int cannot hold long 2147483648`},
		{avroKey(`"long"`), `{"f":9007199254740993}`, avroKey(`"double"`), `field "f": double cannot hold`},
		{avroKey(`"double"`), `{"f":0.1}`, avroKey(`"float"`), `field "f": float cannot hold double 0.1`},
		{avroKey(`["null","long"]`), `{}`, avroKey(`"long","default":0`), `field "f": long cannot hold null`},
		{avroKey(`"string"`), `{"f":"1"}`, avroKey(`["null","long"]`), `field "f": [null, long] cannot hold string "1"`},
		{avroKey(`"bytes"`), `{"f":"ÿ"}`, avroKey(`"string"`), `field "f": string cannot hold "\xff"`},
		{enum(`"A","B"`), `{"f":"B"}`, enum(`"A"`), `field "f": enum "E" cannot hold "B"`},
		{avroKey(micros), `{"f":1001}`, avroKey(millis), `field "f": a timestamp in units of 1ms cannot hold`},
		{avroKey(millis), `{"f":9223372036854775807}`, avroKey(micros), `field "f": a timestamp`},
		{avroKey(millis), `{"f":1}`, avroKey(`{"type":"int","logicalType":"date"}`), `field "f": date cannot hold`},
		{avroKey(decimal(5, 2)), `{"f":1.25}`, avroKey(decimal(5, 1)), `field "f": decimal(5,1) cannot hold`},
		{avroKey(decimal(5, 2)), `{"f":100}`, avroKey(decimal(4, 2)), `field "f": decimal(4,2) cannot hold`},
		{avroKey(record("In")), `{"f":{}}`, avroKey(record("In", `g "int"`)), `field "f.g": it has no value`},
		{record("CustomerKey"), `{}`, record("OrderKey"), `the key is a "CustomerKey"`},
		{record("Key"), `{}`, protoKey(""), "the key is avro, and the new schema is protobuf"},
		{protoKey("int64 f = 1;"), `{"f":-1}`, protoKey("uint64 f = 1;"), `field "f": uint64 cannot hold`},
		{protoKey("uint64 f = 1;"), `{"f":"9223372036854775808"}`, protoKey("int64 f = 1;"), `field "f": int64 cannot hold uint64 9223372036854775808`},
		{protoKey("repeated int32 f = 1;"), `{"f":[1]}`, protoKey("int32 f = 1;"), `field "f"`},
		{protoKey("int32 f = 1; int32 g = 2;"), `{"f":1,"g":1}`, protoKey("oneof o { int32 f = 1; int32 g = 2; }"), `field "g": another field of its oneof`},
		{protoKey(""), `{}`, `syntax = "proto2"; message Key { required int32 f = 1; }`, `field "f": it has no value`},
		{protoKey(""), `{}`, proto3("message OrderKey {}"), "no one message that matches Key"},
		{`{"properties":{"f":{}}}`, `{"f":"a"}`, `{"properties":{"f":{"type":"integer"}}}`, `field "f": got string, want integer`},
		{`{"properties":{}}`, `{}`, `{"properties":{"f":{}},"required":["f"]}`, `missing property 'f'`},
		{`{"title":"A","properties":{}}`, `{}`, `{"title":"B","properties":{}}`, `the key is a "A"`},
	} {
		f := newFake(t)
		schemas := f.open(patient)
		key := f.write(t, schemas, sample{tc.from, tc.json})
		_, _, err := f.serializer(t, schemas, tc.to).Rewrite(nil, key, nil)
		wantError(t, err, tc.want)
	}
}

func TestRewriteLosesNoBytesThatItDoesNotUnderstand(t *testing.T) {
	f := newFake(t)
	schemas, old := f.open(patient), f.add("t-key", protoKey("int32 f = 1;"))
	_, _, err := f.serializer(t, schemas, protoKey("int32 f = 1; int32 g = 2;")).Rewrite(nil, framed(old, "\x00\x08\x01\x10\x01"), nil)
	wantError(t, err, "a field that its own schema lacks")

	z := f.serializer(t, schemas, `{"properties":{}}`)
	_, _, err = z.Rewrite(nil, framed(int(z.ID().ID), `{"id": 1}`), nil)
	wantError(t, err, "its producer would not find the rewritten keys")
}

func TestIdentityTellsTwoKeysThatBecomeOneFromTwoFormsOfOne(t *testing.T) {
	var (
		id       = record("Key", `id "long"`)
		anywhere = record("Key", `id "long"`, `region "string"`)
		inEU     = record("Key", `id "long"`, `region "string","default":"eu"`)
		inUS     = record("Key", `id "long"`, `region "string","default":"us"`)
		object   = `{"properties":{"id":{}}}`
		region   = `{"properties":{"id":{},"region":{"default":"eu"}}}`
	)
	for _, tc := range []struct {
		a, b   sample
		to     string
		oneKey bool
	}{
		{sample{id, `{"id":1}`}, sample{inEU, `{"id":1}`}, inEU, true},
		{sample{id, `{"id":1}`}, sample{inEU, `{"id":1}`}, id, true},
		{sample{anywhere, `{"id":1,"region":"eu"}`}, sample{id, `{"id":1}`}, inEU, true},
		{sample{inEU, `{"id":1,"region":"us"}`}, sample{id, `{"id":1}`}, inUS, true},
		{sample{inEU, `{"id":1}`}, sample{inEU, `{"id":1,"region":"us"}`}, id, false},
		{sample{inEU, `{"id":1}`}, sample{inUS, `{"id":1}`}, id, false},
		{sample{record("customers.Key", `id "long"`), `{"id":1}`}, sample{record("orders.Key", `id "long"`), `{"id":1}`}, id, false},
		{sample{protoKey("int32 id = 1;"), `{"id":1}`}, sample{protoKey("int32 id = 1; int32 n = 2;"), `{"id":1}`}, protoKey("int64 id = 1;"), true},
		{sample{protoKey("int32 id = 1;"), `{"id":1}`}, sample{protoKey("int32 id = 1; int32 n = 2;"), `{"id":1,"n":1}`}, protoKey("int64 id = 1;"), false},
		{sample{protoKey("optional int32 id = 1;"), `{}`}, sample{protoKey("optional int32 id = 1;"), `{"id":0}`}, protoKey("int32 id = 1;"), false},
		{sample{object, `{"id":1}`}, sample{region, `{"id":1,"region":"eu"}`}, region, true},
		{sample{object, `{"id":1}`}, sample{region, `{"id":1,"region":"us"}`}, object, false},
	} {
		f := newFake(t)
		schemas := f.open(patient)
		z := f.serializer(t, schemas, tc.to)
		var rewritten, identities [2][]byte
		for i, s := range []sample{tc.a, tc.b} {
			key := f.write(t, schemas, s)
			var err error
			rewritten[i], _, err = z.Rewrite(nil, key, nil)
			check(t, err)
			identities[i], err = z.AppendIdentity(nil, key, nil)
			check(t, err)
		}
		if !bytes.Equal(rewritten[0], rewritten[1]) || bytes.Equal(identities[0], identities[1]) != tc.oneKey {
			t.Errorf("%v: rewritten as %q, with the identities %q", tc, rewritten, identities)
		}
	}
}

func TestIdentityShowsFormsThatARewriteCannotJoin(t *testing.T) {
	f := newFake(t)
	schemas, old := f.open(patient), f.add("t-key", `{"properties":{"a":{},"b":{}}}`)
	z := f.serializer(t, schemas, `{"properties":{"a":{},"b":{}},"type":"object"}`)
	var identities []string
	for _, body := range []string{`{"a":1,"b":2}`, `{"b":2,"a":1}`} {
		if got, _, err := z.Rewrite(nil, framed(old, body), nil); err != nil || !bytes.Equal(got, framed(old+1, body)) {
			t.Errorf("%s was rewritten as %q, %v", body, got, err)
		}
		identity, err := z.AppendIdentity(nil, framed(old, body), nil)
		check(t, err)
		identities = append(identities, string(identity))
	}
	if identities[0] != identities[1] {
		t.Errorf("got the identities %q", identities)
	}
}

func TestRewriteAppendsKeepsNullAndIsConcurrent(t *testing.T) {
	f := newFake(t)
	schemas, old := f.open(patient), f.add("t-key", avroKey(`"int"`))
	z := f.serializer(t, schemas, avroKey(`["null","long"]`))
	if key, header, err := z.Rewrite([]byte("x"), nil, nil); key != nil || header != nil || err != nil {
		t.Errorf("a null key gave %q, %q, %v", key, header, err)
	}
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Add(1)
		go func() {
			defer workers.Done()
			for i := range 500 {
				body := string(rune(worker + i%64))
				got, _, err := z.Rewrite([]byte("x"), framed(old, body), nil)
				_, identityErr := z.AppendIdentity(nil, framed(old, body), nil)
				if want := "x" + string(framed(old+1, "\x02"+body)); string(got) != want || err != nil || identityErr != nil {
					t.Errorf("got %q, %v, %v; want %q", got, err, identityErr, want)
				}
			}
		}()
	}
	workers.Wait()
}

func TestJSONThatIsNoKey(t *testing.T) {
	for s, want := range map[sample]string{
		{idKey, `{"id":1,"name":"a"}`}:  `field "name": record "Key" has no such field`,
		{idKey, `{}`}:                   `field "id": it has no value`,
		{idKey, `{"id":1,"id":2}`}:      `field "id": it is given twice`,
		{idKey, `{"id":"1"}`}:           `field "id": long cannot hold "1"`,
		{idKey, `{"id":1.5}`}:           `field "id": long cannot hold 1.5`,
		{idKey, `{"id":1}x`}:            "text follows",
		{idKey, `{id:1}`}:               "bad JSON",
		{`"int"`, `2147483648`}:         "int cannot hold",
		{`"float"`, `1e39`}:             "float cannot hold",
		{`"string"`, `"\ud800"`}:        "half a surrogate pair",
		{`"bytes"`, `"€"`}:              "is not a byte",
		{millis, `"2024-02-29 12:00"`}:  "in the form",
		{decimal(4, 2), `1.234`}:        "decimal(4,2) cannot hold 1.234",
		{decimal(4, 2), `1e9999999999`}: "cannot hold",
		{decimal(4, 2), `"12"`}:         "as a JSON number",

		{millis, `"2024-02-29T12:00:00.0001Z"`}:                        "in units of 1ms",
		{`{"type":"map","values":"int"}`, `{"a":1,"b":2}`}:             "no fixed order",
		{protoKey("map<string, int32> m = 1;"), `{"m":{"a":1,"b":2}}`}: `field "m": serializers write`,
		{protoKey("int32 id = 1;"), `{"name":1}`}:                      `unknown field "name"`,
		{`{"properties":{"id":{"minimum":1}}}`, `{"id":0}`}:            `field "id"`,
	} {
		f := newFake(t)
		_, _, err := f.serializer(t, f.open(patient), s.schema).FromJSON([]byte(s.json))
		wantError(t, err, want)
	}
}

func TestTargetsThatAreRefused(t *testing.T) {
	f := newFake(t)
	message, outside := f.add("t-key", protoKey("")), f.add("u-key", `{"properties":{"id":{"$ref":"`+f.URL+`/other.json"}}}`)
	f.versions[0].GUID = ""
	for want, target := range map[string]registry.Target{
		"id or its subject":        {},
		`"v-key": not found`:       {Subject: "v-key"},
		`message named "Other"`:    {ID: message, Message: "Other"},
		"a registry that has GUID": {ID: message, InHeader: true},
		"not among the schema's":   {ID: outside},
	} {
		_, err := f.open(patient).Serializer(context.Background(), target)
		wantError(t, err, want)
	}
}
