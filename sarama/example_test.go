package kpsarama_test

import (
	"fmt"
	"log"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/keyplace/keyplace/core"
	kpsarama "github.com/keyplace/keyplace/sarama"
)

func ExampleNew() {
	cluster := kfake.MustCluster(kfake.SeedTopics(16, "orders"))
	defer cluster.Close()

	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	config.Producer.Partitioner = kpsarama.New(core.Java)

	producer, err := sarama.NewSyncProducer(cluster.ListenAddrs(), config)
	if err != nil {
		log.Panic(err)
	}
	defer producer.Close()
	partition, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: "orders", Key: sarama.StringEncoder("12413413")})
	fmt.Println(partition, err)
	// Output: 6 <nil>
}
