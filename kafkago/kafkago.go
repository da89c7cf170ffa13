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
)

// A Balancer is a [kafka.Balancer], safe for concurrent use.
//
// kafka-go fails a refused message with an error about partition -1, which
// names no cause: that goes to [core.OnError], or else to slog.
type Balancer struct {
	router *core.Router
	run    core.Run
	topic  string      // the writer's, if known
	own    *core.Topic // for messages that name no topic

	mu    sync.RWMutex
	named map[string]*core.Topic
}

// Attach makes a new Balancer the writer's. Call it once the writer's other
// fields are set: it reads the topic, and sizes keyless runs to fill a batch.
// It fails if the writer would drop a refused message without a trace.
func Attach(w *kafka.Writer, scheme core.Scheme, options ...core.Option) (*Balancer, error) {
	b := newBalancer(w, scheme, options)
	if w.Async && w.Completion == nil && b.router.CanRefuse(w.Topic) {
		return nil, errors.New("kafkago: this scheme can refuse a message, and an Async writer would lose it silently: set Writer.Completion")
	}
	w.Balancer = b
	return b, nil
}

// New returns a value for Writer.Balancer. Prefer [Attach]: New assumes default
// batching and cannot see Writer.Topic, so with [core.ForTopic] it refuses
// messages that do not name their topic.
func New(scheme core.Scheme, options ...core.Option) *Balancer {
	return newBalancer(&kafka.Writer{}, scheme, options)
}

func newBalancer(w *kafka.Writer, scheme core.Scheme, options []core.Option) *Balancer {
	router := core.NewRouter(scheme, options...)
	// A run ends with its batch, so that the next one is sent the moment it is full.
	run := core.Run{Size: cmp.Or(max(w.BatchSize, 0), 100), Age: cmp.Or(max(w.BatchTimeout, 0), time.Second)}
	return &Balancer{router: router, run: run, topic: w.Topic, own: router.Topic(w.Topic, run), named: map[string]*core.Topic{}}
}

// Check returns the cause for the first message that would be refused, within
// the limits of [core.Router.Check]. Call it before WriteMessages to send all
// of them or none.
func (b *Balancer) Check(messages ...kafka.Message) error {
	for i := range messages {
		m := &messages[i]
		if err := b.router.Check(cmp.Or(m.Topic, b.topic), &message{m.Key, m.Value, m.Headers}); err != nil {
			return fmt.Errorf("message %d: %w", i, err)
		}
	}
	return nil
}

// Balance implements [kafka.Balancer]. It returns -1 for a refused message.
func (b *Balancer) Balance(m kafka.Message, partitions ...int) int {
	topic := b.own
	if m.Topic != "" {
		topic = b.topicNamed(m.Topic)
	}
	index := topic.Direct(m.Key, len(partitions))
	if index < 0 {
		if index = route(topic, &m, len(partitions)); index < 0 {
			return -1
		}
	}
	return partitions[index]
}

func (b *Balancer) topicNamed(name string) *core.Topic {
	b.mu.RLock()
	topic := b.named[name]
	b.mu.RUnlock()
	if topic != nil {
		return topic
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.named[name] == nil {
		b.named[name] = b.router.Topic(name, b.run)
	}
	return b.named[name]
}

func route(topic *core.Topic, m *kafka.Message, n int) int {
	if n > 0 && topic.IsKeyless(m.Key) {
		return topic.Spread(1, n)
	}
	pooled := messagePool.Get().(*message)
	*pooled = message{m.Key, m.Value, m.Headers}
	index, err := topic.Partition(pooled, n)
	*pooled = message{}
	messagePool.Put(pooled)
	if errors.Is(err, core.ErrKeyless) {
		return topic.Spread(1, n)
	}
	return index
}

// message is pooled, because a pointer to Balance's argument would allocate.
type message struct {
	key, value []byte
	headers    []kafka.Header
}

var messagePool = sync.Pool{New: func() any { return new(message) }}

func (m *message) Key() ([]byte, error)   { return m.key, nil }
func (m *message) Value() ([]byte, error) { return m.value, nil }

func (m *message) Header(name string) []byte {
	for _, h := range slices.Backward(m.headers) {
		if h.Key == name {
			return h.Value
		}
	}
	return nil
}
