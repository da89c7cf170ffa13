package bench

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

// fill writes 3 million uncompressed records, with a million UUID keys.
func fill(b *testing.B, c *kafkatest.Cluster, partitions int, partitioner kgo.Partitioner) (topic string, records int) {
	topic, records = harness.Topic(b, c, partitions), 3_000_000**scale
	client := c.Client(kgo.RecordPartitioner(partitioner), kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedRecords(100_000))
	random, start := rand.New(rand.NewPCG(1, 2)), time.Now().Add(-24*time.Hour)
	for i := range records {
		record := &kgo.Record{Key: uuid(nil, keyNumber(random, i, records/3)), Value: event(random), Timestamp: start.Add(time.Duration(i) * time.Millisecond)}
		client.Produce(b.Context(), record, func(_ *kgo.Record, err error) {
			if err != nil {
				b.Error(err)
			}
		})
	}
	kafkatest.Check(b, client.Flush(b.Context()))
	return topic, records
}

// consume is kcat with its queue limits raised, and no wait at the end.
func consume(c *kafkatest.Cluster, topic string, records int) string {
	return fmt.Sprintf("kcat -C -q -b %s -t %s -c %d -X queued.min.messages=10000000 -X queued.max.messages.kbytes=2097151 -X fetch.wait.max.ms=10",
		c.Address(), topic, records)
}

func BenchmarkTopic(b *testing.B) {
	harness.Require(b, "kcat", "kcat")
	c, keyplace := harness.Cluster(b), harness.Binary(b)
	for _, n := range [][2]int{{12, 24}, {1000, 1000}} {
		b.Run(fmt.Sprint(n[0], "-partitions"), func(b *testing.B) {
			source, records := fill(b, c, n[0], kgo.StickyKeyPartitioner(nil))
			audit := fixed(keyplace, "audit", "-b", c.Address(), "-t", source)
			harness.Run(b, 0, audit()) // warms the broker for both
			timed(b, "audit/by=peer", fixed("sh", "-c", "exec "+consume(c, source, records)+` -f '%k\n'`))
			timed(b, "audit/by=keyplace", audit)

			// Both copy into a topic that exists and is empty.
			var target string
			fresh := func() {
				c.Delete(target, target+"-keyplace-progress")
				target = harness.Topic(b, c, n[1])
			}
			migrate := func(step string) *exec.Cmd {
				return exec.Command(keyplace, "migrate", step, "-b", c.Address(), "-t", source, "--to-topic", target, "--to", fmt.Sprint("sarama@", n[1]))
			}
			timed(b, "copy/by=peer", func() *exec.Cmd {
				fresh()
				return exec.Command("sh", "-c", fmt.Sprintf(`%s -K '|' | kcat -P -b %s -t %s -K '|' -X partitioner=fnv1a -X enable.idempotence=true -X queue.buffering.max.messages=1000000`,
					consume(c, source, records), c.Address(), target))
			})
			timed(b, "copy/by=keyplace", func() *exec.Cmd { fresh(); return migrate("copy") })
			timed(b, "verify/by=keyplace", func() *exec.Cmd { return migrate("verify") })

			c.Delete(source)
			source, _ = fill(b, c, n[0], kgo.RoundRobinPartitioner())
			timed(b, "copy-split/by=keyplace", func() *exec.Cmd { fresh(); return migrate("copy") })
			c.Delete(target + "-keyplace-progress")
		})
	}
}
