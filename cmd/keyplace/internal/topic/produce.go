package topic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// produceBytes is about the size of a request: the broker appends one while the next is on its way.
const produceBytes = 2 << 20

// A Producer is an idempotent writer. While a broker remembers it, the broker
// takes each sequence number of a partition once, whichever process sends it.
type Producer struct {
	ID    int64
	Epoch int16
}

// NoProducer writes without idempotence.
var NoProducer = Producer{-1, -1}

// NewProducer returns an id that no other writer has.
func (c *Cluster) NewProducer(ctx context.Context) (producer Producer, err error) {
	err = c.Retry(ctx, func() error {
		response, err := kmsg.NewPtrInitProducerIDRequest().RequestWith(ctx, c.clients[0])
		if err != nil {
			return err
		}
		producer = Producer{response.ProducerID, response.ProducerEpoch}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	if err != nil {
		return producer, fmt.Errorf("getting a producer id: %w", err)
	}
	return producer, nil
}

// A Write is a sealed batch for a partition, and what became of it.
type Write struct {
	Partition int
	Batch     []byte

	Offset int64 // of its first record, unless there is an Err
	Err    error
}

// ErrWithheld is the Err of a write that was never sent.
var ErrWithheld = errors.New("the write was not allowed when its turn came")

// Produce sends the writes once, at most one for each partition, and waits for
// all replicas. A write that fails may have been appended all the same: see
// [Topic.SettledEnds]. Allowed is asked at the last moment before each request leaves.
func (t *Topic) Produce(ctx context.Context, writes []*Write, allowed func() bool) {
	var requests sync.WaitGroup
	for leader, led := range byLeader(t, writes, func(w *Write) int { return w.Partition }) {
		size := 0
		for _, w := range led {
			size += len(w.Batch)
		}
		for some := range slices.Chunk(led, len(led)/(size/produceBytes+1)+1) {
			requests.Go(func() { t.produce(ctx, leader, some, allowed) })
		}
	}
	requests.Wait()
}

func (t *Topic) produce(ctx context.Context, leader int32, writes []*Write, allowed func() bool) {
	request, batches := &guardedRequest{ProduceRequest: kmsg.NewPtrProduceRequest(), allowed: allowed}, kmsg.ProduceRequestTopic{Topic: t.Name, TopicID: t.ID}
	for _, w := range writes {
		batches.Partitions = append(batches.Partitions, kmsg.ProduceRequestTopicPartition{Partition: int32(w.Partition), Records: w.Batch})
	}
	request.Acks, request.Topics = -1, []kmsg.ProduceRequestTopic{batches}
	answer, err := t.Cluster.request(ctx, leader, request)
	switch {
	case request.withheld.Load():
		err = ErrWithheld
	case err == nil:
		err = noAnswer{errors.New("the broker left the partition out of its answer")}
	}
	byPartition := map[int32]*Write{}
	for _, w := range writes {
		byPartition[int32(w.Partition)], w.Err = w, err
	}
	response, _ := answer.(*kmsg.ProduceResponse)
	if response == nil {
		return
	}
	for _, answered := range response.Topics {
		for _, p := range answered.Partitions {
			w := byPartition[p.Partition]
			if w == nil {
				continue
			}
			w.Offset, w.Err = p.BaseOffset, kerr.ErrorForCode(p.ErrorCode)
			if w.Err != nil && p.ErrorMessage != nil {
				w.Err = fmt.Errorf("%w %s", w.Err, *p.ErrorMessage)
			}
		}
	}
}

// A guardedRequest leaves empty unless it is still allowed once it has been
// encoded. The client encodes it after any wait for a connection or a throttle.
type guardedRequest struct {
	*kmsg.ProduceRequest
	allowed  func() bool
	withheld atomic.Bool
}

func (r *guardedRequest) AppendTo(dst []byte) []byte {
	encoded := r.ProduceRequest.AppendTo(dst)
	if !r.withheld.Load() && r.allowed() {
		return encoded
	}
	r.withheld.Store(true)
	empty := *r.ProduceRequest
	empty.Topics = nil
	return empty.AppendTo(dst)
}
