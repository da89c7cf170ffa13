//go:build unix

package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

// javaRecords returns records with distinct keys, where Java puts them among n partitions.
func javaRecords(count, n int) []*kgo.Record {
	records := make([]*kgo.Record, count)
	for i := range records {
		key := fmt.Append(nil, "user-", i)
		records[i] = &kgo.Record{Key: key, Value: []byte("value"), Partition: kafkatest.JavaPartition(key, n)}
	}
	return records
}

func TestListenIsOnLoopbackUnlessToldOtherwise(t *testing.T) {
	for given, want := range map[string]string{
		"9100": "127.0.0.1:9100", ":9100": ":9100", "[::1]:9100": "[::1]:9100",
		"": "", "localhost": "", "localhost:": "", "70000": "", "http://localhost:9100": "",
	} {
		var flag listenFlag
		if err := flag.Set(given); string(flag) != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v; want %q", given, flag, err, want)
		}
	}
}

func serveMigration(t *testing.T, c *kafkatest.Cluster, args ...string) (_ *kafkatest.Service, series func(name string) string) {
	args = append(args, "-b", c.Address(), "-t", "old", "--to-topic", "new", "--to", "java@3")
	return kafkatest.Serve(t, "keyplace", args...), func(name string) string {
		return "keyplace_migrate_" + name + `{source="old",target="new"}`
	}
}

func TestMetricsShowACopyThatIsStuck(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	c.Create("old", 2)
	c.Write("old", javaRecords(100, 2)...)
	copying, series := serveMigration(t, c, "migrate", "copy", "--follow")
	copying.AwaitTime(series("caught_up_timestamp_seconds"))
	copying.Await(series("copied_records_total"), 100)
	copying.Await(series("behind_offsets"), 0)

	fault := c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: "old", Err: kerr.NotLeaderForPartition, Count: -1})
	c.Write("old", javaRecords(30, 2)...)
	written := time.Now()
	copying.Await(series("behind_offsets"), 30)
	if at := copying.Metrics()[series("caught_up_timestamp_seconds")]; at > float64(written.UnixMilli())/1000 {
		t.Errorf("it claims to have caught up at %f", at)
	}
	fault.Remove()
	copying.Await(series("copied_records_total"), 130)
	copying.Await(series("behind_offsets"), 0)
	copying.Interrupt()
}

func TestMetricsMoveDuringTheFirstCopy(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	c.Create("old", 2)
	c.Write("old", javaRecords(2000, 2)...)
	cutover, series := serveMigration(t, c, "migrate", "cutover", "--rate", "20")
	var m map[string]float64
	kafkatest.Eventually(t, "a round", func() bool {
		m = cutover.Metrics()
		return m[series("copied_records_total")] > 0
	})
	if m[series("copied_records_total")]+m[series("behind_offsets")] != 2000 || m[series("caught_up_timestamp_seconds")] != 0 {
		t.Errorf("got %s", cutover.Page())
	}
}

func TestMetricsCountConflictsAndRecordsLeftOut(t *testing.T) {
	t.Parallel()
	at := func(minutesAgo time.Duration, key string, partitions int) *kgo.Record {
		return &kgo.Record{
			Key: []byte(key), Value: []byte("value"), Timestamp: time.Now().Add(-minutesAgo * time.Minute),
			Partition: kafkatest.JavaPartition([]byte(key), partitions),
		}
	}
	for policy, counted := range map[string]string{"compact": "left_out_records_total", "delete": "order_conflicts_total"} {
		c := kafkatest.Fake(t)
		c.Create("old", 2, "cleanup.policy="+policy)
		c.Write("old", at(9, "first", 2))
		copying, series := serveMigration(t, c, "migrate", "copy", "--follow", "--any-order")
		copying.Await(series("copied_records_total"), 1)
		copying.Await(series(counted), 0)
		c.Write("new", at(0, "late", 3))
		c.Write("old", at(5, "late", 2))
		copying.Await(series(counted), 1)
	}
}
