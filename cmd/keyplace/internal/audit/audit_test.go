package audit

import (
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"hash"
	"hash/crc64"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
)

var histories = flag.Uint64("histories", 45, "how many random histories to audit; try 600 after changing the method")

// A history is a topic's records, a millisecond apart.
type history struct {
	*rand.Rand
	format  string
	keys    int
	records []record.Record

	formatted map[int]string
}

func newHistory(seed uint64, format string, keys int) *history {
	return &history{Rand: rand.New(rand.NewPCG(seed, 0)), format: format, keys: keys, formatted: map[int]string{}}
}

func (h *history) put(key string, partition int, tombstone bool) {
	h.records = append(h.records, record.Record{Key: []byte(key), Partition: partition, Count: 1, Timestamp: int64(len(h.records)), Tombstone: tombstone})
}

// key remembers what it has formatted, since fmt is slow under the race detector.
func (h *history) key(number int) string {
	if h.formatted[number] == "" {
		h.formatted[number] = fmt.Sprintf(h.format, number)
	}
	return h.formatted[number]
}

func (h *history) write(count int, place func(key []byte) int) *history {
	h.records = slices.Grow(h.records, count)
	for range count {
		key := h.key(h.IntN(h.keys))
		h.put(key, place([]byte(key)), false)
	}
	return h
}

func by(notation string) func([]byte) int {
	scheme := core.MustParse(notation)
	return func(key []byte) int {
		partition, err := scheme.Partition(key, scheme.Count())
		if err != nil {
			panic(err)
		}
		return partition
	}
}

func always(partition int) func([]byte) int { return func([]byte) int { return partition } }

func homeMade(n int) func([]byte) int {
	table := crc64.MakeTable(crc64.ISO)
	return func(key []byte) int { return int(rand.NewPCG(crc64.Checksum(key, table), 0).Uint64() % uint64(n)) }
}

func (h *history) source(partitions int) source.Source {
	return source.Source{Info: source.Info{Partitions: partitions}, Read: func(_ context.Context, sink source.Sink) error {
		for batch := range slices.Chunk(h.records, 2048) {
			if err := sink(batch); err != nil {
				return err
			}
		}
		return nil
	}}
}

func (h *history) audit(t *testing.T, partitions int, adjust ...func(*Config)) Result {
	t.Helper()
	config := Config{Memory: 64 << 20}
	for _, change := range adjust {
		change(&config)
	}
	outcome := Run(t.Context(), config, h.source(partitions))
	if outcome.Err != nil {
		t.Fatal(outcome.Err)
	}
	return outcome.Result
}

func (w Writer) names() (names []string) {
	for _, s := range w.schemes() {
		names = append(names, s.String())
	}
	return names
}

func summary(r Result) string {
	text := string(r.Verdict)
	for _, w := range r.Writers {
		text += " " + w.Placement.String()
		if w.Past {
			text += "(past)"
		}
	}
	return text
}

func TestRandomHistoriesNameEveryWriterAndNoOther(t *testing.T) {
	t.Parallel()
	names := []string{
		"java", "sarama", "librdkafka", "sarama-reference", "kafkajs-legacy", "murmur2-abs", "murmur2-unsigned", "spark", "spark-rdd", "hive-bucket-v2", "iceberg",
	}
	for seed := range *histories {
		h := newHistory(seed, []string{"user-%d", "%d", "order:%09d:eu"}[seed%3], 150+int(seed*37%150)*int(1+seed%40))
		partitions, wrote := 4+h.IntN(40), map[string]int{}
		for range 1 + h.IntN(3) {
			n := []int{partitions, 3 + h.IntN(partitions-2)}[h.IntN(2)]
			writer, count := fmt.Sprintf("%s@%d", names[h.IntN(len(names))], n), 400+h.IntN(2000)
			h.write(count, by(writer))
			wrote[writer] += count
		}
		r := h.audit(t, partitions)
		for _, w := range r.Writers {
			records := 0
			for _, name := range w.names() {
				records += wrote[name]
			}
			if records == 0 || math.Abs(float64(w.Records)-float64(records)) > 0.1*float64(r.Records) {
				t.Errorf("seed %d: %s is said to have %d records; the writers were %v", seed, w.Placement, w.Records, wrote)
			}
		}
		if r.Unexplained > 0 {
			t.Errorf("seed %d: %s leaves %d records unexplained; the writers were %v", seed, summary(r), r.Unexplained, wrote)
		}
	}
}

