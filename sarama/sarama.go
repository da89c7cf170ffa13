// Package kpsarama places a sarama producer's keys by a keyplace scheme.
//
//	config.Producer.Partitioner = kpsarama.New(core.Java)
package kpsarama

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/IBM/sarama"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/spread"
)

// Keyless records stay on a partition for this many bytes, as in KIP-794.
const (
	runBytes       = 16 << 10
	recordOverhead = 8
)

// New returns a value for sarama's Producer.Partitioner. A record that cannot
// be placed fails with its cause, as the producer's error for that record.
// New panics if [core.NewRouter] would fail: no record could ever be placed.
func New(scheme core.Scheme, options ...core.Option) sarama.PartitionerConstructor {
	router, err := core.NewRouter(scheme, options...)
	if err != nil {
		panic(fmt.Errorf("kpsarama: %w", err))
	}
	return func(name string) sarama.Partitioner {
		topic := router.Topic(name)
		return &partitioner{topic: topic, spreader: spread.New(spread.Run{Size: runBytes}, topic.Sticky())}
	}
}

// A partitioner is called from one goroutine.
type partitioner struct {
	topic    core.Topic
	spreader *spread.Spreader

	// sarama asks twice about a message, so its route is kept in between.
	routed *sarama.ProducerMessage
	route  core.Route
}

var _ sarama.DynamicConsistencyPartitioner = (*partitioner)(nil)

// RequiresConsistency gives the safe answer, for a wrapper that hides
// MessageRequiresConsistency.
func (*partitioner) RequiresConsistency() bool { return true }

func (p *partitioner) MessageRequiresConsistency(m *sarama.ProducerMessage) bool {
	p.routed = m
	if key := plainBytes(m.Key); len(key) > 0 {
		p.topic.Route(&p.route, key, message{m})
	} else if key, err := encode(m.Key); err == nil {
		p.topic.Route(&p.route, key, message{m})
	} else {
		p.route.Refuse(fmt.Errorf("encoding the key: %w", err))
	}
	return !p.route.Keyless()
}

func (p *partitioner) Partition(m *sarama.ProducerMessage, n int32) (int32, error) {
	if p.routed != m {
		p.MessageRequiresConsistency(m)
	}
	p.routed = nil
	partition, err := p.topic.Partition(&p.route, int(n))
	if err != nil && errors.Is(err, core.ErrKeyless) {
		return int32(p.spreader.Next(size(m), int(n))), nil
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
func encode(e sarama.Encoder) (_ []byte, err error) {
	if b := plainBytes(e); len(b) > 0 || e == nil {
		return b, nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return e.Encode()
}

type message struct{ m *sarama.ProducerMessage }

func (m message) Value() ([]byte, error) { return encode(m.m.Value) }

func (m message) Header(name string) []byte {
	for _, h := range slices.Backward(m.m.Headers) {
		if string(h.Key) == name {
			return h.Value
		}
	}
	return nil
}
