package core

// The schemes most producers need. [Parse] gives the rest.
var (
	// Java is the Java client, Kafka Streams, franz-go and KafkaJS 2.
	Java = MustParse("java")
	// Sarama is sarama's default and kafka-go's Hash.
	Sarama = MustParse("sarama")
	// Librdkafka is the default of librdkafka and the clients built on it.
	Librdkafka = MustParse("librdkafka")
	// Spark is pmod(hash(key), n) on a string or binary key.
	Spark = MustParse("spark")
)

// A system is all that is particular to one scheme name.
type system struct {
	name    string
	hash    hashFunction
	reducer reducer
	keyless keylessRule
	matches string
}

// Where two systems place a topic's keys alike, reports name the earlier one. So
// producers come first, and then what engines and table formats do inside.
var systems = []system{
	{"java", murmur2Hash, masked, spreadNull, "Java client, Kafka Streams, franz-go, KafkaJS 2; sarama's and kafka-go's Murmur2; Pinot's Murmur"},
	{"sarama", fnv1aHash, absolute, spreadNull, "sarama's default, kafka-go's Hash"},
	{"librdkafka", crc32Hash, unsigned, spreadNullAndEmpty, "librdkafka's default (kcat and Confluent's clients), kafka-go's CRC32Balancer"},
	{"sarama-reference", fnv1aHash, masked, spreadNull, "sarama's NewReferenceHashPartitioner, kafka-go's ReferenceHash, Elastic Beats"},
	{"kafkajs-legacy", kafkaJSHash, masked, spreadNull, "KafkaJS 1, and LegacyPartitioner in KafkaJS 2"},

	{"spring", javaHashCode, springReducer, hashAll, "Spring Cloud Stream's partition key; Pinot's HashCode"},
	{"debezium", debeziumHash, debeziumReducer, spreadNull, "Debezium's PartitionRouting, whose tombstones go by java instead"},
	{"debezium-murmur", debeziumMurmurHash, debeziumReducer, spreadNull, "Debezium's PartitionRouting with partition.hash.function=murmur"},
	{"event-hubs", eventHubsHash, absolute, spreadNull, "the partition key in Azure Event Hubs' Java SDK"},

	{"librdkafka-consistent_random", crc32Hash, unsigned, spreadNullAndEmpty, "partitioner=consistent_random"},
	{"librdkafka-consistent", crc32Hash, unsigned, hashAll, "partitioner=consistent"},
	{"librdkafka-murmur2_random", murmur2Hash, masked, spreadNull, "partitioner=murmur2_random"},
	{"librdkafka-murmur2", murmur2Hash, masked, hashAll, "partitioner=murmur2"},
	{"librdkafka-fnv1a_random", fnv1aHash, absolute, spreadNull, "partitioner=fnv1a_random"},
	{"librdkafka-fnv1a", fnv1aHash, absolute, hashAll, "partitioner=fnv1a"},

	{"murmur2-mask", seededMurmur2, masked, spreadNull, "home-made: (murmur2 & 0x7fffffff) % n. Any murmur takes a seed, as in murmur2-mask(7)"},
	{"murmur2-abs", seededMurmur2, absolute, spreadNull, "home-made: abs(int32(murmur2) % n)"},
	{"murmur2-unsigned", seededMurmur2, unsigned, spreadNull, "home-made: uint32(murmur2) % n"},
	{"fnv1a-mask", fnv1aHash, masked, spreadNull, "home-made: (fnv1a & 0x7fffffff) % n"},
	{"fnv1a-abs", fnv1aHash, absolute, spreadNull, "home-made: abs(int32(fnv1a) % n)"},
	{"fnv1a-unsigned", fnv1aHash, unsigned, spreadNull, "home-made: uint32(fnv1a) % n"},
	{"crc32-mask", crc32Hash, masked, spreadNull, "home-made: (crc32 & 0x7fffffff) % n"},
	{"crc32-abs", crc32Hash, absolute, spreadNull, "home-made: abs(int32(crc32) % n)"},
	{"crc32-unsigned", crc32Hash, unsigned, spreadNull, "sarama's NewConsistentCRCHashPartitioner"},
	{"murmur3-mask", seededMurmur3, masked, spreadNull, "home-made: (murmur3 & 0x7fffffff) % n; Pinot's Murmur3"},
	{"murmur3-abs", seededMurmur3, absolute, spreadNull, "home-made: abs(int32(murmur3) % n)"},
	{"murmur3-unsigned", seededMurmur3, unsigned, spreadNull, "home-made: uint32(murmur3) % n"},
	{"hashcode-mask", javaHashCode, masked, spreadNull, "home-made: (hashCode & 0x7fffffff) % n"},
	{"hashcode-abs", javaHashCode, absolute, spreadNull, "home-made: abs(hashCode % n)"},
	{"hashcode-unsigned", javaHashCode, unsigned, spreadNull, "home-made: uint32(hashCode) % n"},

	{"spark", sparkHash, floored, hashAll, "Spark's repartition(n, columns) and bucketBy"},
	{"spark-rdd", sparkRDDHash, floored, hashAll, "Spark's RDD HashPartitioner (Scala and Java, not PySpark)"},
	{"flink", javaHashCode, flinkReducer, hashAll, "the subtask that Flink's keyBy chooses; flink(256) in a job whose max parallelism is 256"},
	{"hive-bucket-v1", hive1Hash, masked, hashAll, "Hive's CLUSTERED BY, bucketing_version 1"},
	{"hive-bucket-v2", hive2Hash, masked, hashAll, "Hive's CLUSTERED BY, bucketing_version 2"},
	{"iceberg", icebergHash, masked, spreadNull, "Iceberg's bucket[n] transform"},
}

// keylessRule says which keys a system spreads rather than hashes.
type keylessRule uint8

const (
	hashAll keylessRule = iota
	spreadNull
	spreadNullAndEmpty
)

func (r keylessRule) spreads(key []byte) bool {
	return len(key) == 0 && (r == spreadNullAndEmpty || r == spreadNull && key == nil)
}

// Info describes a scheme name.
type Info struct {
	Name    string
	Matches string   // the clients and settings that place keys this way
	Types   []string // the column types it takes; none if it hashes bytes
}

// Catalog lists every scheme name, the common ones first.
func Catalog() []Info {
	infos := make([]Info, len(systems))
	for i, s := range systems {
		infos[i] = Info{s.name, s.matches, s.hash.types.names()}
	}
	return infos
}
