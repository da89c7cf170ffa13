package core_test

import (
	"flag"
	"fmt"
	"log"
	"strconv"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/franz"
)

func ExampleParse() {
	scheme, err := core.Parse("Spark/JSON: tenant STRING, id LONG @12")
	fmt.Println(scheme, err)

	_, err = core.Parse("iceberg:int,int")
	fmt.Println(err)
	// Output:
	// spark/json:tenant string,id bigint@12 <nil>
	// scheme "iceberg:int,int": iceberg takes one column
}

func ExampleScheme_Partition() {
	fmt.Println(core.Java.Partition([]byte("12413413"), 16))
	fmt.Println(core.Java.Partition(nil, 16))
	// Output:
	// 6 <nil>
	// -1 record has no key to place it by
}

// The declared type decides the hash.
func ExampleScheme_HashValues() {
	fmt.Println(core.MustParse("spark:string").HashValues(core.String("123")))
	fmt.Println(core.MustParse("spark:int").HashValues(core.Int(123)))
	fmt.Println(core.MustParse("spark:bigint").HashValues(core.Int(123)))
	// Output:
	// 1218575173 <nil>
	// 85273170 <nil>
	// -46242105 <nil>
}

func ExampleScheme_PartitionValues() {
	scheme := core.MustParse("spark:string,array<int>,int")
	fmt.Println(scheme.PartitionValues(8, core.String("Spark"), core.Array(core.Int(123)), core.Int(2)))
	// Output: 4 <nil>
}

func ExampleScheme_UnmarshalText() {
	var scheme core.Scheme
	flags := flag.NewFlagSet("producer", flag.ContinueOnError)
	flags.TextVar(&scheme, "scheme", core.Java, "how to place keys")
	fmt.Println(flags.Parse([]string{"-scheme", "sarama@12"}), scheme)
	// Output: <nil> sarama@12
}

func ExampleCustom() {
	scheme := core.Custom("id-modulo", func(key []byte, n int) (int, error) {
		id, err := strconv.ParseUint(string(key), 10, 64)
		return int(id % uint64(n)), err
	})
	fmt.Println(scheme.Partition([]byte("1001"), 12))
	// Output: 5 <nil>
}

// place asks as franz-go would for a topic of 4 partitions. The options in
// these examples work alike in all three adapters.
func place(p kgo.Partitioner, r *kgo.Record) int { return p.ForTopic(r.Topic).Partition(r, 4) }

func ExampleForTopic() {
	p := franz.New(core.MustParse("spark:bigint"), core.ForTopic("legacy", core.MustParse("spark:int")))
	fmt.Println(place(p, &kgo.Record{Topic: "orders", Key: []byte("1")}))
	fmt.Println(place(p, &kgo.Record{Topic: "legacy", Key: []byte("1")}))
	// Output:
	// 1
	// 3
}

func ExampleKeyFrom() {
	p := franz.New(core.Java, core.KeyFrom(func(r *core.Record) ([]byte, error) {
		return r.Header("customer"), nil
	}))
	fmt.Println(place(p, &kgo.Record{Headers: []kgo.RecordHeader{{Key: "customer", Value: []byte("12413413")}}}))
	// Output: 2
}

func ExampleValuesFrom() {
	p := franz.New(core.MustParse("spark:bigint"), core.ValuesFrom(func(r *core.Record, dst []core.Value) ([]core.Value, error) {
		id, err := strconv.ParseInt(string(r.Value()), 10, 64) // or decode Avro or Protobuf
		return append(dst, core.Int(id)), err
	}))
	fmt.Println(place(p, &kgo.Record{Value: []byte("3")}))
	fmt.Println(p.Check(&kgo.Record{Key: []byte("deleted")}))
	// Output:
	// 3
	// record 0: deriving the routing key: routing reads the record's value, so it cannot place a tombstone
}

func ExampleRoundRobin() {
	topic := franz.New(core.Java, core.RoundRobin()).ForTopic("logs")
	var load [4]int
	for range 8 {
		load[topic.Partition(&kgo.Record{}, 4)]++
	}
	fmt.Println(load)
	// Output: [2 2 2 2]
}

func ExampleOnError() {
	p := franz.New(core.Java.At(12), core.OnError(func(topic string, key []byte, err error) {
		fmt.Printf("%s, key %q: %v\n", topic, key, err)
	}))
	place(p, &kgo.Record{Topic: "orders", Key: []byte("1")})
	// Output: orders, key "1": java@12 needs 12 partitions, but the topic has 4
}

func ExampleOnPlace() {
	var load [4]atomic.Int64
	p := franz.New(core.Java, core.OnPlace(func(_ string, partition int) {
		if partition >= 0 {
			load[partition].Add(1)
		}
	}))
	place(p, &kgo.Record{Key: []byte("12413413")})
	fmt.Println(load[2].Load())
	// Output: 1
}

// A consumer can check that a record is where its producer's rules put it.
func ExampleRouter_Partition() {
	router, err := core.NewRouter(core.Java, core.ForTopic("orders", core.MustParse("spark/header(id):bigint")))
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(router.Partition(core.NewRecord("orders", nil, nil, core.Header{Name: "id", Value: []byte("3")}), 4))
	// Output: 3 <nil>
}

// One digest serves for any number of counts.
func ExampleScheme_Digest() {
	digest, err := core.Java.Digest([]byte("12413413"), nil)
	fmt.Println(digest.Hash(), err)
	fmt.Println(core.Java.Reduce(digest, 16))
	// Output:
	// 1804170678 <nil>
	// 6 <nil>
}

func ExampleEncoding() {
	base36 := core.Encoding{Name: "base36", NewDecoder: func(string, []core.Column) (core.Decoder, error) {
		return func(key []byte, _ core.Headers, scratch *core.Scratch) ([]core.Value, error) {
			id, err := strconv.ParseInt(string(key), 36, 64)
			values := scratch.Reserve(1)
			values[0] = core.Int(id)
			return values, err
		}, nil
	}}
	fmt.Println(core.MustParse("spark/base36:id bigint", base36).Hash([]byte("3f"))) // 123
	// Output: -46242105 <nil>
}

func ExampleWithShadow() {
	shadow := core.NewShadow(core.MustParse("spark:int"))
	p := franz.New(core.MustParse("spark:bigint"), core.WithShadow(shadow))
	for _, id := range []string{"1", "2", "3", "3000000000"} {
		place(p, &kgo.Record{Key: []byte(id)})
	}
	fmt.Printf("%+v\n", shadow.Counts())
	// Output: {Records:4 Moved:2 Refused:1}
}
