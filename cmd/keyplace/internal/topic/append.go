package topic

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
)

// NoProducer appends without idempotence: a retry may write a batch twice.
const NoProducer = -1

// produceBytes is about the size of a request: the broker appends one while the next is on its way.
const produceBytes = 2 << 20

// ErrMoved reports that a partition did not end where its writer thought.
var ErrMoved = errors.New("something else has written to it")

// A Write is a batch for the end of a partition, which must be at Offset.
type Write struct {
	Partition int
	Offset    int64
	Batch     *Batch
}

type pendingWrite struct {
	Write
	sealed []byte
	landed bool
}

// NewProducer returns an id for Append.
func (c *Cluster) NewProducer(ctx context.Context) (id int64, err error) {
	err = c.Retry(ctx, func() error {
		response, err := kmsg.NewPtrInitProducerIDRequest().RequestWith(ctx, c.clients[0])
		if err != nil {
			return err
		}
		id = response.ProducerID
		return kerr.ErrorForCode(response.ErrorCode)
	})
	return id, err
}

// Append makes the writes, at most one for each partition.
//
// A batch's sequence number is its offset. While all of a topic's writers share
// one producer id, the broker therefore takes a batch only once, and only at
// that offset, whichever process sends it and however late.
//
// If it retried, a write counts as made once its partition is as long as it
// would make it, whoever wrote that.
func (t *Topic) Append(ctx context.Context, producerID int64, writes []Write) (retried bool, err error) {
	pending := make([]*pendingWrite, len(writes))
	var sealing errgroup.Group
	sealing.SetLimit(scanWorkers)
	for i, w := range writes {
		sealing.Go(func() error {
			pending[i] = &pendingWrite{Write: w, sealed: w.Batch.seal(producerID, w.Offset)}
			return nil
		})
	}
	_ = sealing.Wait()

	tries := 0
	err = t.onLeaders(ctx, func() error {
		if tries++; tries > 1 && producerID != NoProducer {
			if err := t.markLanded(ctx, pending); err != nil {
				return err
			}
		}
		pending = slices.DeleteFunc(pending, func(w *pendingWrite) bool { return w.landed })
		var requests errgroup.Group
		for leader, led := range byLeader(t, pending, func(w *pendingWrite) int { return w.Partition }) {
			size := 0
			for _, w := range led {
				size += len(w.sealed)
			}
			for some := range slices.Chunk(led, len(led)/(size/produceBytes+1)+1) {
				requests.Go(func() error { return t.produce(ctx, leader, some) })
			}
		}
		return requests.Wait()
	})
	return tries > 1, err
}

// markLanded finds writes whose answer was lost. Sequence numbers alone will not
// do: a broker that restarts forgets producers whose records' timestamps are old.
func (t *Topic) markLanded(ctx context.Context, writes []*pendingWrite) error {
	ends, err := t.offsets(ctx, t.cluster.Admin().ListEndOffsets)
	if err != nil {
		return err
	}
	for _, w := range writes {
		switch end := ends[w.Partition]; {
		case end == w.Offset+w.Batch.Len():
			w.landed = true
		case end < w.Offset: // a new leader's end may lag for a moment
			return fmt.Errorf("partition %d ends at %d, below %d: %w", w.Partition, end, w.Offset, kerr.OffsetNotAvailable)
		case end > w.Offset:
			return fmt.Errorf("partition %d: %w", w.Partition, ErrMoved)
		}
	}
	return nil
}

func (t *Topic) produce(ctx context.Context, leader int32, writes []*pendingWrite) (failure error) {
	request, batches := kmsg.NewPtrProduceRequest(), kmsg.ProduceRequestTopic{Topic: t.Name, TopicID: t.ID}
	unanswered := map[int32]*pendingWrite{}
	for _, w := range writes {
		batches.Partitions = append(batches.Partitions, kmsg.ProduceRequestTopicPartition{Partition: int32(w.Partition), Records: w.sealed})
		unanswered[int32(w.Partition)] = w
	}
	request.Acks, request.Topics = -1, []kmsg.ProduceRequestTopic{batches}
	answer, err := t.cluster.request(ctx, leader, request)
	if err != nil {
		return err
	}
	for _, answered := range answer.(*kmsg.ProduceResponse).Topics {
		for _, p := range answered.Partitions {
			w := unanswered[p.Partition]
			if delete(unanswered, p.Partition); w == nil {
				continue
			}
			err := kerr.ErrorForCode(p.ErrorCode)
			switch {
			case errors.Is(err, kerr.OutOfOrderSequenceNumber), err == nil && p.BaseOffset != w.Offset:
				err = ErrMoved
			case err != nil && p.ErrorMessage != nil:
				err = fmt.Errorf("%w %s", err, *p.ErrorMessage)
			}
			if w.landed = err == nil; !w.landed && (failure == nil || !passing(err)) {
				failure = fmt.Errorf("partition %d, a batch of %d bytes: %w", w.Partition, len(w.sealed), err)
			}
		}
	}
	if failure == nil && len(unanswered) > 0 {
		return lostRequest{errors.New("the broker left partitions out of its answer")}
	}
	return failure
}
