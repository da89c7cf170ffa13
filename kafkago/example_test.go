package kafkago_test

import (
	"context"
	"fmt"
	"log"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/kafkago"
)

func ExampleAttach() {
	cluster := kfake.MustCluster(kfake.SeedTopics(16, "orders"))
	defer cluster.Close()

	writer := &kafka.Writer{
		Addr: kafka.TCP(cluster.ListenAddrs()...), Topic: "orders", BatchSize: 1, RequiredAcks: kafka.RequireAll,
		Completion: func(messages []kafka.Message, err error) { fmt.Println(messages[0].Partition, err) },
	}
	defer writer.Close()
	if _, err := kafkago.Attach(writer, core.Java); err != nil {
		log.Panic(err)
	}
	if err := writer.WriteMessages(context.Background(), kafka.Message{Key: []byte("12413413")}); err != nil {
		log.Panic(err)
	}
	// Output: 6 <nil>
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
