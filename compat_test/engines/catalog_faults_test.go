package engines

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

// keysIn returns the keys that a table places in one partition.
func (r *catalogRig) keysIn(name string, partition int, keys [][]byte) [][]byte {
	return slices.DeleteFunc(slices.Clone(keys), func(key []byte) bool { return r.partitionOf(name, key) != partition })
}

func TestCatalogFailsOnAMisplacedKeyThatAQueryWouldNotRead(t *testing.T) {
	eachCatalog(t, func(t *testing.T, r *catalogRig) {
		for _, tb := range []table{{scheme: "java", columns: "id bigint"}, {scheme: "spark", encoding: "json", columns: "id bigint"}} {
			keys := idKeys(90, decimalText)
			if tb.encoding == "json" {
				keys = idKeys(90, formatted(`{"id":%d}`))
			}
			topic := r.add("b", tb, keys)
			first := r.keysIn("b", 0, keys)
			r.add("a", tb, first)
			r.start()
			r.sql(joinAB) // so that the session has checked all but the next record
			r.Write(topic, &kgo.Record{Key: first[0], Partition: 5})

			named := fmt.Sprintf(`The key "%s" at offset %d of {b}-5 belongs in partition 0`, first[0], len(r.keysIn("b", 5, keys)))
			r.fails("SELECT * FROM {b} WHERE id = "+strings.Trim(string(first[0]), `{"id:}`), named)
			r.fails("SELECT id, count(*) FROM {b} GROUP BY id LIMIT 1", named)
			r.fails(joinAB, named) // a has nothing in partition 5
			trace := r.fails("SELECT count(*) FROM {b}", named)

			advice := regexp.MustCompile(`run: keyplace (audit .*)`).FindStringSubmatch(trace)
			if advice == nil {
				t.Fatal("the error names no command")
			}
			harness.Run(t, 1, exec.Command("sh", "-c", harness.Binary(t)+" "+advice[1]))
		}
	})
}

func TestCatalogFailsOnAKeyThatItCannotPlace(t *testing.T) {
	eachCatalog(t, func(_ *testing.T, r *catalogRig) {
		for _, tc := range []struct{ scheme, encoding, key, phrase string }{
			{"java", "", "007", `apart from the equal key "7"`},
			{"java", "json", `{"id": 7}`, `apart from the equal key "{"id":7}"`},
			{"java", "json", `{"id":null}`, "its columns are null"},
			{"spark", "", "seven\n\x1b", `"seven\x0A\x1B" at offset 0 of {a}-0 cannot be placed: id is not a valid bigint`},
			{"spark", "", strings.Repeat("7", 70_000), "over the limit"},
			{"spark", "bigendian", "7", "id is not a valid bigint"},
			{"spark", "json", `{"id":7.5}`, "id is not a valid bigint"},
			{"spark", "json", `{"ID":7}`, "it has no field id"},
			{"spark", "json", `{"id":7,"id":8}`, "Duplicate field"},
			{"spark", "json", "", "it has no field id"},
		} {
			topic := r.add("a", table{scheme: tc.scheme, encoding: tc.encoding, columns: "id bigint", partitions: 1}, nil)
			r.Write(topic, &kgo.Record{Key: []byte(tc.key)})
			r.start()
			r.fails("SELECT * FROM {a} WHERE id = 7", tc.phrase)
		}
		topic := r.add("a", table{scheme: "spark", columns: "id bigint"}, nil)
		r.Write(topic, &kgo.Record{Partition: 1})
		r.start()
		r.fails(groupByA, "The key null at offset 0 of {a}-1 belongs in partition 0")
	})
}

