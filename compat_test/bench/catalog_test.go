package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/franz"
)

// alignedTopic writes 3 million records under spark:bigint@8, with this many distinct keys.
func alignedTopic(b *testing.B, c *kafkatest.Cluster, distinct int) string {
	topic := harness.Topic(b, c, 8)
	client := c.Client(kgo.RecordPartitioner(franz.New(core.MustParse("spark:bigint"))), kgo.DefaultProduceTopic(topic),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedRecords(100_000))
	random := rand.New(rand.NewPCG(1, uint64(distinct)))
	for _, i := range random.Perm(3_000_000 * *scale) {
		record := &kgo.Record{Key: fmt.Append(nil, keyNumber(random, i, distinct)), Value: event(random)}
		client.Produce(b.Context(), record, func(_ *kgo.Record, err error) {
			if err != nil {
				b.Error(err)
			}
		})
	}
	kafkatest.Check(b, client.Flush(b.Context()))
	return topic
}

func BenchmarkCatalog(b *testing.B) {
	c := harness.Cluster(b)
	topics := map[string]string{"orders": alignedTopic(b, c, 3_000_000**scale), "payments": alignedTopic(b, c, 1_000_000**scale)}

	ownSource := func(b *testing.B, options string, settings ...string) harness.Session {
		s := harness.NewSession(b, harness.CatalogBenchmarks, settings...)
		for view, topic := range topics {
			s.SQL(b, "CREATE TEMP VIEW raw_%s USING kafka OPTIONS (`kafka.bootstrap.servers` '%s', subscribe '%s'%s)", view, c.Address(), topic, options)
			s.SQL(b, "CREATE TEMP VIEW %[1]s AS SELECT bigint(string(key)) AS id, value FROM raw_%[1]s", view)
		}
		return s
	}
	catalog := func(b *testing.B) harness.Session {
		settings := []string{"spark.sql.catalog.k=keyplace.spark.KafkaCatalog", "spark.sql.catalog.k.kafka.bootstrap.servers=" + c.Address()}
		for _, topic := range topics {
			settings = append(settings, "spark.sql.catalog.k.topic."+topic+".scheme=spark", "spark.sql.catalog.k.topic."+topic+".columns=id bigint")
		}
		s := harness.NewSession(b, harness.CatalogBenchmarks, settings...)
		for view, topic := range topics {
			s.SQL(b, "CREATE TEMP VIEW %s AS SELECT * FROM k.`%s`", view, topic)
		}
		return s
	}
	peer, checked := ownSource(b, ""), catalog(b)
	tuned := ownSource(b, ", `kafka.max.poll.records` '100000', `kafka.receive.buffer.bytes` '-1', `kafka.fetch.max.wait.ms` '10'", "spark.sql.shuffle.partitions=8")

	for _, query := range [][2]string{
		{"join", "SELECT count(*), sum(crc32(o.value) + crc32(p.value)) FROM orders o JOIN payments p USING (id)"},
		{"group-by", "SELECT count(*), max(n), max(bytes) FROM (SELECT id, count(*) AS n, sum(length(value)) AS bytes FROM payments GROUP BY id)"},
		{"lookup", "SELECT id, value FROM payments WHERE id = 123456"},
	} {
		b.Run(query[0], func(b *testing.B) {
			want := peer.SQL(b, "%s", query[1]).Rows // warms the JVM and the broker, as the next does
			checked.SQL(b, "%s", query[1])
			run := func(name string, session func(*testing.B) harness.Session) {
				b.Run(name, func(b *testing.B) {
					for range b.N {
						b.StopTimer()
						s := session(b)
						b.StartTimer()
						if got := s.SQL(b, "%s", query[1]).Rows; !slices.Equal(got, want) {
							b.Fatalf("got %s, want %s", strings.Join(got, " "), strings.Join(want, " "))
						}
					}
				})
			}
			run("by=peer", func(*testing.B) harness.Session { return peer })
			run("by=keyplace", catalog) // a new session, which checks every record first
			run("at-best/by=peer", func(*testing.B) harness.Session { return tuned })
			run("at-best/by=keyplace", func(*testing.B) harness.Session { return checked })
		})
	}
}
