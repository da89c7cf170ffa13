package topic

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/record"
)

func TestABatchLandsOnceAndOnlyIfItIsAllowed(t *testing.T) {
	c := kafkatest.Fake(t)
	c.Create("t", 1)
	topic, _ := open(t, c)
	producer, err := topic.Cluster.NewProducer(t.Context())
	kafkatest.Check(t, err)
	write := func(sequence int64, values string, allowed bool) error {
		var batch Batch
		for _, value := range values {
			batch.Add(AppendBody(nil, &record.Record{Value: []byte{byte(value)}}, nil, 0), 0, 0)
		}
		w := &Write{Batch: batch.Seal(producer, sequence)}
		topic.Produce(t.Context(), []*Write{w}, func() bool { return allowed })
		return w.Err
	}
	kafkatest.Check(t, errors.Join(write(0, "ab", true), write(2, "c", true), write(0, "ab", true)))
	if err := write(4, "xyz", true); !errors.Is(err, kerr.OutOfOrderSequenceNumber) {
		t.Errorf("a write out of sequence gave %v", err)
	}
	if err := write(3, "late", false); !errors.Is(err, ErrWithheld) {
		t.Errorf("a write that was not allowed gave %v", err)
	}
	if _, bounds := open(t, c); values(t, topic, bounds) != "a b c" {
		t.Errorf("the topic holds %q", values(t, topic, bounds))
	}
}
