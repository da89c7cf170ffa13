package bench

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

// A migration's target exists and is empty, as a peer needs it.
type migration struct {
	b              *testing.B
	from, into     *kafkatest.Cluster
	source, target string
	partitions     int
	flags          []string
}

func (m *migration) newTarget() {
	m.deleteTarget()
	m.target = harness.Topic(m.b, m.into, m.partitions)
}

func (m *migration) deleteTarget() { m.into.Delete(m.target, m.target+"-keyplace-progress") }

func (m *migration) step(step string, flags ...string) *exec.Cmd {
	args := []string{"migrate", step, "-b", m.from.Address(), "-t", m.source, "--to-topic", m.target, "--to", fmt.Sprint("sarama@", m.partitions)}
	return exec.Command(harness.Binary(m.b), append(append(args, m.flags...), flags...)...)
}

func (m *migration) firstCopy() *exec.Cmd {
	m.newTarget()
	return m.step("copy")
}

func BenchmarkCopy(b *testing.B) {
	harness.Require(b, "kcat", "kcat")
	c := harness.Cluster(b)
	for _, n := range []struct{ before, after int }{{12, 24}, {1000, 1000}} {
		b.Run(fmt.Sprint(n.before, "-partitions"), func(b *testing.B) {
			source, records := fill(b, c, n.before, kgo.StickyKeyPartitioner(nil))
			m := &migration{b: b, from: c, into: c, source: source, partitions: n.after}
			defer m.deleteTarget()
			harness.Run(b, 0, m.firstCopy()) // warms the broker for both
			timed(b, "copy/by=peer", func() *exec.Cmd {
				m.newTarget()
				return exec.Command("sh", "-c", fmt.Sprintf(
					`%s -K '|' | kcat -P -b %s -t %s -K '|' -X partitioner=fnv1a -X enable.idempotence=true -X queue.buffering.max.messages=1000000`,
					consume(c, source, records), c.Address(), m.target))
			})
			timed(b, "copy/by=keyplace", m.firstCopy)
			timed(b, "verify/by=keyplace", func() *exec.Cmd { return m.step("verify") })

			c.Delete(source)
			m.source, _ = fill(b, c, n.before, kgo.RoundRobinPartitioner())
			timed(b, "copy-split/by=keyplace", m.firstCopy)
		})
	}
}
