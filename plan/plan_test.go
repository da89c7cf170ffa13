package plan_test

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/plan"
	"github.com/keyplace/keyplace/record"
)

func run(t *testing.T, config plan.Config, records []plan.Record, batch int) []plan.Result {
	t.Helper()
	p, err := plan.New(config)
	for chunk := range slices.Chunk(records, batch) {
		if err == nil {
			err = p.Add(chunk...)
		}
	}
	var results []plan.Result
	if err == nil {
		results, err = p.Results()
	}
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func name(key []byte) string {
	if key == nil {
		return "null"
	}
	return string(key)
}

type move struct {
	placement string
	key       string
	from, to  int
}

// bruteForce keeps every key, and returns the figures that a plan must have.
func bruteForce(config plan.Config, to core.Scheme, records []plan.Record) (want plan.Result, moves map[move]int) {
	flows, inFlow := map[[2]int]*plan.Flow{}, map[move]bool{}
	keys, moved := map[string]bool{}, map[string]bool{}
	moves, want.After = map[move]int{}, make([]int64, to.Count())
	for _, r := range records {
		before, beforeErr := r.Partition, error(nil)
		if config.From != nil {
			before, beforeErr = config.From.PartitionRecord(r.Key, &r, config.From.Count())
		}
		rekeyed, after, afterErr := r, -1, error(nil)
		if config.Rekey != nil {
			afterErr = config.Rekey(&rekeyed)
		}
		if afterErr == nil {
			after, afterErr = to.PartitionRecord(rekeyed.Key, &rekeyed, to.Count())
		}
		spreadBefore, spreadAfter := errors.Is(beforeErr, core.ErrKeyless), errors.Is(afterErr, core.ErrKeyless)
		if spreadAfter && (spreadBefore || config.From == nil) {
			want.Keyless += r.Count
			continue
		}
		keys[name(r.Key)] = true
		want.Records.Total += r.Count
		want.Bytes.Total += r.Bytes
		if beforeErr != nil && !spreadBefore || afterErr != nil && !spreadAfter {
			want.Undecodable += r.Count
			continue
		}
		if !spreadAfter {
			want.After[after] += r.Count
		}
		flow := cmp.Or(flows[[2]int{before, after}], &plan.Flow{From: before, To: after})
		if !spreadBefore && !spreadAfter {
			flows[[2]int{before, after}] = flow
		}
		flow.Records += r.Count
		flow.Bytes += r.Bytes
		move := move{to.String(), name(r.Key), before, after}
		if !inFlow[move] {
			inFlow[move] = true
			flow.Keys++
		}
		if before != after {
			moved[name(r.Key)], moves[move] = true, 1
			want.Records.Moved += r.Count
			want.Bytes.Moved += r.Bytes
		}
	}
	want.Keys, want.Flows = plan.Share{Total: int64(len(keys)), Moved: int64(len(moved))}, []plan.Flow{}
	for _, flow := range flows {
		want.Flows = append(want.Flows, *flow)
	}
	slices.SortFunc(want.Flows, func(a, b plan.Flow) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	return want, moves
}

func figures(r plan.Result) plan.Result {
	return plan.Result{Records: r.Records, Bytes: r.Bytes, Keys: r.Keys, Keyless: r.Keyless, Undecodable: r.Undecodable, Flows: r.Flows, After: r.After}
}

// randomRecords give a key several partitions, and several values of the header "tenant".
func randomRecords(random *rand.Rand, n int) []plan.Record {
	records := make([]plan.Record, n)
	text := func(rarity, most int) []byte {
		return [][]byte{nil, {}, fmt.Append(nil, random.IntN(1+random.IntN(most)))}[min(random.IntN(rarity), 2)]
	}
	for i := range records {
		r := plan.Record{Key: text(50, 400), Partition: random.IntN(9), Count: 1 + random.Int64N(3), Bytes: random.Int64N(99)}
		r.Headers = r.Headers.Append("tenant", text(8, 6))
		records[i] = r
	}
	return records
}

// withTenant puts the header into the key, as a schema id goes from a header to a prefix.
func withTenant(r *plan.Record) error {
	if r.Key == nil {
		return nil
	}
	if r.Header("tenant") == nil {
		return errors.New("no tenant")
	}
	r.Key = slices.Concat(r.Header("tenant"), r.Key)
	return nil
}

func TestAgainstBruteForce(t *testing.T) {
	t.Parallel()
	schemes := []core.Scheme{core.Custom("length", func(key []byte, n int) (int, error) { return len(key) % n, nil })}
	for _, notation := range []string{"java", "sarama", "librdkafka", "spark", "spark:tinyint", "java/before(1)", "java/header(tenant)", "librdkafka/header(tenant)"} {
		schemes = append(schemes, core.MustParse(notation))
	}
	for seed := range uint64(66) {
		random := rand.New(rand.NewPCG(seed, 0))
		scheme := func() core.Scheme {
			return schemes[random.IntN(len(schemes))].At(1 + random.IntN([]int{4, 30, 4, 30, 4, 30, 5000}[seed%7]))
		}
		records, perKey := randomRecords(random, 1000), map[string]int64{}
		for _, r := range records {
			perKey[name(r.Key)] += r.Count
		}
		moves, first := map[move]int{}, scheme()
		config := plan.Config{To: []core.Scheme{first, scheme().At([]int{31, 31, 31, 31, 5001}[seed%5]), first.At(32)}, OnMove: func(m plan.Move) error {
			moves[move{m.Placement.String(), name(m.Key), m.From, m.To}]++
			return nil
		}}
		if seed%2 == 0 {
			from := scheme()
			config.From = &from
		}
		if seed%11 < 2 {
			config.Rekey = withTenant
		}
		wantMoves := map[move]int{}
		for i, got := range run(t, config, records, 1+random.IntN(1000)) {
			want, moves := bruteForce(config, config.To[i], records)
			maps.Copy(wantMoves, moves)
			if !reflect.DeepEqual(figures(got), want) || !got.KeysExact {
				t.Fatalf("seed %d: got %+v, want %+v", seed, figures(got), want)
			}
			checkHotKeys(t, got.HotKeys, perKey)
		}
		if !maps.Equal(moves, wantMoves) {
			t.Fatalf("seed %d: %d moves were listed, want %d", seed, len(moves), len(wantMoves))
		}
	}
}

func checkHotKeys(t *testing.T, got []plan.HotKey, perKey map[string]int64) {
	t.Helper()
	if !slices.ContainsFunc(got, func(hot plan.HotKey) bool { return hot.Key == nil }) { // it is no key if every placement spreads it
		perKey = maps.Clone(perKey)
		delete(perKey, name(nil))
	}
	counts := slices.Sorted(maps.Values(perKey))
	for rank, hot := range got {
		if hot.Records != perKey[name(hot.Key)] || hot.Records != counts[len(counts)-1-rank] {
			t.Fatalf("hot key %d is %+v", rank, hot)
		}
	}
}

func TestWithoutFlowsTheOtherFiguresStay(t *testing.T) {
	defer func(limit int) { *plan.MaxOptionalFlows = limit }(*plan.MaxOptionalFlows)
	records := randomRecords(rand.New(rand.NewPCG(1, 2)), 20_000)
	for i := range records[:10_000] { // so that the limit is reached in a later batch
		records[i].Partition = 0
	}
	for _, scheme := range []core.Scheme{core.Librdkafka, core.MustParse("java/header(tenant)")} {
		config := plan.Config{To: []core.Scheme{scheme.At(9), scheme.At(10), scheme.At(11)}, OptionalFlows: true}
		for limit, hasFlows := range map[int]bool{200: false, 400: true} {
			*plan.MaxOptionalFlows = limit
			for i, got := range run(t, config, records, 1000) {
				want, _ := bruteForce(config, config.To[i], records)
				if !hasFlows {
					want.Flows = nil
				}
				if !reflect.DeepEqual(figures(got), want) {
					t.Errorf("%s within %d pairs: got %+v, want %+v", got.To, limit, figures(got), want)
				}
			}
		}
	}
}

// Java puts "a" in partition 4 of 12, and "b" in 8.
func TestAHotKeyHasAPartitionOnlyIfItsHeadersAgree(t *testing.T) {
	tagged := func(key, tenant string, records int64) plan.Record {
		return plan.Record{Key: []byte(key), Headers: record.Headers{}.Append("tenant", []byte(tenant)), Partition: 1, Count: records}
	}
	records := []plan.Record{tagged("roams", "a", 5), tagged("roams", "b", 4), tagged("stays", "b", 3), tagged("stays", "b", 3)}
	r := run(t, plan.Config{To: []core.Scheme{core.MustParse("java/header(tenant)@12")}}, records, 1)[0]
	want := []plan.HotKey{{Key: []byte("roams"), Records: 9, From: 1, To: plan.Unknown}, {Key: []byte("stays"), Records: 6, From: 1, To: 8}}
	if !reflect.DeepEqual(r.HotKeys, want) || string(r.Hottest.Key) != "b" || r.Hottest.Records != 10 {
		t.Errorf("the hot keys are %+v, and the hottest routing key is %+v", r.HotKeys, r.Hottest)
	}
}

func TestTheHottestRoutingKeyIsFoundAmongKeysThatNeverRepeat(t *testing.T) {
	var records []plan.Record
	for i := range 30_000 {
		tenant := i
		if i%3 == 2 {
			tenant = -7
		}
		records = append(records, plan.Record{Key: fmt.Appendf(nil, `{"tenant":%d,"id":%d}`, tenant, i)})
	}
	for notation, want := range map[string]plan.RoutingKey{
		"java/field(tenant)@12":    {Key: []byte("-7")},
		"spark/json:tenant int@12": {Key: []byte(`{"tenant":-7,"id":5}`), IsExample: true},
	} {
		got := run(t, plan.Config{To: []core.Scheme{core.MustParse(notation)}}, records, 4096)[0].Hottest
		if string(got.Key) != string(want.Key) || got.IsExample != want.IsExample || got.Records > 10_000 || got.Records < 9_990 {
			t.Errorf("%s: got %s, an example %v, with %d records", notation, got.Key, got.IsExample, got.Records)
		}
	}
}

func TestARegistryThatIsDownFailsThePlan(t *testing.T) {
	down := core.MustParse("spark/avro:id int@4", core.Encoding{Name: "avro", NewDecoder: func(string, []core.Column) (core.Decoder, error) {
		return func([]byte, core.Headers, *core.Scratch) ([]core.Value, error) { return nil, core.ErrSchemaUnavailable }, nil
	}})
	java := []core.Scheme{core.Java.At(4)}
	for i, config := range []plan.Config{
		{To: []core.Scheme{down}},
		{From: &down, To: java},
		{To: java, Rekey: func(*plan.Record) error { return core.ErrSchemaUnavailable }},
	} {
		p, _ := plan.New(config)
		_ = p.Add(plan.Record{Key: []byte("key")})
		if _, err := p.Results(); !errors.Is(err, core.ErrSchemaUnavailable) {
			t.Errorf("plan %d gave %v", i, err)
		}
	}
	if _, err := plan.New(plan.Config{To: []core.Scheme{core.MustParse("spark/avro:id int@4")}}); !errors.Is(err, core.ErrNeedsSchema) {
		t.Errorf("a scheme with no schemas gave %v", err)
	}
}

// Spark hashes null to its seed, 42, which is 6 of 12 partitions and 18 of 24.
func TestNullAndEmptyKeysCountWhereTheyAreHashed(t *testing.T) {
	for _, tc := range []struct {
		from, to string
		key      []byte
		want     string
	}{
		{"spark@12", "spark@24", nil, "moved 1000, keyless 0, gathered 0, before [6], after [18], 1 flows"},
		{"spark@12", "spark@36", nil, "moved 0, keyless 0, gathered 0, before [6], after [6], 1 flows"},
		{"java@12", "spark@24", nil, "moved 1000, keyless 0, gathered 1000, before [], after [18], 0 flows"},
		{"spark@12", "java@12", nil, "moved 1000, keyless 0, gathered 0, before [6], after [], 0 flows"},
		{"java@12", "java@24", nil, "moved 0, keyless 1000, gathered 0, before [], after [], 0 flows"},
		{"", "spark@12", nil, "moved 400, keyless 0, gathered 1000, before [1 6], after [6], 2 flows"},
		{"", "java@12", nil, "moved 0, keyless 1000, gathered 0, before [], after [], 0 flows"},
		{"librdkafka@12", "java@12", []byte{}, "moved 1000, keyless 0, gathered 1000, before [], after [9], 0 flows"},
		{"librdkafka-consistent@12", "librdkafka@12", []byte{}, "moved 1000, keyless 0, gathered 0, before [0], after [], 0 flows"},
	} {
		config := plan.Config{To: []core.Scheme{core.MustParse(tc.to)}}
		if tc.from != "" {
			from := core.MustParse(tc.from)
			config.From = &from
		}
		r := run(t, config, []plan.Record{{Key: tc.key, Partition: 1, Count: 400}, {Key: tc.key, Partition: 6, Count: 600}}, 2)[0]
		got := fmt.Sprintf("moved %d, keyless %d, gathered %d, before %v, after %v, %d flows",
			r.Records.Moved, r.Keyless, r.NullsGathered+r.EmptiesGathered, inUse(r.Before), inUse(r.After), len(r.Flows))
		if got != tc.want {
			t.Errorf("%s from %q to %s:\n got %s\nwant %s", name(tc.key), tc.from, tc.to, got, tc.want)
		}
	}
}

func inUse(load []int64) (partitions []int) {
	for partition, records := range load {
		if records > 0 {
			partitions = append(partitions, partition)
		}
	}
	return partitions
}

func TestLargestMoves(t *testing.T) {
	r := plan.Result{Flows: []plan.Flow{{To: 0, Records: 9}, {To: 1, Records: 2}, {To: 2, Records: 1}, {To: 3, Records: 5}}}
	if largest, all := r.LargestMoves(2); all != 3 || !slices.Equal(largest, []plan.Flow{r.Flows[3], r.Flows[1]}) {
		t.Errorf("got %v of %d", largest, all)
	}
}

func TestPastTheBudget(t *testing.T) {
	t.Parallel()
	var records []plan.Record
	for i := range 300_000 {
		records = append(records, plan.Record{Key: fmt.Append(nil, "key", i), Bytes: plan.Unknown})
		if i > 200_000 && i%20 == 0 { // hot only once sampling has begun
			records = append(records, plan.Record{Key: fmt.Append(nil, "hot", i%200/20), Bytes: plan.Unknown})
		}
	}
	from := core.Java.At(12)
	config := plan.Config{From: &from, To: []core.Scheme{core.Java.At(24)}}
	exact := run(t, config, records, 4096)[0]
	config.Memory = 1 << 20
	got := run(t, config, records, 4096)[0]
	if got.KeysExact || got.Records != exact.Records || got.Bytes.Total != plan.Unknown {
		t.Errorf("got exact %v, records %v, bytes %v", got.KeysExact, got.Records, got.Bytes)
	}
	if off := got.Keys.Moved - exact.Keys.Moved; max(off, -off) > got.KeysMargin.Moved || got.KeysMargin.Moved > exact.Keys.Moved/20 {
		t.Errorf("%d ± %d keys move, but exactly %d do", got.Keys.Moved, got.KeysMargin.Moved, exact.Keys.Moved)
	}
	for _, hot := range got.HotKeys {
		if string(hot.Key[:3]) != "hot" || hot.Records < 490 || hot.Records > 500 {
			t.Errorf("%s with %d records is among the hot keys", hot.Key, hot.Records)
		}
	}

	config.OnMove = func(plan.Move) error { return nil }
	p, _ := plan.New(config)
	if err := p.Add(records...); !errors.Is(err, plan.ErrIncomplete) {
		t.Errorf("listing moves gave %v", err)
	}
}

func TestLimitOfFlows(t *testing.T) {
	if *plan.MaxFlows != 2_000_000 {
		t.Errorf("the limit is %d, which is not what the manual says", *plan.MaxFlows)
	}
	defer func(limit int) { *plan.MaxFlows = limit }(*plan.MaxFlows)
	*plan.MaxFlows = 100_000

	p, _ := plan.New(plan.Config{To: []core.Scheme{core.Java.At(plan.MaxPartitions)}})
	for i := range 100_000 { // two keys that go to two partitions, each from every partition
		_ = p.Add(plan.Record{Key: []byte{byte(i / plan.MaxPartitions)}, Partition: i % plan.MaxPartitions})
	}
	if results, err := p.Results(); err != nil || len(results[0].Flows) != 100_000 {
		t.Fatalf("a plan at the limit is not whole: %v", err)
	}
	_ = p.Add(plan.Record{Key: []byte("one more")})
	for range 2 {
		if _, err := p.Results(); err == nil || !strings.Contains(err.Error(), "more than 100000 pairs") {
			t.Errorf("a plan past the limit gave %v", err)
		}
	}
}

func Example() {
	from := core.MustParse("spark:int@4")
	planner, err := plan.New(plan.Config{From: &from, To: []core.Scheme{core.MustParse("spark:bigint@4")}})
	if err != nil {
		log.Panic(err)
	}
	if err := planner.Add(plan.Record{Key: []byte("1"), Count: 70}, plan.Record{Key: []byte("3"), Count: 30}); err != nil {
		log.Panic(err)
	}
	results, err := planner.Results()
	fmt.Printf("records %+v, keys %+v, %v\n", results[0].Records, results[0].Keys, err)
	// Output: records {Total:100 Moved:70}, keys {Total:2 Moved:1}, <nil>
}
