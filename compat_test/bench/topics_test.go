package bench

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

// fill writes 3 million uncompressed records, with a million UUID keys.
func fill(b *testing.B, c *kafkatest.Cluster, partitions int, partitioner kgo.Partitioner) (topic string, records int) {
	topic, records = harness.Topic(b, c, partitions), 3_000_000**scale
	write(b, c, topic, records, partitioner)
	return topic, records
}

func write(b *testing.B, c *kafkatest.Cluster, topic string, records int, partitioner kgo.Partitioner) {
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
}

// consume is kcat with its queue limits raised, and no wait at the end.
func consume(c *kafkatest.Cluster, topic string, records int) string {
	return fmt.Sprintf("kcat -C -q -b %s -t %s -c %d -X queued.min.messages=10000000 -X queued.max.messages.kbytes=2097151 -X fetch.wait.max.ms=10",
		c.Address(), topic, records)
}

func BenchmarkTopic(b *testing.B) {
	harness.Require(b, "kcat", "kcat")
	c, keyplace := harness.Cluster(b), harness.Binary(b)
	for _, partitions := range []int{12, 1000} {
		b.Run(fmt.Sprint(partitions, "-partitions"), func(b *testing.B) {
			source, records := fill(b, c, partitions, kgo.StickyKeyPartitioner(nil))
			audit := fixed(keyplace, "audit", "-b", c.Address(), "-t", source)
			harness.Run(b, 0, audit()) // warms the broker for both
			timed(b, "audit/by=peer", fixed("sh", "-c", "exec "+consume(c, source, records)+` -f '%k\n'`))
			timed(b, "audit/by=keyplace", audit)
		})
	}
}
