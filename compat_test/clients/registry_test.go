package clients

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/typepb"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/registrykeys"
	"github.com/keyplace/keyplace/registry"
)

// A registryBench has keys of a string and a number under a schema's first
// version. The second version has the same fields.
type registryBench struct {
	schemas *registry.Schemas
	keys    [][]byte
}

func newRegistryBench(b *testing.B, typ sr.SchemaType, first, second string) registryBench {
	c := registrykeys.Case{Type: typ, Versions: []registrykeys.Version{{Schema: first}, {Schema: second}}}
	bench, random := registryBench{schemas: registrykeys.Open(c.Registry(b))}, rand.New(rand.NewPCG(1, 2))
	serializer, err := bench.schemas.Serializer(b.Context(), registry.Target{ID: 1})
	kafkatest.Check(b, err)
	for range keyCount {
		key, _, err := serializer.FromJSON(fmt.Appendf(nil, `{"tenant":"tenant-%d","id":%d}`, random.IntN(5000), random.IntN(1<<(10+random.IntN(21)))))
		kafkatest.Check(b, err)
		bench.keys = append(bench.keys, key)
	}
	return bench
}

func (r registryBench) each(do func(key []byte) error) func(*testing.B) {
	return func(b *testing.B) {
		b.ReportAllocs()
		for i := range b.N {
			if err := do(r.keys[i%keyCount]); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func (r registryBench) place(notation string) func(*testing.B) {
	scheme := r.schemas.MustParse(notation)
	return r.each(func(key []byte) error {
		partition, err := scheme.Partition(key, partitionCount)
		sink += partition
		return err
	})
}

func (r registryBench) rewrite(b *testing.B) func(*testing.B) {
	serializer, err := r.schemas.Serializer(b.Context(), registry.Target{ID: 2})
	kafkatest.Check(b, err)
	var buffer []byte
	return r.each(func(key []byte) (err error) {
		buffer, _, err = serializer.Rewrite(buffer[:0], key, nil)
		return err
	})
}

func (r registryBench) identify() func(*testing.B) {
	var buffer []byte
	return r.each(func(key []byte) (err error) {
		buffer, err = r.schemas.AppendIdentity(buffer[:0], key, nil)
		return err
	})
}

type tenantKey struct {
	Tenant string `avro:"tenant" json:"tenant"`
	ID     int64  `avro:"id"     json:"id"`
}

// The peers are given a body's schema, and reuse their struct and buffer. They
// only decode it, or decode and encode it.
func BenchmarkRegistry(b *testing.B) {
	var key tenantKey
	var buffer []byte
	const fields = `"name":"Key","type":"record","fields":[{"name":"tenant","type":"string"},{"name":"id","type":"long"}]}`
	r, schema := newRegistryBench(b, sr.TypeAvro, `{`+fields, `{"doc":"New.",`+fields), avro.MustParse(`{`+fields)
	decodeAvro := func(framed []byte) error {
		_, err := schema.Decode(framed[5:], &key)
		return err
	}
	compare(b, "avro/place", r.each(decodeAvro), r.place("spark/avro:tenant string,id bigint"))
	compare(b, "avro/place-reversed", r.each(decodeAvro), r.place("spark/avro:id bigint,tenant string"))
	compare(b, "avro/identity", r.each(decodeAvro), r.identify())
	compare(b, "avro/rewrite", r.each(func(framed []byte) (err error) {
		if err = decodeAvro(framed); err == nil {
			buffer, err = schema.AppendEncode(buffer[:0], &key)
		}
		return err
	}), r.rewrite(b))

	// EnumValue is generated code that has such a string and number.
	const file = `syntax = "proto3"; message Key { string tenant = 1; int32 id = 2; }`
	r, message := newRegistryBench(b, sr.TypeProtobuf, file, file+" message New {}"), new(typepb.EnumValue)
	unmarshal := func(framed []byte) error { return proto.Unmarshal(framed[6:], message) }
	compare(b, "protobuf/place", r.each(unmarshal), r.place("spark/protobuf:tenant string,id int"))
	compare(b, "protobuf/identity", r.each(unmarshal), r.identify())
	compare(b, "protobuf/rewrite", r.each(func(framed []byte) (err error) {
		if err = unmarshal(framed); err == nil {
			buffer, err = proto.MarshalOptions{}.MarshalAppend(buffer[:0], message)
		}
		return err
	}), r.rewrite(b))

	const properties = `"type":"object","properties":{"tenant":{"type":"string"},"id":{"type":"integer"}}}`
	r = newRegistryBench(b, sr.TypeJSON, `{`+properties, `{"description":"New.",`+properties)
	decodeJSON := func(framed []byte) error { return json.Unmarshal(framed[5:], &key) }
	compare(b, "json/identity", r.each(decodeJSON), r.identify())
	compare(b, "json/rewrite", r.each(func(framed []byte) (err error) {
		if err = decodeJSON(framed); err == nil {
			buffer, err = json.Marshal(&key)
		}
		return err
	}), r.rewrite(b))
}
