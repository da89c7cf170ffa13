package topic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/record"
)

const (
	minFetchBytes = 64 << 10
	maxFetchBytes = 8 << 20

	readUncommitted = 0
	readCommitted   = 1
)

// A Visitor is shown a record and the batch that it is in. Both are reused, but
// the record's bytes are not.
type Visitor func(*record.Record, *BatchHeader)

// Fetch reads on from some of the cursors that are not done. It shows visit
// the records, each partition's in order. It passes over any that retention has
// deleted, and counts them in their cursor.
func (t *Topic) Fetch(ctx context.Context, cursors []*Cursor, visit Visitor) error {
	return t.OnLeaders(ctx, func() error {
		unread, before := slices.DeleteFunc(slices.Clone(cursors), (*Cursor).Done), Span(cursors)
		for leader, led := range byLeader(t, unread, func(c *Cursor) int { return c.Partition }) {
			err := t.fetchFrom(ctx, leader, led, visit)
			if err != nil && Span(cursors) < before {
				return afterProgress{err}
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *Topic) fetchFrom(ctx context.Context, leader int32, cursors []*Cursor, visit Visitor) error {
	request, before := t.fetchRequest(cursors), Span(cursors)
	answer, err := t.Cluster.request(ctx, leader, request)
	if err != nil {
		return err
	}
	response := answer.(*kmsg.FetchResponse)
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return err
	}
	var partitions []kmsg.FetchResponseTopicPartition
	if len(response.Topics) > 0 {
		partitions = response.Topics[0].Partitions
	}
	if err := t.readPartitions(ctx, partitions, cursors, visit); err != nil || Span(cursors) < before {
		return err
	}

	switch c := cursors[0]; {
	case response.ThrottleMillis > 0:
		// Under a quota a broker withholds a whole answer that would exceed it, and
		// would withhold one as large again. The client waits out the throttle.
		t.Cluster.quotaBytes.Store(max(request.MaxBytes/4, minFetchBytes))
		return nil
	case len(cursors) > 1:
		// A broker may spend the answer's bytes on the first partition, and send the others nothing.
		return t.fetchFrom(ctx, leader, cursors[:1], visit)
	case len(partitions) == 1 && t.showsNothingLeft(&partitions[0], c):
		c.moveTo(c.End, 0)
		return nil
	default:
		return fmt.Errorf("partition %d, offset %d: the broker sent no records: %w", c.Partition, c.Next, kerr.OffsetNotAvailable)
	}
}

func (t *Topic) fetchRequest(cursors []*Cursor) *kmsg.FetchRequest {
	request, asked := kmsg.NewPtrFetchRequest(), kmsg.FetchRequestTopic{Topic: t.Name, TopicID: t.ID}
	request.MaxBytes = min(int32(t.fetchBytes), cmp.Or(t.Cluster.quotaBytes.Load(), maxFetchBytes))
	for _, c := range cursors {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset = int32(c.Partition), c.Next
		p.PartitionMaxBytes = int32(max(min(cmp.Or(c.FetchBytes, t.fetchBytes), t.fetchBytes), c.batchBytes))
		asked.Partitions = append(asked.Partitions, p)
	}
	request.Topics = []kmsg.FetchRequestTopic{asked}
	if !t.uncommitted {
		request.IsolationLevel = readCommitted
	}
	return request
}

func (t *Topic) readPartitions(ctx context.Context, partitions []kmsg.FetchResponseTopicPartition, cursors []*Cursor, visit Visitor) error {
	byPartition := make(map[int32]*Cursor, len(cursors))
	for _, c := range cursors {
		byPartition[int32(c.Partition)] = c
	}
	var outOfRange []*Cursor
	for i := range partitions {
		p := &partitions[i]
		c := byPartition[p.Partition]
		switch err := kerr.ErrorForCode(p.ErrorCode); {
		case c == nil:
			return fmt.Errorf("the broker sent partition %d unasked", p.Partition)
		case errors.Is(err, kerr.OffsetOutOfRange):
			outOfRange = append(outOfRange, c)
		case err != nil:
			return fmt.Errorf("partition %d: %w", c.Partition, err)
		default:
			if err := readBatches(p.RecordBatches, p.AbortedTransactions, t.uncommitted, c, visit); err != nil {
				return fmt.Errorf("partition %d, offset %d: %w", c.Partition, c.Next, err)
			}
		}
	}
	return t.skipDeleted(ctx, outOfRange)
}

func (t *Topic) skipDeleted(ctx context.Context, cursors []*Cursor) error {
	if len(cursors) == 0 {
		return nil
	}
	starts := make(Offsets, t.Partitions)
	if err := t.listOnce(ctx, earliest, readUncommitted, starts); err != nil {
		return err
	}
	for _, c := range cursors {
		start := min(starts.At(c.Partition), c.End)
		if start <= c.Next {
			return fmt.Errorf("partition %d no longer reaches offset %d: %w", c.Partition, c.Next, kerr.OffsetNotAvailable)
		}
		c.Deleted += start - c.Next
		c.Next, c.KeptFrom = start, start
	}
	return nil
}

// showsNothingLeft judges an empty answer for a partition that was asked for
// alone. A broker sends at least one batch if there is any, so compaction has
// removed all the rest. No other reason for an empty answer may pass for that.
func (t *Topic) showsNothingLeft(p *kmsg.FetchResponseTopicPartition, c *Cursor) bool {
	readable := p.LastStableOffset
	if t.uncommitted {
		readable = p.HighWatermark
	}
	return t.Settings.Compacted() && len(p.RecordBatches) == 0 && readable >= c.End && p.PreferredReadReplica < 0
}
