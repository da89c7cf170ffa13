package bench

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/franz"
	"github.com/keyplace/keyplace/kafkago"
	kpsarama "github.com/keyplace/keyplace/sarama"
)

// A job is records to produce, compressed with LZ4 and acknowledged by all
// replicas. Other settings are the client's defaults.
type job struct {
	*kafkatest.Cluster
	topic        string
	adapter      bool
	records      int
	keys, values [][]byte
}

func (j job) record(i int) (key, value []byte) {
	return j.keys[i%len(j.keys)], j.values[i%len(j.values)]
}

func withSarama(b *testing.B, j job) {
	config := sarama.NewConfig()
	config.Producer.Compression, config.Producer.RequiredAcks = sarama.CompressionLZ4, sarama.WaitForAll
	if j.adapter {
		config.Producer.Partitioner = kpsarama.New(core.Java)
	}
	producer, err := sarama.NewAsyncProducer(j.Brokers, config)
	kafkatest.Check(b, err)
	for i := range j.records {
		key, value := j.record(i)
		m := &sarama.ProducerMessage{Topic: j.topic, Value: sarama.ByteEncoder(value)}
		if key != nil {
			m.Key = sarama.ByteEncoder(key)
		}
		producer.Input() <- m
	}
	kafkatest.Check(b, producer.Close())
}

// withKafkaGo writes perCall messages in each call.
func withKafkaGo(async bool, perCall int) func(*testing.B, job) {
	return func(b *testing.B, j job) {
		writer := &kafka.Writer{
			Addr: kafka.TCP(j.Brokers...), Topic: j.topic, Transport: &kafka.Transport{},
			Compression: kafka.Lz4, RequiredAcks: kafka.RequireAll, Async: async,
		}
		if j.adapter {
			_, err := kafkago.Attach(writer, core.Java)
			kafkatest.Check(b, err)
		}
		for sent := 0; sent < j.records; sent += perCall {
			messages := make([]kafka.Message, perCall)
			for i := range messages {
				messages[i].Key, messages[i].Value = j.record(sent + i)
			}
			kafkatest.Check(b, writer.WriteMessages(b.Context(), messages...))
		}
		kafkatest.Check(b, writer.Close())
	}
}

func withFranz(b *testing.B, j job) {
	options := []kgo.Opt{kgo.DefaultProduceTopic(j.topic), kgo.ProducerBatchCompression(kgo.Lz4Compression())}
	if j.adapter {
		options = append(options, kgo.RecordPartitioner(franz.New(core.Java)))
	}
	client := j.Client(options...)
	for i := range j.records {
		key, value := j.record(i)
		client.Produce(b.Context(), &kgo.Record{Key: key, Value: value}, nil)
	}
	kafkatest.Check(b, client.Flush(b.Context()))
}

// produce reports the time for each record, and the busiest partition's load over the mean.
func produce(b *testing.B, name string, keys [][]byte, records int, with func(*testing.B, job)) {
	const partitions = 48
	j, random := job{Cluster: harness.Cluster(b), records: records, keys: keys}, rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		j.values = append(j.values, event(random))
	}
	j.topic = harness.Topic(b, j.Cluster, partitions)
	withSarama(b, job{j.Cluster, j.topic, false, 300_000, keys, j.values}) // warms the broker for both
	for _, by := range []string{"peer", "keyplace"} {
		b.Run(name+"/by="+by, func(b *testing.B) {
			j.topic, j.adapter = harness.Topic(b, j.Cluster, partitions), by == "keyplace"
			b.ResetTimer()
			for range b.N {
				with(b, j)
			}
			b.StopTimer()
			ends, err := j.Admin.ListEndOffsets(b.Context(), j.topic)
			kafkatest.Check(b, err)
			var load []int64
			var arrived int64
			for _, end := range ends[j.topic] {
				load, arrived = append(load, end.Offset), arrived+end.Offset
			}
			if arrived != int64(b.N*records) {
				b.Fatalf("%d of %d records arrived", arrived, b.N*records)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(arrived), "ns/op")
			b.ReportMetric(float64(slices.Max(load)*partitions)/float64(arrived), "peak/mean")
		})
	}
}

func BenchmarkKeyless(b *testing.B) {
	none := [][]byte{nil}
	produce(b, "sarama", none, 1_000_000, withSarama)
	produce(b, "kafka-go-sync", none, 9600, withKafkaGo(false, 1600))
	produce(b, "kafka-go-async", none, 1_000_000, withKafkaGo(true, 100))
	produce(b, "franz-go", none, 3_000_000, withFranz)
}

// BenchmarkKeyed shows how little of a produce call partitioning is.
func BenchmarkKeyed(b *testing.B) {
	keys := make([][]byte, 100_000)
	for i := range keys {
		keys[i] = uuid(nil, i)
	}
	produce(b, "sarama", keys, 1_000_000, withSarama)
	produce(b, "kafka-go-async", keys, 1_000_000, withKafkaGo(true, 100))
	produce(b, "franz-go", keys, 3_000_000, withFranz)
}
