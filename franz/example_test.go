package franz_test

import (
	"context"
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/franz"
)

func ExampleNew() {
	cluster := kfake.MustCluster(kfake.SeedTopics(4, "orders"))
	defer cluster.Close()

	client, err := kgo.NewClient(
		kgo.SeedBrokers(cluster.ListenAddrs()...),
		kgo.RecordPartitioner(franz.New(core.MustParse("spark:bigint"))),
	)
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()
	record, err := client.ProduceSync(context.Background(), &kgo.Record{Topic: "orders", Key: []byte("3")}).First()
	fmt.Println(record.Partition, err)
	// Output: 3 <nil>
}

func ExamplePartitioner_Check() {
	partitioner := franz.New(core.MustParse("spark:bigint"))
	fmt.Println(partitioner.Check(&kgo.Record{Key: []byte("3")}, &kgo.Record{Key: []byte("three")}))
	// Output: record 1: spark:bigint: "three" is not a valid bigint
}
