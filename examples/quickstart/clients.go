package main

import (
	"context"
	"errors"
	"time"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/franz"
	"github.com/keyplace/keyplace/kafkago"
	kpsarama "github.com/keyplace/keyplace/sarama"
)

// Each client sends the keys with its own name as the value. A nil scheme
// leaves its default partitioner in place.
var clients = []struct {
	name    string
	produce func(ctx context.Context, brokers []string, topic string, scheme *core.Scheme) error
}{
	{"sarama", withSarama},
	{"kafka-go", withKafkaGo},
	{"franz-go", withFranz},
}

func withSarama(_ context.Context, brokers []string, topic string, scheme *core.Scheme) error {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	if scheme != nil {
		config.Producer.Partitioner = kpsarama.New(*scheme)
	}

	producer, err := sarama.NewSyncProducer(brokers, config)
	if err != nil {
		return err
	}
	var messages []*sarama.ProducerMessage
	for _, key := range keys {
		messages = append(messages, &sarama.ProducerMessage{Topic: topic, Key: sarama.StringEncoder(key), Value: sarama.StringEncoder("sarama")})
	}
	return errors.Join(producer.SendMessages(messages), producer.Close())
}

func withKafkaGo(ctx context.Context, brokers []string, topic string, scheme *core.Scheme) error {
	writer := &kafka.Writer{
		Addr: kafka.TCP(brokers...), Topic: topic, RequiredAcks: kafka.RequireAll, BatchTimeout: 10 * time.Millisecond,
		Transport: &kafka.Transport{}, // the shared one would not know the new topic for 6 s
	}
	if scheme != nil {
		if _, err := kafkago.Attach(writer, *scheme); err != nil {
			return err
		}
	}

	var messages []kafka.Message
	for _, key := range keys {
		messages = append(messages, kafka.Message{Key: []byte(key), Value: []byte("kafka-go")})
	}
	return errors.Join(writer.WriteMessages(ctx, messages...), writer.Close())
}

func withFranz(ctx context.Context, brokers []string, topic string, scheme *core.Scheme) error {
	options := []kgo.Opt{kgo.SeedBrokers(brokers...), kgo.DefaultProduceTopic(topic)}
	if scheme != nil {
		options = append(options, kgo.RecordPartitioner(franz.New(*scheme)))
	}

	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	var records []*kgo.Record
	for _, key := range keys {
		records = append(records, kgo.KeyStringRecord(key, "franz-go"))
	}
	return client.ProduceSync(ctx, records...).FirstErr()
}
