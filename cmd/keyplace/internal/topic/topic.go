// Package topic reads and appends to one Kafka topic by exact offsets.
//
// It makes its own fetch and produce requests through franz-go, because a
// consumer cannot tell when it has passed an offset whose records were aborted
// or compacted, and a producer carries on past a record that failed.
package topic

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ErrMissing reports a topic that does not exist.
var ErrMissing = errors.New("no such topic")

// A Topic is as it was when opened. It is safe for concurrent use.
type Topic struct {
	Name       string
	ID         [16]byte
	Partitions int
	Replicas   int
	Settings   map[string]string // empty if the user may not see them
	Overrides  map[string]string // the Settings made on the topic itself

	cluster     *Cluster
	leaders     *atomic.Pointer[[]int32]
	uncommitted bool
}

// Open describes a topic. It never creates one.
func (c *Cluster) Open(ctx context.Context, name string) (*Topic, error) {
	t := &Topic{Name: name, cluster: c, leaders: new(atomic.Pointer[[]int32]), Settings: map[string]string{}, Overrides: map[string]string{}}
	err := c.Retry(ctx, func() error {
		described, err := t.describe(ctx)
		if err != nil {
			return err
		}
		t.ID, t.Partitions, t.Replicas = described.TopicID, len(described.Partitions), len(described.Partitions[0].Replicas)
		return t.readSettings(ctx)
	})
	return t, t.wrap(err)
}

// Create makes a topic, unless someone else just has, and opens it.
func (c *Cluster) Create(ctx context.Context, name string, partitions, replicas int, settings map[string]string) (*Topic, error) {
	configs := map[string]*string{}
	for setting, value := range settings {
		configs[setting] = &value
	}
	err := c.Retry(ctx, func() error {
		created, err := c.Admin().CreateTopic(ctx, int32(partitions), int16(replicas), configs, name)
		if err == nil || errors.Is(err, kerr.TopicAlreadyExists) {
			return nil
		}
		return fmt.Errorf("%w %s", err, created.ErrMessage)
	})
	if err != nil {
		return nil, fmt.Errorf("creating topic %s: %w", name, err)
	}
	var t *Topic
	err = c.Retry(ctx, func() (err error) {
		if t, err = c.Open(ctx, name); errors.Is(err, ErrMissing) { // brokers learn of it one by one
			return kerr.UnknownTopicOrPartition
		}
		return err
	})
	return t, err
}

func (t *Topic) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("topic %s: %w", t.Name, err)
}

// describe also notes the partitions' leaders.
func (t *Topic) describe(ctx context.Context) (*kmsg.MetadataResponseTopic, error) {
	response, err := t.cluster.metadata(ctx, t.Name)
	if err != nil {
		return nil, err
	}
	if len(response.Topics) != 1 {
		return nil, kerr.LeaderNotAvailable
	}
	described := &response.Topics[0]
	opened := t.Partitions > 0
	switch err := kerr.ErrorForCode(described.ErrorCode); {
	case errors.Is(err, kerr.UnknownTopicOrPartition) && !opened: // later, a broker may just be starting
		return nil, ErrMissing
	case err != nil:
		return nil, err
	case opened && described.TopicID != t.ID:
		return nil, errors.New("it was deleted and created again")
	case len(described.Partitions) < max(t.Partitions, 1):
		return nil, kerr.LeaderNotAvailable
	}
	leaders := make([]int32, len(described.Partitions))
	for _, p := range described.Partitions {
		leaders[p.Partition] = p.Leader
	}
	t.leaders.Store(&leaders)
	return described, nil
}

func (t *Topic) readSettings(ctx context.Context) error {
	resources, err := t.cluster.Admin().DescribeTopicConfigs(ctx, t.Name)
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return nil
	} else if err != nil {
		return err
	}
	for _, resource := range resources {
		if resource.Err != nil {
			return resource.Err
		}
		for _, setting := range resource.Configs {
			t.Settings[setting.Key] = setting.MaybeValue()
			if setting.Source == kmsg.ConfigSourceDynamicTopicConfig {
				t.Overrides[setting.Key] = setting.MaybeValue()
			}
		}
	}
	return nil
}

// Uncommitted returns a view whose reads include open and aborted transactions.
func (t *Topic) Uncommitted() *Topic {
	view := *t
	view.uncommitted = true
	return &view
}

// Compacted reports whether the topic keeps only each key's latest value.
func (t *Topic) Compacted() bool { return strings.Contains(t.Settings["cleanup.policy"], "compact") }

// Expires reports whether retention can remove records that are not superseded.
func (t *Topic) Expires() bool { return t.Settings["cleanup.policy"] != "compact" }

// Number returns a numeric setting, or fallback if the broker has none.
func (t *Topic) Number(setting string, fallback int64) int64 {
	if n, err := strconv.ParseInt(t.Settings[setting], 10, 64); err == nil {
		return n
	}
	return fallback
}

// Bounds are offsets by partition.
type Bounds struct {
	Start  []int64
	Stable []int64 // the end of what is committed: an open transaction holds it below End
	End    []int64
}

// Bounds returns the topic's current offsets.
func (t *Topic) Bounds(ctx context.Context) (b Bounds, err error) {
	admin := t.cluster.Admin()
	if b.Start, err = t.offsets(ctx, admin.ListStartOffsets); err != nil {
		return b, err
	}
	if b.Stable, err = t.offsets(ctx, admin.ListCommittedOffsets); err != nil {
		return b, err
	}
	b.End, err = t.offsets(ctx, admin.ListEndOffsets)
	return b, err
}

// Held returns the partitions that an open transaction holds back.
func (b Bounds) Held() (partitions []int) {
	for p := range b.End {
		if b.Stable[p] < b.End[p] {
			partitions = append(partitions, p)
		}
	}
	return partitions
}

// OffsetsAt returns where each partition first reaches a time in Unix
// milliseconds, or its end if it does not.
func (t *Topic) OffsetsAt(ctx context.Context, millis int64) ([]int64, error) {
	return t.offsets(ctx, func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
		return t.cluster.Admin().ListOffsetsAfterMilli(ctx, max(millis, 0), topics...)
	})
}

func (t *Topic) offsets(ctx context.Context, list func(context.Context, ...string) (kadm.ListedOffsets, error)) ([]int64, error) {
	offsets := make([]int64, t.Partitions)
	return offsets, t.wrap(t.cluster.Retry(ctx, func() error {
		listed, err := list(ctx, t.Name)
		if shards, ok := errors.AsType[*kadm.ShardErrors](err); ok {
			err = shards.Errs[0].Err
		}
		if err = errors.Join(err, listed.Error()); err != nil {
			return err
		}
		for p := range offsets {
			found, ok := listed.Lookup(t.Name, int32(p))
			if offsets[p] = found.Offset; !ok || found.Offset < 0 {
				return kerr.OffsetNotAvailable
			}
		}
		return nil
	}))
}

// byLeader groups items by the broker that leads their partition.
func byLeader[T any](t *Topic, items []T, partition func(T) int) map[int32][]T {
	leaders, groups := *t.leaders.Load(), map[int32][]T{}
	for _, item := range items {
		leader := leaders[partition(item)]
		groups[leader] = append(groups[leader], item)
	}
	return groups
}
