package bench

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

func BenchmarkSecondCluster(b *testing.B) {
	behindDelay := harness.FreeAddress()
	far := delayed(b, behindDelay, 10*time.Millisecond)
	second := harness.OwnBroker(b, func(s map[string]string) {
		s["listeners"] += ",FAR://" + behindDelay
		s["advertised.listeners"] += ",FAR://" + far
		s["listener.security.protocol.map"] += ",FAR:PLAINTEXT"
	})
	from, into := harness.Cluster(b), harness.Connect(b, second)
	source, records := fill(b, from, 12, kgo.StickyKeyPartitioner(nil))
	m := &migration{b: b, from: from, into: into, source: source, partitions: 24}
	through := func(address string) func() *exec.Cmd {
		return func() *exec.Cmd {
			m.flags = []string{"--to-bootstrap-server", address}
			return m.firstCopy()
		}
	}
	harness.Run(b, 0, through(second.Address)()) // warms the brokers
	timed(b, "near/by=keyplace", through(second.Address))
	timed(b, "20ms/by=keyplace", through(far))
	m.deleteTarget()

	harness.MirrorMaker(b, mirrorSettings(from.Address(), second.Address))
	b.Run("near/by=peer", func(b *testing.B) {
		mirror(b, from, into, records) // warms its JVM
		b.ResetTimer()
		for range b.N {
			mirror(b, from, into, records)
		}
	})
}

// mirrorSettings turn off all but copying, and make every batch large.
func mirrorSettings(from, into string) map[string]string {
	return map[string]string{
		"clusters": "a,b", "a.bootstrap.servers": from, "b.bootstrap.servers": into,
		"a->b.enabled": "true", "a->b.topics": "mirror-.*", "tasks.max": "2", "refresh.topics.interval.seconds": "1",

		"emit.heartbeats.enabled": "false", "emit.checkpoints.enabled": "false", "emit.offset-syncs.enabled": "false",
		"sync.topic.acls.enabled": "false", "sync.topic.configs.enabled": "false", "refresh.groups.enabled": "false",

		"replication.factor": "1", "offset.storage.replication.factor": "1", "status.storage.replication.factor": "1", "config.storage.replication.factor": "1",

		"a.consumer.isolation.level": "read_committed", "a.consumer.max.poll.records": "20000", "a.consumer.fetch.max.wait.ms": "10",
		"a.consumer.max.partition.fetch.bytes": "4194304", "a.consumer.receive.buffer.bytes": "-1",
		"b.producer.batch.size": "524288", "b.producer.linger.ms": "20", "b.producer.buffer.memory": "134217728",
		"b.producer.max.request.size": "16777216", "b.producer.send.buffer.bytes": "-1",
	}
}

// mirror times a running MirrorMaker on a new topic. An open transaction hides
// the records until it has found the topic, and all of them are written.
func mirror(b *testing.B, from, into *kafkatest.Cluster, records int) {
	b.StopTimer()
	const partitions = 12
	topic := fmt.Sprint("mirror-", time.Now().UnixNano())
	from.Create(topic, partitions)
	defer into.Delete("a." + topic)
	defer from.Delete(topic)
	await := func(records int) {
		for deadline := time.Now().Add(10 * time.Minute); count(b, into, "a."+topic) < records; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				b.Fatal("MirrorMaker did not finish")
			}
		}
	}
	oneEach := func() (first []*kgo.Record) {
		for p := range int32(partitions) {
			first = append(first, &kgo.Record{Partition: p})
		}
		return first
	}
	from.Write(topic, oneEach()...)
	await(partitions)
	open := from.Transactor(topic).Write(oneEach()...)
	write(b, from, topic, records, kgo.StickyKeyPartitioner(nil))
	open.End(kgo.TryAbort)
	b.StartTimer()
	await(partitions + records)
	b.StopTimer()
}

func count(b *testing.B, c *kafkatest.Cluster, topic string) (records int) {
	ends, _ := c.Admin.ListEndOffsets(b.Context(), topic)
	ends.Each(func(end kadm.ListedOffset) { records += int(max(end.Offset, 0)) })
	return records
}
