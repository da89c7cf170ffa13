//go:build unix

package migratetest

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

// This file is an application that runs through a cut-over, and the check of what
// it saw. It uses only franz-go's own producer, partitioner and consumer.

// A liveProducer writes 1, 2, 3... to each of its keys in turn.
type liveProducer struct {
	name    string
	written int // all acknowledged
	stop    func()
}

const keysOfEachProducer = 40

func (p *liveProducer) record(n int) (key, value string) {
	return fmt.Sprintf("%s-%d", p.name, n%keysOfEachProducer), fmt.Sprint(n/keysOfEachProducer + 1)
}

func (p *liveProducer) start(r *rig, c *kafkatest.Cluster, topic string) {
	client := c.Client(kgo.DefaultProduceTopic(topic), kgo.ProducerLinger(0))
	p.stop = background(r, client, func(ctx context.Context) {
		records := make([]*kgo.Record, 5)
		for i := range records {
			records[i] = kgo.KeyStringRecord(p.record(p.written + i))
		}
		if err := client.ProduceSync(r.t.Context(), records...).FirstErr(); err != nil && r.t.Context().Err() == nil {
			r.t.Error(err)
		}
		p.written += len(records)
		select {
		case <-ctx.Done():
		case <-time.After(10 * time.Millisecond):
		}
	})
}

// background repeats step until it is stopped, and then closes the client.
func background(r *rig, client *kgo.Client, step func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			step(ctx)
		}
	})
	stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		client.Close()
	})
	r.t.Cleanup(stop)
	return stop
}

// A liveGroup notes the highest value that it has seen of each key. It may see one
// again, but fails the test if it skips one.
type liveGroup struct {
	name string
	stop func()

	mu      sync.Mutex
	highest map[string]int
	seen    int
}

func (g *liveGroup) start(r *rig, c *kafkatest.Cluster, topic string) {
	// With "latest", a group that was not given offsets would skip records. A reset must
	// not: kfake causes one whenever a leader has moved and has had no write since.
	start := kgo.NewOffset().AtEnd()
	if g.highest == nil {
		g.highest, start = map[string]int{}, kgo.NewOffset().AtStart()
	}
	client := c.Client(kgo.ConsumerGroup(g.name), kgo.ConsumeTopics(topic), kgo.ConsumeStartOffset(start), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.DisableAutoCommit(), kgo.FetchMaxWait(50*time.Millisecond))
	g.stop = background(r, client, func(ctx context.Context) {
		records := client.PollRecords(ctx, 200).Records()
		g.mu.Lock()
		for _, record := range records {
			var value int
			_, _ = fmt.Sscan(string(record.Value), &value)
			switch highest := g.highest[string(record.Key)]; {
			case value == highest+1:
				g.highest[string(record.Key)] = value
				g.seen++
			case value > highest:
				r.t.Errorf("group %s read %d of key %s after %d", g.name, value, record.Key, highest)
			}
		}
		g.mu.Unlock()
		_ = client.CommitRecords(r.t.Context(), records...) // if it fails, they are read again
	})
}

func (g *liveGroup) await(r *rig, records int) {
	r.t.Helper()
	kafkatest.Eventually(r.t, fmt.Sprint(g.name, " to read ", records), func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		return g.seen >= records || r.t.Failed()
	})
}

// checkLive wants a topic to hold each key's values once and in order, in the
// partition that Java's client gives it, at both isolation levels.
func (r *rig) checkLive(c *kafkatest.Cluster, topic string, partitions int, producers []*liveProducer) (total int) {
	r.t.Helper()
	want := map[string]string{}
	for _, p := range producers {
		total += p.written
		for n := range p.written {
			key, value := p.record(n)
			want[key] += value + " "
		}
	}
	for _, level := range []kgo.IsolationLevel{kgo.ReadUncommitted(), kgo.ReadCommitted()} {
		got, records := map[string]string{}, c.Read(topic, kgo.FetchIsolationLevel(level))
		for _, record := range records {
			got[string(record.Key)] += string(record.Value) + " "
			if record.Partition != kafkatest.JavaPartition(record.Key, partitions) {
				r.t.Fatalf("key %s is in partition %d", record.Key, record.Partition)
			}
		}
		for key, values := range want {
			if got[key] != values || len(records) != total {
				r.t.Fatalf("%s has %d of %d records, and key %s has %s", topic, len(records), total, key, strings.TrimSpace(got[key]))
			}
		}
	}
	return total
}
