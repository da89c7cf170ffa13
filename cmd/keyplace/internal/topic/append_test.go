package topic

import (
	"errors"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

func TestABatchLandsOnceAndOnlyAtItsOffset(t *testing.T) {
	c := kafkatest.Fake(t)
	c.Create("t", 1)
	topic, _ := open(t, c)
	producer, err := topic.cluster.NewProducer(t.Context())
	kafkatest.Check(t, err)
	write := func(offset int64, values string) error {
		var batch Batch
		for _, value := range values {
			batch.Add(&Record{Value: []byte{byte(value)}}, "", nil)
		}
		_, err := topic.Append(t.Context(), producer, []Write{{Offset: offset, Batch: &batch}})
		return err
	}
	kafkatest.Check(t, errors.Join(write(0, "ab"), write(2, "c"), write(0, "ab")))
	for _, offset := range []int64{1, 4} {
		if err := write(offset, "xyz"); !errors.Is(err, ErrMoved) {
			t.Errorf("a write at offset %d gave %v", offset, err)
		}
	}
	if _, bounds := open(t, c); values(t, topic, bounds) != "a b c" {
		t.Errorf("the topic holds %q", values(t, topic, bounds))
	}
}
