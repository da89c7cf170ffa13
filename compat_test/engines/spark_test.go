package engines

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/adapters"
	"github.com/keyplace/keyplace/compat_test/harness"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/vectors"
)

type spark struct{ *harness.Program }

func eachSpark(t *testing.T, test func(*testing.T, spark)) {
	for name, program := range map[string]*harness.Program{"spark4": harness.Spark4, "spark3": harness.Spark3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, spark{program})
		})
	}
}

func (s spark) query(t *testing.T, format string, args ...any) [][]int {
	t.Helper()
	return harness.Call[[][]int](t, s.Program, "sql", harness.Args{"sql": fmt.Sprintf(format, args...)})
}

func (s spark) load(t *testing.T, keys [][]byte) {
	harness.Call[int](t, s.Program, "keys", harness.Args{"keys": keys})
}

// types leaves out TIME for Spark 3, which has no such type.
func (s spark) types() []string {
	return slices.DeleteFunc(typesOf("spark"), func(typ string) bool {
		return s.Program == harness.Spark3 && isTime(typ)
	})
}

func isTime(typ string) bool        { return typ == "time" || typ == "time(3)" }
func fromJSONTakes(typ string) bool { return !isTime(typ) && !strings.Contains(typ, "char") }

// shuffle selects columns from the keys that pass a filter, repartitions by
// them, and returns their hashes and real partitions. The others are rejected.
func (s spark) shuffle(t *testing.T, notation string, keys [][]byte, from, filter string, columns ...string) []vectors.Vector {
	t.Helper()
	answers := make([]vectors.Vector, len(keys))
	for i, key := range keys {
		answers[i] = vectors.Vector{Scheme: at(notation), Key: key, Partition: vectors.Rejected}
	}
	var selected, names []string
	for i, column := range columns {
		selected, names = append(selected, fmt.Sprintf("%s AS c%d", column, i)), append(names, fmt.Sprint("c", i))
	}
	for _, row := range s.query(t, `SELECT i, hash(%[1]s), spark_partition_id() FROM (
		SELECT /*+ REPARTITION(%[2]d, %[1]s) */ * FROM (SELECT i, %[3]s FROM %[4]s WHERE key IS NULL OR %[5]s))`,
		strings.Join(names, ","), vectorCount, strings.Join(selected, ","), from, filter) {
		answers[row[0]].Hash, answers[row[0]].Partition = new(int32(row[1])), row[2]
	}
	return answers
}

// cast asks for ANSI CAST on the keys where try_cast shows that it will not fail.
func (s spark) cast(t *testing.T, typ string, keys [][]byte) []vectors.Vector {
	s.load(t, keys)
	if strings.Contains(typ, "char") { // only a table pads and checks these
		s.query(t, "DROP TABLE IF EXISTS padded")
		s.query(t, "CREATE TABLE padded (i int, key %s) USING parquet", typ)
		s.query(t, "INSERT INTO padded SELECT i, string(key) FROM keys")
		return s.shuffle(t, "spark:"+typ, keys, "padded", "true", "key")
	}
	return s.shuffle(t, "spark:"+typ, keys, "keys", "try_cast(string(key) AS "+typ+") IS NOT NULL", "CAST(string(key) AS "+typ+")")
}

func (s spark) fromJSON(t *testing.T, columns string, keys [][]byte) []vectors.Vector {
	s.load(t, keys)
	var fields []string
	for _, name := range []string{"a", "b", "c"} {
		if strings.Contains(","+columns, ","+name+" ") {
			fields = append(fields, "j."+name)
		}
	}
	from := fmt.Sprintf("(SELECT *, from_json(string(key), '%s, bad string', map('columnNameOfCorruptRecord', 'bad')) AS j FROM keys)", columns)
	return s.shuffle(t, "spark/json:"+columns, keys, from, "to_json(j) NOT LIKE '%\"bad\"%'", fields...)
}

func awkward(answers []vectors.Vector) []vectors.Vector {
	for i := range answers {
		answers[i].Awkward = true
	}
	return answers
}

