package engines

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/adapters"
	"github.com/keyplace/keyplace/compat_test/harness"
	"github.com/keyplace/keyplace/core"
)

// A catalogRig asks the catalog, and Spark's own Kafka source, about the same topics.
type catalogRig struct {
	*kafkatest.Cluster
	t       *testing.T
	program *harness.Program
	tables  map[string]table
	session harness.Session
}

// A table is a topic, and how the catalog is told of it.
type table struct {
	scheme, encoding, columns string
	partitions                int // of the topic; 6 if 0
	hashedOver                int // the n of @n, or 0
	topic                     string
}

func eachCatalog(t *testing.T, test func(*testing.T, *catalogRig)) {
	for name, program := range map[string]*harness.Program{"spark4": harness.Catalog4, "spark3": harness.Catalog3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, &catalogRig{Cluster: harness.Cluster(t), t: t, program: program, tables: map[string]table{}})
		})
	}
}

func (r *catalogRig) isSpark4() bool { return r.program == harness.Catalog4 }

func (tb table) placement() core.Scheme {
	if tb.scheme == "java" {
		return core.Java.At(tb.hashedOver)
	}
	return core.MustParse(tb.scheme + "/" + cmp.Or(tb.encoding, "text") + ":" + tb.columns).At(tb.hashedOver)
}

// keySQL reads the key's columns with Spark's functions.
func (tb table) keySQL() string {
	name, typ, _ := strings.Cut(tb.columns, " ")
	switch tb.encoding {
	case "json":
		return fmt.Sprintf("inline(array(from_json(coalesce(get_json_object(string(key), '$.payload'), string(key), '{}'), '%s')))", tb.columns)
	case "bigendian":
		shift := map[string]int{"smallint": 48, "int": 32}[typ]
		return fmt.Sprintf("%s(shiftright(shiftleft(bigint(conv(hex(key), 16, -10)), %d), %[2]d)) AS %s", typ, shift, name)
	default:
		return fmt.Sprintf("CAST(string(key) AS %s) AS %s", typ, name)
	}
}

// add makes a topic, and has the three adapters write a third of the keys each.
func (r *catalogRig) add(name string, tb table, keys [][]byte, settings ...string) string {
	tb.topic = harness.Topic(r.t, r.Cluster, cmp.Or(tb.partitions, 6), settings...)
	r.tables[name] = tb
	r.send(name, keys)
	return tb.topic
}

// send writes some tombstones and some headers among the records.
func (r *catalogRig) send(name string, keys [][]byte) {
	tb := r.tables[name]
	for turn, client := range slices.Sorted(maps.Keys(adapters.Clients)) {
		var records []*kgo.Record
		for i := turn; i < len(keys); i += len(adapters.Clients) {
			record := &kgo.Record{Topic: tb.topic, Key: keys[i]}
			if i%10 != 9 {
				record.Value = fmt.Append(nil, name, i)
			}
			if i%4 == 0 {
				record.Headers = []kgo.RecordHeader{{Key: "client", Value: []byte(client)}, {Key: "none"}}
			}
			records = append(records, record)
		}
		if records != nil {
			kafkatest.Check(r.t, errors.Join(adapters.Clients[client](r.t, r.Cluster, tb.placement())(records...)...))
		}
	}
}

func (r *catalogRig) partitionOf(name string, key []byte) int {
	p, err := r.tables[name].placement().Partition(key, cmp.Or(r.tables[name].partitions, 6))
	kafkatest.Check(r.t, err)
	return p
}

// start opens a session with the tables, and then these settings, in which {NAME} is a table's topic.
func (r *catalogRig) start(settings ...string) {
	all := []string{"spark.sql.catalog.k=keyplace.spark.KafkaCatalog", "spark.sql.catalog.k.kafka.bootstrap.servers=" + r.Address()}
	for _, tb := range r.tables {
		prefix := "spark.sql.catalog.k.topic." + tb.topic
		all = append(all, prefix+".scheme="+tb.scheme, prefix+".columns="+tb.columns)
		if tb.encoding != "" {
			all = append(all, prefix+".encoding="+tb.encoding)
		}
		if tb.hashedOver != 0 {
			all = append(all, fmt.Sprint(prefix, ".partitions=", tb.hashedOver))
		}
	}
	r.startWithOnly(append(all, settings...)...)
}

