// Package kafkatest gives tests a cluster to create, write and read topics on.
// It is not internal only because the compat_test module uses it too.
package kafkatest

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A Cluster is kfake or a real broker. Its methods fail the test on an error.
type Cluster struct {
	Brokers []string
	Admin   *kadm.Client
	Fake    *kfake.Cluster // nil for a real broker

	tb     testing.TB
	client *kgo.Client
}

// Fake starts a kfake cluster that lives as long as the test.
func Fake(tb testing.TB, options ...kfake.Opt) *Cluster {
	tb.Helper()
	fake, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...)
	Check(tb, err)
	tb.Cleanup(fake.Close)
	c := Connect(tb, fake.ListenAddrs())
	c.Fake = fake
	return c
}

// Connect uses a cluster that is already running.
func Connect(tb testing.TB, brokers []string) *Cluster {
	tb.Helper()
	c := &Cluster{Brokers: brokers, tb: tb}
	c.client = c.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(8<<20))
	c.Admin = kadm.NewClient(c.client)
	return c
}

// Check fails the test if err is not nil.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Address returns the brokers as one flag value.
func (c *Cluster) Address() string { return strings.Join(c.Brokers, ",") }

// Client returns a franz-go client that lives as long as the test.
func (c *Cluster) Client(options ...kgo.Opt) *kgo.Client {
	c.tb.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(c.Brokers...), kgo.MetadataMinAge(10 * time.Millisecond)}, options...)...)
	Check(c.tb, err)
	c.tb.Cleanup(client.Close)
	return client
}

// Create makes a topic with settings such as "cleanup.policy=compact".
func (c *Cluster) Create(topic string, partitions int, settings ...string) {
	c.tb.Helper()
	configs := map[string]*string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		configs[name] = &value
	}
	_, err := c.Admin.CreateTopic(c.tb.Context(), int32(partitions), -1, configs, topic)
	Check(c.tb, err)
	c.await(topic, partitions)
}

// Delete removes those of the topics that exist, even once the test has ended.
func (c *Cluster) Delete(topics ...string) {
	_, _ = c.Admin.DeleteTopics(context.Background(), topics...)
}

// Grow raises a topic's partition count.
func (c *Cluster) Grow(topic string, partitions int) {
	c.tb.Helper()
	grown, err := c.Admin.UpdatePartitions(c.tb.Context(), partitions, topic)
	Check(c.tb, err)
	Check(c.tb, grown.Error())
	c.await(topic, partitions)
	c.client.PurgeTopicsFromClient(topic) // so that Write sees the new count
}

// await waits for a real broker to serve the partitions that it has agreed to.
func (c *Cluster) await(topic string, partitions int) {
	c.tb.Helper()
	Eventually(c.tb, "the partitions of "+topic, func() bool {
		ends, err := c.Admin.ListEndOffsets(c.tb.Context(), topic)
		return err == nil && ends.Error() == nil && len(ends[topic]) == partitions
	})
}

// Eventually waits up to a minute for done.
func Eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Write produces copies of the records to topic, each to its own Partition.
func (c *Cluster) Write(topic string, records ...*kgo.Record) {
	c.tb.Helper()
	copies := make([]*kgo.Record, len(records))
	for i, r := range records {
		copies[i] = &kgo.Record{Topic: topic, Partition: r.Partition, Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp}
	}
	Check(c.tb, c.client.ProduceSync(c.tb.Context(), copies...).FirstErr())
}

// Read returns a topic's records, each partition's in order. It reads
// uncommitted unless an option says otherwise.
func (c *Cluster) Read(topic string, options ...kgo.Opt) (records []*kgo.Record) {
	c.tb.Helper()
	ctx, cancel := context.WithTimeout(c.tb.Context(), time.Minute)
	defer cancel()
	starts, err := c.Admin.ListStartOffsets(ctx, topic)
	Check(c.tb, err)
	ends, err := c.Admin.ListEndOffsets(ctx, topic)
	Check(c.tb, err)
	unread := map[int32]int64{}
	for p, end := range ends[topic] {
		if end.Offset > starts[topic][p].Offset {
			unread[p] = end.Offset
		}
	}
	client := c.Client(append(options, kgo.ConsumeTopics(topic), kgo.KeepControlRecords(), kgo.FetchMaxWait(50*time.Millisecond))...)
	defer client.Close()
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		Check(c.tb, fetches.Err())
		for _, r := range fetches.Records() {
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= unread[r.Partition] {
				delete(unread, r.Partition)
			}
		}
	}
	return records
}

// A Transactor writes transactions to one topic.
type Transactor struct {
	c      *Cluster
	client *kgo.Client
}

// Transactor returns a transactional producer with an id of its own.
func (c *Cluster) Transactor(topic string) Transactor {
	return Transactor{c, c.Client(kgo.TransactionalID(rand.Text()), kgo.TransactionTimeout(10*time.Minute),
		kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))}
}

// Write begins a transaction, and leaves it open.
func (t Transactor) Write(records ...*kgo.Record) Transactor {
	t.c.tb.Helper()
	Check(t.c.tb, t.client.BeginTransaction())
	Check(t.c.tb, t.client.ProduceSync(t.c.tb.Context(), records...).FirstErr())
	return t
}

// End commits or aborts the open transaction.
func (t Transactor) End(how kgo.TransactionEndTry) {
	t.c.tb.Helper()
	Check(t.c.tb, t.client.EndTransaction(t.c.tb.Context(), how))
}

// JavaPartition asks franz-go's own murmur2 partitioner, not ours.
func JavaPartition(key []byte, n int) int32 {
	return int32(kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: key}, n))
}

// Alter changes a topic's settings, which are given as to Create.
func (c *Cluster) Alter(topic string, settings ...string) {
	c.tb.Helper()
	var changes []kadm.AlterConfig
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		changes = append(changes, kadm.AlterConfig{Name: name, Value: &value})
	}
	responses, err := c.Admin.AlterTopicConfigs(c.tb.Context(), changes, topic)
	Check(c.tb, err)
	Check(c.tb, responses[0].Err)
}

// Setting returns one of a topic's settings.
func (c *Cluster) Setting(topic, name string) string {
	c.tb.Helper()
	described, err := c.Admin.DescribeTopicConfigs(c.tb.Context(), topic)
	Check(c.tb, err)
	for _, setting := range described[0].Configs {
		if setting.Key == name {
			return setting.MaybeValue()
		}
	}
	return ""
}

// Commit gives a group an offset in each of a topic's partitions.
func (c *Cluster) Commit(group, topic string, next ...int64) {
	c.tb.Helper()
	var offsets kadm.Offsets
	for p, at := range next {
		offsets.Add(kadm.Offset{Topic: topic, Partition: int32(p), At: at, LeaderEpoch: -1})
	}
	Check(c.tb, c.Admin.CommitAllOffsets(c.tb.Context(), group, offsets))
}
