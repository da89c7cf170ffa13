package engines

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
	"github.com/keyplace/keyplace/compat_test/registrykeys"
)

// Values are written under one key schema, and updates and tombstones under the
// next, by Confluent's serializer and Java's placement.
func TestACompactedTopicSurvivesAChangedKeySchema(t *testing.T) {
	const keys, before, after = 300, 6, 10
	var values []string
	for id := range keys {
		values = append(values, fmt.Sprintf(`{"id":%d}`, id))
	}
	evolved := registrykeys.Case{Versions: []registrykeys.Version{
		{Schema: `{"type":"record","name":"Key","fields":[{"name":"id","type":"int"}]}`, Values: values},
		{Schema: `{"type":"record","name":"Key","fields":[{"name":"region","type":"string","default":"eu"},{"name":"id","type":"long"}]}`},
	}}
	fake := evolved.Registry(t)
	var under [3][]serialized // by version
	for version := 1; version <= 2; version++ {
		alreadyRegistered(fake, version)
		under[version] = serialize(t, fake, evolved, version, false)
	}

	c := harness.Cluster(t)
	source := harness.Topic(t, c, before, "cleanup.policy=compact")
	target := source + "-v2"
	t.Cleanup(func() { c.Delete(target, target+"-keyplace-progress") })
	at := func(key, value []byte, partitions int, ago time.Duration) *kgo.Record {
		return &kgo.Record{Key: key, Value: value, Partition: kafkatest.JavaPartition(key, partitions), Timestamp: time.Now().Add(-ago)}
	}
	var records []*kgo.Record
	want := map[string]string{}
	for id := range keys {
		records = append(records, at(under[1][id].Key, []byte("old"), before, 2*time.Hour))
		want[string(under[2][id].Key)] = "old"
	}
	for id := range keys / 3 {
		updated, deleted := under[2][3*id].Key, under[2][3*id+1].Key
		records = append(records, at(updated, []byte("new"), before, time.Hour), at(deleted, nil, before, time.Hour))
		want[string(updated)] = "new"
		delete(want, string(deleted))
	}
	c.Write(source, records...)

	flags := []string{"-b", c.Address(), "-t", source, "--to-topic", target, "--to", fmt.Sprint("java@", after), "--schema-registry", fake.URL(), "--to-key-schema", "2"}
	harness.Keyplace(t, 0, append([]string{"migrate", "copy"}, flags...)...)
	verify := append([]string{"migrate", "verify"}, flags...)
	harness.Keyplace(t, 0, verify...)
	audit(t, 0, "-b", c.Address(), "-t", target, "--expect", "java")

	// The broker compacts a segment only once a later record has closed it.
	c.Alter(target, "segment.ms=100", "min.cleanable.dirty.ratio=0.01", "delete.retention.ms=86400000")
	state := map[string]string{}
	kafkatest.Eventually(t, "compaction", func() bool {
		for p := range int32(after) {
			for id := 2; id < keys; id += 3 {
				if r := at(under[2][id].Key, []byte("old"), after, 0); r.Partition == p {
					c.Write(target, r)
					break
				}
			}
		}
		clear(state)
		superseded := 0
		for _, r := range c.Read(target) {
			key, value := string(r.Key), string(r.Value)
			if r.Value == nil {
				delete(state, key)
				continue
			}
			state[key] = value
			if value != want[key] {
				superseded++
			}
		}
		return superseded == 0
	})
	if !maps.Equal(state, want) {
		t.Errorf("the target holds %d keys, want %d", len(state), len(want))
	}
	harness.Keyplace(t, 0, verify...)
}
