package kafkago_test

import (
	"slices"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/kafkago"
)

var bigint = core.MustParse("spark:bigint")

func TestAttachRefusesAWriterThatWouldLoseMessages(t *testing.T) {
	derived := core.KeyFrom(func(r *core.Record) ([]byte, error) { return r.Key, nil })
	for i, tc := range []struct {
		topic   string
		scheme  core.Scheme
		options []core.Option
		safe    bool
	}{
		{"t", core.Java, nil, true},
		{"t", core.MustParse("hive-bucket-v2:string"), nil, true},
		{"t", core.Java, []core.Option{core.ForTopic("other", bigint)}, true},
		{"", core.Java, []core.Option{core.ForTopic("other", bigint)}, false},
		{"t", core.Java, []core.Option{derived}, false},
		{"t", core.Java.At(3), nil, false},
		{"t", core.MustParse("spark-rdd"), nil, false},
		{"t", bigint, nil, false},
		{"t", core.Scheme{}, nil, false},
	} {
		writer := &kafka.Writer{Topic: tc.topic, Async: true}
		if _, err := kafkago.Attach(writer, tc.scheme, tc.options...); (err == nil) != tc.safe || (writer.Balancer != nil) != tc.safe {
			t.Errorf("case %d: got error %v and balancer %v", i, err, writer.Balancer)
		}
	}
}

func TestBalanceReturnsAnIDAndKeepsTheSlice(t *testing.T) {
	ids := []int{10, 11, 12}
	if got := kafkago.New(core.Sarama).Balance(kafka.Message{Key: []byte("blah")}, ids...); got != 11 || !slices.Equal(ids, []int{10, 11, 12}) {
		t.Errorf("got %d from %v", got, ids)
	}
	if got := kafkago.New(core.Java, core.OnError(func(string, []byte, error) {})).Balance(kafka.Message{}); got != -1 {
		t.Errorf("got %d from no partitions", got)
	}
}
