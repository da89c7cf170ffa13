package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/copier"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// sourceTimeout is well within Prometheus's default of 10 s for a scrape.
const sourceTimeout = 3 * time.Second

// Migration collects the metrics of copies that run side by side.
type Migration struct {
	describer
	copied, leftOut, conflicts, behind, caughtUp *prometheus.Desc

	configs []migrate.Config
	mu      sync.Mutex
	copies  []copyState
}

// copyState adds up a topic's sessions: a cut-over starts another if the source is written at the last moment.
type copyState struct {
	copied, leftOut, conflicts total
	next                       topic.Offsets
	caughtUp                   time.Time
}

// A total is a count that goes on where the last session's left off.
type total struct{ earlier, current int64 }

func (t *total) set(current int64) {
	if current < t.current {
		t.earlier += t.current
	}
	t.current = current
}

func (t total) value() int64 { return t.earlier + t.current }

// NewMigration returns a collector, which learns of progress from Update.
func NewMigration(configs []migrate.Config) *Migration {
	m := &Migration{configs: configs, copies: make([]copyState, len(configs))}
	add := func(name, help string) *prometheus.Desc { return m.add(name, help, "source", "target") }
	m.copied = add("keyplace_migrate_copied_records_total", "Records that this process has copied.")
	m.leftOut = add("keyplace_migrate_left_out_records_total", "Records left out of a compacted target, which has a newer record of their key.")
	m.conflicts = add("keyplace_migrate_order_conflicts_total", "Keys whose order could not be kept or decided.")
	m.behind = add("keyplace_migrate_behind_offsets", "Offsets of the source that are not copied yet. Absent while that is not known.")
	m.caughtUp = add("keyplace_migrate_caught_up_timestamp_seconds", "All that the source had committed by this time is copied. 0 until the first catch-up.")
	return m
}

// Update is the progress function of [copier.Together].
func (m *Migration) Update(i int, copied copier.Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := &m.copies[i]
	c.copied.set(copied.Records)
	c.leftOut.set(copied.LeftOut)
	c.conflicts.set(copied.Conflicts)
	c.next = copied.Next
	if copied.CaughtUpTo.After(c.caughtUp) {
		c.caughtUp = copied.CaughtUpTo
	}
}

// Collect asks each source for its offsets, so that a copy which is stuck is seen to fall behind.
func (m *Migration) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), sourceTimeout)
	defer cancel()
	var collecting sync.WaitGroup
	for i, config := range m.configs {
		collecting.Go(func() {
			bounds, err := sourceBounds(ctx, config)
			m.mu.Lock()
			c := m.copies[i]
			m.mu.Unlock()

			labels := []string{config.From.Name, config.Into.Name}
			metrics <- counter(m.copied, c.copied.value(), labels...)
			metrics <- counter(m.leftOut, c.leftOut.value(), labels...)
			metrics <- counter(m.conflicts, c.conflicts.value(), labels...)
			metrics <- timestamp(m.caughtUp, c.caughtUp, labels...)
			if err == nil && c.next != nil {
				metrics <- gauge(m.behind, topic.Span(topic.Cursors(c.next.AtLeast(bounds.Start), bounds.End)), labels...)
			}
		})
	}
	collecting.Wait()
}

func sourceBounds(ctx context.Context, config migrate.Config) (topic.Bounds, error) {
	source, err := config.From.Cluster.Open(ctx, config.From.Name)
	if err != nil {
		return topic.Bounds{}, err
	}
	return source.Bounds(ctx)
}
