// Package clients compares the adapters with the partitioners built into the
// newest Go clients. It needs no engine.
package clients

import (
	"flag"
	"hash/crc32"
	"testing"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/franz"
	"github.com/keyplace/keyplace/kafkago"
	kpsarama "github.com/keyplace/keyplace/sarama"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // -rapid.seed overrides it
	_ = flag.Set("rapid.checks", "2000")
	m.Run()
}

func ids(n int) []int {
	partitions := make([]int, n)
	for i := range partitions {
		partitions[i] = i
	}
	return partitions
}

func drawKeyAndCount(t *rapid.T) ([]byte, int) {
	return rapid.SliceOfN(rapid.Byte(), 1, 300).Draw(t, "key"), rapid.IntRange(1, 5000).Draw(t, "n")
}

func TestSaramaBuiltIns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key, n := drawKeyAndCount(t)
		m := &sarama.ProducerMessage{Key: rapid.SampledFrom([]sarama.Encoder{sarama.ByteEncoder(key), sarama.StringEncoder(key)}).Draw(t, "encoder")}
		for scheme, builtIn := range map[string]sarama.PartitionerConstructor{
			"java":             sarama.NewMurmur2Partitioner,
			"sarama":           sarama.NewConfig().Producer.Partitioner,
			"sarama-reference": sarama.NewReferenceHashPartitioner,
			"crc32-unsigned":   sarama.NewConsistentCRCHashPartitioner,
			"crc32-abs":        sarama.NewCustomHashPartitioner(crc32.NewIEEE),
			"crc32-mask":       sarama.NewCustomPartitioner(sarama.WithCustomHashFunction(crc32.NewIEEE), sarama.WithAbsFirst()),
			"fnv1a-unsigned":   sarama.NewCustomPartitioner(sarama.WithHashUnsigned()),
		} {
			want, _ := builtIn("t").Partition(m, int32(n))
			if got, err := kpsarama.New(core.MustParse(scheme))("t").Partition(m, int32(n)); got != want {
				t.Fatalf("%s gave %d, %v; sarama gave %d", scheme, got, err, want)
			}
		}
	})
}

func TestKafkaGoBuiltIns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key, n := drawKeyAndCount(t)
		m, partitions := kafka.Message{Key: key}, ids(n)
		for scheme, builtIn := range map[string]kafka.Balancer{
			"java":             kafka.Murmur2Balancer{},
			"sarama":           &kafka.Hash{},
			"sarama-reference": &kafka.ReferenceHash{},
			"librdkafka":       kafka.CRC32Balancer{},
		} {
			if got, want := kafkago.New(core.MustParse(scheme)).Balance(m, partitions...), builtIn.Balance(m, partitions...); got != want {
				t.Fatalf("%s gave %d; kafka-go gave %d", scheme, got, want)
			}
		}
	})
}

func TestFranzBuiltIns(t *testing.T) {
	builtIns := map[string]kgo.TopicPartitioner{
		"java":       kgo.StickyKeyPartitioner(nil).ForTopic("t"),
		"crc32-mask": kgo.StickyKeyPartitioner(kgo.KafkaHasher(crc32.ChecksumIEEE)).ForTopic("t"),
		"crc32-abs":  kgo.StickyKeyPartitioner(kgo.SaramaCompatHasher(crc32.ChecksumIEEE)).ForTopic("t"),
	}
	rapid.Check(t, func(t *rapid.T) {
		key, n := drawKeyAndCount(t)
		r := &kgo.Record{Key: key}
		for scheme, builtIn := range builtIns {
			if got, want := franz.New(core.MustParse(scheme)).ForTopic("t").Partition(r, n), builtIn.Partition(r, n); got != want {
				t.Fatalf("%s gave %d; franz-go gave %d", scheme, got, want)
			}
		}
	})
}