func TestChanceIsNeverAWriter(t *testing.T) {
	t.Parallel()
	const kinds, counts = 4, 23
	for seed := range uint64(kinds * counts) { // each kind of writer at each count from 2 to 24
		h := newHistory(seed, []string{"k%d", "%d", "user-%06d"}[seed%3], 60+int(seed*37%700))
		n, want := 2+int(seed/kinds), KeysIgnored
		switch seed % kinds {
		case 0:
			h.write(6*h.keys, func([]byte) int { return h.IntN(n) })
		case 1: // skewed
			h.write(6*h.keys, func([]byte) int { return h.IntN(1 + h.IntN(n)) })
		case 2: // round-robin, in step with numbered keys
			h.keys += 1 + (n-h.keys%n)%n
			for i := range h.keys * n {
				h.put(h.key(i%h.keys), i%n, false)
			}
		case 3:
			h.write(6*h.keys, homeMade(n))
			want = Unknown
		}
		if r := h.audit(t, n); r.Verdict != want {
			t.Errorf("seed %d, %d partitions: got %s, want %s", seed, n, summary(r), want)
		}
	}
}

func TestAHashThatSharesLowBitsIsNotAWriter(t *testing.T) {
	t.Parallel()
	polynomial := func(hash, factor int32, key []byte) int64 {
		for _, b := range key {
			hash = hash*factor + int32(b)
		}
		return int64(hash)
	}
	through := func(h hash.Hash, key []byte) uint64 {
		h.Write(key)
		return binary.BigEndian.Uint64(h.Sum(make([]byte, 8-h.Size())))
	}
	for name, sum := range map[string]func([]byte) uint64{
		"times 31 from 17": func(key []byte) uint64 { h := polynomial(17, 31, key); return uint64(max(h, -h)) },
		"djb2":             func(key []byte) uint64 { return uint64(uint32(polynomial(5381, 33, key))) },
		"FNV-1":            func(key []byte) uint64 { return through(fnv.New32(), key) },
		"FNV-1a 64":        func(key []byte) uint64 { return through(fnv.New64a(), key) },
	} {
		for _, n := range []uint64{6, 10, 12, 20, 24, 48, 100} {
			h := newHistory(n, "", 0)
			for range 3000 {
				key := fmt.Sprintf("%x", h.Uint64())
				h.put(key, int(sum([]byte(key))%n), false)
				h.put(key, int(sum([]byte(key))%n), false)
			}
			if r := h.audit(t, int(n)); r.Verdict != Unknown {
				t.Errorf("%s %% %d: got %s", name, n, summary(r))
			}
		}
	}
}

