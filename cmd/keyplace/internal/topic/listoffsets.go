package topic

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// An offsetQuery is one topic's share of a ListOffsets, and what came of it.
type offsetQuery struct {
	topic   *Topic
	offsets Offsets
	err     error
}

// listOffsets sends one request to each leader, however many topics there are. It does not retry.
func (c *Cluster) listOffsets(ctx context.Context, timestamp int64, isolation int8, queries []*offsetQuery) {
	byName, asked := map[string]*offsetQuery{}, map[int32][]kmsg.ListOffsetsRequestTopic{}
	for _, q := range queries {
		byName[q.topic.Name] = q
		wanted := make([]kmsg.ListOffsetsRequestTopicPartition, q.topic.Partitions)
		for p := range wanted {
			wanted[p].Default()
			wanted[p].Partition, wanted[p].Timestamp, wanted[p].CurrentLeaderEpoch = int32(p), timestamp, q.topic.partition(p).LeaderEpoch
		}
		for leader, led := range byLeader(q.topic, wanted, func(p kmsg.ListOffsetsRequestTopicPartition) int { return int(p.Partition) }) {
			asked[leader] = append(asked[leader], kmsg.ListOffsetsRequestTopic{Topic: q.topic.Name, Partitions: led})
		}
	}

	var asking sync.WaitGroup
	var noting sync.Mutex
	for leader, topics := range asked {
		asking.Go(func() {
			request := kmsg.NewPtrListOffsetsRequest()
			request.IsolationLevel, request.Topics = isolation, topics
			answer, err := c.request(ctx, leader, request)
			answers := map[string][]kmsg.ListOffsetsResponseTopicPartition{}
			if err == nil {
				for _, answered := range answer.(*kmsg.ListOffsetsResponse).Topics {
					answers[answered.Topic] = append(answers[answered.Topic], answered.Partitions...)
				}
			}
			noting.Lock()
			defer noting.Unlock()
			for _, t := range topics {
				q := byName[t.Topic]
				q.err = cmp.Or(q.err, err, q.note(answers[t.Topic], len(t.Partitions), timestamp))
			}
		})
	}
	asking.Wait()
}

// note takes a leader's answers for so many partitions.
func (q *offsetQuery) note(answers []kmsg.ListOffsetsResponseTopicPartition, asked int, timestamp int64) error {
	unanswered := asked
	for _, p := range answers {
		if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
			return fmt.Errorf("partition %d: %w", p.Partition, err)
		}
		if uint(p.Partition) < uint(len(q.offsets)) && (p.Offset >= 0 || timestamp >= 0) {
			q.offsets[p.Partition] = p.Offset
			unanswered--
		}
	}
	if unanswered > 0 {
		return kerr.OffsetNotAvailable
	}
	return nil
}
