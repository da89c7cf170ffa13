package engines

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/compat_test/harness"
)

const (
	joinAB   = "SELECT a.id, a.value AS x, b.value AS y FROM {a} a JOIN {b} b ON a.id = b.id"
	groupByA = "SELECT id, count(*), max(offset) FROM {a} GROUP BY id"
)

func bigEndian(width int) func(int64) []byte {
	return func(id int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(id))[8-width:] }
}

func tenantAndID(id int64) []byte { return fmt.Appendf(nil, `{"tenant":"é%d","id":%d}`, id%5, id/3) }

func TestCatalogJoinsAndGroupsWithNoShuffle(t *testing.T) {
	eachCatalog(t, func(t *testing.T, r *catalogRig) {
		for _, scheme := range []string{"spark", "java", "iceberg"} {
			tb := table{scheme: scheme, columns: "id bigint"}
			a := r.add("a", tb, append(idKeys(150, decimalText), nil))
			r.add("b", tb, append(idKeys(200, decimalText)[60:200], nil))
			if scheme != "spark" { // as a producer spreads them
				r.Write(a, &kgo.Record{Partition: 1}, &kgo.Record{Partition: 4})
			}
			r.open()
			if plan := r.sameWithNoShuffle(joinAB).Plan; !strings.Contains(plan, "isFinalPlan=true") {
				t.Errorf("adaptive execution is off:\n%s", plan)
			}
			r.sameWithNoShuffle(groupByA)
			r.sameWithNoShuffle("SELECT * FROM {a}")
			r.sameWithNoShuffle(strings.Replace(joinAB, "JOIN", "LEFT JOIN", 1))
			r.sameWithNoShuffle(strings.Replace(joinAB, "JOIN", "FULL JOIN", 1))
			r.sameWithNoShuffle(joinAB + " WHERE a.id IN (50, 51)")
			r.sameWithNoShuffle("SELECT id, offset FROM {a} LEFT ANTI JOIN {b} USING (id)")
			r.same(strings.Replace(joinAB, "=", "<=>", 1))
			r.same("SELECT id, count(*) FROM (SELECT id FROM {a} UNION ALL SELECT id FROM {b}) GROUP BY id")
			r.same("SELECT id, offset FROM {a} WHERE id IS NULL")
			r.same("SELECT count(*), count(key), count(value), max(headers[0].key) FROM {a}")
			if plan := r.sql("SELECT max(offset) FROM {a}").Plan; !strings.Contains(plan, "BatchScan "+a+"[offset#") || strings.Contains(plan[strings.LastIndex(plan, "BatchScan"):], "value#") {
				t.Errorf("the scan has columns that the query does not need:\n%s", plan)
			}
		}
	})
}

func TestCatalogReadsEveryTypeAndEncoding(t *testing.T) {
	date := func(id int64) []byte { return time.Unix(id*86400*9, 0).UTC().AppendFormat(nil, time.DateOnly) }
	everyField := func(id int64) []byte {
		return fmt.Appendf(nil, `{"s":"é\"%d","b":"/w%c=","h":%[1]d,"i":%[1]d,"m":%[1]d.25,"d":"%[3]s"}`, id, "AEIM"[id&3], date(id))
	}
	const fields = "s string, b binary, h smallint, i int, m decimal(9,2), d date"
	eachCatalog(t, func(t *testing.T, r *catalogRig) {
		for _, tc := range []struct {
			schemes, encoding, columns string
			key                        func(int64) []byte
			filter                     string
		}{
			{"spark java iceberg", "", "id string", formatted("\xffé%d"), "id = string(x'ffc3a937')"},
			{"spark iceberg", "", "id binary", formatted("\x80%d"), "id = x'8037'"},
			{"spark iceberg", "", "id int", formatted(" %03d"), "7 = id"},
			{"spark java iceberg", "", "id date", date, "id = DATE '1970-01-10'"},
			{"spark java iceberg", "", "id decimal(9,2)", formatted("%d.50"), "id = 7.5"},
			{"spark", "", "id decimal(30,2)", formatted("%d.505"), "id = 7.51"},
			{"spark", "bigendian", "id smallint", bigEndian(2), "id = -7"},
			{"java", "bigendian", "id int", bigEndian(4), "id = -7"},
			{"iceberg", "bigendian", "id bigint", bigEndian(8), "id = -7"},
			{"spark iceberg", "json", "id bigint", formatted(`{"schema": {}, "payload": {"other": [1], "id": %d}}`), "id = 7"},
			{"spark java", "json", fields, everyField, `s = 'é"1' AND b = x'ff01' AND h = 1 AND i = 1 AND m = 1.25 AND d = '1970-01-10'`},
		} {
			for scheme := range strings.FieldsSeq(tc.schemes) {
				r.add("a", table{scheme: scheme, encoding: tc.encoding, columns: tc.columns, partitions: 3}, idKeys(60, tc.key))
				r.open()
				key := "id"
				if tc.columns == fields {
					key = "s, b, h, i, m, d"
				}
				r.sameWithNoShuffle(fmt.Sprintf("SELECT %s, count(*) FROM {a} GROUP BY %[1]s", key))
				if got := r.same("SELECT * FROM {a} WHERE " + tc.filter); len(got.Fetched) != 1 {
					t.Errorf("%s: %s read partitions %v", scheme, tc.filter, got.Fetched)
				}
			}
		}
	})
}

