// Package migrate copies a topic into one with another placement, verifies the
// copy, and moves consumer groups to it. docs/migration.md explains the method.
package migrate

import (
	"context"
	"errors"
	"fmt"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/core"
)

// Config names a migration.
type Config struct {
	Cluster        *topic.Cluster
	Source, Target string
	To             core.Scheme // with @n

	// AnyOrder accepts keys whose order across source partitions cannot be kept or decided.
	AnyOrder bool
	Progress func(stage string, done, total int64)
}

type migration struct {
	Config
	source, target *topic.Topic // target is nil if it does not exist
	mark           originMark
}

func open(ctx context.Context, config Config) (m *migration, err error) {
	switch {
	case config.To.Count() == 0:
		return nil, fmt.Errorf("--to needs a count, as in %s", config.To.At(24))
	case config.Source == config.Target || config.Source == journalName(config.Target):
		return nil, errors.New("--to-topic must be another topic than the source")
	}
	m = &migration{Config: config}
	if m.source, err = config.Cluster.Open(ctx, config.Source); err != nil {
		return nil, err
	}
	if m.target, err = openIfExists(ctx, config.Cluster, config.Target); err != nil {
		return nil, err
	}
	m.mark = newOriginMark(m.source.ID)
	switch {
	case m.source.ID == [16]byte{}:
		return nil, errors.New("the cluster gives no topic ids: a migration needs Kafka 2.8 or later")
	case len(m.source.Settings) == 0 || m.target != nil && len(m.target.Settings) == 0:
		return nil, errors.New("a migration needs the DescribeConfigs permission on both topics")
	case m.target != nil && m.target.Partitions != config.To.Count():
		return nil, fmt.Errorf("topic %s has %d partitions, but %s has %d", config.Target, m.target.Partitions, config.To, config.To.Count())
	}
	return m, nil
}

func openBoth(ctx context.Context, config Config) (*migration, error) {
	m, err := open(ctx, config)
	if err == nil && m.target == nil {
		return nil, fmt.Errorf("topic %s does not exist: run migrate copy first", config.Target)
	}
	return m, err
}

func openIfExists(ctx context.Context, cluster *topic.Cluster, name string) (*topic.Topic, error) {
	t, err := cluster.Open(ctx, name)
	if errors.Is(err, topic.ErrMissing) {
		return nil, nil
	}
	return t, err
}

// place returns where a key from a source partition belongs, and whether it
// names something whose order matters across partitions.
func (m *migration) place(key []byte, from int) (partition int, ordered bool, err error) {
	partition, err = m.To.Partition(key, m.To.Count())
	if err != nil && errors.Is(err, core.ErrKeyless) {
		return from % m.To.Count(), false, nil
	}
	return partition, key != nil, err
}

// placeSource is place for a source record, which its error names.
func (m *migration) placeSource(r *topic.Record) (partition int, ordered bool, err error) {
	if partition, ordered, err = m.place(r.Key, r.Partition); err != nil {
		err = fmt.Errorf("topic %s, partition %d, offset %d: %w", m.Source, r.Partition, r.Offset, err)
	}
	return partition, ordered, err
}

// read shows visit the records under the cursors, each partition's in order.
func (m *migration) read(ctx context.Context, stage string, t *topic.Topic, cursors []*topic.Cursor, visit func(*topic.Record) error) error {
	done, total := int64(0), topic.Span(cursors)
	return t.Scan(ctx, cursors, func(records []topic.Record) error {
		for i := range records {
			if err := visit(&records[i]); err != nil {
				return err
			}
		}
		done += int64(len(records))
		m.Progress(stage, done, total)
		return nil
	})
}

// padded extends offsets with zeros, for a source that has grown.
func padded(offsets []int64, partitions int) []int64 {
	return append(append(make([]int64, 0, partitions), offsets...), make([]int64, max(partitions-len(offsets), 0))...)
}
