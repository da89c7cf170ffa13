package topic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
)

const (
	fetchBytes    = 8 << 20
	scanWorkers   = 3
	scanRecords   = 8192
	readCommitted = 1
)

// ErrDeleted reports records that were gone before they could be read.
var ErrDeleted = errors.New("records were deleted before they could be read")

// A Cursor is the part of a partition that is still to be read.
type Cursor struct {
	Partition int
	Next, End int64

	batchSize int32 // the largest seen: a fetch for less gets only a useless part of one
}

// Done reports whether nothing is left.
func (c *Cursor) Done() bool { return c.Next >= c.End }

// Cursors returns a cursor for each partition.
func Cursors(from, to []int64) []*Cursor {
	cursors := make([]*Cursor, len(from))
	for p := range cursors {
		cursors[p] = &Cursor{Partition: p, Next: from[p], End: to[p]}
	}
	return cursors
}

// Span returns how many offsets the cursors have left.
func Span(cursors []*Cursor) (offsets int64) {
	for _, c := range cursors {
		offsets += max(c.End-c.Next, 0)
	}
	return offsets
}

// Fetch reads on from some of the cursors that are not done, and asks
// for about size bytes from each. It shows visit the committed records, each
// partition's in order. If visit returns false, that cursor stays on that record.
func (t *Topic) Fetch(ctx context.Context, cursors []*Cursor, size int, visit func(*Record) bool) error {
	return t.onLeaders(ctx, func() error {
		unread, before := slices.DeleteFunc(slices.Clone(cursors), (*Cursor).Done), Span(cursors)
		for leader, led := range byLeader(t, unread, func(c *Cursor) int { return c.Partition }) {
			if err := t.fetchFrom(ctx, leader, led, size, visit); err != nil && Span(cursors) < before {
				return afterProgress{err}
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *Topic) fetchFrom(ctx context.Context, leader int32, cursors []*Cursor, size int, visit func(*Record) bool) error {
	request, wanted := kmsg.NewPtrFetchRequest(), kmsg.FetchRequestTopic{Topic: t.Name, TopicID: t.ID}
	byPartition := map[int32]*Cursor{}
	for _, c := range cursors {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = int32(c.Partition), c.Next, max(int32(size), c.batchSize)
		wanted.Partitions, byPartition[p.Partition] = append(wanted.Partitions, p), c
	}
	if request.Topics, request.MaxBytes = []kmsg.FetchRequestTopic{wanted}, fetchBytes; !t.uncommitted {
		request.IsolationLevel = readCommitted
	}
	answer, err := t.cluster.request(ctx, leader, request)
	if err != nil {
		return err
	}
	response := answer.(*kmsg.FetchResponse)
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil || len(response.Topics) == 0 { // throttled
		return err
	}

	progressed, partitions := false, response.Topics[0].Partitions
	for i := range partitions {
		p := &partitions[i]
		c := byPartition[p.Partition]
		switch err := kerr.ErrorForCode(p.ErrorCode); {
		case c == nil:
			return fmt.Errorf("the broker sent partition %d unasked", p.Partition)
		case errors.Is(err, kerr.OffsetOutOfRange):
			return fmt.Errorf("partition %d, offset %d: %w", c.Partition, c.Next, ErrDeleted)
		case err != nil:
			return fmt.Errorf("partition %d: %w", c.Partition, err)
		}
		whole, err := readBatches(p.RecordBatches, p.AbortedTransactions, c, visit)
		if err != nil {
			return fmt.Errorf("partition %d, offset %d: %w", c.Partition, c.Next, err)
		}
		progressed = progressed || whole
	}
	if progressed {
		return nil
	}
	// A broker sends at least one batch if there is any, so compaction has removed
	// all the rest. Any other reason for an empty answer must not pass for that.
	for _, p := range partitions {
		c := byPartition[p.Partition]
		if !t.Compacted() || len(p.RecordBatches) > 0 || p.LastStableOffset < c.End || p.PreferredReadReplica >= 0 {
			return fmt.Errorf("partition %d, offset %d: the broker sent no records: %w", c.Partition, c.Next, kerr.OffsetNotAvailable)
		}
		c.Next = c.End
	}
	return nil
}

// At returns the record at an offset, or nil if it is gone.
func (t *Topic) At(ctx context.Context, partition int, offset int64) (found *Record, err error) {
	for c := (&Cursor{Partition: partition, Next: offset, End: offset + 1}); !c.Done() && err == nil; {
		err = t.Fetch(ctx, []*Cursor{c}, 1, func(r *Record) bool {
			found = new(*r)
			return true
		})
	}
	if errors.Is(err, ErrDeleted) {
		return nil, nil
	}
	return found, err
}

// Scan reads the cursors to their ends, several at once. It calls visit with
// one slice at a time, which it then reuses; each partition comes in order.
func (t *Topic) Scan(ctx context.Context, cursors []*Cursor, visit func([]Record) error) error {
	var visiting sync.Mutex
	workers, ctx := errgroup.WithContext(ctx)
	for worker := range scanWorkers {
		var mine []*Cursor
		for i := worker; i < len(cursors); i += scanWorkers {
			mine = append(mine, cursors[i])
		}
		workers.Go(func() error {
			return t.scan(ctx, mine, func(records []Record) error {
				visiting.Lock()
				defer visiting.Unlock()
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				return visit(records)
			})
		})
	}
	return workers.Wait()
}

func (t *Topic) scan(ctx context.Context, cursors []*Cursor, visit func([]Record) error) error {
	var (
		records []Record
		size    int
		failure error
	)
	flush := func() {
		if len(records) > 0 && failure == nil {
			failure = visit(records)
		}
		clear(records)
		records, size = records[:0], 0
	}
	for failure == nil {
		if cursors = slices.DeleteFunc(cursors, (*Cursor).Done); len(cursors) == 0 {
			break
		}
		err := t.Fetch(ctx, cursors, fetchBytes, func(r *Record) bool {
			records = append(records, *r)
			if size += r.Size(); len(records) == scanRecords || size > fetchBytes {
				flush()
			}
			return failure == nil
		})
		if flush(); failure == nil {
			failure = err
		}
	}
	return failure
}
