package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

const (
	roundBytes = 16 << 20
	batchBytes = 1 << 20
)

// A round is at most one batch for each target partition. The journal learns of
// it before the target does, so after a crash the target's end offsets alone
// tell which batches landed, whatever has been compacted or deleted since.
type round struct {
	batches        []topic.Batch
	source         []int64 // the next offsets once it is written
	records, bytes int
}

func (r *round) reset() {
	for p := range r.batches {
		r.batches[p].Reset(4 * roundBytes / len(r.batches))
	}
	r.records, r.bytes = 0, 0
}

// write copies a leg, filling one round while it sends the last. It returns the
// target's new ends.
func (c *copier) write(ctx context.Context, l leg, order *schedule) (ends []int64, written tally, err error) {
	full, empty := make(chan *round), make(chan *round, 2)
	for range cap(empty) {
		empty <- &round{batches: make([]topic.Batch, c.To.Count())}
	}
	stages, ctx := errgroup.WithContext(ctx)
	stages.Go(func() error {
		defer close(full)
		return c.fill(ctx, l, order, &written, empty, full)
	})
	at := l.from
	stages.Go(func() (err error) {
		pace := rate.NewLimiter(rate.Limit(c.Rate), c.roundRecords())
		for r := range full {
			if c.Rate > 0 && l.landed == nil {
				if err := pace.WaitN(ctx, r.records); err != nil {
					return cmp.Or(context.Cause(ctx), err)
				}
			}
			if at, err = c.send(ctx, r, at, l.landed != nil); err != nil {
				return err
			}
			r.reset()
			empty <- r
		}
		return nil
	})
	err = stages.Wait()
	return at.Target, written, err
}

// roundRecords keeps rounds short under a rate limit, so that the load is smooth.
func (c *copier) roundRecords() int {
	if c.Rate == 0 {
		return roundBytes
	}
	return max(c.Rate/10, 1)
}

func (c *copier) fill(ctx context.Context, l leg, order *schedule, written *tally, empty <-chan *round, full chan<- *round) error {
	next, current := padded(l.from.Source, len(l.to)), <-empty
	limit, maxRecords := int(min(c.target.Number("max.message.bytes", batchBytes), batchBytes)), c.roundRecords()
	dispatch := func() error {
		current.source = slices.Clone(next)
		select {
		case full <- current:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		select {
		case current = <-empty:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	var header []byte
	err := c.inOrder(ctx, l, order, func(r *topic.Record) error {
		partition, _, err := c.placeSource(r)
		if err != nil || l.skips(partition) {
			return err
		}
		header = c.mark.append(header[:0], r)
		fits := current.records < maxRecords && current.bytes < roundBytes && current.batches[partition].Fits(r, originHeader, header, limit)
		if !fits && l.landed == nil { // what is left of a round stays one round
			if err := dispatch(); err != nil {
				return err
			}
		}
		batch := &current.batches[partition]
		before := batch.Size()
		batch.Add(r, originHeader, header)
		current.records, current.bytes = current.records+1, current.bytes+batch.Size()-before
		next[r.Partition] = r.Offset + 1
		written.add(r)
		return nil
	})
	if err != nil || current.records == 0 {
		return err
	}
	return dispatch()
}

// send writes a round from a position, and returns the position after it.
func (c *copier) send(ctx context.Context, r *round, from position, announced bool) (position, error) {
	to := position{r.source, slices.Clone(from.Target)}
	var writes []topic.Write
	for p := range r.batches {
		if batch := &r.batches[p]; batch.Len() > 0 {
			writes = append(writes, topic.Write{Partition: p, Offset: from.Target[p], Batch: batch})
			to.Target[p] += batch.Len()
		}
	}
	intent := c.state
	if !announced {
		intent.Done, intent.Round = from, &to
	}
	// This also fails if another copy has taken over, before anything is written.
	if err := c.journal.save(ctx, intent); err != nil {
		return from, err
	}
	retried, err := c.target.Append(ctx, c.state.ProducerID, writes)
	if errors.Is(err, kerr.MessageTooLarge) {
		err = fmt.Errorf("raise the target's max.message.bytes, and copy again (the origin header adds some 40 bytes): %w", err)
	}
	if err != nil {
		return from, err
	}

	// As many records from another writer pass for a batch: after a retry, or at
	// the offset for which an earlier copy may still have one on its way.
	doubtful := position{to.Source, slices.Clone(from.Target)}
	for _, w := range writes {
		if p := w.Partition; retried || !c.proven[p] {
			doubtful.Target[p], c.proven[p] = to.Target[p], true
		}
	}
	return to, c.checkRound(ctx, from, doubtful)
}
