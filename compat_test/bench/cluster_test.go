package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

const clusterPartitions = 6 // of each topic

// fillCluster writes so many records to each topic, with a third as many UUID
// keys. Every tenth topic has a second writer, whose keys go astray.
func fillCluster(b *testing.B, c *kafkatest.Cluster, topics []string, records int) {
	client := c.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedRecords(100_000))
	random := rand.New(rand.NewPCG(1, 2))
	for t, topic := range topics {
		for i := range records {
			record := &kgo.Record{Topic: topic, Key: uuid(nil, t*records+keyNumber(random, i, records/3)), Value: event(random)}
			record.Partition = kafkatest.JavaPartition(record.Key, clusterPartitions)
			if t%10 == 0 && i%20 == 0 {
				record.Partition = int32(crc32.ChecksumIEEE(record.Key) % clusterPartitions)
			}
			client.Produce(b.Context(), record, func(_ *kgo.Record, err error) {
				if err != nil {
					b.Error(err)
				}
			})
		}
	}
	kafkatest.Check(b, client.Flush(b.Context()))
}

// kcatLoop prints the keys of each partition's last 1,000 records. It is told
// how many there are, so that it does not wait at the end of a topic.
func kcatLoop(b *testing.B, c *kafkatest.Cluster, topics []string) (script string, records int) {
	ends, err := c.Admin.ListEndOffsets(b.Context(), topics...)
	kafkatest.Check(b, err)
	lines := []string{"set -e"}
	for _, topic := range topics {
		count := 0
		for _, end := range ends[topic] {
			count += int(min(end.Offset, 1000))
		}
		lines, records = append(lines, consume(c, topic, count)+` -o -1000 -f '%k\n'`), records+count
	}
	return strings.Join(lines, "\n"), records
}

func BenchmarkManyTopics(b *testing.B) {
	harness.Require(b, "kcat", "kcat")
	c, keyplace := harness.Connect(b, harness.OwnBroker(b, nil)), harness.Binary(b) // 3,000 partitions would slow the shared one
	topics := make([]string, 500)
	for i := range topics {
		topics[i] = fmt.Sprint("topic-", i)
	}
	created, err := c.Admin.CreateTopics(b.Context(), clusterPartitions, 1, nil, topics...)
	kafkatest.Check(b, cmp.Or(err, created.Error()))

	// First the topics are read whole. Then they outgrow the sample.
	for _, more := range []struct {
		name    string
		records int
	}{{"small", 1000}, {"sampled", 8000}} {
		fillCluster(b, c, topics, more.records**scale)
		loop, records := kcatLoop(b, c, topics)
		audit := []string{"audit", "-b", c.Address(), "--all-topics"}
		for range 3 { // which also warms the broker for both
			if read, broken := audited(b, append(audit, "--json")); read != records || broken != len(topics)/10 {
				b.Fatalf("it read %d records of %d, and found %d topics broken", read, records, broken)
			}
		}
		timed(b, more.name+"/by=peer", func() *exec.Cmd {
			shell := exec.Command("sh")
			shell.Stdin = strings.NewReader(loop)
			return shell
		})
		timedWithStatus(b, more.name+"/by=keyplace", 1, fixed(keyplace, audit...))
	}
}

func audited(b *testing.B, args []string) (records, broken int) {
	for line := range bytes.Lines(harness.Keyplace(b, 1, args...)) {
		var row struct {
			Records int
			Failed  bool
		}
		kafkatest.Check(b, json.Unmarshal(line, &row))
		records += row.Records
		if row.Failed {
			broken++
		}
	}
	return records, broken
}

// BenchmarkWatch reports what it costs to keep up with a producer that writes as fast as it can.
func BenchmarkWatch(b *testing.B) {
	c, rules := harness.Cluster(b), filepath.Join(b.TempDir(), "rules.yaml")
	kafkatest.Check(b, os.WriteFile(rules, []byte("rules: [{regex: keyplace-test-.*, expect: java}]"), 0o600))
	b.Run("by=keyplace", func(b *testing.B) {
		watch := kafkatest.Serve(b, harness.Binary(b), "watch", "-b", c.Address(), "--rules", rules, "--interval", "1s")
		watch.AwaitTime("keyplace_watch_last_pass_timestamp_seconds")
		topic, records := fill(b, c, 12, kgo.StickyKeyPartitioner(nil))
		watch.Await(fmt.Sprintf(`keyplace_watch_records_total{result="in_place",topic=%q}`, topic), float64(records))
		served := watch.Metrics()
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(served["process_cpu_seconds_total"]*1e9/float64(records), "cpu-ns/record")
		b.ReportMetric(served["go_memstats_sys_bytes"]/(1<<20), "peak-MiB")
	})
}
