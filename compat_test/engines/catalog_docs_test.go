package engines

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
	"github.com/keyplace/keyplace/compat_test/registrykeys"
)

// sparkPage returns the code blocks under a heading of docs/spark.md, with the rig's {NAME} for its topics.
func sparkPage(t *testing.T, heading, language string) (blocks []string) {
	page, err := os.ReadFile(filepath.Join(harness.Root, "docs/spark.md"))
	kafkatest.Check(t, err)
	_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	names := strings.NewReplacer("k.orders", "{orders}", "k.payments", "{payments}", "topic.orders", "topic.{orders}", "topic.payments", "topic.{payments}")
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, names.Replace(block[1]))
	}
	return blocks
}

func statements(block string) []string {
	return strings.Split(strings.TrimSuffix(block, ";\n"), ";\n")
}

// startAsDocumented has the page's first settings, and then these.
func (r *catalogRig) startAsDocumented(settings ...string) {
	first := strings.Replace(sparkPage(r.t, "Set up", "properties")[0], "localhost:9092", r.Address(), 1)
	r.startWithOnly(append([]string{first}, settings...)...)
}

func TestCatalogRunsTheDocumentedQueries(t *testing.T) {
	eachCatalog(t, func(t *testing.T, r *catalogRig) {
		tb := table{scheme: "spark", columns: "id bigint"}
		r.add("payments", tb, idKeys(120, decimalText))
		r.add("orders", tb, idKeys(90, decimalText))
		time.Sleep(2 * time.Millisecond)
		since := time.Now().UnixMilli()
		r.send("orders", idKeys(60, decimalText))
		r.startAsDocumented()
		r.loadOwnSource("read_uncommitted", "orders", "payments")
		for _, query := range statements(sparkPage(t, "Query", "sql")[0]) {
			r.sameWithNoShuffle(query)
		}

		got := r.session.Ask(t, "recipe", harness.Args{"orders": r.fill("{orders}", inCatalog), "payments": r.fill("{payments}", inCatalog), "since": since})
		r.wantRows("the Java query", got, r.session.SQL(t,
			"SELECT id, count(*) AS count FROM own_orders o JOIN own_payments USING (id) WHERE unix_millis(o.timestamp) >= %d GROUP BY id", since))
		r.wantNoShuffle("the Java query", got)
	})
}

func TestCatalogRunsTheIcebergRecipe(t *testing.T) {
	eachCatalog(t, func(t *testing.T, r *catalogRig) {
		recipe := statements(sparkPage(t, "Iceberg", "sql")[0])
		load := func(scheme string, files int) {
			r.add("orders", table{scheme: scheme, columns: "id bigint", partitions: 8}, idKeys(900, decimalText))
			r.startAsDocumented(sparkPage(t, "Iceberg", "properties")[0], "spark.sql.catalog.k.topic.{orders}.scheme="+scheme,
				"spark.sql.autoBroadcastJoinThreshold=-1") // as if the table were large
			r.sql(recipe[0])
			r.wantNoShuffle("the insert", r.sql(recipe[1]))
			if got := r.sql("SELECT file_path FROM lake.shop.history.files"); len(got.Rows) != files {
				t.Errorf("%s made %d files, want %d", scheme, len(got.Rows), files)
			}
			r.loadOwnSource("read_uncommitted", "orders")
		}
		load("java", 64)
		r.sameWithAShuffle(recipe[2])
		load("iceberg", 8)
		r.sameWithNoShuffle(recipe[2])

		// The table has few buckets and a null, and the topic has null keys.
		r.sql("CREATE TABLE lake.shop.few USING iceberg PARTITIONED BY (bucket(8, id)) AS SELECT bigint(id) FROM VALUES 1, 2, 5000, NULL AS ids(id)")
		r.send("orders", [][]byte{nil, nil, nil})
		r.loadOwnSource("read_uncommitted", "orders")
		r.sameWithNoShuffle("SELECT o.id AS x, f.id AS y, offset FROM {orders} o FULL JOIN lake.shop.few f ON o.id = f.id")
	})
}

