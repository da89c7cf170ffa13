//go:build !race

// The race detector empties sync.Pools at random, which allocates.

package registry_test

import (
	"strings"
	"testing"

	"github.com/keyplace/keyplace/core"
)

func TestPlacingDoesNotAllocate(t *testing.T) {
	f := newFake(t)
	schemas := f.open(patient)
	const tenantAndID = `{"tenant":"acme","id":123456}`
	avro, protobuf := record("Key", `tenant "string"`, `id "long"`), proto3(`message Key { string tenant = 1; int64 id = 2; }`)
	for notation, s := range map[string]sample{
		"avro:tenant string,id bigint":     {avro, tenantAndID},
		"avro:id bigint,tenant string":     {avro, tenantAndID},
		"protobuf:tenant string,id bigint": {protobuf, tenantAndID},
		"protobuf:id bigint,tenant string": {protobuf, tenantAndID},
		"avro:at timestamp,price decimal(9,2),list array<int>": {
			record("Key", "at "+millis, `price {"type":"bytes","logicalType":"decimal","precision":9,"scale":2}`, `list {"type":"array","items":"int"}`),
			`{"at":5,"price":1.5,"list":[1,2,3]}`,
		},
	} {
		key, scheme := f.write(t, schemas, s), schemas.MustParse("spark/"+notation)
		var header core.Headers = schemaHeader(key[:5+strings.Count(notation, "protobuf")])
		bare := key[len(header.Header(core.SchemaIDHeader)):]
		if allocations := testing.AllocsPerRun(100, func() {
			_, err := scheme.Partition(key, 12)
			check(t, err)
			_, err = scheme.PartitionRecord(bare, header, 12)
			check(t, err)
		}); allocations > 0 {
			t.Errorf("%s allocates %v times", notation, allocations)
		}
	}
}
