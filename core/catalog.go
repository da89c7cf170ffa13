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

// A system is one scheme name, composed from its parts.
type system struct {
	name    string
	hasher  hasher
	sign    signRule
	keyless keylessRule
	types   kindSet // the column types it takes, if any
	matches string
}

var (
	hive2Types = kinds(kindBoolean, kindTinyint, kindSmallint, kindInt, kindBigint, kindFloat, kindDouble,
		kindString, kindVarchar, kindChar, kindDate, kindArray, kindStruct)
	hive1Types = hive2Types | kinds(kindDecimal, kindBinary)
	sparkTypes = hive1Types | kinds(kindTimestamp, kindTimestampNTZ, kindTime, kindYearMonth, kindDayTime)
	rddTypes   = kinds(kindString, kindInt, kindBigint)

	icebergTypes = kinds(kindInt, kindBigint, kindDecimal, kindString, kindBinary,
		kindDate, kindTimestamp, kindTimestampNTZ, kindTime)
)

// Where two systems place a topic's keys alike, reports name the earlier one.
var systems = []system{
	{"java", hashMurmur2, signMask, spreadNull, 0,
		"Java client, Kafka Streams, franz-go, KafkaJS 2; sarama's and kafka-go's Murmur2"},
	{"sarama", hashFNV1a, signAbs, spreadNull, 0, "sarama's default, kafka-go's Hash"},
	{"librdkafka", hashCRC32, signUnsigned, spreadNullAndEmpty, 0,
		"librdkafka's default (kcat and Confluent's clients), kafka-go's CRC32Balancer"},
	{"sarama-reference", hashFNV1a, signMask, spreadNull, 0,
		"sarama's NewReferenceHashPartitioner, kafka-go's ReferenceHash"},
	{"kafkajs-legacy", hashKafkaJS, signMask, spreadNull, 0, "KafkaJS 1, and LegacyPartitioner in KafkaJS 2"},

	{"librdkafka-consistent_random", hashCRC32, signUnsigned, spreadNullAndEmpty, 0, "partitioner=consistent_random"},
	{"librdkafka-consistent", hashCRC32, signUnsigned, hashAll, 0, "partitioner=consistent"},
	{"librdkafka-murmur2_random", hashMurmur2, signMask, spreadNull, 0, "partitioner=murmur2_random"},
	{"librdkafka-murmur2", hashMurmur2, signMask, hashAll, 0, "partitioner=murmur2"},
	{"librdkafka-fnv1a_random", hashFNV1a, signAbs, spreadNull, 0, "partitioner=fnv1a_random"},
	{"librdkafka-fnv1a", hashFNV1a, signAbs, hashAll, 0, "partitioner=fnv1a"},

	{"murmur2-mask", hashMurmur2, signMask, spreadNull, 0, "home-made: (murmur2 & 0x7fffffff) % n"},
	{"murmur2-abs", hashMurmur2, signAbs, spreadNull, 0, "home-made: abs(int32(murmur2) % n)"},
	{"murmur2-unsigned", hashMurmur2, signUnsigned, spreadNull, 0, "home-made: uint32(murmur2) % n"},
	{"fnv1a-mask", hashFNV1a, signMask, spreadNull, 0, "home-made: (fnv1a & 0x7fffffff) % n"},
	{"fnv1a-abs", hashFNV1a, signAbs, spreadNull, 0, "home-made: abs(int32(fnv1a) % n)"},
	{"fnv1a-unsigned", hashFNV1a, signUnsigned, spreadNull, 0, "home-made: uint32(fnv1a) % n"},
	{"crc32-mask", hashCRC32, signMask, spreadNull, 0, "home-made: (crc32 & 0x7fffffff) % n"},
	{"crc32-abs", hashCRC32, signAbs, spreadNull, 0, "home-made: abs(int32(crc32) % n)"},
	{"crc32-unsigned", hashCRC32, signUnsigned, spreadNull, 0, "sarama's NewConsistentCRCHashPartitioner"},

	{"spark", hashSpark, signFloor, hashAll, sparkTypes, "Spark's repartition(n, columns) and bucketBy"},
	{"spark-rdd", hashRDD, signFloor, hashAll, rddTypes, "Spark's RDD HashPartitioner (Scala and Java, not PySpark)"},
	{"hive-bucket-v1", hashHive1, signMask, hashAll, hive1Types, "Hive's CLUSTERED BY, bucketing_version 1"},
	{"hive-bucket-v2", hashHive2, signMask, hashAll, hive2Types, "Hive's CLUSTERED BY, bucketing_version 2"},
	{"iceberg", hashIceberg, signMask, spreadNull, icebergTypes, "Iceberg's bucket[n] transform"},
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
		infos[i] = Info{s.name, s.matches, s.types.names()}
	}
	return infos
}

// refusal says why the system takes no column of this kind.
func (s *system) refusal(k kind) string {
	hive := s.hasher == hashHive1 || s.hasher == hashHive2
	switch {
	case hive && (k == kindTimestamp || k == kindTimestampNTZ):
		return "Hive's hash depends on the JVM's zone or on an internal encoding"
	case hive && (k == kindDecimal || k == kindBinary):
		return "Hive hashes an internal buffer, not the value"
	default:
		return "it has no proven rule for it"
	}
}
