package engines

import (
	"bytes"
	"errors"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/adapters"
	"github.com/keyplace/keyplace/compat_test/harness"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/vectors"
)

// A writer is a real client, producing keys to a topic with values of some size.
type writer func(t *testing.T, c *kafkatest.Cluster, topic string, keys [][]byte, valueBytes int)

func javaWriter(t *testing.T, c *kafkatest.Cluster, topic string, keys [][]byte, valueBytes int) {
	harness.Call[[]int](t, harness.Kafka, "produce", harness.Args{"brokers": c.Address(), "topic": topic, "keys": keys, "valueBytes": valueBytes})
}

// librdkafkaModes maps each scheme to the partitioner setting that it stands for.
var librdkafkaModes = [][2]string{
	{"librdkafka", ""},
	{"librdkafka-consistent_random", "consistent_random"}, {"librdkafka-consistent", "consistent"},
	{"librdkafka-murmur2_random", "murmur2_random"}, {"librdkafka-murmur2", "murmur2"},
	{"librdkafka-fnv1a_random", "fnv1a_random"}, {"librdkafka-fnv1a", "fnv1a"},
}

func kcatWriter(mode string) writer {
	return func(t *testing.T, c *kafkatest.Cluster, topic string, keys [][]byte, _ int) {
		harness.Require(t, "kcat", "kcat (apt-get install kcat, or brew install kcat)")
		var input []byte
		for _, key := range keys {
			if key != nil {
				input = append(append(input, key...), "<key-ends>"...)
			}
			input = append(input, "v<record-ends>"...)
		}
		args := []string{"-P", "-b", c.Address(), "-t", topic, "-K", "<key-ends>", "-D", "<record-ends>", "-X", "sticky.partitioning.linger.ms=0"}
		if mode != "" {
			args = append(args, "-X", "partitioner="+mode)
		}
		kcat := exec.Command("kcat", args...)
		kcat.Stdin = bytes.NewReader(input)
		if output, err := kcat.CombinedOutput(); err != nil {
			t.Fatalf("kcat: %v\n%s", err, output)
		}
	}
}

func send(t *testing.T, producer adapters.Producer, topic string, keys [][]byte, value string) {
	t.Helper()
	records := make([]*kgo.Record, len(keys))
	for i, key := range keys {
		records[i] = &kgo.Record{Topic: topic, Key: key, Value: []byte(value)}
	}
	kafkatest.Check(t, errors.Join(producer(records...)...))
}

// sameAsWriter has a real client and the three adapters write the same keys to
// a topic at each count in turn. The adapters' producers stay open as it grows.
func sameAsWriter(t *testing.T, scheme string, client writer, keys [][]byte, counts ...int) {
	c := harness.Cluster(t)
	topic := harness.Topic(t, c, counts[0])
	producers := map[string]adapters.Producer{}
	for name, open := range adapters.Clients {
		producers[name] = open(t, c, core.MustParse(scheme))
	}
	for i, n := range counts {
		if i > 0 {
			c.Grow(topic, n)
			for name, producer := range producers {
				kafkatest.Eventually(t, name+" to learn the count", func() bool {
					send(t, producer, topic, keys[:200], name)
					return slices.ContainsFunc(drain(t, c, topic), func(r *kgo.Record) bool { return int(r.Partition) >= counts[i-1] })
				})
			}
		}
		client(t, c, topic, keys, 1)
		for name, producer := range producers {
			send(t, producer, topic, keys, name)
		}

		want, records := map[string]int32{}, drain(t, c, topic)
		for _, r := range records {
			if len(r.Value) == 1 {
				want[string(r.Key)] = r.Partition
			}
		}
		if len(want) != len(keys) || len(records) != 4*len(keys) {
			t.Fatalf("%d partitions: read %d records with %d keys; each client wrote %d", n, len(records), len(want), len(keys))
		}
		for _, r := range records {
			if r.Key == nil || r.Partition != want[string(r.Key)] {
				t.Fatalf("%d partitions: %s put %q in %d, the real client in %d", n, r.Value, r.Key, r.Partition, want[string(r.Key)])
			}
		}
	}
}

// drain returns a topic's records, and deletes them.
func drain(t *testing.T, c *kafkatest.Cluster, topic string) []*kgo.Record {
	records := c.Read(topic)
	ends, err := c.Admin.ListEndOffsets(t.Context(), topic)
	kafkatest.Check(t, err)
	_, err = c.Admin.DeleteRecords(t.Context(), ends.Offsets())
	kafkatest.Check(t, err)
	return records
}

func TestAdaptersPlaceKeysAsTheJavaProducer(t *testing.T) {
	sameAsWriter(t, "java", javaWriter, byteKeys(10_001), 3, 12, 25, 97)
}

func TestAdaptersPlaceKeysAsLibrdkafka(t *testing.T) {
	for _, mode := range librdkafkaModes {
		t.Run(mode[0], func(t *testing.T) {
			t.Parallel()
			keys := byteKeys(10_001)
			if _, err := core.MustParse(mode[0]).Hash(keys[0]); err != nil {
				keys = keys[1:] // the vectors show that this mode spreads the empty key
			}
			sameAsWriter(t, mode[0], kcatWriter(mode[1]), keys, 7, 12, 25)
		})
	}
}

