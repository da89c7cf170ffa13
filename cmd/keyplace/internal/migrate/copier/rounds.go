package copier

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

const maxBatchBytes = 1 << 20

// A round is at most one batch for each target partition. A broker appends a
// batch whole or not at all, so after a crash there is one thing to find out
// about each partition: whether its batch is there.
type round struct {
	batches       []topic.Batch
	source        topic.Offsets // the next offsets once it is written
	records, size int
	payload       int64 // the bytes of keys and values
}

func (r *round) reset(keep int) {
	for p := range r.batches {
		r.batches[p].Reset(keep / len(r.batches))
	}
	r.records, r.size, r.payload = 0, 0, 0
}

// write copies a range, filling one round while it sends the last.
func (s *Session) write(ctx context.Context, ranges sourceRanges, found *survey, plan *schedule) error {
	s.tail.OnDirect = found.direct.add
	defer func() { s.tail.OnDirect = nil }()
	stages, ctx := errgroup.WithContext(ctx)
	f := s.newFiller(ctx, ranges, found)
	defer f.queues.close()
	stages.Go(func() error { return f.queues.fetch(ctx) })
	stages.Go(func() error {
		defer close(f.full)
		return f.fill(plan)
	})
	stages.Go(func() error {
		pace := rate.NewLimiter(rate.Limit(s.Rate), f.maxRecords)
		var sent int64
		for r := range f.full {
			if s.Rate > 0 && !ranges.finishesRound() {
				if err := pace.WaitN(ctx, r.records); err != nil {
					return cmp.Or(context.Cause(ctx), err)
				}
			}
			s.m.Progress("copying", sent, found.records)
			if err := s.send(ctx, r, found.direct); err != nil {
				return err
			}
			sent += int64(r.records)
			r.reset(4 * f.maxSize)
			f.empty <- r
		}
		return nil
	})
	err := stages.Wait()
	if _, deleted := errors.AsType[deletedError](err); deleted {
		return s.tail.StartAgain(err)
	}
	if err != nil {
		return err
	}
	return s.checkWritten(found, f.taken)
}

// A filler merges the source's partitions into rounds. It implements [ordering.Records].
type filler struct {
	ctx    context.Context
	queues *queues
	clocks []ordering.Clock

	maxRecords, maxSize, maxBatch int // of a round, and of each of its batches
	oneRound                      bool

	current     *round
	next        topic.Offsets
	taken       tally
	empty, full chan *round
}

func (s *Session) newFiller(ctx context.Context, ranges sourceRanges, found *survey) *filler {
	settings := s.m.Target.Settings
	f := &filler{
		ctx: ctx, queues: s.newQueues(ranges), clocks: found.clocks, oneRound: ranges.finishesRound(),
		maxRecords: math.MaxInt32, maxSize: s.m.Memory.ForRound(),
		maxBatch: int(min(settings.Limit("max.message.bytes"), settings.Limit("segment.bytes"), maxBatchBytes)),
		next:     slices.Clone(ranges.from), empty: make(chan *round, 2), full: make(chan *round),
	}
	if s.Rate > 0 { // short rounds keep the load smooth
		f.maxRecords = max(s.Rate/10, 1)
	}
	for range cap(f.empty) {
		f.empty <- &round{batches: make([]topic.Batch, s.m.Target.Partitions)}
	}
	f.current = <-f.empty
	return f
}

func (f *filler) fill(plan *schedule) error {
	if err := ordering.Merge(len(f.clocks), f, plan); err != nil {
		return err
	}
	f.queues.finish()
	if f.current.records == 0 && !f.oneRound {
		return nil
	}
	return f.dispatch()
}

func (f *filler) First(partition int) (ordering.Head, error) {
	head, err := f.queues.advance(f.ctx, partition)
	if head == nil {
		return ordering.End, err
	}
	return ordering.Head{Offset: head.offset, Time: f.clocks[partition].Time(head.timestamp)}, nil
}

func (f *filler) Take(partition int) (ordering.Head, error) {
	head, r := f.queues.head(partition), f.current
	fits := r.records < f.maxRecords && r.size < f.maxSize && r.batches[head.target].Fits(head.body, f.maxBatch)
	if !fits && !f.oneRound {
		if err := f.dispatch(); err != nil {
			return ordering.End, err
		}
		r = f.current
	}
	r.batches[head.target].Add(head.body, head.timestamp, head.codec)
	r.records++
	r.size += len(head.body)
	r.payload += head.payload
	f.next[partition] = head.offset + 1
	f.taken.add(head.payload, head.tombstone)
	return f.First(partition)
}

// dispatch hands on the current round, and waits for the one before it to be free.
func (f *filler) dispatch() error {
	f.current.source = slices.Clone(f.next)
	select {
	case f.full <- f.current:
	case <-f.ctx.Done():
		return context.Cause(f.ctx)
	}
	select {
	case f.current = <-f.empty:
		return nil
	case <-f.ctx.Done():
		return context.Cause(f.ctx)
	}
}
