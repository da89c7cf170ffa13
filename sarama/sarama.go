// Package kpsarama places a sarama producer's keys by a keyplace scheme.
//
//	config.Producer.Partitioner = kpsarama.New(core.Java)
package kpsarama

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/IBM/sarama"

	"github.com/keyplace/keyplace/core"
)

// Keyless records stay on a partition for this many bytes, as in KIP-794.
const (
	runBytes       = 16 << 10
	recordOverhead = 8
)

// New returns a value for sarama's Producer.Partitioner. A record that cannot
// be placed fails with its cause, as the producer's error for that record.
func New(scheme core.Scheme, options ...core.Option) sarama.PartitionerConstructor {
	router := core.NewRouter(scheme, options...)
	return func(topic string) sarama.Partitioner {
		return partitioner{router.Topic(topic, core.Run{Size: runBytes})}
	}
}

type partitioner struct{ topic *core.Topic }

var _ sarama.DynamicConsistencyPartitioner = partitioner{}

// RequiresConsistency gives the safe answer, for a wrapper that hides
// MessageRequiresConsistency.
func (partitioner) RequiresConsistency() bool { return true }

func (p partitioner) MessageRequiresConsistency(m *sarama.ProducerMessage) bool {
	return p.topic.IsDirect(plainBytes(m.Key)) || p.topic.Pins(message{m})
}

func (p partitioner) Partition(m *sarama.ProducerMessage, n int32) (int32, error) {
	if partition := p.topic.Direct(plainBytes(m.Key), int(n)); partition >= 0 {
		return int32(partition), nil
	}
	partition, err := p.topic.Partition(message{m}, int(n))
	if errors.Is(err, core.ErrKeyless) {
		return int32(p.topic.Spread(size(m), int(n))), nil
	}
	return int32(partition), err
}

func size(m *sarama.ProducerMessage) int {
	size := recordOverhead
	if m.Value != nil {
		size += m.Value.Length()
	}
	for _, h := range m.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

// plainBytes reads sarama's own encoders without Encode, which copies a string.
// It returns nil for others.
func plainBytes(e sarama.Encoder) []byte {
	switch e := e.(type) {
	case sarama.ByteEncoder:
		return e
	case sarama.StringEncoder:
		return unsafe.Slice(unsafe.StringData(string(e)), len(e))
	}
	return nil
}

// encode returns what sarama will send: ByteEncoder(nil) is null, and
// StringEncoder("") is not.
func encode(e sarama.Encoder) ([]byte, error) {
	if b := plainBytes(e); len(b) > 0 || e == nil {
		return b, nil
	}
	return e.Encode()
}

type message struct{ m *sarama.ProducerMessage }

func (m message) Key() ([]byte, error)   { return encode(m.m.Key) }
func (m message) Value() ([]byte, error) { return encode(m.m.Value) }

func (m message) Header(name string) []byte {
	for _, h := range slices.Backward(m.m.Headers) {
		if string(h.Key) == name {
			return h.Value
		}
	}
	return nil
}
