package engines

import (
	"fmt"
	"maps"
	"testing"

	"github.com/keyplace/keyplace/compat_test/harness"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/vectors"
)

// edgeKeys have the hashes that some partitioner treats apart.
var edgeKeys = map[string][]string{
	"string": {
		"polygenelubricants", // its hashCode is math.MinInt32
		"device-67960",       // Event Hubs hashes it to math.MinInt16
		"José",               // Event Hubs sign-extends its last byte
	},
	// The plain spellings have -1 and the limits. These hashCodes are math.MinInt32 once Flink has mixed them.
	"int":    {"-2089875627"},
	"bigint": {"2205091669"},
}

func keysOf(typ string) [][]byte { return asKeys(append(plainSpellings(typ), edgeKeys[typ]...)) }

func keysAndNull(typ string) [][]byte { return append(keysOf(typ), nil) }

// A partitioners asks PartitionersReference.java about one system, and keeps the answers.
type partitioners struct {
	vectors.File
	t  *testing.T
	op string
}

func partitionersIn(t *testing.T, jar, op string) *partitioners {
	p := &partitioners{t: t, op: op}
	p.Source = vectors.Source{Engine: jar, Version: harness.Call[string](t, harness.Partitioners, "version", harness.Args{"jar": jar})}
	return p
}

// ask records the system's partitions for the keys, as what the scheme must give.
func (p *partitioners) ask(notation string, n int, keys [][]byte, settings harness.Args) {
	args := harness.Args{"n": n, "keys": keys}
	maps.Copy(args, settings)
	for i, partition := range harness.Call[[]int](p.t, harness.Partitioners, p.op, args) {
		// Where the system places no key, keyplace may only refuse it too.
		unplaced := partition == vectors.Rejected || partition == vectors.Spread && keys[i] != nil
		p.Vectors = append(p.Vectors, vectors.Vector{Scheme: core.MustParse(notation).At(n), Key: keys[i], Partition: partition, Awkward: unplaced})
	}
}

func springVectors(t *testing.T) vectors.File {
	spring := partitionersIn(t, "spring-cloud-stream", "spring")
	for _, typ := range typesOf("spring") {
		spring.ask("spring:"+typ, vectorCount, keysAndNull(typ), harness.Args{"type": typ})
	}
	spring.ask("spring", 12, keysAndNull("string"), harness.Args{"type": "string"})
	return spring.File
}

func debeziumVectors(t *testing.T) vectors.File {
	debezium := partitionersIn(t, "debezium-core", "debezium")
	rows := asKeys([]string{
		`{"a":"Alice","b":1,"c":2}`, `{"c":-9223372036854775808,"b":-7,"a":"é😀"}`, `{"a":"","b":0,"c":0}`,
		`{"a":null,"b":5,"c":null}`, `{"a":"x","b":null,"c":9007199254740993}`, `{"a":null,"b":null,"c":null}`,
		`{"a":null,"b":2147483646,"c":1}`, `{"a":null,"b":2147483647,"c":1}`,
	})
	for _, named := range [][2]string{{"debezium", "java"}, {"debezium-murmur", "murmur"}} {
		name, function := named[0], named[1]
		for _, typ := range typesOf(name) {
			debezium.ask(name+":"+typ, vectorCount, keysAndNull(typ), harness.Args{"type": typ, "function": function})
		}
		debezium.ask(name, 12, keysAndNull("string"), harness.Args{"type": "string", "function": function})
		fields := map[string]string{"a": "string", "b": "int", "c": "bigint"}
		debezium.ask(name+"/json:a string,b int,c bigint", vectorCount, rows, harness.Args{"type": fields, "function": function})
	}
	return debezium.File
}

// The SDK spreads null keys before they reach the resolver, in code that needs the service.
func eventHubsVectors(t *testing.T) vectors.File {
	eventHubs := partitionersIn(t, "azure-messaging-eventhubs", "event-hubs")
	keys := keysOf("string")
	for text := "é€語😀ÿé€語😀"; len(text) < 40; text = "x" + text { // high bytes in each place of the last block
		keys = append(keys, []byte(text))
	}
	eventHubs.ask("event-hubs:string", vectorCount, keys, harness.Args{"type": "string"})
	for _, n := range []int{12, 40_000} { // the last shows all 16 bits
		eventHubs.ask("event-hubs", n, keys, harness.Args{"type": "string"})
	}
	return eventHubs.File
}

func flinkVectors(t *testing.T) vectors.File {
	flink := partitionersIn(t, "flink-runtime", "flink")
	for _, typ := range typesOf("flink") {
		flink.ask("flink:"+typ, vectorCount, keysAndNull(typ), harness.Args{"type": typ, "maxParallelism": 0})
		flink.ask("flink(1000):"+typ, vectorCount, keysOf(typ), harness.Args{"type": typ, "maxParallelism": 1000})
	}
	few := asKeys([]string{"user-1", "user-42", "order-1001", "customer-9000001", "é€語😀", ""})
	// The default max parallelism doubles at 86 and 172, and would pass its limit at 21,846.
	for _, n := range []int{1, 4, 12, 85, 86, 171, 172, 1000, 21_845, 21_846, 32_768, 32_769} {
		flink.ask("flink", n, few, harness.Args{"type": "string", "maxParallelism": 0})
	}
	for _, maxParallelism := range []int{1, 12, 720, 32_768} {
		for _, n := range []int{1, 12, 13} {
			flink.ask(fmt.Sprintf("flink(%d)", maxParallelism), n, few, harness.Args{"type": "string", "maxParallelism": maxParallelism})
		}
	}
	return flink.File
}

func pinotVectors(t *testing.T) vectors.File {
	pinot, keys := partitionersIn(t, "pinot-segment-spi", "pinot"), keysOf("string")
	pinot.ask("java", vectorCount, keys, harness.Args{"type": "string", "function": "Murmur"})
	pinot.ask("spring", vectorCount, keys, harness.Args{"type": "string", "function": "HashCode"})
	pinot.ask("murmur3-mask", vectorCount, keys, harness.Args{"type": "string", "function": "Murmur3"})
	pinot.ask("murmur3-mask(9001)", vectorCount, keys, harness.Args{"type": "string", "function": "Murmur3", "seed": 9001})
	return pinot.File
}

func commonsCodecVectors(t *testing.T) vectors.File {
	homeMade := partitionersIn(t, "commons-codec", "home-made")
	// The last seed for each sign rule has its top bit set.
	seeds := map[string][]int64{"mask": {0, -1}, "abs": {25342, -1 << 31}, "unsigned": {7, 1<<32 - 1}}
	for _, sign := range []string{"mask", "abs", "unsigned"} {
		for _, typ := range typesOf("hashcode-" + sign) {
			homeMade.ask("hashcode-"+sign+":"+typ, vectorCount, keysOf(typ), harness.Args{"type": typ, "hash": "hashcode", "sign": sign})
		}
		homeMade.ask("murmur3-"+sign, vectorCount, byteKeys(40), harness.Args{"type": "binary", "hash": "murmur3", "sign": sign})
		for _, hash := range []string{"murmur2", "murmur3"} {
			for _, seed := range seeds[sign] {
				args := harness.Args{"type": "binary", "hash": hash, "sign": sign, "seed": int32(seed)}
				homeMade.ask(fmt.Sprintf("%s-%s(%d)", hash, sign, seed), vectorCount, byteKeys(20), args)
			}
		}
	}
	return homeMade.File
}
