//go:build cgo

// Package confluent is the recipe for confluent-kafka-go in docs/producers.md.
package confluent

import (
	"errors"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/keyplace/keyplace/core"
)

func place(router *core.Router, m *kafka.Message, partitions int) error {
	headers := make([]core.Header, len(m.Headers))
	for i, h := range m.Headers {
		headers[i] = core.Header{Name: h.Key, Value: h.Value}
	}
	partition, err := router.Partition(core.NewRecord(*m.TopicPartition.Topic, m.Key, m.Value, headers...), partitions)
	switch {
	case errors.Is(err, core.ErrKeyless):
		m.TopicPartition.Partition = kafka.PartitionAny
	case err != nil:
		return err
	default:
		m.TopicPartition.Partition = int32(partition)
	}
	return nil
}
