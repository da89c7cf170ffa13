// Package topic reads and writes one Kafka topic by exact offsets.
//
// It makes its own fetch and produce requests through franz-go, because a
// consumer cannot tell when it has passed an offset whose records were aborted
// or compacted, and a producer resends a batch without knowing that it is absent.
package topic

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ErrMissing reports a topic that does not exist.
var ErrMissing = errors.New("no such topic")

// A Topic is as it was when opened. It is safe for concurrent use.
type Topic struct {
	Cluster    *Cluster
	Name       string
	ID         [16]byte
	Partitions int

	Settings    Settings // empty if they could not be read, for the reason in SettingsErr
	Overrides   Settings // those made on the topic itself
	SettingsErr error

	metadata    *atomic.Pointer[[]kmsg.MetadataResponseTopicPartition] // by partition
	uncommitted bool
	fetchBytes  int
}

// Open describes a topic. It never creates one.
func (c *Cluster) Open(ctx context.Context, name string) (*Topic, error) {
	t, err := c.unopened(name).Refreshed(ctx)
	if err != nil {
		return nil, err
	}
	t.Settings, t.Overrides, t.SettingsErr = c.readSettings(ctx, name)
	return t, context.Cause(ctx)
}

func (c *Cluster) unopened(name string) *Topic {
	return &Topic{Cluster: c, Name: name, metadata: new(atomic.Pointer[[]kmsg.MetadataResponseTopicPartition]), fetchBytes: maxFetchBytes}
}

// OpenIfExists returns nil for a topic that is missing.
func (c *Cluster) OpenIfExists(ctx context.Context, name string) (*Topic, error) {
	t, err := c.Open(ctx, name)
	if errors.Is(err, ErrMissing) {
		return nil, nil
	}
	return t, err
}

// Refreshed returns the topic with the partitions that it has now.
func (t *Topic) Refreshed(ctx context.Context) (*Topic, error) {
	now := *t
	err := t.Cluster.Retry(ctx, func() error {
		described, err := t.describe(ctx)
		if err == nil {
			now.ID, now.Partitions = described.TopicID, len(described.Partitions)
		}
		return err
	})
	return &now, t.wrap(err)
}

// Uncommitted returns a view whose reads include open and aborted transactions,
// and the markers that end them.
func (t *Topic) Uncommitted() *Topic {
	view := *t
	view.uncommitted = true
	return &view
}

// Within returns a view whose scans hold about this many bytes at most.
func (t *Topic) Within(memory int) *Topic {
	view := *t
	view.fetchBytes = min(max(memory/scanWorkers/2, minFetchBytes), maxFetchBytes)
	return &view
}

func (t *Topic) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("topic %s: %w", t.Name, err)
}

// describe also notes the partitions' leaders.
func (t *Topic) describe(ctx context.Context) (*kmsg.MetadataResponseTopic, error) {
	response, err := t.Cluster.metadata(ctx, t.Name)
	if err != nil {
		return nil, err
	}
	if len(response.Topics) != 1 {
		return nil, kerr.LeaderNotAvailable
	}
	return &response.Topics[0], t.noteLeaders(&response.Topics[0])
}

func (t *Topic) noteLeaders(described *kmsg.MetadataResponseTopic) error {
	opened, known := t.Partitions > 0, t.metadata.Load()
	switch err := kerr.ErrorForCode(described.ErrorCode); {
	case errors.Is(err, kerr.UnknownTopicOrPartition) && !opened: // later, a broker may just be starting
		return ErrMissing
	case err != nil:
		return err
	case opened && described.TopicID != t.ID:
		return errors.New("it was deleted and created again")
	case len(described.Partitions) == 0, known != nil && len(described.Partitions) < len(*known): // this broker is behind another
		return kerr.LeaderNotAvailable
	}
	byPartition := make([]kmsg.MetadataResponseTopicPartition, len(described.Partitions))
	for _, p := range described.Partitions {
		if p.Partition < 0 || int(p.Partition) >= len(byPartition) {
			return kerr.LeaderNotAvailable
		}
		byPartition[p.Partition] = p
	}
	t.metadata.Store(&byPartition)
	return nil
}

func (t *Topic) partition(p int) *kmsg.MetadataResponseTopicPartition {
	return &(*t.metadata.Load())[p]
}

// byLeader groups items by the broker that leads their partition.
func byLeader[T any](t *Topic, items []T, partition func(T) int) map[int32][]T {
	groups := map[int32][]T{}
	for _, item := range items {
		leader := t.partition(partition(item)).Leader
		groups[leader] = append(groups[leader], item)
	}
	return groups
}