// startWithOnly adds only what the tests and Spark 3.5 need.
func (r *catalogRig) startWithOnly(settings ...string) {
	all := []string{
		"spark.sql.adaptive.enabled=true", "spark.sql.shuffle.partitions=3",
		"spark.sql.catalog.k.kafka.interceptor.classes=CatalogReference$Counter",
		"spark.sql.catalog.lake=org.apache.iceberg.spark.SparkCatalog", "spark.sql.catalog.lake.type=hadoop",
		"spark.sql.catalog.lake.warehouse=" + r.t.TempDir(),
	}
	if !r.isSpark4() {
		all = append(all, sparkPage(r.t, "Set up", "properties")[1])
	}
	for _, setting := range settings {
		all = append(all, r.fill(setting, "%[2]s"))
	}
	r.session = harness.NewSession(r.t, r.program, all...)
}

// fill replaces each {NAME} by a format of the table's name and topic.
func (r *catalogRig) fill(text, format string) string {
	for name, tb := range r.tables {
		text = strings.ReplaceAll(text, "{"+name+"}", fmt.Sprintf(format, name, tb.topic))
	}
	return text
}

const inCatalog = "k.`%[2]s`"

// loadOwnSource has Spark's source read these tables as they are now, for [catalogRig.same].
func (r *catalogRig) loadOwnSource(isolation string, names ...string) {
	for _, name := range names {
		tb := r.tables[name]
		r.session.SQL(r.t, "CREATE OR REPLACE TEMP VIEW raw_%s USING kafka OPTIONS (`kafka.bootstrap.servers` '%s', subscribe '%s', includeHeaders 'true',"+
			" `kafka.isolation.level` '%s', `kafka.fetch.max.wait.ms` '10', groupIdPrefix '%s')", name, r.Address(), tb.topic, isolation, r.t.Name())
		r.session.SQL(r.t, "DROP VIEW IF EXISTS own_%s", name)
		r.session.SQL(r.t, "CACHE TABLE own_%s AS SELECT /*+ COALESCE(1) */ %s, * FROM raw_%[1]s", name, tb.keySQL())
	}
}

// open starts a session, and loads every table from Spark's source.
func (r *catalogRig) open() {
	r.start()
	r.loadOwnSource("read_uncommitted", slices.Collect(maps.Keys(r.tables))...)
}

func (r *catalogRig) sql(query string) harness.Answer {
	r.t.Helper()
	return r.session.SQL(r.t, "%s", r.fill(query, inCatalog))
}

// same requires the rows that Spark's source gives, and that there are some.
func (r *catalogRig) same(query string) harness.Answer {
	r.t.Helper()
	got := r.sql(query)
	r.wantRows(query, got, r.session.SQL(r.t, "%s", r.fill(query, "own_%[1]s")))
	return got
}

func (r *catalogRig) wantRows(what string, got, want harness.Answer) {
	r.t.Helper()
	if len(want.Rows) == 0 || !slices.Equal(got.Rows, want.Rows) {
		r.t.Errorf("%s\nthe catalog gave %d rows: %.600s %.900s\nSpark's source gave %d: %.600s %.900s",
			what, len(got.Rows), fmt.Sprint(got.Rows), got.Failure, len(want.Rows), fmt.Sprint(want.Rows), want.Failure)
	}
}

func (r *catalogRig) sameWithNoShuffle(query string) harness.Answer {
	r.t.Helper()
	got := r.same(query)
	r.wantNoShuffle(query, got)
	return got
}

func (r *catalogRig) wantNoShuffle(what string, got harness.Answer) {
	r.t.Helper()
	if got.Shuffled() || !strings.Contains(got.Plan, "BatchScan") {
		r.t.Errorf("%s shuffles:\n%s", what, got.Plan)
	}
}

func (r *catalogRig) sameWithAShuffle(query string) {
	r.t.Helper()
	if got := r.same(query); !got.Shuffled() {
		r.t.Errorf("%s does not shuffle:\n%s", query, got.Plan)
	}
}

// fails requires an error that has each of the phrases, and returns its whole trace.
func (r *catalogRig) fails(query string, phrases ...string) string {
	r.t.Helper()
	return r.wantFailure(query, r.session.Ask(r.t, "sql", harness.Args{"sql": r.fill(query, inCatalog)}), phrases...)
}

func (r *catalogRig) wantFailure(what string, got harness.Answer, phrases ...string) string {
	r.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(got.Failure, r.fill(phrase, "%[2]s")) {
			r.t.Errorf("%s gave %d rows, and no error with %q:\n%.1500s", what, len(got.Rows), phrase, got.Failure)
		}
	}
	return got.Failure
}

// idKeys formats the ids from -20 up, and repeats a third of them.
func idKeys(distinct int, format func(id int64) []byte) (keys [][]byte) {
	for i := range distinct * 4 / 3 {
		keys = append(keys, format(int64(i%distinct-20)))
	}
	return keys
}

func formatted(format string) func(int64) []byte {
	return func(id int64) []byte { return fmt.Appendf(nil, format, id) }
}
