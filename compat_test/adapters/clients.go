// Package adapters puts the three clients behind one interface, and holds the
// tests that each adapter must pass through its client, on kfake.
package adapters

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/franz"
	"github.com/keyplace/keyplace/kafkago"
	kpsarama "github.com/keyplace/keyplace/sarama"
)

// A Producer sends records, and returns an error or nil for each. It is safe
// for concurrent use, and learns a new partition count within refresh.
type Producer func(records ...*kgo.Record) []error

// Clients opens a producer on each client through its adapter.
var Clients = map[string]func(testing.TB, *kafkatest.Cluster, core.Scheme, ...core.Option) Producer{
	"sarama": func(tb testing.TB, c *kafkatest.Cluster, scheme core.Scheme, options ...core.Option) Producer {
		return Sarama(tb, c, kpsarama.New(scheme, options...))
	},
	"kafka-go": kafkaGo,
	"franz-go": franzGo,
}

// refresh cannot be much shorter: kafka-go gives up on a metadata request after this long, too.
const refresh = 3 * time.Second

// Sarama opens a sarama producer with any partitioner.
func Sarama(tb testing.TB, c *kafkatest.Cluster, partitioner sarama.PartitionerConstructor) Producer {
	config := sarama.NewConfig()
	config.Version = sarama.V3_6_0_0
	config.Producer.Partitioner = partitioner
	config.Producer.Return.Successes = true
	// Produce retries stay on: Broker.Open lets a second partition send before
	// the first has connected, and sarama relies on a retry to deliver it.
	config.Metadata.Retry.Max = 0
	config.Metadata.RefreshFrequency = refresh / 10
	producer, err := sarama.NewSyncProducer(c.Brokers, config)
	kafkatest.Check(tb, err)
	tb.Cleanup(func() { _ = producer.Close() })
	return func(records ...*kgo.Record) []error {
		messages := make([]*sarama.ProducerMessage, len(records))
		for i, r := range records {
			messages[i] = &sarama.ProducerMessage{Topic: r.Topic, Key: sarama.ByteEncoder(r.Key), Value: sarama.ByteEncoder(r.Value), Metadata: i}
			for _, h := range r.Headers {
				messages[i].Headers = append(messages[i].Headers, sarama.RecordHeader{Key: []byte(h.Key), Value: h.Value})
			}
		}
		errs := make([]error, len(records))
		var failures sarama.ProducerErrors
		if err := producer.SendMessages(messages); err != nil && !errors.As(err, &failures) {
			return slices.Repeat([]error{err}, len(records))
		}
		for _, failure := range failures {
			errs[failure.Msg.Metadata.(int)] = failure.Err
		}
		return errs
	}
}

func kafkaGo(tb testing.TB, c *kafkatest.Cluster, scheme core.Scheme, options ...core.Option) Producer {
	transport := &kafka.Transport{MetadataTTL: refresh}
	writer := &kafka.Writer{
		Addr: kafka.TCP(c.Brokers...), Transport: transport,
		RequiredAcks: kafka.RequireAll, MaxAttempts: 1, BatchTimeout: 20 * time.Millisecond,
	}
	_, err := kafkago.Attach(writer, scheme, options...)
	kafkatest.Check(tb, err)
	tb.Cleanup(func() { _ = writer.Close(); transport.CloseIdleConnections() })
	return func(records ...*kgo.Record) []error {
		messages := make([]kafka.Message, len(records))
		for i, r := range records {
			messages[i] = kafka.Message{Topic: r.Topic, Key: r.Key, Value: r.Value}
			for _, h := range r.Headers {
				messages[i].Headers = append(messages[i].Headers, kafka.Header{Key: h.Key, Value: h.Value})
			}
		}
		err := writer.WriteMessages(tb.Context(), messages...)
		if each, ok := errors.AsType[kafka.WriteErrors](err); ok {
			return each
		}
		return slices.Repeat([]error{err}, len(records))
	}
}

func franzGo(tb testing.TB, c *kafkatest.Cluster, scheme core.Scheme, options ...core.Option) Producer {
	client := c.Client(kgo.RecordPartitioner(franz.New(scheme, options...)), kgo.MetadataMaxAge(refresh/10))
	return func(records ...*kgo.Record) []error {
		copies, index := make([]*kgo.Record, len(records)), map[*kgo.Record]int{}
		for i, r := range records {
			copies[i] = &kgo.Record{Topic: r.Topic, Key: r.Key, Value: r.Value, Headers: r.Headers}
			index[copies[i]] = i
		}
		errs := make([]error, len(records))
		for _, result := range client.ProduceSync(tb.Context(), copies...) {
			errs[index[result.Record]] = result.Err
		}
		return errs
	}
}