func TestCatalogReadsTransactionsAsSparksSourceDoes(t *testing.T) {
	eachCatalog(t, func(t *testing.T, r *catalogRig) {
		topic := r.add("a", table{scheme: "java", columns: "id bigint", partitions: 2}, idKeys(30, decimalText))
		batch := func() (records []*kgo.Record) {
			for _, key := range idKeys(9, decimalText) {
				records = append(records, &kgo.Record{Key: key, Partition: int32(r.partitionOf("a", key))})
			}
			return records
		}
		writer := r.Transactor(topic)
		writer.Write(batch()...).End(kgo.TryAbort)
		writer.Write(batch()...).End(kgo.TryCommit)
		writer.Write(batch()...).End(kgo.TryAbort)
		writer.Write(batch()[0]) // it stays open
		kafkatest.Eventually(t, "the markers", func() bool {
			ends, _ := r.Admin.ListEndOffsets(t.Context(), topic)
			return ends[topic][0].Offset+ends[topic][1].Offset == 40+3*(12+2)+1
		})
		for isolation, want := range map[string]int{"read_uncommitted": 40 + 3*12 + 1, "read_committed": 40 + 12} {
			r.start("spark.sql.catalog.k.kafka.isolation.level=" + isolation)
			r.loadOwnSource(isolation, "a")
			r.sameWithNoShuffle(groupByA)
			if got := r.same("SELECT * FROM {a}"); len(got.Rows) != want {
				t.Errorf("%s gave %d rows, want %d", isolation, len(got.Rows), want)
			}
		}
	})
}

func TestCatalogReadsPastCompactionAndRetention(t *testing.T) {
	eachCatalog(t, func(t *testing.T, r *catalogRig) {
		tb, keys := table{scheme: "spark", columns: "id bigint", partitions: 2}, idKeys(60, decimalText)
		compacted := r.add("a", tb, keys, "cleanup.policy=compact", "segment.ms=100", "min.cleanable.dirty.ratio=0")
		time.Sleep(200 * time.Millisecond) // the next records start new segments, and let the first be compacted
		r.send("a", idKeys(90, decimalText)[60:90])
		kafkatest.Eventually(t, "compaction", func() bool { return len(r.Read(compacted)) == 90 })

		trimmed := r.add("b", tb, keys)
		r.start()
		r.sql("SELECT id FROM {b}")
		r.send("b", keys)
		var before kadm.Offsets
		before.AddOffset(trimmed, 0, int64(len(r.keysIn("b", 0, keys))+5), -1) // beyond what the session has checked
		deleted, err := r.Admin.DeleteRecords(t.Context(), before)
		kafkatest.Check(t, err)
		kafkatest.Check(t, deleted.Error())

		r.loadOwnSource("read_uncommitted", "a", "b")
		r.same("SELECT * FROM {a}")
		r.sameWithNoShuffle(joinAB)
		fromZero := func(failOnDataLoss bool) harness.Answer {
			options := map[string]any{"startingOffsets": `{"` + trimmed + `":{"0":0,"1":0}}`, "failOnDataLoss": failOnDataLoss}
			return r.session.Ask(t, "table", harness.Args{"table": r.fill("{b}", inCatalog), "options": options, "columns": []string{"*"}})
		}
		r.wantFailure("deleted offsets", fromZero(true), "{b}-0 no longer has offset 0")
		r.wantRows("what is left", fromZero(false), r.sql("SELECT * FROM own_b"))
	})
}

func TestCatalogGivesARetriedTaskTheSameRows(t *testing.T) {
	eachCatalog(t, func(t *testing.T, r *catalogRig) {
		r.add("a", table{scheme: "spark", columns: "id bigint", partitions: 2}, idKeys(90, decimalText))
		r.open()
		got := r.sql("SELECT id, sum(crash_once(offset)) AS total FROM {a} GROUP BY id")
		r.wantRows("a retried task", got, r.sql("SELECT id, sum(offset) AS total FROM own_a GROUP BY id"))
		if got.Crashes != 2 {
			t.Errorf("%d tasks were retried, want both", got.Crashes)
		}
	})
}

