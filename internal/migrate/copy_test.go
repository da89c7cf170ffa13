package migrate

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/kafkatest"
	"github.com/keyplace/keyplace/internal/topic"
)

// setUp creates the source of a migration from topic a to topic b.
func setUp(t *testing.T, partitions int) (*kafkatest.Cluster, Config) {
	c := kafkatest.Fake(t)
	c.Create("a", partitions)
	cluster, err := topic.NewCluster(c.Client(), time.Second)
	kafkatest.Check(t, err)
	t.Cleanup(cluster.Close)
	return c, Config{
		Cluster: cluster, Source: "a", Target: "b", To: core.MustParse("spark:bigint@2"),
		Progress: func(string, int64, int64) {},
	}
}

func record(partition int32, key int, millis int64) *kgo.Record {
	return &kgo.Record{Partition: partition, Key: fmt.Append(nil, key), Value: fmt.Append(nil, millis), Timestamp: time.UnixMilli(millis)}
}

func TestACopyThatRunsOutOfTimeLosesNothing(t *testing.T) {
	c, config := setUp(t, 1)
	c.Write("a", record(0, 1, 1), record(0, 2, 2), record(0, 3, 3))
	soon, cancel := context.WithTimeout(t.Context(), 900*time.Millisecond)
	defer cancel()
	if _, err := Copy(soon, config, CopyOptions{Rate: 1, Lease: time.Second}); err == nil {
		t.Error("three records at one a second were copied within a second")
	}
	_, err := Copy(t.Context(), config, CopyOptions{Lease: time.Second})
	if got := len(c.Read("b")); got != 3 || err != nil {
		t.Errorf("the target has %d records, after %v", got, err)
	}
}

func TestOnlyWhatWouldOvertakeIsDeferred(t *testing.T) {
	c, config := setUp(t, 3)
	c.Write("a", record(1, 9, 9_000_000), record(1, 8, 3000), record(2, 7, 3000))
	open := c.Transactor("a").Write(record(0, 1, 1000))
	c.Write("a", record(1, 1, 2000), record(1, 2, 4000), record(2, 2, 5000)) // key 2 is behind key 1
	first, err := Copy(t.Context(), config, CopyOptions{Lease: time.Second})
	if first.Records != 3 || first.Deferred != 3 || err != nil {
		t.Errorf("the first run gave %+v, %v", first, err)
	}
	open.End(kgo.TryCommit)
	if second, err := Copy(t.Context(), config, CopyOptions{Lease: time.Second}); second.Records != 4 || second.SplitKeys != 2 || err != nil {
		t.Errorf("the second run gave %+v, %v", second, err)
	}
}
