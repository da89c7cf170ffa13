// Package kafkago places a kafka-go writer's keys by a keyplace scheme.
//
//	balancer, err := kafkago.Attach(writer, core.Java)
package kafkago

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/spread"
)

// A Balancer is a [kafka.Balancer], safe for concurrent use.
//
// kafka-go fails a refused message with an error about partition -1, which
// names no cause: that goes to [core.OnError], or else to slog.
type Balancer struct {
	router      *core.Router
	run         spread.Run
	writerTopic *topic // for messages that name no topic

	mu     sync.RWMutex
	topics map[string]*topic
}

type topic struct {
	core.Topic
	spreader *spread.Spreader
}

// Attach makes a new Balancer the writer's. Call it once the writer's other
// fields are set: it reads the topic, and sizes keyless runs to fill a batch.
// It fails if [core.NewRouter] does, or if the writer would drop a refused
// message without a trace.
func Attach(w *kafka.Writer, scheme core.Scheme, options ...core.Option) (*Balancer, error) {
	router, err := core.NewRouter(scheme, options...)
	if err != nil {
		return nil, fmt.Errorf("kafkago: %w", err)
	}
	if w.Async && w.Completion == nil && router.CanRefuse(w.Topic) {
		return nil, errors.New("kafkago: this scheme can refuse a message, and an Async writer would lose it silently: set Writer.Completion")
	}
	// A run ends with its batch, so that the next one is sent the moment it is full.
	run := spread.Run{Size: cmp.Or(max(w.BatchSize, 0), 100), Age: cmp.Or(max(w.BatchTimeout, 0), time.Second)}
	b := &Balancer{router: router, run: run, topics: map[string]*topic{}}
	b.writerTopic = b.newTopic(w.Topic)
	w.Balancer = b
	return b, nil
}

// New returns a value for Writer.Balancer. Prefer [Attach]: New assumes default
// batching and cannot see Writer.Topic, so with [core.ForTopic] it refuses
// messages that do not name their topic. It panics if [core.NewRouter] would fail.
func New(scheme core.Scheme, options ...core.Option) *Balancer {
	b, err := Attach(&kafka.Writer{}, scheme, options...)
	if err != nil {
		panic(err)
	}
	return b
}

// Check returns the cause for the first message that would be refused, within
// the limits of [core.Route.Err]. Call it before WriteMessages to send all of
// them or none.
func (b *Balancer) Check(messages ...kafka.Message) error {
	var route core.Route
	for i, m := range messages {
		b.topicOf(&m).Route(&route, m.Key, &message{m.Value, m.Headers})
		if err := route.Err(); err != nil {
			return fmt.Errorf("message %d: %w", i, err)
		}
	}
	return nil
}

// Balance implements [kafka.Balancer]. It returns -1 for a refused message.
func (b *Balancer) Balance(m kafka.Message, partitions ...int) int {
	var route core.Route
	t := b.topicOf(&m)
	if t.ReadsMessage() {
		rest := messagePool.Get().(*message)
		*rest = message{m.Value, m.Headers}
		t.Route(&route, m.Key, rest)
		*rest = message{}
		messagePool.Put(rest)
	} else {
		t.Route(&route, m.Key, nil)
	}
	index, err := t.Partition(&route, len(partitions))
	switch {
	case err == nil:
		return partitions[index]
	case errors.Is(err, core.ErrKeyless):
		return partitions[t.spreader.Next(1, len(partitions))]
	}
	return -1
}

func (b *Balancer) topicOf(m *kafka.Message) *topic {
	if m.Topic == "" {
		return b.writerTopic
	}
	return b.topicNamed(m.Topic)
}

func (b *Balancer) topicNamed(name string) *topic {
	b.mu.RLock()
	t := b.topics[name]
	b.mu.RUnlock()
	if t != nil {
		return t
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.topics[name] == nil {
		b.topics[name] = b.newTopic(name)
	}
	return b.topics[name]
}

func (b *Balancer) newTopic(name string) *topic {
	routing := b.router.Topic(name)
	return &topic{routing, spread.New(b.run, routing.Sticky())}
}

// message is pooled, because a pointer to Balance's argument would allocate.
type message struct {
	value   []byte
	headers []kafka.Header
}

var messagePool = sync.Pool{New: func() any { return new(message) }}

func (m *message) Value() ([]byte, error) { return m.value, nil }

func (m *message) Header(name string) []byte {
	for _, h := range slices.Backward(m.headers) {
		if h.Key == name {
			return h.Value
		}
	}
	return nil
}
