package kpsarama_test

import (
	"fmt"

	"github.com/IBM/sarama"

	"github.com/keyplace/keyplace/core"
	kpsarama "github.com/keyplace/keyplace/sarama"
)

func ExampleNew() {
	config := sarama.NewConfig()
	config.Producer.Partitioner = kpsarama.New(core.Java)

	// This is what a producer asks, for a topic of 16 partitions.
	message := &sarama.ProducerMessage{Topic: "orders", Key: sarama.StringEncoder("12413413")}
	fmt.Println(config.Producer.Partitioner("orders").Partition(message, 16))
	// Output: 6 <nil>
}
