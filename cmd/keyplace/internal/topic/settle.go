package topic

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A logEnd is where a leader's own log ended.
type logEnd struct {
	known       bool
	leaderEpoch int32
	offset      int64
}

// SettledEnds returns high watermarks that hide nothing which the leaders had
// appended when it was called. A batch that is not below them was not appended.
func (t *Topic) SettledEnds(ctx context.Context) (Offsets, error) {
	logEnds, watermarks := make([]logEnd, t.Partitions), make(Offsets, t.Partitions)
	return watermarks, t.OnLeaders(ctx, func() error {
		if err := t.readLogEnds(ctx, logEnds); err != nil {
			return err
		}
		if err := t.listOnce(ctx, latest, readUncommitted, watermarks); err != nil {
			return err
		}
		for p, end := range logEnds {
			if watermarks[p] < end.offset {
				return fmt.Errorf("partition %d, offsets %d to %d are not replicated yet: %w", p, watermarks[p], end.offset-1, kerr.OffsetNotAvailable)
			}
		}
		return nil
	})
}

// readLogEnds asks each leader where its own epoch ends, which is the end of its
// log (KIP-320). It keeps an earlier answer of the same leader, so that other
// writers do not keep the end moving.
func (t *Topic) readLogEnds(ctx context.Context, ends []logEnd) error {
	return t.askLeaders(func(leader int32, partitions []int) error {
		request, asked := kmsg.NewPtrOffsetForLeaderEpochRequest(), kmsg.OffsetForLeaderEpochRequestTopic{Topic: t.Name}
		for _, p := range partitions {
			if epoch := t.partition(p).LeaderEpoch; !ends[p].known || ends[p].leaderEpoch != epoch {
				ends[p] = logEnd{leaderEpoch: epoch}
				asked.Partitions = append(asked.Partitions,
					kmsg.OffsetForLeaderEpochRequestTopicPartition{Partition: int32(p), CurrentLeaderEpoch: epoch, LeaderEpoch: epoch})
			}
		}
		if asked.Partitions == nil {
			return nil
		}
		request.ReplicaID, request.Topics = -1, []kmsg.OffsetForLeaderEpochRequestTopic{asked}
		answer, err := t.Cluster.request(ctx, leader, request)
		if err != nil {
			return err
		}
		for _, answered := range answer.(*kmsg.OffsetForLeaderEpochResponse).Topics {
			for _, p := range answered.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					return fmt.Errorf("partition %d: %w", p.Partition, err)
				}
				if uint(p.Partition) < uint(len(ends)) {
					ends[p.Partition].known, ends[p.Partition].offset = p.EndOffset >= 0, p.EndOffset
				}
			}
		}
		for _, p := range partitions {
			if !ends[p].known {
				return fmt.Errorf("partition %d: the leader does not tell where its log ends: %w", p, kerr.OffsetNotAvailable)
			}
		}
		return nil
	})
}
