package migrate

import (
	"context"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// mergeBytes is shared by the partitions' queues.
const mergeBytes = 144 << 20

// inOrder shows visit a leg's records as the schedule interleaves them.
func (m *migration) inOrder(ctx context.Context, l leg, s *schedule, visit func(*topic.Record) error) error {
	const stage = "copying"
	if s.waits.Len() == 0 {
		return m.read(ctx, stage, m.source, l.cursors(), visit)
	}
	g := merger{m.source, l.cursors(), make([]topic.Queue, len(l.to)), min(mergeBytes/len(l.to), 4<<20)}
	done, total := int64(0), topic.Span(g.cursors)
	release := func(partition int, end int64) (err error) {
		for q := &g.queues[partition]; err == nil; {
			switch {
			case q.Size() > 0 && q.Head().Offset < end:
				err = visit(q.Head())
				q.Pop(2 * g.quota)
				if done++; done%1024 == 0 {
					m.Progress(stage, done, total)
				}
			case q.Size() == 0 && g.cursors[partition].Next < end:
				err = g.fetch(ctx, partition)
			default:
				return nil
			}
		}
		return err
	}
	return s.walk(l.cursors(), release, func(wait) error { return nil }) // plan has noted those
}

type merger struct {
	source  *topic.Topic
	cursors []*topic.Cursor
	queues  []topic.Queue
	quota   int
}

// fetch fills a partition's queue, and with it the others that are low.
func (g *merger) fetch(ctx context.Context, partition int) error {
	cursors := []*topic.Cursor{g.cursors[partition]} // first, so that it is sure of an answer
	for p, other := range g.cursors {
		if p != partition && !other.Done() && g.queues[p].Size() < g.quota/4 {
			cursors = append(cursors, other)
		}
	}
	return g.source.Fetch(ctx, cursors, g.quota*3/4, func(r *topic.Record) bool {
		into := &g.queues[r.Partition]
		if into.Size() >= g.quota {
			return false
		}
		into.Push(r)
		return true
	})
}
