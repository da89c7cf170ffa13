// Package migrate names a migration, and holds what its steps share. The steps
// are packages below it: copier, verify, groups, and cutover, which runs them
// all. docs/migration-protocol.md explains the method.
//
// Their words:
//
//	original      a record of the source
//	copy          its record in the target, which has an origin header; also the step that writes those
//	direct write  any other record of the target: a producer wrote it there
//	late          an original that is older than a direct write of its key
//	round         what is written at once: at most one batch for each target partition
//	landed        a round's batch is in the target
//	stray         a copy that no round accounts for
//	checkpoint    how far the copy has come, kept by package journal in the progress topic
//	tail          the target beyond the checkpoint
//	opposite      the migration between the same two topics that runs the other way
package migrate

import (
	"context"
	"errors"
	"fmt"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
	"github.com/keyplace/keyplace/registry"
)

// An Address is a topic, which need not exist, on its cluster.
type Address struct {
	Cluster *topic.Cluster
	Name    string
}

// Open returns nil if the topic does not exist.
func (a Address) Open(ctx context.Context) (*topic.Topic, error) {
	return a.Cluster.OpenIfExists(ctx, a.Name)
}

// Config names a migration.
type Config struct {
	From, Into Address
	Placement  core.Scheme // with @n

	// KeySchema is the id, among Schemas, under which keys are rewritten, or 0.
	KeySchema int
	Schemas   *registry.Schemas

	// Back is set for the way back, on which From is a migration's target, and Into its source.
	Back bool
	// AnyOrder accepts keys whose order across partitions cannot be kept or decided.
	AnyOrder bool

	Memory   Budget
	Progress func(stage string, done, total int64)
}

// Reversed returns the migration that runs the other way, under a placement.
func (c Config) Reversed(placement core.Scheme) Config {
	c.From, c.Into, c.Placement, c.Back = c.Into, c.From, placement, !c.Back
	c.KeySchema = 0 // keys go back as they are
	return c
}

// Journal returns where the progress is kept: both ways, beside the new topic.
func (c Config) Journal() Address {
	if c.Back {
		return Address{c.From.Cluster, c.From.Name + "-keyplace-back"}
	}
	return Address{c.Into.Cluster, c.Into.Name + "-keyplace-progress"}
}

// A Migration is a Config with its topics opened. Each goroutine needs its own.
type Migration struct {
	Config
	Source, Target *topic.Topic // Target is nil if it does not exist

	IDInHeader bool // of rewritten keys
	serializer *registry.Serializer
}

// Open describes the topics, and checks that they can be migrated at all.
func Open(ctx context.Context, config Config) (m *Migration, err error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	m = &Migration{Config: config}
	if m.Source, err = config.From.Cluster.Open(ctx, config.From.Name); err != nil {
		return nil, err
	}
	m.Source = m.Source.Within(m.Memory.ForScan())
	target, err := config.Into.Open(ctx)
	if err != nil {
		return nil, err
	}
	err = checkTopic(m.Source)
	if err == nil && target != nil {
		err = m.SetTarget(target)
	}
	if err == nil && m.KeySchema != 0 {
		err = m.openKeySchema(ctx)
	}
	return m, err
}

// OpenBoth is Open for a step that needs the target.
func OpenBoth(ctx context.Context, config Config) (*Migration, error) {
	m, err := Open(ctx, config)
	if err == nil && m.Target == nil {
		return nil, Stopf(RunCopy, "topic %s does not exist", config.Into.Name)
	}
	return m, err
}

func (c Config) check() error {
	const maxName = 249 // Kafka's limit
	switch journal := c.Journal(); {
	case c.From == c.Into || c.From == journal:
		return errors.New("the target must be another topic than the source")
	case len(journal.Name) > maxName:
		return fmt.Errorf("the target's name has %d characters, and its progress topic's needs %d more: Kafka's limit is %d",
			len(c.Into.Name), len(journal.Name)-len(c.Into.Name), maxName)
	case c.Placement.Count() > record.MaxPartitions:
		return fmt.Errorf("%s is over the limit of %d partitions", c.Placement, record.MaxPartitions)
	}
	return c.Placement.Check()
}

// SetTarget takes a target that has been opened or created.
func (m *Migration) SetTarget(target *topic.Topic) error {
	m.Target = target.Within(m.Memory.ForScan())
	switch n := m.Placement.Count(); {
	case target.ID == m.Source.ID:
		return errors.New("the target must be another topic than the source, but both addresses reach the same cluster")
	case target.Partitions < n, target.Partitions > n && !m.Back: // an old topic may have grown under writers with @n
		return fmt.Errorf("topic %s has %d partitions, but %s has %d", target.Name, target.Partitions, m.Placement, n)
	}
	return checkTopic(target)
}

func checkTopic(t *topic.Topic) error {
	switch {
	case t.ID == [16]byte{}:
		return errors.New("the cluster gives no topic ids: a migration needs Kafka 2.8 or later")
	case t.SettingsErr != nil:
		return fmt.Errorf("topic %s: a migration needs its settings, and so the DescribeConfigs permission: %w", t.Name, t.SettingsErr)
	case t.Partitions > record.MaxPartitions:
		return fmt.Errorf("topic %s has %d partitions: the limit is %d", t.Name, t.Partitions, record.MaxPartitions)
	}
	return nil
}

// SourceBounds returns the source's offsets, those of any new partitions too.
func (m *Migration) SourceBounds(ctx context.Context) (topic.Bounds, error) {
	source, err := m.Source.Refreshed(ctx)
	if err != nil {
		return topic.Bounds{}, err
	}
	m.Source = source
	return source.Bounds(ctx)
}

// Read shows visit the records under the cursors, each partition's in order.
func (m *Migration) Read(ctx context.Context, stage string, t *topic.Topic, cursors []*topic.Cursor, visit func(*record.Record) error) error {
	done, total := int64(0), topic.Span(cursors)
	return t.Scan(ctx, cursors, func(records []record.Record) error {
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

// ReadOriginals is Read for the source's records that belong in the target, with where they go.
func (m *Migration) ReadOriginals(ctx context.Context, stage string, cursors []*topic.Cursor, visit func(*record.Record, Place) error) error {
	placer := m.NewPlacer()
	return m.Read(ctx, stage, m.Source, cursors, func(r *record.Record) error {
		place, belongs, err := placer.PlaceOriginal(r)
		if !belongs {
			return err
		}
		return visit(r, place)
	})
}
