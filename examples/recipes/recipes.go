// Package recipes holds the Go code of the README and docs, so that it compiles.
package recipes

import (
	"context"
	"strconv"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/franz"
	"github.com/keyplace/keyplace/kafkago"
	kpsarama "github.com/keyplace/keyplace/sarama"
)

// OneLineEach sets up each client.
func OneLineEach(config *sarama.Config, writer *kafka.Writer) (kafka.Balancer, kgo.Opt, error) {
	config.Producer.Partitioner = kpsarama.New(core.Java) // sarama
	balancer, err := kafkago.Attach(writer, core.Java)    // kafka-go
	option := kgo.RecordPartitioner(franz.New(core.Java)) // franz-go
	return balancer, option, err
}

// AllOrNone writes nothing if a message would be refused.
func AllOrNone(ctx context.Context, writer *kafka.Writer, balancer *kafkago.Balancer, messages ...kafka.Message) error {
	if err := balancer.Check(messages...); err != nil {
		return err
	}
	return writer.WriteMessages(ctx, messages...)
}

// ForSpark aligns a topic with a table that is bucketed by a bigint.
func ForSpark() kgo.Opt {
	scheme := core.MustParse("spark:bigint")
	option := kgo.RecordPartitioner(franz.New(scheme))
	return option
}

// WithOptions routes one topic by its headers, and tries a new count on another.
func WithOptions() kgo.Partitioner {
	byCustomer := core.ValuesFrom(func(r *core.Record, dst []core.Value) ([]core.Value, error) {
		id, err := strconv.ParseInt(string(r.Header("customer")), 10, 64)
		return append(dst, core.Bytes(r.Header("tenant")), core.Int(id)), err
	})
	shadow := core.NewShadow(core.Java.At(24))
	partitioner := franz.New(core.Java,
		core.ForTopic("orders", core.MustParse("spark:tenant string,customer bigint"), byCustomer),
		core.ForTopic("users", core.Java, core.WithShadow(shadow)),
	)
	return partitioner
}

// WhereDoesItGo asks without a client.
func WhereDoesItGo(key, value []byte) (int, error) {
	router, err := core.NewRouter(core.Java, core.ForTopic("orders", core.MustParse("spark:bigint")))
	if err != nil {
		return 0, err
	}
	return router.Partition(core.NewRecord("orders", key, value), 12)
}

// OwnScheme is a home-made partitioner, for any of the three adapters.
func OwnScheme() core.Scheme {
	scheme := core.Custom("id-modulo", func(key []byte, n int) (int, error) {
		id, err := strconv.ParseUint(string(key), 10, 64)
		return int(id % uint64(n)), err
	})
	return scheme
}
