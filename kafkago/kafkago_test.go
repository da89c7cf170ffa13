package kafkago_test

import (
	"bytes"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/kafkatest"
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

func TestCompletionSeesARefusal(t *testing.T) {
	cluster := kafkatest.Fake(t)
	cluster.Create("t", 4)
	var failed atomic.Int64
	writer := &kafka.Writer{
		Addr: kafka.TCP(cluster.Brokers...), Topic: "t", Async: true, RequiredAcks: kafka.RequireAll,
		Completion: func(messages []kafka.Message, err error) {
			if err != nil {
				failed.Add(int64(len(messages)))
			}
		},
	}
	_, err := kafkago.Attach(writer, bigint, core.OnError(func(string, []byte, error) {}))
	kafkatest.Check(t, err)
	kafkatest.Check(t, writer.WriteMessages(t.Context(), kafka.Message{Key: []byte("1")}, kafka.Message{Key: []byte("one")}))
	kafkatest.Check(t, writer.Close())
	if arrived := len(cluster.Read("t")); arrived != 1 || failed.Load() != 1 {
		t.Errorf("%d arrived and %d failed, want one of each", arrived, failed.Load())
	}
}

func TestTopicRulesNeedTheTopic(t *testing.T) {
	rule, key := core.ForTopic("ids", bigint), kafka.Message{Key: []byte("3")}
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	synctest.Test(t, func(t *testing.T) {
		blind := kafkago.New(core.Java, rule)
		for range 3 {
			for range 100 {
				if got := blind.Balance(key, 0, 1, 2, 3); got != -1 {
					t.Fatalf("a message of an unknown topic went to partition %d", got)
				}
			}
			time.Sleep(time.Second)
		}
	})
	if got := log.String(); strings.Count(got, "topic is not known") != 3 || !strings.Contains(got, "others_not_logged=99") {
		t.Errorf("want one line a second in the log, got:\n%s", got)
	}

	attached, err := kafkago.Attach(&kafka.Writer{Topic: "ids"}, core.Java, rule)
	kafkatest.Check(t, err)
	if got := attached.Balance(key, 0, 1, 2, 3); got != 3 {
		t.Errorf("got partition %d, want Spark's 3", got)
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

func TestRunsFillABatchPerTopic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		balancer, err := kafkago.Attach(&kafka.Writer{BatchSize: 7}, core.Java)
		kafkatest.Check(t, err)
		used := func(messages int) int {
			var partitions []int
			for range messages {
				partitions = append(partitions, balancer.Balance(kafka.Message{Topic: "a"}, 0, 1, 2, 3, 4))
				balancer.Balance(kafka.Message{Topic: "b"}, 0, 1, 2)
			}
			return len(slices.Compact(partitions))
		}
		if one, two := used(7), used(10); one != 1 || two != 2 {
			t.Errorf("7 messages took %d runs and 10 took %d", one, two)
		}
		time.Sleep(time.Second) // the writer sends the 3 that were left over
		if runs := used(7); runs != 1 {
			t.Errorf("a whole batch after a timeout took %d runs", runs)
		}
	})
}