func TestCatalogShufflesSidesThatDiffer(t *testing.T) {
	eachCatalog(t, func(_ *testing.T, r *catalogRig) {
		const id = "id bigint"
		text, json := idKeys(90, decimalText), idKeys(90, formatted(`{"id":%d}`))
		r.add("spark", table{scheme: "spark", columns: id}, text)
		r.add("spark_int", table{scheme: "spark", columns: "id int"}, text)
		r.add("spark_3", table{scheme: "spark", columns: id, partitions: 3}, text)
		r.add("spark_at_4", table{scheme: "spark", columns: id, hashedOver: 4}, text)
		r.add("spark_json", table{scheme: "spark", encoding: "json", columns: id}, json)
		r.add("java", table{scheme: "java", columns: id}, text)
		r.add("java_bigendian", table{scheme: "java", encoding: "bigendian", columns: id}, idKeys(90, bigEndian(8)))
		r.add("java_json", table{scheme: "java", encoding: "json", columns: id}, json)
		r.add("java_renamed", table{scheme: "java", encoding: "json", columns: "user bigint"}, idKeys(90, formatted(`{"user":%d}`)))
		r.add("iceberg", table{scheme: "iceberg", columns: id}, text)
		r.add("iceberg_3", table{scheme: "iceberg", columns: id, partitions: 3}, text)
		r.add("iceberg_json", table{scheme: "iceberg", encoding: "json", columns: id}, json)
		r.open()
		join := func(a, b string) string {
			return strings.NewReplacer("{a}", "{"+a+"}", "{b}", "{"+b+"}").Replace(joinAB)
		}
		for _, pair := range [][2]string{
			{"spark", "java"}, {"spark", "iceberg"}, {"spark", "spark_int"}, {"spark", "spark_3"}, {"spark", "spark_at_4"},
			{"spark", "spark_json"}, {"java", "java_bigendian"}, {"java", "java_json"}, {"iceberg", "iceberg_3"},
		} {
			r.sameWithAShuffle(join(pair[0], pair[1]))
		}
		r.sameWithAShuffle("SELECT id, a.value FROM {java_json} a JOIN {java_renamed} b ON id = b.user")
		r.sameWithNoShuffle(join("iceberg", "iceberg_json"))

		// Spark then tries harder to keep one side, or both, where it is.
		for _, setting := range []string{"shuffle", "allowCompatibleTransforms", "partition.filter", "partiallyClusteredDistribution"} {
			r.sql("SET spark.sql.sources.v2.bucketing." + setting + ".enabled=true")
			r.same(join("spark", "java"))
			r.same(join("iceberg", "iceberg_3"))
			r.same("SELECT r.id AS x, a.id AS y FROM (SELECT nullif(id, 3) AS id FROM range(-50, 50)) r FULL JOIN {java} a ON r.id = a.id")
		}
	})
}