func TestCatalogRunsTheRegistryRecipes(t *testing.T) {
	var values []string
	for i := range 60 {
		values = append(values, fmt.Sprintf(`{"tenant":"é%d","id":%d}`, i%7, i))
	}
	// Each key comes from Confluent's serializer, under two schema ids.
	keysUnderTwoIDs := func(typ sr.SchemaType, schema string) (keys [][]byte) {
		fake := srfake.New()
		defer fake.Close()
		c := registrykeys.Case{Type: typ, Versions: []registrykeys.Version{{Schema: fmt.Sprintf(schema, "old"), Values: values}, {Schema: fmt.Sprintf(schema, "new")}}}
		for _, key := range slices.Concat(serialize(t, fake, c, 1, false), serialize(t, fake, c, 2, false)) {
			keys = append(keys, key.Key)
		}
		if string(keys[0]) == string(keys[len(values)]) {
			t.Fatal("the two versions have one id")
		}
		return keys
	}
	json := keysUnderTwoIDs(sr.TypeJSON, `{"title":"Key","description":"%s","type":"object","properties":{"tenant":{"type":"string"},"id":{"type":"integer"}}}`)
	avro := keysUnderTwoIDs(sr.TypeAvro, `{"type":"record","name":"Key","doc":"%s","fields":[{"name":"tenant","type":"string"},{"name":"id","type":"long"}]}`)
	var want harness.Answer
	for _, value := range values {
		want.Rows = append(want.Rows, strings.Replace(value, "}", `,"records":2}`, 1))
	}
	slices.Sort(want.Rows)

	eachCatalog(t, func(t *testing.T, r *catalogRig) {
		settings, queries := sparkPage(t, "Schema Registry keys", "properties"), sparkPage(t, "Schema Registry keys", "sql")
		r.add("orders", table{scheme: "spark", encoding: "json", columns: "tenant string, id bigint"}, json)
		r.startAsDocumented(settings[0])
		got := r.sql(statements(queries[0])[0])
		r.wantRows("JSON Schema keys", got, want)
		r.wantNoShuffle("JSON Schema keys", got)
		if r.isSpark4() {
			r.add("orders", table{scheme: "java"}, avro)
			r.startAsDocumented(settings[1])
			got := r.sql(statements(queries[1])[0])
			r.wantRows("Avro keys", got, want)
			if strings.Contains(got.Plan, "hashpartitioning(framed") {
				t.Errorf("the records are shuffled:\n%s", got.Plan)
			}
		}
	})
}

func TestCatalogTakesAnAuditsSettings(t *testing.T) {
	eachCatalog(t, func(t *testing.T, r *catalogRig) {
		a := r.add("a", table{scheme: "java", columns: "id string"}, append(idKeys(150, formatted("%03d")), nil, nil, nil))
		b := r.add("b", table{scheme: "spark", encoding: "json", columns: "tenant string, id bigint"}, idKeys(150, tenantAndID))
		c := r.add("c", table{scheme: "iceberg", encoding: "bigendian", columns: "id bigint"}, idKeys(150, bigEndian(8)))
		r.Write(a, &kgo.Record{Partition: 1}, &kgo.Record{Partition: 2})
		settings := string(harness.Keyplace(t, 0, "audit", "-b", r.Address(), "-t", a, "-t", b, "-t", c, "--spark-catalog", "k"))
		r.startWithOnly(settings)
		r.loadOwnSource("read_uncommitted", "a", "b", "c")
		for _, lookup := range []string{"{a} WHERE id = '007'", "{b} WHERE tenant = 'é1' AND id = 2", "{c} WHERE id = 7"} {
			if got := r.same("SELECT * FROM " + lookup); len(got.Fetched) != 1 {
				t.Errorf("the first lookup in %s read partitions %v, with:\n%s", lookup, got.Fetched, settings)
			}
		}
		r.sameWithNoShuffle(groupByA)

		// The audit vouches for no other type, and for no later record.
		r.startWithOnly(settings, "spark.sql.catalog.k.topic.{a}.columns=id bigint")
		if got := r.session.Ask(t, "sql", harness.Args{"sql": r.fill("SELECT * FROM {a} WHERE id = 7", inCatalog)}); !strings.Contains(got.Failure, "CheckedOffsets") {
			t.Errorf("under another type, the topic was not checked: %s %.900s", got.Rows, got.Failure)
		}
		r.Write(a, &kgo.Record{Key: []byte("007"), Partition: int32(r.partitionOf("a", []byte("007"))+1) % 6})
		r.startWithOnly(settings)
		r.fails("SELECT * FROM {a} WHERE id = '007'", "belongs in partition")
	})
}
