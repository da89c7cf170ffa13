package topic

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/keyplace/keyplace/record"
)

const (
	scanWorkers = 3
	scanRecords = 4096 // at most, in one call to a scan's visitor
)

// Each reads the cursors to their ends, one fetch at a time, until visit fails.
func (t *Topic) Each(ctx context.Context, cursors []*Cursor, visit func(*record.Record, *BatchHeader) error) error {
	return t.each(ctx, cursors, visit, func() error { return nil })
}

func (t *Topic) each(ctx context.Context, cursors []*Cursor, visit func(*record.Record, *BatchHeader) error, afterFetch func() error) (failure error) {
	for failure == nil && Span(cursors) > 0 {
		err := t.Fetch(ctx, cursors, func(r *record.Record, batch *BatchHeader) {
			if failure == nil {
				failure = visit(r, batch)
			}
		})
		if failure == nil {
			failure = err
		}
		if failure == nil {
			failure = afterFetch()
		}
	}
	return failure
}

// Scan reads the cursors to their ends, several at once. It calls visit with
// one slice at a time, which it then reuses; each partition comes in order.
func (t *Topic) Scan(ctx context.Context, cursors []*Cursor, visit func([]record.Record) error) error {
	cursors = slices.DeleteFunc(slices.Clone(cursors), (*Cursor).Done)
	workers := min(scanWorkers, len(cursors), int(Span(cursors)/scanRecords)+1)
	var visiting sync.Mutex
	scanning, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		var mine []*Cursor
		for i := worker; i < len(cursors); i += workers {
			mine = append(mine, cursors[i])
		}
		scanning.Go(func() error {
			return t.scan(ctx, mine, func(records []record.Record) error {
				visiting.Lock()
				defer visiting.Unlock()
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				return visit(records)
			})
		})
	}
	return scanning.Wait()
}

func (t *Topic) scan(ctx context.Context, cursors []*Cursor, visit func([]record.Record) error) error {
	records, size := make([]record.Record, 0, min(Span(cursors), scanRecords)), 0
	flush := func() (err error) {
		if len(records) > 0 {
			err = visit(records)
		}
		clear(records)
		records, size = records[:0], 0
		return err
	}
	return t.each(ctx, cursors, func(r *record.Record, batch *BatchHeader) error {
		if batch.Control {
			return nil
		}
		records = append(records, *r)
		size += int(r.Bytes) + len(r.Headers)
		if len(records) == scanRecords || size > t.fetchBytes {
			return flush()
		}
		return nil
	}, flush)
}

// At returns the record at an offset, or nil if it is gone.
func (t *Topic) At(ctx context.Context, partition int, offset int64) (found *record.Record, err error) {
	cursor := &Cursor{Partition: partition, Next: offset, End: offset + 1, FetchBytes: 1}
	err = t.Each(ctx, []*Cursor{cursor}, func(r *record.Record, _ *BatchHeader) error {
		found = new(*r)
		return nil
	})
	return found, err
}
