package source

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// A Window is the part of a source to read. Its zero value is all.
type Window struct {
	Since time.Time
	Limit int64 // the newest offsets of each partition
}

func (w Window) excludes(timestamp int64) bool {
	return !w.Since.IsZero() && timestamp < w.Since.UnixMilli()
}

func (w Window) String() string {
	var parts []string
	if !w.Since.IsZero() {
		parts = append(parts, "records since "+w.Since.UTC().Format(time.RFC3339))
	}
	if w.Limit > 0 {
		parts = append(parts, fmt.Sprintf("the last %d offsets of each partition", w.Limit))
	}
	return strings.Join(parts, ", within ")
}

// Topic returns a topic's committed records, up to its present end.
func Topic(ctx context.Context, t *topic.Topic, window Window, progress Progress) (Source, error) {
	bounds, err := t.Bounds(ctx)
	if err != nil {
		return Source{}, err
	}
	return TopicWithin(ctx, t, bounds, window, progress)
}

// TopicWithin is Topic for bounds that have already been read.
func TopicWithin(ctx context.Context, t *topic.Topic, bounds topic.Bounds, window Window, progress Progress) (_ Source, err error) {
	if t.Partitions > record.MaxPartitions {
		return Source{}, fmt.Errorf("topic %s has %d partitions: the limit is %d", t.Name, t.Partitions, record.MaxPartitions)
	}
	from := bounds.Start
	if !window.Since.IsZero() {
		if from, err = t.OffsetsAt(ctx, window.Since.UnixMilli(), bounds.Stable); err != nil {
			return Source{}, err
		}
	}
	cursors, offsets, cut := topic.Cursors(from, bounds.Stable), make([]int64, t.Partitions), false
	for _, c := range cursors {
		offsets[c.Partition] = max(c.End-c.Next, 0)
		if window.Limit > 0 && c.End-c.Next > window.Limit {
			c.Next, cut = c.End-window.Limit, true
		}
	}
	if !cut {
		window.Limit, offsets = 0, nil
	}

	info := Info{
		Name: t.Name, Topic: true, Partitions: t.Partitions, Settings: t.Settings,
		CleanupPolicy: t.Settings["cleanup.policy"], Sample: window.String(), Held: bounds.Held(), Offsets: offsets,
	}
	read := func(ctx context.Context, sink Sink) error {
		done, total := int64(0), topic.Span(cursors)
		return t.Scan(ctx, cursors, func(records []record.Record) error {
			done += int64(len(records))
			progress(done, total)
			if !window.Since.IsZero() {
				records = slices.DeleteFunc(records, func(r record.Record) bool { return window.excludes(r.Timestamp) })
			}
			return sink(records)
		})
	}
	return Source{Info: info, Read: read, Deleted: func() int64 { return topic.Deleted(cursors) }}, nil
}
