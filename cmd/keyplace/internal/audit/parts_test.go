package audit

import (
	"encoding/binary"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
)

var decoys = flag.Uint64("decoys", 40, "how many topics that no known scheme wrote to audit; 50000 measures the odds of a false writer")

// A grouped speller writes the nth key of a group.
type grouped func(group, n int) string

func at(n int) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(1_790_000_000_000+60_000*n)))
}

var (
	windowed    grouped = func(g, n int) string { return fmt.Sprint("user-", g) + at(n) }
	windowStore grouped = func(g, n int) string { return windowed(g, n) + "\x00\x00\x00\x00" }
	prefixed    grouped = func(g, n int) string { return fmt.Sprintf("t%d/row-%d", g, n) }
	object      grouped = func(g, n int) string { return fmt.Sprintf(`{"row":%d,"pk.id":%d,"tenant":"t%d"}`, n, 1000+g*7, g) }
	unrelated   grouped = func(g, n int) string { return fmt.Sprint("k", g*1000+n) }
)

// groups writes each key once, with its group in a header too.
func (h *history) groups(groups, each int, spell grouped, place func(r *record.Record, group int) int) *history {
	for n := range each {
		for g := range groups {
			h.put(spell(g, n), 0, false)
			r := &h.records[len(h.records)-1]
			r.Headers = record.Headers{}.Append("trace", fmt.Append(nil, h.Uint64())).Append("org (id)", fmt.Append(nil, "o", g))
			r.Partition = place(r, g)
		}
	}
	return h
}

func byRecord(notation string) func(*record.Record, int) int {
	scheme := core.MustParse(notation)
	return func(r *record.Record, _ int) int {
		partition, err := scheme.PartitionRecord(r.Key, r, scheme.Count())
		if err != nil {
			panic(err)
		}
		return partition
	}
}

// Read as numbers, these keys follow a weak hash in part, since their last digit tells their tenant.
func TestAFewGroupsAreNotTakenForAHashOfTheWholeKey(t *testing.T) {
	h := empty()
	for n := range 3000 {
		key := fmt.Sprintf("t%d:o%d", n%5, n)
		h.put(key, by("java/before(:)@12")([]byte(key)), false)
	}
	if r := h.audit(t, 12); r.Failed() || r.SharedPart != "before(:)" {
		t.Errorf("got %s, and the part %q", summary(r), r.SharedPart)
	}
}

func TestPartsAndNewSchemesAreFound(t *testing.T) {
	t.Parallel()
	for writer, spell := range map[string]grouped{
		"java/windowed@6":                  windowed,
		"java/window-store@6":              windowStore,
		"java/session@6":                   func(g, n int) string { return windowed(g, n+1) + at(n) },
		"java/join-store@6":                func(g, n int) string { return at(n*300) + "\x01" + fmt.Sprint("user-", g) },
		"java/windowed/unframed@6":         func(g, n int) string { return avroLong(7, "")(g) + at(n) },
		"java/unframed@6":                  func(g, n int) string { return avroLong(7, "")(g*100 + n) },
		"java/before(/)@6":                 prefixed,
		"librdkafka/before(:)@6":           func(g, n int) string { return fmt.Sprintf("a-%d:%d", g, n) },
		"sarama/field(tenant)@6":           object,
		"spring/field(pk.id)@6":            object,
		"debezium/json:`pk.id` bigint@6":   object,
		"debezium-murmur/json:row int@6":   func(g, n int) string { return object(n, g) },
		`java/header(org (id\x29)@6`:       unrelated,
		"spring@6":                         prefixed,
		"event-hubs@6":                     unrelated,
		"flink@6":                          unrelated,
		"murmur3-abs/before(/)@6":          prefixed,
		"debezium/json:tenant string@5":    object,
		"spark/json:`pk.id` bigint@6":      object,
		"kafkajs-legacy/field(pk.id)@6":    object,
		`librdkafka/header(org (id\x29)@5`: func(int, int) string { return "" },
	} {
		h := empty().groups(60, 4, spell, byRecord(writer))
		if spell(0, 0) == "" {
			for i := range h.records {
				h.records[i].Key = nil
			}
		}
		r := h.audit(t, 6)
		want := "consistent " + strings.Replace(writer, "row int", "row bigint", 1)
		if summary(r) != want || r.Failed() || r.Writers[0].Records != 240 || r.Keyless != 0 {
			t.Errorf("got %s, %s; want %s", summary(r), findings(r), want)
		}
	}
}

