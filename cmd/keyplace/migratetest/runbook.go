//go:build unix

package migratetest

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

// A group is a consumer that notes how often it has seen each record.
type group struct {
	name string
	mu   sync.Mutex
	seen map[int64]int // by timestamp, which the rig keeps unique
}

// consume reads until it is stopped, and commits each poll until it has seen limit records.
func (g *group) consume(r *rig, topic string, limit int) (stop func()) {
	client := r.Client(kgo.ConsumerGroup(g.name), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(), kgo.FetchMaxWait(50*time.Millisecond))
	ctx, cancel := context.WithCancel(r.t.Context())
	var consuming sync.WaitGroup
	consuming.Go(func() {
		for distinct, _ := g.counts(); ctx.Err() == nil && distinct < limit; distinct, _ = g.counts() {
			records := client.PollRecords(ctx, 100).Records()
			if err := client.CommitRecords(r.t.Context(), records...); err != nil {
				r.t.Error(err)
			}
			g.mu.Lock()
			for _, record := range records {
				g.seen[record.Timestamp.UnixMilli()]++
			}
			g.mu.Unlock()
		}
	})
	return func() {
		cancel()
		consuming.Wait()
		client.Close()
	}
}

func (g *group) counts() (distinct, again int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, times := range g.seen {
		again += times - 1
	}
	return len(g.seen), again
}

func (g *group) await(t *testing.T, records int) {
	t.Helper()
	kafkatest.Eventually(t, fmt.Sprint(g.name, " to read ", records), func() bool { distinct, _ := g.counts(); return distinct >= records })
}

// runbook follows docs/migration.md with a live producer, a group that keeps up
// and one that lags.
func runbook(t *testing.T, env Env) {
	r := newRig(t, env)
	const everything = 1 << 30
	prompt, lagging := &group{name: r.source + "-prompt", seen: map[int64]int{}}, &group{name: r.source + "-lagging", seen: map[int64]int{}}
	produced := 1000
	r.produce(produced)
	r.steady = true // records in flight to different partitions have no order
	stopPrompt, stopLagging := prompt.consume(r, r.source, everything), lagging.consume(r, r.source, 300)

	for copying := r.start("copy", "--rate", "2000"); ; produced += 20 {
		if !copying.running() {
			r.wait(copying, 0, "Created topic")
			break
		}
		r.produce(20)
		time.Sleep(10 * time.Millisecond)
	}
	r.produce(20)
	produced += 20
	lagging.await(t, 300)
	stopLagging()
	r.run(1, "not copied yet", "verify")
	r.run(2, "the copy is behind", "groups", "--group", lagging.name)

	r.run(0, "Copied", "copy")
	r.check()
	prompt.await(t, produced)
	r.run(2, "is active", "groups", "--group", prompt.name)
	stopPrompt()

	// The producer may switch before the groups move.
	for range 50 {
		direct := r.next([]byte("new"))
		direct.Partition = kafkatest.JavaPartition(direct.Key, targetPartitions)
		r.Write(r.target, direct)
		produced++
	}
	r.run(0, "It has 0 copied records still to read, and will see 0 again", "groups", "--group", prompt.name)
	moving := r.start("groups", "--group", lagging.name)
	r.wait(moving, 0, "Moved group")
	r.run(2, "already has offsets", "groups", "--group", lagging.name)

	for _, g := range []*group{prompt, lagging} {
		stop := g.consume(r, r.target, everything)
		g.await(t, produced)
		kafkatest.Eventually(t, "the group to drain the target", func() bool {
			lags, err := r.Admin.Lag(t.Context(), g.name)
			lag, known := lags[g.name].Lag.TotalByTopic()[r.target]
			return err == nil && known && lag.Lag == 0
		})
		stop()
	}
	if _, again := prompt.counts(); again != 0 {
		t.Errorf("the group that had drained the source saw %d records again", again)
	}
	_, again := lagging.counts()
	r.wait(moving, 0, fmt.Sprintf("will see %d again", again))
}