func TestStories(t *testing.T) {
	t.Parallel()
	sometimes := func(h *history, odds int, rare, usual func([]byte) int) func([]byte) int {
		return func(key []byte) int {
			if h.IntN(odds) == 0 {
				return rare(key)
			}
			return usual(key)
		}
	}
	for _, tc := range []struct {
		want, format string
		partitions   int
		story        func(*history)
	}{
		{"mixed java@12 sarama@12", "u%d", 12, func(h *history) { h.write(300_000, sometimes(h, 100, by("sarama@12"), by("java@12"))) }},
		{"mixed java@12 sarama@12", "u%d", 12, func(h *history) { h.write(3000, sometimes(h, 100, by("sarama@12"), by("java@12"))) }},
		{"mixed java@12(past) java@24", "u%d", 24, func(h *history) { h.write(200_000, by("java@12")).write(50_000, by("java@24")) }},
		{"mixed java@6 java@1(past)", "u%d", 6, func(h *history) { h.write(500, by("java@1")).write(2000, by("java@6")) }},
		{"mixed java@12", "u%d", 12, func(h *history) { h.write(100_000, by("java@12")).put("12413413", 0, false) }},
		{"consistent librdkafka@1000", "u%d", 1000, func(h *history) { h.write(3000, by("librdkafka@1000")) }},
		{"consistent java@1", "u%d", 1, func(h *history) { h.write(3, by("sarama@1")) }},
		{"consistent spark:bigint@12", "%d", 0, func(h *history) { h.write(300, by("spark:bigint@12")) }},
		{"consistent spark/json:t string,id int@7", `{"t":"a","id":%d}`, 7, func(h *history) { h.write(300, by("spark/json:t string,id int@7")) }},
		{"inconclusive", "u%d", 12, func(h *history) { h.keys = 4; h.write(10_000, by("java@12")) }},
		{"inconclusive", "u%d", 12, func(*history) {}},
		{"inconclusive", "u%d", 0, func(h *history) { h.keys = 200; h.write(1000, by("java@1")) }},
		{"keys-ignored", "u%d", 12, func(h *history) { h.keys = 5; h.write(1000, func([]byte) int { return h.IntN(12) }) }},
		{"mixed java@12 sarama@12", "u%d", 12, func(h *history) {
			for range 5 { // a nightly job
				h.write(100, by("sarama@12")).write(2400, by("java@12"))
			}
			h.records = h.records[:len(h.records)-400]
		}},
		{"mixed java@3(past) java@6(past) java@12(past) java@24", "u%d", 24, func(h *history) {
			h.keys = 2000 // so that every key is written at every count
			h.write(40_000, by("java@3")).write(30_000, by("java@6")).write(20_000, by("java@12")).write(15_000, by("java@24"))
		}},
		{"mixed java@12(past) java@24", "u%d", 24, func(h *history) { h.keys = 100; h.write(2000, by("java@12")).write(1000, by("java@24")) }},
		{"mixed java@3(past) java@6(past) java@12(past) java@24", "u%d", 24, func(h *history) {
			h.write(4000, by("java@3")).write(3000, by("java@6")).write(2000, by("java@12")).write(1000, by("java@24"))
		}},
		{"unknown", "u%d", 24, func(h *history) { h.keys = 1000; h.write(3000, homeMade(12)).write(3000, homeMade(24)) }},
		{"keys-ignored", "u%d", 12, func(h *history) { h.keys = 200; h.write(1000, by("java@1")) }},
		{"keys-ignored", "u%d", 20, func(h *history) { h.write(150, always(7)) }}, // no key repeats
		{"keys-ignored", "u%d", 20, func(h *history) { h.keys = 150; h.write(1000, always(7)).put("a test", 2, false) }},
		{"inconclusive", "u%d", 20, func(h *history) { h.keys = 3; h.write(1000, always(7)) }},
		{"unknown", "u%d", 20, func(h *history) { h.keys = 150; h.write(1000, homeMade(2)) }},
	} {
		h := newHistory(1, tc.format, 100_000)
		tc.story(h)
		r := h.audit(t, tc.partitions)
		if got := summary(r); got != tc.want || r.Verdict == KeysIgnored && !r.Failed() {
			t.Errorf("got %s, failed %v, want %s", got, r.Failed(), tc.want)
		}
	}
}

func TestSameAsHoldsWhatTheDataCannotTell(t *testing.T) {
	sameAs := func(h *history, n int) string { return strings.Join(h.audit(t, n).Writers[0].names(), " ") }
	if got := sameAs(newHistory(1, "u%d", 500).write(500, by("java@16")), 16); !strings.Contains(got, "murmur2-unsigned@16") || strings.Contains(got, "abs") {
		t.Errorf("at a power of two: %s", got)
	}
	h := newHistory(1, "u%d", 500).write(500, by("java@12"))
	h.records = append(h.records, record.Record{Partition: 3, Count: 1})
	if got, want := sameAs(h, 12), "java@12 librdkafka-murmur2_random@12 murmur2-mask@12"; got != want {
		t.Errorf("with a null key that was spread: got %s, want %s", got, want)
	}
}

func TestSplitKeysAndMissedTombstones(t *testing.T) {
	h := newHistory(1, "", 0)
	for key, story := range map[string]string{ // v is a value and x a tombstone, in the partition that follows
		"whole": "v1 v1", "deleted": "v1 x1", "split": "v1 v2", "missed": "v1 x2", "missed-one": "v1 v2 x2",
		"mended": "v1 x2 x1", "recreated": "v1 x2 v2", "deleted-first": "x2 v1",
	} {
		for step := range strings.FieldsSeq(story) {
			h.put(key, int(step[1]-'0'), step[0] == 'x')
		}
	}
	slices.SortStableFunc(h.records, func(a, b record.Record) int { return b.Partition - a.Partition })
	r := h.audit(t, 3)
	if got := fmt.Sprintf("%d %d %s", r.SplitKeys.Value, r.MissedTombstones.Value, r.MissedExamples[1].Key); got != "6 2 missed-one" || !r.Failed() {
		t.Errorf("got %s", got)
	}
}

