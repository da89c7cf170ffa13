package engines

import (
	"fmt"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

// From the first audit to a watch that outlives a broker, on two of them.
func TestAuditAndWatchAWholeCluster(t *testing.T) {
	brokers := harness.OwnBrokers(t, "kafka", 2, nil)
	c, keys := harness.Connect(t, brokers...), numberKeys(600, decimalText)
	for _, topic := range []string{"orders", "payments", "mixed", "idle"} {
		c.Create(topic, 6)
	}
	for _, topic := range []string{"orders", "payments", "mixed"} {
		javaWriter(t, c, topic, keys, 1)
	}
	kcatWriter("")(t, c, "mixed", keys[:200], 1)
	c.Commit("group", "orders", 1) // so that __consumer_offsets exists

	rules := filepath.Join(t.TempDir(), "rules.yaml")
	table := harness.Keyplace(t, 1, "audit", "-b", c.Address(), "--all-topics", "--write-rules", rules)
	const want = `^topic .*\nmixed +BROKEN +mixed +java@6 \+ librdkafka@6 .*\norders +fine .*\npayments +fine .*\nidle +idle .*\n\nLeft out as internal: __consumer_offsets`
	if !regexp.MustCompile(want).Match(table) {
		t.Fatalf("got:\n%s", table)
	}

	watch := kafkatest.Serve(t, harness.Binary(t), "watch", "-b", c.Address(), "--rules", rules, "--interval", "200ms")
	records := func(result, topic string) string {
		return fmt.Sprintf(`keyplace_watch_records_total{result=%q,topic=%q}`, result, topic)
	}
	const up = `keyplace_watch_topic_up{topic="orders"}`
	watch.AwaitTime("keyplace_watch_last_pass_timestamp_seconds")
	javaWriter(t, c, "orders", keys, 1)
	watch.Await(records("in_place", "orders"), 600)

	brokers[1].Kill()
	watch.Await(up, 0)
	kafkatest.Check(t, brokers[1].Start())
	watch.Await(up, 1)
	javaWriter(t, c, "orders", keys, 1)
	kcatWriter("")(t, c, "payments", keys, 1)
	watch.Await(records("in_place", "orders"), 1200)
	watch.Await(records("misplaced", "orders"), 0)

	misplaced := 0
	for _, r := range c.Read("payments") {
		if r.Partition != kafkatest.JavaPartition(r.Key, 6) {
			misplaced++
		}
	}
	watch.Await(records("misplaced", "payments"), float64(misplaced))
	watch.AwaitLog("violation: topic payments")
	watch.Interrupt()
}
