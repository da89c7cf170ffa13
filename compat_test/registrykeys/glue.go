package registrykeys

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/vectors"
	"github.com/keyplace/keyplace/registry"
)

// GlueCase has values that are in Avro's own JSON too.
var GlueCase = Cases[1]

// A GlueKey is a value of GlueCase, as Glue's serializer wrote it.
type GlueKey struct {
	Version string      `json:"version"`
	Row     int         `json:"row"`
	Key     vectors.Key `json:"key"`
}

// CheckGlue compares Glue's keys with Confluent's for the same values.
func CheckGlue(t *testing.T, keys []GlueKey, confluent Answers) {
	if len(keys) != 2*len(confluent.Keys) || len(keys) == 0 {
		t.Fatalf("got %d keys from Glue and %d from Confluent", len(keys), len(confluent.Keys))
	}
	path := filepath.Join(t.TempDir(), "key.avsc")
	kafkatest.Check(t, os.WriteFile(path, []byte(GlueCase.Versions[0].Schema), 0o600))
	schemas, err := registry.FromFile(path)
	kafkatest.Check(t, err)
	unframed := core.MustParse("java/unframed")
	for _, key := range keys {
		want := confluent.Keys[key.Row]
		if body, err := unframed.AppendRoutingKey(nil, key.Key, nil); err != nil || !bytes.Equal(body, want.Bare) {
			t.Errorf("%q unframed is %q, %v; want %q", key.Key, body, err, want.Bare)
		}
		if got, err := unframed.Partition(key.Key, 97); err != nil || int32(got) != kafkatest.JavaPartition(want.Bare, 97) {
			t.Errorf("%q is in partition %d, %v", key.Key, got, err)
		}
		if described, err := schemas.Describe(key.Key, nil); err != nil || described.ID.String() != key.Version {
			t.Errorf("%q is described as %v, %v; its version is %s", key.Key, described, err, key.Version)
		}
		want.Framed = key.Key
		checkHashes(t, schemas, confluent.Notations("avro"), want.Hashes["avro"], want)
	}
}