func TestAKeyRecreatedWithinAMillisecondIsNotDeleted(t *testing.T) {
	h := newHistory(1, "", 0)
	for _, step := range []string{"v2", "x5", "v5", "v0"} {
		h.put("k", int(step[1]-'0'), step[0] == 'x')
	}
	for i := range h.records {
		h.records[i].Timestamp = 7
	}
	if r := h.audit(t, 6); r.MissedTombstones.Value != 0 || !slices.Equal(r.SplitExamples[0].Partitions, []int{0, 2, 5}) {
		t.Errorf("got %d missed tombstones, and the split keys %v", r.MissedTombstones.Value, r.SplitExamples)
	}
}

func TestPastTheBudgetNothingIsCalledClean(t *testing.T) {
	t.Parallel()
	h := newHistory(1, "u%d", math.MaxInt32).write(200_000, by("java@12"))
	for _, r := range h.records[:20_000] {
		h.put(string(r.Key), (r.Partition+1)%12, true)
	}
	r := h.audit(t, 12, func(c *Config) { c.Memory = 1 << 20 })
	for want, got := range map[int64]Count{200_000: r.Keys, 20_000: r.SplitKeys, 20_001: r.MissedTombstones} {
		if got.Margin == 0 || math.Abs(float64(got.Value-want)) > 2*float64(got.Margin) {
			t.Errorf("got %+v, want about %d", got, want)
		}
	}
	if !r.Sampled() || r.Records != 220_000 {
		t.Errorf("sampled is %v, with %d records", r.Sampled(), r.Records)
	}
}

func TestACustomSchemeCanBeTried(t *testing.T) {
	custom := core.Custom("ours", func(key []byte, n int) (int, error) { return homeMade(n)(key), nil })
	h := newHistory(1, "u%d", 500).write(200, homeMade(5))
	if got := summary(h.audit(t, 6, func(c *Config) { c.Try = []core.Scheme{custom} })); got != "consistent ours@5" {
		t.Errorf("got %s", got)
	}
}

func TestEmptyAndNullKeys(t *testing.T) {
	name := func(key []byte) string {
		if key == nil {
			return "null"
		}
		return "'" + string(key) + "'"
	}
	describe := func(r Result) string {
		text := fmt.Sprintf("%d null, %d empty, %d keyless", r.NullKeys, r.EmptyKeys, r.Keyless)
		if hot := r.HotKeys[0]; hot.Records > 10 {
			text += fmt.Sprintf(", hottest %s", name(hot.Key))
		}
		if cause := r.SkewCause; cause != nil {
			text += fmt.Sprintf(", skew in %d from %d of %s", cause.Partition, cause.Records, name(cause.Key))
		}
		return text
	}
	for _, tc := range []struct {
		writer, want string
		extra        []record.Record
	}{
		{"java@12", "3 null, 400 empty, 3 keyless, hottest '', skew in 9 from 400 of ''", []record.Record{
			{Key: []byte{}, Partition: 9, Count: 400}, {Partition: 1, Count: 3},
		}},
		{"librdkafka@12", "0 null, 12 empty, 12 keyless, hottest ''", []record.Record{
			{Key: []byte{}, Partition: 9, Count: 6}, {Key: []byte{}, Partition: 2, Count: 6},
		}},
		{"spark@12", "400 null, 0 empty, 400 keyless, skew in 6 from 400 of null", []record.Record{{Partition: 6, Count: 400}}},
		{"java@16", "0 null, 0 empty, 0 keyless, hottest '12413413', skew in 6 from 400 of '12413413'", []record.Record{{Key: []byte("12413413"), Partition: 6, Count: 400}}},
	} {
		h := newHistory(1, "u%d", 100_000).write(300, by(tc.writer))
		h.records = append(h.records, tc.extra...)
		if r := h.audit(t, core.MustParse(tc.writer).Count()); describe(r) != tc.want || r.Verdict != Consistent {
			t.Errorf("%s is %s:\n got %s\nwant %s", tc.writer, r.Verdict, describe(r), tc.want)
		}
	}

	h := newHistory(1, "u%d", 100_000).write(300, by("java@12"))
	h.put("", 9, false)
	h.put("", 4, true)
	if r := h.audit(t, 12); r.SplitKeys.Value != 1 || r.MissedTombstones.Value != 1 || !slices.Equal(r.MissedExamples[0].Partitions, []int{9}) {
		t.Errorf("the empty key's tombstone missed, but got %+v", r)
	}
}
