package kafkago_test

import (
	"fmt"
	"log"

	"github.com/segmentio/kafka-go"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/kafkago"
)

func ExampleAttach() {
	writer := &kafka.Writer{Addr: kafka.TCP("localhost:9092"), Topic: "orders", RequiredAcks: kafka.RequireAll}
	if _, err := kafkago.Attach(writer, core.Java); err != nil {
		log.Panic(err)
	}

	// This is what the writer asks, for a topic of 4 partitions.
	fmt.Println(writer.Balancer.Balance(kafka.Message{Key: []byte("12413413")}, 0, 1, 2, 3))
	// Output: 2
}

func ExampleNew() {
	writer := &kafka.Writer{Balancer: kafkago.New(core.Sarama)}
	fmt.Println(writer.Balancer.Balance(kafka.Message{Key: []byte("blah")}, 0, 1, 2))
	// Output: 1
}

func ExampleBalancer_Check() {
	balancer := kafkago.New(core.MustParse("spark:int"))
	fmt.Println(balancer.Check(kafka.Message{Key: []byte("3000000000")}))
	// Output: message 0: spark:int: 3000000000 is out of range for int
}
