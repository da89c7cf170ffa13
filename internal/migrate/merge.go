package migrate

import (
	"container/heap"
	"context"

	"github.com/keyplace/keyplace/internal/topic"
)

// mergeBytes is shared by the partitions' queues.
const mergeBytes = 144 << 20

// inOrder shows visit the source's records, each partition's in order. A record
// of a split key waits until it is the oldest at the head of any partition. The
// others do not wait, so their timestamps, however wrong, hold nothing back.
func (m *migration) inOrder(ctx context.Context, stage string, cursors []*topic.Cursor, plan schedule, visit func(*topic.Record) error) error {
	if plan.split == nil {
		return m.read(ctx, stage, m.source, cursors, visit)
	}
	g := merger{source: m.source, schedule: plan, quota: min(mergeBytes/len(cursors), 4<<20)}
	for _, c := range cursors {
		g.all = append(g.all, &queue{Cursor: c})
	}
	done, total := int64(0), topic.Span(cursors)
	for _, q := range g.all {
		if err := g.advance(ctx, q); err != nil {
			return err
		} else if q.Size() > 0 {
			heap.Push(&g.ready, q)
		}
	}
	for len(g.ready) > 0 {
		q := g.ready[0]
		if err := visit(q.Head()); err != nil {
			return err
		}
		q.Pop(2 * g.quota)
		if err := g.advance(ctx, q); err != nil {
			return err
		} else if q.Size() > 0 {
			heap.Fix(&g.ready, 0)
		} else {
			heap.Pop(&g.ready)
		}
		if done++; done%1024 == 0 {
			m.Progress(stage, done, total)
		}
	}
	return nil
}

type merger struct {
	source *topic.Topic
	schedule
	quota int
	all   []*queue // by partition
	ready queues
}

type queue struct {
	*topic.Cursor
	topic.Queue
	due int64 // when its head may go
}

// advance finds q's head, if it has one left, and when that is due.
func (g *merger) advance(ctx context.Context, q *queue) error {
	for q.Size() == 0 && !q.Done() {
		cursors := []*topic.Cursor{q.Cursor} // first, so that it is sure of an answer
		for _, other := range g.all {
			if other != q && !other.Done() && other.Size() < g.quota/4 {
				cursors = append(cursors, other.Cursor)
			}
		}
		err := g.source.Fetch(ctx, cursors, g.quota*3/4, func(r *topic.Record) bool {
			into := g.all[r.Partition]
			if into.Size() >= g.quota {
				return false
			}
			into.Push(r)
			return true
		})
		if err != nil {
			return err
		}
	}
	if q.Size() > 0 {
		q.due = g.due(q.Head())
	}
	return nil
}

// queues is a heap. Ties go by partition, so that a merge is repeatable.
type queues []*queue

func (h queues) Len() int      { return len(h) }
func (h queues) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *queues) Push(q any)   { *h = append(*h, q.(*queue)) }

func (h queues) Less(i, j int) bool {
	return h[i].due < h[j].due || h[i].due == h[j].due && h[i].Partition < h[j].Partition
}

func (h *queues) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