func (s spark) vectors(t *testing.T) vectors.File {
	file := source(t, "Spark", s.Program)
	add := func(answers []vectors.Vector) { file.Vectors = append(file.Vectors, answers...) }
	for _, typ := range s.types() {
		plain := plainSpellings(typ)
		add(s.cast(t, typ, append(asKeys(plain), nil)))
		if spellings, ok := awkwardSpellings[typ]; ok {
			add(awkward(s.cast(t, typ, asKeys(strings.Split(spellings, "|")))))
		}
		if fromJSONTakes(typ) {
			objects := [][]byte{nil, []byte(`{"c":null}`)}
			for _, spelling := range plain[:min(len(plain), 10)] {
				objects = append(objects, asJSON(typ, spelling))
			}
			add(s.fromJSON(t, "c "+typ, objects))
		}
	}
	for _, composite := range compositeKeys {
		add(s.fromJSON(t, composite.columns, asKeys(composite.keys)))
	}

	keys := append(byteKeys(60), nil)
	s.load(t, keys)
	add(s.shuffle(t, "spark", keys, "keys", "true", "key"))
	add(s.shuffle(t, "spark:string", keys, "keys", "true", "string(key)"))

	widths := map[string]int{"smallint": 2, "int": 4, "bigint": 8, "float": 4, "double": 8}
	for _, typ := range slices.Sorted(maps.Keys(widths)) {
		keys, random := [][]byte{nil}, seeded()
		for _, bits := range []uint64{0, 1 << 63, math.MaxUint64, math.MaxInt64, random.Uint64(), random.Uint64(), random.Uint64()} {
			keys = append(keys, binary.BigEndian.AppendUint64(nil, bits)[:widths[typ]])
		}
		s.load(t, keys)
		add(s.shuffle(t, "spark/bigendian:"+typ, keys, "keys", "true", "from_"+typ+"(key)"))
	}

	for _, typ := range typesOf("spark-rdd") {
		keys := append(asKeys(plainSpellings(typ)), nil)
		s.load(t, keys)
		answers := make([]vectors.Vector, len(keys))
		args := harness.Args{"sql": "SELECT CAST(string(key) AS " + typ + "), i FROM keys", "n": vectorCount}
		for _, row := range harness.Call[[][2]int](t, s.Program, "rdd", args) {
			answers[row[0]] = vectors.Vector{Scheme: at("spark-rdd:" + typ), Key: keys[row[0]], Partition: row[1]}
		}
		add(answers)
	}
	return file
}

func TestDecodingNeverGivesAnotherValueThanSpark(t *testing.T) {
	eachSpark(t, func(t *testing.T, s spark) {
		for _, typ := range s.types() {
			spellings, ok := awkwardSpellings[typ]
			if !ok {
				continue
			}
			listed := strings.Split(spellings, "|")
			if typ == "timestamp" {
				listed = append(listed, "12:00:00Z") // Spark takes it for today, so no vector can record it
			}
			keys := append(asKeys(listed), mutations(append(listed, plainSpellings(typ)...), 2000)...)
			check(t, awkward(s.cast(t, typ, keys)))
			if !fromJSONTakes(typ) {
				continue
			}
			var objects [][]byte
			for _, key := range keys {
				objects = append(objects, asJSON(typ, string(key)), asJSON("string", string(key)))
			}
			check(t, awkward(s.fromJSON(t, "c "+typ, objects)))
		}
	})
}

func numberKeys(count int, format func(id int64) []byte) (keys [][]byte) {
	for random := seeded(); len(keys) < count; {
		keys = append(keys, format(int64(random.Uint64())>>random.IntN(48)))
	}
	return keys
}

func decimalText(id int64) []byte { return fmt.Append(nil, id) }

func TestBucketFilesHoldOurBuckets(t *testing.T) {
	eachSpark(t, func(t *testing.T, s spark) {
		keys := numberKeys(2000, decimalText)
		s.load(t, keys)
		s.query(t, "CREATE TABLE bucketed USING parquet CLUSTERED BY (id) INTO 7 BUCKETS AS SELECT i, bigint(string(key)) AS id FROM keys")
		rows := s.query(t, `SELECT i, int(regexp_extract(input_file_name(), '_([0-9]{5})[.]c', 1)) FROM bucketed`)
		if len(rows) != len(keys) {
			t.Fatalf("the table has %d rows", len(rows))
		}
		for _, row := range rows {
			check(t, []vectors.Vector{{Scheme: core.MustParse("spark:bigint@7"), Key: keys[row[0]], Partition: row[1]}})
		}
	})
}

func (s spark) readTopic(t *testing.T, c *kafkatest.Cluster, topic string) {
	s.query(t, "CREATE OR REPLACE TEMP VIEW topic USING kafka OPTIONS (`kafka.bootstrap.servers` '%s', subscribe '%s')", c.Address(), topic)
}

