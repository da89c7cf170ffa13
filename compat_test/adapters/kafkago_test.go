package adapters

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

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/kafkago"
)

var bigint = core.MustParse("spark:bigint")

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

// It replaces the default logger, so it is not parallel.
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
