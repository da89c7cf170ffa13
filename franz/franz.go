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
)

// runRecords is the length of a sticky run when the backlog cannot be seen.
const runRecords = 256

// A Partitioner is a [kgo.Partitioner].
//
// franz-go fails a refused record with "invalid record partitioning choice of
// -1", which names no cause: that goes to [core.OnError], or else to slog.
type Partitioner struct{ router *core.Router }

// New returns a value for [kgo.RecordPartitioner].
func New(scheme core.Scheme, options ...core.Option) *Partitioner {
	return &Partitioner{core.NewRouter(scheme, options...)}
}

// Check returns the cause for the first record that would be refused, within
// the limits of [core.Router.Check]. Call it before producing in a transaction,
// which franz-go commits even if one of its records failed. With [core.ForTopic],
// each record must name its Topic: Check cannot see the client's default.
func (p *Partitioner) Check(records ...*kgo.Record) error {
	for i, r := range records {
		if err := p.router.Check(r.Topic, message{r}); err != nil {
			return fmt.Errorf("record %d: %w", i, err)
		}
	}
	return nil
}

// ForTopic implements [kgo.Partitioner].
func (p *Partitioner) ForTopic(name string) kgo.TopicPartitioner {
	// franz-go's default for keyless records, which avoids backed-up partitions.
	sticky := kgo.UniformBytesPartitioner(64<<10, true, false, nil).ForTopic(name)
	return &topicPartitioner{p.router.Topic(name, core.Run{Size: runRecords}), sticky.(kgo.TopicBackupPartitioner)}
}

// topicPartitioner has no OnNewBatch, which would have it place a record twice.
type topicPartitioner struct {
	topic  *core.Topic
	sticky kgo.TopicBackupPartitioner
}

func (p *topicPartitioner) RequiresConsistency(r *kgo.Record) bool {
	return p.topic.IsDirect(r.Key) || !p.topic.IsKeyless(r.Key) && p.topic.Pins(message{r})
}

// Partition serves a wrapper that hides PartitionByBackup.
func (p *topicPartitioner) Partition(r *kgo.Record, n int) int {
	return p.PartitionByBackup(r, n, nil)
}

func (p *topicPartitioner) PartitionByBackup(r *kgo.Record, n int, backlog kgo.TopicBackupIter) int {
	if partition := p.topic.Direct(r.Key, n); partition >= 0 {
		return partition
	}
	if n < 1 || !p.topic.IsKeyless(r.Key) {
		if partition, err := p.topic.Partition(message{r}, n); !errors.Is(err, core.ErrKeyless) {
			return partition
		}
	}
	if backlog != nil && p.topic.Sticky() {
		return p.sticky.PartitionByBackup(r, n, backlog)
	}
	return p.topic.Spread(1, n)
}

type message struct{ r *kgo.Record }

func (m message) Key() ([]byte, error)   { return m.r.Key, nil }
func (m message) Value() ([]byte, error) { return m.r.Value, nil }

func (m message) Header(name string) []byte {
	for _, h := range slices.Backward(m.r.Headers) {
		if h.Key == name {
			return h.Value
		}
	}
	return nil
}
