package bench

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

const liveRate = 50_000 // records a second

// produceLive writes at a steady rate, and stamps each record as it does.
func produceLive(b *testing.B, c *kafkatest.Cluster, topic string, records int) {
	client := c.Client(kgo.DefaultProduceTopic(topic), kgo.ProducerLinger(5*time.Millisecond), kgo.ProducerBatchCompression(kgo.NoCompression()))
	random, start := rand.New(rand.NewPCG(3, 4)), time.Now()
	for i := range records {
		if i%100 == 0 {
			time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / liveRate)))
		}
		client.Produce(b.Context(), &kgo.Record{Key: uuid(nil, random.IntN(1e6)), Value: event(random)}, nil)
	}
	kafkatest.Check(b, client.Flush(b.Context()))
}

// startUntil starts a command, and returns once it has said something.
func startUntil(b *testing.B, command *exec.Cmd, words string) (wait func()) {
	stderr, err := command.StderrPipe()
	kafkatest.Check(b, err)
	kafkatest.Check(b, command.Start())
	var said bytes.Buffer
	lines := bufio.NewScanner(stderr)
	for !strings.Contains(lines.Text(), words) && lines.Scan() {
		fmt.Fprintln(&said, lines.Text())
	}
	return func() {
		for lines.Scan() {
			fmt.Fprintln(&said, lines.Text())
		}
		if err := command.Wait(); err != nil {
			b.Fatalf("%s: %v\n%s", command, err, &said)
		}
	}
}

// BenchmarkFollow measures from a producer of the source to a consumer of the target.
func BenchmarkFollow(b *testing.B) {
	const records = 20 * liveRate
	c := harness.Cluster(b)
	m := &migration{b: b, from: c, into: c, source: harness.Topic(b, c, 12), partitions: 24}
	m.newTarget()
	defer m.deleteTarget()
	follow := m.step("copy", "--follow")
	wait := startUntil(b, follow, "Following")

	ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
	defer cancel()
	consumer, consumed := c.Client(kgo.ConsumeTopics(m.target)), make(chan []time.Duration)
	go func() {
		delays := make([]time.Duration, 0, records)
		for len(delays) < records && ctx.Err() == nil {
			fetches := consumer.PollFetches(ctx)
			now := time.Now()
			fetches.EachRecord(func(r *kgo.Record) { delays = append(delays, now.Sub(r.Timestamp)) })
		}
		consumed <- delays
	}()
	produceLive(b, c, m.source, records)
	delays := <-consumed
	kafkatest.Check(b, follow.Process.Signal(os.Interrupt))
	wait()
	if len(delays) != records {
		b.Fatalf("%d of %d records arrived", len(delays), records)
	}
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(delays[records/2].Milliseconds()), "p50-ms")
	b.ReportMetric(float64(delays[records/100*99].Milliseconds()), "p99-ms")
}

// BenchmarkCutover measures from the end of the quiet period until it is safe
// to switch, with a producer that runs to the last and a group to move.
func BenchmarkCutover(b *testing.B) {
	const quiet = 5 * time.Second // the default
	const lag = 20_000            // in each partition, at any scale: moving a group reads its backlog
	c := harness.Cluster(b)
	source, _ := fill(b, c, 12, kgo.StickyKeyPartitioner(nil))
	m := &migration{b: b, from: c, into: c, source: source, partitions: 24}
	m.newTarget()
	defer m.deleteTarget()

	verified, stopped := make(chan struct{}), make(chan time.Time)
	go func() {
		for last := false; !last; {
			select {
			case <-verified:
				last = true
			default:
			}
			produceLive(b, c, source, 2*liveRate)
		}
		stopped <- time.Now()
	}()
	wait := startUntil(b, m.step("cutover"), "Waiting until")
	close(verified)
	quietFrom := <-stopped
	ends, err := c.Admin.ListEndOffsets(b.Context(), source)
	kafkatest.Check(b, err)
	committed := make([]int64, 12)
	for p, end := range ends[source] {
		committed[p] = end.Offset - lag
	}
	c.Commit(source+"-group", source, committed...)
	wait()
	b.ReportMetric(float64(time.Since(quietFrom)-quiet), "ns/op")
}