func TestCatalogOnATopicThatGrewOrWasReplaced(t *testing.T) {
	eachCatalog(t, func(t *testing.T, r *catalogRig) {
		keys := idKeys(60, decimalText)
		r.add("a", table{scheme: "java", columns: "id bigint", partitions: 3, hashedOver: 3}, keys)
		r.add("b", table{scheme: "java", columns: "id bigint", partitions: 3}, keys)
		r.open()
		r.sameWithNoShuffle(joinAB)

		a, b := r.tables["a"].topic, r.tables["b"].topic
		r.Grow(a, 5)
		r.Grow(b, 5)
		r.fails("SELECT * FROM {b} WHERE id = 7", "under java@5")
		r.send("a", keys)
		r.Write(a, &kgo.Record{Partition: 4})
		r.loadOwnSource("read_uncommitted", "a")
		r.sameWithNoShuffle(groupByA)
		r.Write(a, &kgo.Record{Key: keys[0], Partition: 3})
		r.fails(groupByA, "of {a}-3 belongs in partition")

		r.Delete(a)
		kafkatest.Eventually(t, "the topic to be made again", func() bool {
			_, err := r.Admin.CreateTopic(t.Context(), 5, -1, nil, a)
			return err == nil
		})
		again := kafkatest.Connect(t, r.Brokers)
		again.Write(a, &kgo.Record{Key: keys[0], Partition: int32(r.partitionOf("a", keys[0])+1) % 3})
		r.fails("SELECT * FROM {a} WHERE id = "+string(keys[0]), "at offset 0 of {a}-")
	})
}

func TestCatalogRefusesWrongSettings(t *testing.T) {
	eachCatalog(t, func(t *testing.T, r *catalogRig) {
		r.add("a", table{scheme: "spark", columns: "id bigint"}, idKeys(9, decimalText))
		cases := map[string]string{
			"colums=id bigint":                  "has no setting topic.{a}.colums",
			"scheme=sarama":                     "choose from [spark, java, iceberg]",
			"encoding=avro":                     "choose from [text, bigendian, json]",
			"columns=bigint":                    "columns takes names and types",
			"columns=":                          "columns takes names and types",
			"columns=id double":                 "column id is double",
			"columns=id char(3)":                "column id is char(3)",
			"columns=a int, b int":              "several columns need encoding=json",
			"columns=Key string":                "two columns named key",
			"partitions=0":                      "not a count",
			"partitions=7":                      "more partitions than the 6 of {a}",
			`audited={"offsets":[9,9,9,9,9,9]}`: "audited is not as",
		}
		if r.isSpark4() {
			cases["columns=id string COLLATE UTF8_LCASE"] = "with no collation"
		}
		for setting, phrase := range cases {
			r.start("spark.sql.catalog.k.topic.{a}." + setting)
			r.fails(groupByA, phrase)
		}

		r.start("spark.sql.catalog.k.topic.absent.scheme=Java ", "spark.sql.catalog.k.topic.absent.columns=ID STRING NOT NULL")
		r.fails("SELECT * FROM k.absent", "Cannot read topic absent")
		r.fails("SELECT * FROM k.unnamed", "TABLE_OR_VIEW_NOT_FOUND")
		r.fails("DROP TABLE {a}", "read-only")
		r.fails("INSERT INTO {a} SELECT * FROM {a}", "does not support append")
		if got := r.sql("SHOW TABLES IN k"); len(got.Rows) != 2 {
			t.Errorf("the tables are %s", got.Rows)
		}
	})
}

func TestCatalogShowsNoCredentials(t *testing.T) {
	eachCatalog(t, func(t *testing.T, r *catalogRig) {
		const secret, kafka = "s3cr3t", "spark.sql.catalog.k.kafka."
		const jaas = kafka + `sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="u" password=`
		topic := r.add("a", table{scheme: "java", columns: "id bigint"}, idKeys(9, decimalText))

		r.start(jaas+`"`+secret+`";`, kafka+"ssl.key.password="+secret)
		shown := r.sql(groupByA).Plan
		for _, statement := range []string{"EXPLAIN EXTENDED " + groupByA, "EXPLAIN FORMATTED " + groupByA, "DESCRIBE EXTENDED {a}", "SHOW TBLPROPERTIES {a}"} {
			shown += fmt.Sprint(r.sql(statement).Rows)
		}
		r.Write(topic, &kgo.Record{Key: []byte("x")})
		shown += r.fails(groupByA, "cannot be placed")

		r.start(kafka+"security.protocol=SASL_PLAINTEXT", kafka+"sasl.mechanism=PLAIN", jaas+"my "+secret+";")
		shown += r.fails(groupByA, "kafka.sasl.jaas.config cannot be parsed")
		r.start("spark.sql.catalog.k.sasl.password=" + secret)
		shown += r.fails(groupByA, "has no setting sasl.password")
		if at := strings.Index(shown, secret); at >= 0 {
			t.Errorf("a password is shown: %s", shown[max(at-300, 0):at+len(secret)])
		}
	})
}