func TestASeedHasToBeTried(t *testing.T) {
	const writer = "murmur3-abs(25342)/field(pk.id)"
	h := empty().groups(60, 1, object, byRecord(writer+"@12")).groups(60, 1, object, byRecord(writer+"@12"))
	try := func(c *Config) { c.Try = []core.Scheme{core.MustParse(writer)} }
	if alone, tried := h.audit(t, 12), h.audit(t, 12, try); summary(alone) != "unknown" || summary(tried) != "consistent "+writer+"@12" {
		t.Errorf("got %s, and with the scheme %s", summary(alone), summary(tried))
	}
}

func TestAPartShowsEvenWhereItsHashDoesNot(t *testing.T) {
	t.Parallel()
	byGroup := func(_ *record.Record, g int) int { return homeMade(12)(fmt.Append(nil, g)) }
	byWriter := func(_ *record.Record, g int) int { return (g + 5) % 12 }
	for want, tc := range map[string]struct {
		history    *history
		partitions int
	}{
		"unknown before(/) []":                             {empty().groups(40, 5, prefixed, byGroup), 12},
		`unknown header(org (id\x29) []`:                   {empty().groups(40, 5, unrelated, byGroup), 12},
		"inconclusive window-store [java/window-store@12":  {empty().groups(3, 50, windowStore, byRecord("java/window-store@12")), 12},
		"inconclusive windowed [java/windowed@12":          {empty().groups(1, 50, windowed, byRecord("java/windowed@12")), 12},
		"consistent java@1 windowed []":                    {empty().groups(9, 9, windowed, byRecord("java@1")), 1},
		"consistent java@1  []":                            {empty().groups(9, 9, prefixed, byRecord("java@1")), 1},
		"consistent java@12  []":                           {empty().groups(9, 9, windowed, byRecord("java@12")), 12},
		"inconclusive  []":                                 {empty().groups(12, 9, unrelated, byWriter), 12}, // a header names each partition's writer
		"inconclusive  [librdkafka@9]":                     {empty().groups(6, 1, unrelated, byRecord("librdkafka@9")), 0},
		"inconclusive before(/) [sarama/before(/)@12":      {empty().groups(5, 20, prefixed, byRecord("sarama/before(/)@12")), 12},
		"consistent java/before(/)@12  []":                 {empty().groups(25, 6, prefixed, byRecord("java/before(/)@12")), 0},
		"mixed java/windowed@6(past) java/windowed@12  []": {empty().groups(200, 2, windowed, byRecord("java/windowed@6")).groups(190, 2, func(g, n int) string { return windowed(g, n+2) }, byRecord("java/windowed@12")), 12},
	} {
		r := tc.history.audit(t, tc.partitions)
		if got := fmt.Sprint(summary(r), " ", r.SharedPart, " ", r.Candidates); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyWhatCouldDifferIsAnAlternative(t *testing.T) {
	t.Parallel()
	for writer, want := range map[string]string{
		"java@12":           "java@12 []",
		"java@16":           "java@16 []",
		"librdkafka@16":     "librdkafka@16 []",
		"iceberg:int@12":    "iceberg:bigint@12 []",
		"spark-rdd@12":      "spring@12 [debezium@12 hashcode-unsigned@12 spark-rdd@12 hive-bucket-v1@12]", // every hashCode is positive
		"hive-bucket-v2@12": "hive-bucket-v2@12 [",
	} {
		h := newHistory(1, "%d", 10_000).write(300, by(writer))
		for i := range h.records {
			h.records[i].Headers = record.Headers{}.Append("id", h.records[i].Key)
		}
		w := h.audit(t, core.MustParse(writer).Count()).Writers[0]
		if got := fmt.Sprint(w.Placement, " ", w.Alternatives); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", writer, got, want)
		}
	}
}

// The trap is a few groups of many keys: a lucky guess at a group is right for all of them.
func TestChanceIsNeverAWriterOfAPart(t *testing.T) {
	t.Parallel()
	falseWriters := 0
	for seed := range *decoys {
		h := newHistory(seed, "", 0)
		n, salt := 2+h.IntN(23), h.Uint64()
		place := []func(*record.Record, int) int{
			func(_ *record.Record, g int) int { return homeMade(n)(fmt.Append(nil, salt, g)) },
			func(*record.Record, int) int { return h.IntN(n) },
		}[seed/4%2]
		h.groups(2+h.IntN(1+h.IntN(40)), 1+h.IntN(12), []grouped{windowed, prefixed, object, unrelated}[seed%4], place)
		if r := h.audit(t, n); len(r.Writers) > 0 {
			falseWriters++
			t.Logf("seed %d: %s", seed, summary(r))
		}
	}
	t.Logf("%d false writers in %d topics", falseWriters, *decoys)
	if float64(falseWriters) > falseWriterOdds*float64(*decoys) {
		t.Fail()
	}
}
