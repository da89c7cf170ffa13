//go:build cgo

package confluent

import (
	"fmt"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/keyplace/keyplace/core"
)

func TestMessagesLandInSparksBuckets(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	topic := "orders"
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(4, topic))
	check(err)
	defer cluster.Close()
	producer, err := kafka.NewProducer(&kafka.ConfigMap{"bootstrap.servers": cluster.ListenAddrs()[0]})
	check(err)
	defer producer.Close()
	metadata, err := producer.GetMetadata(&topic, false, 30_000)
	check(err)
	router, err := core.NewRouter(core.MustParse("spark:bigint"))
	check(err)

	var landed []int32
	for _, key := range "12345" {
		m, delivered := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &topic}, Key: []byte{byte(key)}}, make(chan kafka.Event, 1)
		check(place(router, m, len(metadata.Topics[topic].Partitions)))
		check(producer.Produce(m, delivered))
		report := (<-delivered).(*kafka.Message).TopicPartition
		check(report.Error)
		landed = append(landed, report.Partition)
	}
	if got := fmt.Sprint(landed); got != "[1 0 3 0 0]" {
		t.Errorf("the bigints 1 to 5 landed in %s", got)
	}
}