func TestCatalogUsesAllOfAKeysColumnsOrNone(t *testing.T) {
	eachCatalog(t, func(_ *testing.T, r *catalogRig) {
		tb := table{scheme: "spark", encoding: "json", columns: "tenant string, id bigint"}
		r.add("a", tb, append(idKeys(150, tenantAndID), nil, []byte(`{"tenant":null,"id":null}`), []byte(`{"tenant":null,"id":3}`)))
		r.add("b", tb, idKeys(120, tenantAndID))
		tb.columns = "id bigint, tenant string"
		r.add("swapped", tb, idKeys(120, tenantAndID))
		r.open()
		const onPart = "SELECT a.tenant AS x, b.tenant AS y, id FROM {a} a JOIN {b} b USING (id)"
		r.sameWithNoShuffle("SELECT id, tenant, a.value FROM {a} a JOIN {b} USING (id, tenant)")
		r.sameWithNoShuffle("SELECT tenant, id, count(*) FROM {a} GROUP BY id, tenant")
		r.sameWithAShuffle("SELECT id, tenant, a.value FROM {a} a JOIN {swapped} USING (tenant, id)")
		r.sameWithAShuffle("SELECT id, max(tenant) FROM {a} GROUP BY id")
		r.sameWithAShuffle(onPart)
		r.same("SELECT * FROM {a} WHERE id = 3")
		r.same("SELECT * FROM {a} WHERE id IN (3, 4, NULL) AND tenant IN ('é0', 'é4')")

		r.sql("SET spark.sql.sources.v2.bucketing.allowJoinKeysSubsetOfPartitionKeys.enabled=true")
		r.sql("SET spark.sql.requireAllClusterKeysForCoPartition=false")
		r.sameWithAShuffle(onPart)
		r.sql("RESET spark.sql.sources.v2.bucketing.allowJoinKeysSubsetOfPartitionKeys.enabled")
		r.sql("SET spark.sql.sources.v2.bucketing.shuffle.enabled=true")
		r.sameWithAShuffle("SELECT id, tenant, a.value FROM {a} a JOIN {swapped} USING (tenant, id)")
	})
}

func TestCatalogFindsEveryKeyThatAFilterMatches(t *testing.T) {
	eachCatalog(t, func(t *testing.T, r *catalogRig) {
		r.add("a", table{scheme: "java", columns: "id string"}, slices.Concat(idKeys(60, formatted("key%d")), idKeys(60, formatted("KEY%d")), asKeys([]string{"7", "07", "007", "key7 ", ""})))
		r.open()
		if got := r.sql("EXPLAIN SELECT * FROM {a} WHERE id = 'key7'"); len(got.Fetched) != 0 || !strings.Contains(got.Rows[0], "java@6, 1 of 6 partitions") {
			t.Errorf("EXPLAIN read %v, and gave %s", got.Fetched, got.Rows)
		}
		if got := r.sql("SELECT * FROM {a} LIMIT 1"); len(got.Fetched) != 1 {
			t.Errorf("a look at one row read partitions %v", got.Fetched)
		}
		if got := r.same("SELECT * FROM {a} WHERE id = 'key7'"); len(got.Fetched) != 6 {
			t.Errorf("the first lookup checked only partitions %v", got.Fetched)
		}
		got := r.same("SELECT * FROM {a} WHERE id = 'key8'")
		if read, want := slices.Collect(maps.Keys(got.Fetched)), r.partitionOf("a", []byte("key8")); !slices.Equal(read, []int{want}) {
			t.Errorf("the second lookup read partitions %v, want %d", read, want)
		}
		for _, filter := range []string{
			"id = ''", "id <=> 'key7'", "id = 'key7' OR id = 'key8'", "id != 'key7'", "id > 'key7'", "lower(id) = 'key7'", "try_cast(id AS int) = 7",
			"id NOT IN ('key7', 'key8')", "id = string(key)", "id IN ('key1', 'key2', 'key3', 'key4', 'key5', 'key6', 'a', 'b', 'c', 'd', 'e', 'f')",
		} {
			r.same("SELECT * FROM {a} WHERE " + filter)
		}
		if got := r.sql("SELECT * FROM {a} WHERE id = 'absent'"); len(got.Rows) != 0 {
			t.Errorf("an absent key has rows %s", got.Rows)
		}
		if !r.isSpark4() {
			return
		}
		for _, filter := range []string{"id = 'key7' COLLATE UTF8_LCASE", "id COLLATE UTF8_LCASE IN ('key1', 'key2')", "id = 'key7' COLLATE UTF8_BINARY_RTRIM"} {
			r.same("SELECT * FROM {a} WHERE " + filter)
		}
		r.sameWithAShuffle("SELECT count(*), max(key) FROM {a} GROUP BY id COLLATE UTF8_LCASE")
		r.sameWithAShuffle("SELECT a.id AS x, b.id AS y FROM {a} a JOIN {a} b ON a.id COLLATE UTF8_LCASE = b.id")
	})
}

