package migrate_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/verify"
	"github.com/keyplace/keyplace/registry"
)

// The ids of the key schemas, and a key of each as Avro's specification spells it.
const (
	intID      = 1 // {id: int}
	withRegion = 2 // {id: long, region: string = "eu"}

	oneAsInt = "\x00\x00\x00\x00\x01\x02"
	oneInEU  = "\x00\x00\x00\x00\x02\x02\x04eu"
	oneInUS  = "\x00\x00\x00\x00\x02\x02\x04us"
	hugeInEU = "\x00\x00\x00\x00\x02\x80\x80\x80\x80\x20\x04eu" // 2^32
)

func newKeySchemaRig(t *testing.T, to int) *rig {
	r, fake := newRig(t, 2, "cleanup.policy=compact"), srfake.New()
	t.Cleanup(fake.Close)
	for id, fields := range map[int]string{
		intID:      `{"name":"id","type":"int"}`,
		withRegion: `{"name":"id","type":"long"},{"name":"region","type":"string","default":"eu"}`,
	} {
		fake.SeedSchema("a-key", id, id, sr.Schema{Schema: `{"type":"record","name":"Key","fields":[` + fields + `]}`})
	}
	r.KeySchema, r.Schemas = to, registry.MustNew(registry.Config{URLs: []string{fake.URL()}, Wait: time.Minute})
	return r
}

func keyed(partition int32, key string, second int) *kgo.Record {
	return &kgo.Record{Partition: partition, Key: []byte(key), Value: fmt.Append(nil, second), Timestamp: anHourAgo.Add(time.Duration(second) * time.Second)}
}

func TestANewKeySchemaBringsAKeysFormsTogether(t *testing.T) {
	r := newKeySchemaRig(t, withRegion)
	r.Write("a", keyed(1, oneAsInt, 1), keyed(0, oneInEU, 2), keyed(0, oneInUS, 3), keyed(1, oneAsInt, 4))
	r.mustCopy()
	r.wantValues(oneInEU, "1 2 4")
	r.wantValues(oneInUS, "3")
	r.wantVerified()

	r.KeySchema = 0
	r.wantRefused("with its keys under schema 2")
}

func TestVerifyFindsAProducerWithTheOldKeySchema(t *testing.T) {
	r := newKeySchemaRig(t, withRegion)
	r.Write("a", keyed(0, oneAsInt, 1))
	r.mustCopy()
	r.Write("b", keyed(0, oneInEU, 2))
	r.wantVerified()
	r.Write("b", keyed(0, oneAsInt, 3)) // a producer that still has the old schema
	r.wantFault(verify.KeySchema)
}

func TestAKeySchemaThatLosesKeysIsRefusedBeforeAnyWrite(t *testing.T) {
	for want, keys := range map[string][]string{
		"two keys would become one": {oneInEU, oneInUS},
		"4294967296":                {oneInEU, hugeInEU},
		"schema":                    {oneInEU, "bare text"},
	} {
		t.Run(want, func(t *testing.T) {
			r := newKeySchemaRig(t, intID)
			r.Write("a", keyed(0, keys[0], 1), keyed(1, keys[1], 2))
			r.wantRefused(want)
			if r.Fake.TopicInfo("b") != nil {
				t.Error("the target was created")
			}
		})
	}
}

func TestALaterKeyThatCollidesIsRefused(t *testing.T) {
	r := newKeySchemaRig(t, intID)
	r.Write("a", keyed(0, oneInEU, 1))
	r.mustCopy()
	r.Write("a", keyed(1, oneInUS, 2))
	r.wantRefused("two keys would become one")
	if copied := r.Read("b"); len(copied) != 1 || !bytes.Equal(copied[0].Key, []byte(oneAsInt)) {
		t.Errorf("the target has %v", copied)
	}
}
