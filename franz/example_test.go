package franz_test

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/franz"
)

func ExampleNew() {
	partitioner := franz.New(core.MustParse("spark:bigint")) // for kgo.RecordPartitioner

	// This is what a client asks, for a topic of 4 partitions.
	fmt.Println(partitioner.ForTopic("orders").Partition(&kgo.Record{Key: []byte("3")}, 4))
	// Output: 3
}

func ExamplePartitioner_Check() {
	partitioner := franz.New(core.MustParse("spark:bigint"))
	fmt.Println(partitioner.Check(&kgo.Record{Key: []byte("3")}, &kgo.Record{Key: []byte("three")}))
	// Output: record 1: spark:bigint: "three" is not a valid bigint
}