func TestCatalogTakesTheOptionsOfSparksSource(t *testing.T) {
	eachCatalog(t, func(t *testing.T, r *catalogRig) {
		topic := r.add("a", table{scheme: "java", columns: "id bigint", partitions: 2}, nil)
		var records []*kgo.Record
		start := time.Now().Add(-time.Hour).Truncate(time.Second)
		for i, key := range append(idKeys(30, decimalText), nil) {
			records = append(records, &kgo.Record{Key: key, Timestamp: start.Add(time.Duration(i) * time.Second)})
			if key != nil {
				records[i].Partition = int32(r.partitionOf("a", key))
			}
		}
		r.Write(topic, records...)
		r.start()

		at := func(seconds int64) string { return fmt.Sprint(start.UnixMilli() + seconds*1000) }
		each := func(first, second any) string { return fmt.Sprintf(`{"%s":{"0":%v,"1":%v}}`, topic, first, second) }
		read := func(options map[string]string) harness.Answer {
			return r.session.Ask(t, "table", harness.Args{"table": r.fill("{a}", inCatalog), "options": options, "columns": []string{"id", "partition", "offset", "timestamp"}})
		}
		for _, options := range []map[string]string{
			{"startingOffsets": each(5, 7), "endingOffsets": each(9, -1)},
			{"STARTINGOFFSETS": each(-2, 3), "endingOffsets": each(4, 3)},
			{"startingOffsets": "Earliest", "endingOffsets": "latest", "includeHeaders": "true"},
			{"startingTimestamp": at(10), "endingTimestamp": at(25), "startingOffsets": each(1, 1)},
			{"startingOffsetsByTimestamp": each(at(3), at(20)), "endingOffsetsByTimestamp": each(at(9), at(999))},
			{"startingOffsetsByTimestamp": each(at(3), at(999)), "startingOffsetsByTimestampStrategy": "latest"},
			{"endingOffsets": each(999, 2), "failOnDataLoss": "false", "kafkaConsumer.pollTimeoutMs": "1000"},
		} {
			own := map[string]string{"kafka.bootstrap.servers": r.Address(), "subscribe": topic}
			maps.Copy(own, options)
			want := r.session.Ask(t, "table", harness.Args{"options": own, "columns": []string{r.tables["a"].keySQL(), "partition", "offset", "timestamp"}})
			r.wantRows(fmt.Sprint(options), read(options), want)
		}
		for phrase, options := range map[string]map[string]string{
			"Unknown option startOffsets":           {"startOffsets": "earliest"},
			"needs a number for each of 2":          {"startingOffsets": `{"` + topic + `":{"0":1}}`},
			"startingOffsets needs a number":        {"startingOffsets": "latest"},
			"takes milliseconds since 1970":         {"endingTimestamp": "2027-01-01"},
			"no record at or after the starting":    {"startingTimestamp": at(999)},
			"before 999":                            {"endingOffsets": each(999, 2)},
			"would start at offset 5, and end at 4": {"startingOffsets": each(5, 0), "endingOffsets": each(4, 1)},
		} {
			r.wantFailure(fmt.Sprint(options), read(options), phrase)
		}
		if r.isSpark4() {
			if got := r.sql("SELECT id FROM {a} WITH (startingTimestamp = " + at(31) + ")"); len(got.Rows) != 10 {
				t.Errorf("the option in SQL gave %s", got.Rows)
			}
		}
	})
}
