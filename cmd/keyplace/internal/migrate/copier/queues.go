package copier

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/spill"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

const (
	fetchers      = 3
	maxChunkBytes = 3 << 20
)

// queues keep the next records of every source partition at hand, so that they
// can be merged. Each has a chunk that is being taken from, and the next on its way.
type queues struct {
	m          *migrate.Migration
	ranges     sourceRanges
	chunkBytes int
	all        []queue
	wanted     chan *queue
	overflow   spill.Store // for what a fetch brings beyond one chunk
}

type queue struct {
	// A fetcher has these, from when the queue is wanted until it delivers.
	cursor  *topic.Cursor
	filling delivery
	extra   chunk
	decoded int64 // bytes so far

	delivered chan delivery

	// The merge has these.
	current delivery
	unread  chunk
	head    queued
}

// A delivery is what one fetch brought for a partition.
type delivery struct {
	chunk *chunk
	more  []spill.Ticket
	last  bool
}

// A deletedError is for records that retention took between the survey and the write.
type deletedError struct{ error }

func (s *Session) newQueues(ranges sourceRanges) *queues {
	cursors := ranges.cursors()
	qs := &queues{
		m: s.m, ranges: ranges, all: make([]queue, len(cursors)), wanted: make(chan *queue, len(cursors)),
		chunkBytes: min(s.m.Memory.ForQueues()/2/len(cursors), maxChunkBytes),
	}
	for p, cursor := range cursors {
		q := &qs.all[p]
		q.cursor, q.delivered, q.current.last = cursor, make(chan delivery, 1), cursor.Done()
		cursor.FetchBytes = qs.chunkBytes / 2
		if !cursor.Done() {
			qs.wanted <- q
		}
	}
	return qs
}

func (qs *queues) close() { qs.overflow.Close() }

// finish lets the fetchers go.
func (qs *queues) finish() { close(qs.wanted) }

func (qs *queues) head(partition int) *queued { return &qs.all[partition].head }

// advance moves a partition on to its next record, and returns that, or nil at its end.
func (qs *queues) advance(ctx context.Context, partition int) (*queued, error) {
	q := &qs.all[partition]
	for len(q.unread) == 0 {
		if err := qs.refill(ctx, q); err != nil || q.current.chunk == nil {
			return nil, err
		}
	}
	q.unread = q.unread.cut(&q.head)
	return &q.head, nil
}

// refill leaves the queue with no chunk at the partition's end.
func (qs *queues) refill(ctx context.Context, q *queue) (err error) {
	if d := &q.current; len(d.more) > 0 {
		*d.chunk, err = qs.overflow.Take(d.more[0], *d.chunk)
		q.unread, d.more = *d.chunk, d.more[1:]
		return err
	}
	if used := q.current.chunk; used != nil && cap(*used) <= 2*qs.chunkBytes {
		chunks.Put(used)
	}
	q.current.chunk = nil
	if q.current.last {
		return nil
	}
	select {
	case q.current = <-q.delivered:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	q.unread = *q.current.chunk
	if !q.current.last {
		qs.wanted <- q
	}
	return nil
}

// fetch serves the queues that are wanted, until finish.
func (qs *queues) fetch(ctx context.Context) error {
	fetching, ctx := errgroup.WithContext(ctx)
	for range fetchers {
		f := fetcher{queues: qs, placer: qs.m.NewPlacer(), mark: migrate.MarkOf(qs.m.Source), withTimestamps: qs.m.OverwritesTimestamps()}
		fetching.Go(func() error { return f.run(ctx) })
	}
	return fetching.Wait()
}

type fetcher struct {
	*queues
	placer         *migrate.Placer
	mark           migrate.Mark
	withTimestamps bool

	mine   []*queue
	origin record.Headers
}

func (f *fetcher) run(ctx context.Context) error {
	for {
		if len(f.mine) == 0 {
			select {
			case q, open := <-f.wanted:
				if !open {
					return nil
				}
				f.take(q)
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		f.takeOthers()
		if err := f.fetchMine(ctx); err != nil {
			return err
		}
	}
}

func (f *fetcher) take(q *queue) {
	q.filling = delivery{chunk: chunks.Get().(*chunk)}
	*q.filling.chunk = (*q.filling.chunk)[:0]
	f.mine = append(f.mine, q)
}

// takeOthers takes as many more wanted queues as one fetch can serve.
func (f *fetcher) takeOthers() {
	for len(f.mine)*f.chunkBytes < 2*maxChunkBytes {
		select {
		case q := <-f.wanted: // it is not closed while this fetcher has a queue
			f.take(q)
		default:
			return
		}
	}
}

// fetchMine delivers to each queue that the fetch brings anything for, and keeps the others.
func (f *fetcher) fetchMine(ctx context.Context) error {
	cursors, before := make([]*topic.Cursor, len(f.mine)), make([]int64, len(f.mine))
	for i, q := range f.mine {
		cursors[i], before[i] = q.cursor, q.cursor.Next
	}
	var failure error
	err := f.m.Source.Fetch(ctx, cursors, func(r *record.Record, _ *topic.BatchHeader) {
		if failure == nil {
			failure = f.add(r)
		}
	})
	if err := cmp.Or(failure, err); err != nil {
		return err
	}
	if err := f.m.CheckNoneDeleted(cursors); err != nil {
		return deletedError{err}
	}
	unserved := f.mine[:0]
	for i, q := range f.mine {
		if q.cursor.Next == before[i] {
			unserved = append(unserved, q)
		} else if err := f.deliver(q); err != nil {
			return err
		}
	}
	f.mine = unserved
	return nil
}

func (f *fetcher) add(r *record.Record) error {
	place, belongs, err := f.placer.PlaceOriginal(r)
	if !belongs || f.ranges.skips(place.Partition) {
		return err
	}
	f.origin = f.mark.AppendHeader(f.origin[:0], r, f.withTimestamps)
	q := &f.all[r.Partition]
	q.decoded += r.Bytes + int64(len(r.Headers)+len(f.origin)+queuedHeaderBytes)
	if into := q.filling.chunk; len(*into) < f.chunkBytes {
		*into = into.append(r, f.origin, place.Partition)
		return nil
	}
	q.extra = q.extra.append(r, f.origin, place.Partition)
	if len(q.extra) < f.chunkBytes {
		return nil
	}
	return f.spillExtra(q)
}

func (f *fetcher) spillExtra(q *queue) error {
	ticket, err := f.overflow.Put(q.extra)
	q.filling.more, q.extra = append(q.filling.more, ticket), q.extra[:0]
	return err
}

func (f *fetcher) deliver(q *queue) (err error) {
	if len(q.extra) > 0 {
		err = f.spillExtra(q)
	}
	if q.decoded > 0 { // ask next for about as much as fills a chunk
		q.cursor.FetchBytes = int(0.9*float64(f.chunkBytes)*float64(q.cursor.Stored)/float64(q.decoded)) + 1
	}
	q.extra, q.filling.last = nil, q.cursor.Done()
	if err == nil {
		q.delivered <- q.filling
	}
	return err
}
