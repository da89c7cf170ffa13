// Package franz places a franz-go producer's keys by a keyplace scheme.
//
//	kgo.NewClient(kgo.RecordPartitioner(franz.New(core.Java)))
package franz

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/spread"
)

// runRecords is the length of a sticky run when the backlog cannot be seen.
const runRecords = 256

// A Partitioner is a [kgo.Partitioner].
//
// franz-go fails a refused record with "invalid record partitioning choice of
// -1", which names no cause: that goes to [core.OnError], or else to slog.
type Partitioner struct{ router *core.Router }

// New returns a value for [kgo.RecordPartitioner]. It panics if [core.NewRouter]
// would fail: no record could ever be placed.
func New(scheme core.Scheme, options ...core.Option) *Partitioner {
	router, err := core.NewRouter(scheme, options...)
	if err != nil {
		panic(fmt.Errorf("franz: %w", err))
	}
	return &Partitioner{router}
}

// Check returns the cause for the first record that would be refused, within
// the limits of [core.Route.Err]. Call it before producing in a transaction,
// which franz-go commits even if one of its records failed. With [core.ForTopic],
// each record must name its Topic: Check cannot see the client's default.
func (p *Partitioner) Check(records ...*kgo.Record) error {
	var route core.Route
	for i, r := range records {
		topic := p.router.Topic(r.Topic)
		topic.Route(&route, r.Key, message{r})
		if err := route.Err(); err != nil {
			return fmt.Errorf("record %d: %w", i, err)
		}
	}
	return nil
}

// ForTopic implements [kgo.Partitioner].
func (p *Partitioner) ForTopic(name string) kgo.TopicPartitioner {
	topic := p.router.Topic(name)
	return &topicPartitioner{
		topic:     topic,
		spreader:  spread.New(spread.Run{Size: runRecords}, topic.Sticky()),
		byBacklog: kgo.UniformBytesPartitioner(64<<10, true, false, nil).ForTopic(name).(kgo.TopicBackupPartitioner),
	}
}

// A topicPartitioner is called under its topic's lock. It has no OnNewBatch,
// which would have it place a record twice.
type topicPartitioner struct {
	topic     core.Topic
	spreader  *spread.Spreader
	byBacklog kgo.TopicBackupPartitioner // franz-go's default for keyless records

	// franz-go asks twice about a record, so its route is kept in between.
	routed *kgo.Record
	route  core.Route
}

func (p *topicPartitioner) RequiresConsistency(r *kgo.Record) bool {
	p.routed = r
	p.topic.Route(&p.route, r.Key, message{r})
	return !p.route.Keyless()
}

// Partition serves a wrapper that hides PartitionByBackup.
func (p *topicPartitioner) Partition(r *kgo.Record, n int) int {
	return p.PartitionByBackup(r, n, nil)
}

func (p *topicPartitioner) PartitionByBackup(r *kgo.Record, n int, backlog kgo.TopicBackupIter) int {
	if p.routed != r {
		p.RequiresConsistency(r)
	}
	p.routed = nil
	partition, err := p.topic.Partition(&p.route, n)
	switch {
	case err == nil || !errors.Is(err, core.ErrKeyless):
		return partition
	case backlog != nil && p.topic.Sticky():
		return p.byBacklog.PartitionByBackup(r, n, backlog)
	}
	return p.spreader.Next(1, n)
}

type message struct{ r *kgo.Record }

func (m message) Value() ([]byte, error) { return m.r.Value, nil }

func (m message) Header(name string) []byte {
	for _, h := range slices.Backward(m.r.Headers) {
		if h.Key == name {
			return h.Value
		}
	}
	return nil
}