func TestStreamsJoinNeedsTheJavaScheme(t *testing.T) {
	c, keys := harness.Cluster(t), byteKeys(1000)
	left := harness.Topic(t, c, 6)
	javaWriter(t, c, left, keys, 1)
	join := func(producer adapters.Producer) int {
		right := harness.Topic(t, c, 6)
		send(t, producer, right, keys, "right")
		return harness.Call[int](t, harness.Kafka, "join", harness.Args{"brokers": c.Address(), "left": left, "right": right, "records": 2 * len(keys)})
	}
	aligned, byDefault := join(adapters.Clients["sarama"](t, c, core.Java)), join(adapters.Sarama(t, c, sarama.NewConfig().Producer.Partitioner))
	t.Logf("of %d keys, %d joined under java and %d under sarama's default", len(keys), aligned, byDefault)
	if aligned != len(keys) || byDefault > len(keys)/4 {
		t.Error("want all of them under java, and about one in six under the default")
	}
}

// vectorKeys repeats the null and empty keys, to see whether they are spread.
func vectorKeys() [][]byte { return append(byteKeys(130), slices.Repeat([][]byte{nil, {}}, 40)...) }

// observe turns the partition of each vectorKeys entry into vectors.
func observe(t *testing.T, scheme string, landed []*kgo.Record) (answers []vectors.Vector) {
	if len(landed) != len(vectorKeys()) {
		t.Fatalf("%s: %d of %d records landed", scheme, len(landed), len(vectorKeys()))
	}
	for _, key := range append(byteKeys(130), nil) {
		partitions := map[int32]bool{}
		v := vectors.Vector{Scheme: at(scheme), Key: key, Partition: vectors.Rejected}
		for _, r := range landed {
			if bytes.Equal(r.Key, key) && (r.Key == nil) == (key == nil) {
				v.Partition, partitions[r.Partition] = int(r.Partition), true
			}
		}
		if len(partitions) > 1 {
			v.Partition = vectors.Spread
		}
		answers = append(answers, v)
	}
	return answers
}

func observeWriter(t *testing.T, scheme string, client writer) []vectors.Vector {
	c := harness.Cluster(t)
	topic := harness.Topic(t, c, vectorCount)
	client(t, c, topic, vectorKeys(), 20_000) // a value ends Java's sticky run
	return observe(t, scheme, c.Read(topic))
}

func javaVectors(t *testing.T) vectors.File {
	file, keys := source(t, "kafka-clients", harness.Kafka), byteKeys(130)
	file.Vectors = observeWriter(t, "java", javaWriter)
	answers := harness.Call[[]map[string]int32](t, harness.Kafka, "murmur2", harness.Args{"keys": keys, "n": vectorCount})
	for _, rule := range []string{"mask", "abs", "unsigned"} {
		for i, answer := range answers {
			file.Vectors = append(file.Vectors, vectors.Vector{Scheme: at("murmur2-" + rule), Key: keys[i], Hash: new(answer["hash"]), Partition: int(answer[rule])})
		}
	}
	return file
}

func librdkafkaVectors(t *testing.T) (file vectors.File) {
	for _, mode := range librdkafkaModes {
		file.Vectors = append(file.Vectors, observeWriter(t, mode[0], kcatWriter(mode[1]))...)
	}
	about, err := exec.Command("kcat", "-V").Output()
	kafkatest.Check(t, err)
	file.Source = vectors.Source{Engine: "librdkafka", Version: string(regexp.MustCompile(`librdkafka (\d\S+)`).FindSubmatch(about)[1])}
	return file
}

func kafkaJSVectors(t *testing.T) vectors.File {
	file, keys := source(t, "KafkaJS", harness.KafkaJS), vectorKeys()
	for _, scheme := range []string{"kafkajs-legacy", "java"} {
		var landed []*kgo.Record
		for i, p := range harness.Call[[]int32](t, harness.KafkaJS, "place", harness.Args{"legacy": scheme != "java", "keys": keys, "n": vectorCount}) {
			landed = append(landed, &kgo.Record{Key: keys[i], Partition: p})
		}
		file.Vectors = append(file.Vectors, observe(t, scheme, landed)...)
	}
	return file
}

func saramaVectors(t *testing.T) (file vectors.File) {
	crc := sarama.WithCustomHashFunction(crc32.NewIEEE)
	for _, builtIn := range []struct {
		scheme      string
		constructor sarama.PartitionerConstructor
	}{
		{"sarama", sarama.NewConfig().Producer.Partitioner},
		{"sarama-reference", sarama.NewReferenceHashPartitioner},
		{"fnv1a-mask", sarama.NewCustomPartitioner(sarama.WithAbsFirst())},
		{"fnv1a-abs", sarama.NewCustomPartitioner()},
		{"fnv1a-unsigned", sarama.NewCustomPartitioner(sarama.WithHashUnsigned())},
		{"crc32-mask", sarama.NewCustomPartitioner(crc, sarama.WithAbsFirst())},
		{"crc32-abs", sarama.NewCustomPartitioner(crc)},
		{"crc32-unsigned", sarama.NewConsistentCRCHashPartitioner},
	} {
		var landed []*kgo.Record
		partitioner := builtIn.constructor("t")
		for _, key := range vectorKeys() {
			m := &sarama.ProducerMessage{}
			if key != nil {
				m.Key = sarama.ByteEncoder(key)
			}
			p, err := partitioner.Partition(m, vectorCount)
			kafkatest.Check(t, err)
			landed = append(landed, &kgo.Record{Key: key, Partition: p})
		}
		file.Vectors = append(file.Vectors, observe(t, builtIn.scheme, landed)...)
	}
	goMod, err := os.ReadFile(filepath.Join(harness.Root, "compat_test/go.mod"))
	kafkatest.Check(t, err)
	file.Source = vectors.Source{Engine: "sarama", Version: string(regexp.MustCompile(`IBM/sarama v(\S+)`).FindSubmatch(goMod)[1])}
	return file
}
