package clients

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/murmur3"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/franz"
	"github.com/keyplace/keyplace/kafkago"
	kpsarama "github.com/keyplace/keyplace/sarama"
)

// More keys than a branch predictor can learn the lengths of.
const keyCount = 1 << 16

// A variable, so that no modulo is compiled for one count.
var partitionCount = 12

var sink int

func randomKeys(shortest, longest int) [][]byte {
	random, keys := rand.New(rand.NewPCG(1, 2)), make([][]byte, keyCount)
	for i := range keys {
		keys[i] = make([]byte, shortest+random.IntN(longest-shortest+1))
		for j := range keys[i] {
			keys[i][j] = byte('0' + random.IntN(75))
		}
	}
	return keys
}

// compare names its two sub-benchmarks for benchstat's -col /by.
func compare(b *testing.B, name string, peer, keyplace func(*testing.B)) {
	b.Run(name+"/by=peer", peer)
	b.Run(name+"/by=keyplace", keyplace)
}

// The next three call a partitioner as its client does.

func viaSarama(constructor sarama.PartitionerConstructor, keys []sarama.Encoder) func(*testing.B) {
	return func(b *testing.B) {
		p, m := constructor("t").(sarama.DynamicConsistencyPartitioner), new(sarama.ProducerMessage)
		for i := range b.N {
			if m.Key = keys[i%keyCount]; p.MessageRequiresConsistency(m) {
				partition, _ := p.Partition(m, int32(partitionCount))
				sink += int(partition)
			}
		}
	}
}

func viaKafkaGo(balancer kafka.Balancer, keys [][]byte) func(*testing.B) {
	messages := make([]kafka.Message, keyCount)
	for i, key := range keys {
		messages[i].Key = key
	}
	return func(b *testing.B) {
		partitions := ids(partitionCount)
		for i := range b.N {
			sink += balancer.Balance(messages[i%keyCount], partitions...)
		}
	}
}

func viaFranz(partitioner kgo.Partitioner, keys [][]byte) func(*testing.B) {
	return func(b *testing.B) {
		p, r := partitioner.ForTopic("t").(kgo.TopicBackupPartitioner), new(kgo.Record)
		for i := range b.N {
			if r.Key = keys[i%keyCount]; p.RequiresConsistency(r) {
				sink += p.PartitionByBackup(r, partitionCount, nil)
			}
		}
	}
}

func againstBuiltIns(b *testing.B, scheme core.Scheme, s sarama.PartitionerConstructor, k kafka.Balancer, f kgo.PartitionerHasher) {
	for _, size := range [][2]int{{6, 10}, {36, 36}, {5, 50}, {150, 300}} {
		keys := randomKeys(size[0], size[1])
		asBytes, asStrings := make([]sarama.Encoder, keyCount), make([]sarama.Encoder, keyCount)
		for i, key := range keys {
			asBytes[i], asStrings[i] = sarama.ByteEncoder(key), sarama.StringEncoder(key)
		}
		bytes := fmt.Sprintf("/%d-%dB", size[0], size[1])
		compare(b, "sarama-bytes"+bytes, viaSarama(s, asBytes), viaSarama(kpsarama.New(scheme), asBytes))
		compare(b, "sarama-string"+bytes, viaSarama(s, asStrings), viaSarama(kpsarama.New(scheme), asStrings))
		compare(b, "kafka-go"+bytes, viaKafkaGo(k, keys), viaKafkaGo(kafkago.New(scheme), keys))
		compare(b, "franz-go"+bytes, viaFranz(kgo.UniformBytesPartitioner(64<<10, true, true, f), keys), viaFranz(franz.New(scheme), keys))
	}
}

func BenchmarkJava(b *testing.B) {
	againstBuiltIns(b, core.Java, sarama.NewMurmur2Partitioner, kafka.Murmur2Balancer{}, nil)
}

func BenchmarkSarama(b *testing.B) {
	againstBuiltIns(b, core.Sarama, sarama.NewHashPartitioner, &kafka.Hash{}, kgo.SaramaCompatHasher(func(key []byte) uint32 {
		hash := fnv.New32a()
		hash.Write(key)
		return hash.Sum32()
	}))
}

func BenchmarkLibrdkafka(b *testing.B) {
	againstBuiltIns(b, core.Librdkafka, sarama.NewConsistentCRCHashPartitioner, kafka.CRC32Balancer{}, func(key []byte, n int) int {
		return int(crc32.ChecksumIEEE(key) % uint32(n))
	})
}

func BenchmarkSpark(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers, objects := make([][]byte, keyCount), make([][]byte, keyCount)
	for i := range numbers {
		numbers[i] = strconv.AppendInt(nil, random.Int64N(1<<(10+random.IntN(53))), 10)
		objects[i] = fmt.Appendf(nil, `{"tenant":"tenant-%d","id":%s}`, random.IntN(5000), numbers[i])
	}
	hash := func(notation string, keys [][]byte) func(*testing.B) {
		return func(b *testing.B) {
			scheme := core.MustParse(notation)
			for i := range b.N {
				hash, _ := scheme.Hash(keys[i%keyCount])
				sink += int(hash)
			}
		}
	}
	sum := func(keys [][]byte) func(*testing.B) {
		return func(b *testing.B) {
			for i := range b.N {
				sink += int(murmur3.SeedSum32(42, keys[i%keyCount]))
			}
		}
	}
	for _, size := range [][2]int{{8, 8}, {36, 36}, {5, 50}} {
		keys := randomKeys(size[0], size[1])
		compare(b, fmt.Sprintf("string/%d-%dB", size[0], size[1]), sum(keys), hash("spark:string", keys))
	}
	longs := randomKeys(8, 8)
	compare(b, "bigint/bigendian", sum(longs), hash("spark/bigendian:bigint", longs))
	compare(b, "bigint/text", func(b *testing.B) {
		for i := range b.N {
			n, _ := strconv.ParseInt(string(numbers[i%keyCount]), 10, 64)
			long := [8]byte{byte(n), byte(n >> 8), byte(n >> 16), byte(n >> 24), byte(n >> 32), byte(n >> 40), byte(n >> 48), byte(n >> 56)}
			sink += int(murmur3.SeedSum32(42, long[:]))
		}
	}, hash("spark:bigint", numbers))
	compare(b, "json", func(b *testing.B) {
		for i := range b.N {
			var key struct {
				Tenant string `json:"tenant"`
				ID     int64  `json:"id"`
			}
			_ = json.Unmarshal(objects[i%keyCount], &key)
			sink += len(key.Tenant) + int(key.ID)
		}
	}, hash("spark/json:tenant string,id bigint", objects))
}