func TestSparkFindsEveryRowInItsOwnPartition(t *testing.T) {
	s, c := spark{harness.Spark4}, harness.Cluster(t)
	const fields = "from_json(string(key), 'tenant string, id bigint')"
	for scheme, tc := range map[string]struct {
		columns string
		keys    [][]byte
	}{
		"spark:string": {"string(key)", byteKeys(2000)},
		"spark:bigint": {"CAST(string(key) AS bigint)", numberKeys(2000, decimalText)},
		"spark/bigendian:bigint": {"CAST(conv(hex(key), 16, -10) AS bigint)", numberKeys(2000, func(id int64) []byte {
			return binary.BigEndian.AppendUint64(nil, uint64(id))
		})},
		"spark/json:tenant string,id bigint": {fields + ".tenant, " + fields + ".id", numberKeys(2000, func(id int64) []byte {
			return fmt.Appendf(nil, `{"id": %d, "tenant": "é%d"}`, id, id%100)
		})},
	} {
		topic, keys := harness.Topic(t, c, 12), slices.Concat(tc.keys, [][]byte{nil})
		for name, open := range adapters.Clients {
			send(t, open(t, c, core.MustParse(scheme)), topic, keys, name)
		}
		s.readTopic(t, c, topic)
		got := s.query(t, "SELECT count(*), count_if(pmod(hash(%s), 12) = partition) FROM topic", tc.columns)[0]
		if want := 3 * len(keys); got[0] != want || got[1] != want {
			t.Errorf("%s: Spark read %d of %d rows, and %d were in its partition", scheme, got[0], want, got[1])
		}
	}
}

func TestTheDocumentedQueryPlansAsTheTopicDoes(t *testing.T) {
	s, c := spark{harness.Spark4}, harness.Cluster(t)
	topic := harness.Topic(t, c, 5)
	javaWriter(t, c, topic, slices.Repeat(append(byteKeys(200)[1:], nil), 3), 10)
	page, err := os.ReadFile(filepath.Join(harness.Root, "docs/command.md"))
	kafkatest.Check(t, err)
	query, dir := regexp.MustCompile("(?s)```sql(.*?)```").FindSubmatch(page)[1], t.TempDir()
	s.readTopic(t, c, topic)
	s.query(t, "INSERT OVERWRITE DIRECTORY '%s' USING csv OPTIONS (header true) SELECT /*+ COALESCE(1) */ * FROM (%s)", dir, query)
	parts, _ := filepath.Glob(filepath.Join(dir, "*.csv"))

	figures := func(source ...string) (f struct{ Records, Keys, Bytes, Keyless, Flows any }) {
		kafkatest.Check(t, json.Unmarshal(harness.Keyplace(t, 0, append([]string{"plan", "--to", "sarama@7", "--json"}, source...)...), &f))
		return f
	}
	if grouped, live := figures("--file", parts[0], "--key-encoding", "hex"), figures("-b", c.Address(), "-t", topic); !reflect.DeepEqual(grouped, live) {
		t.Errorf("the query gave %v; the topic gave %v", grouped, live)
	}
}

func TestAlignmentSavesFilesButNoShuffle(t *testing.T) {
	s, c := spark{harness.Spark4}, harness.Cluster(t)
	for scheme, want := range map[string]int{"spark:bigint": 8, "java": 64} {
		topic, table := harness.Topic(t, c, 8), fmt.Sprint("files_", want)
		send(t, adapters.Clients["franz-go"](t, c, core.MustParse(scheme)), topic, numberKeys(5000, decimalText), "v")
		harness.Call[string](t, s.Program, "recipe", harness.Args{"brokers": c.Address(), "topic": topic, "table": table})
		s.query(t, "REFRESH TABLE %s", table)
		if got := s.query(t, "SELECT count(*), count(DISTINCT file) FROM (SELECT input_file_name() AS file FROM %s)", table)[0]; got[0] != 5000 || got[1] != want {
			t.Errorf("%s: the recipe wrote %d rows in %d files, want 5000 in %d", scheme, got[0], got[1], want)
		}

		s.readTopic(t, c, topic)
		plan := harness.Call[[][]string](t, s.Program, "sql", harness.Args{"sql": "EXPLAIN SELECT bigint(string(key)), count(*) FROM topic GROUP BY 1"})
		if !strings.Contains(plan[0][0], "Exchange hashpartitioning") {
			t.Errorf("%s: the docs say that grouping still shuffles, but the plan is:\n%s", scheme, plan[0][0])
		}
	}
}
