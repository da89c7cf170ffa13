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

// bruteForce keeps every key, and returns the figures that a plan must have.
func bruteForce(from *core.Scheme, to core.Scheme, records []plan.Record) (want plan.Result, moves map[string]int) {
	flows, inFlow := map[[2]int]*plan.Flow{}, map[string]bool{}
	keys, moved := map[string]bool{}, map[string]bool{}
	moves = map[string]int{}
	for _, r := range records {
		before, beforeErr := r.Partition, error(nil)
		if from != nil {
			before, beforeErr = from.Partition(r.Key, from.Count())
		}
		after, afterErr := to.Partition(r.Key, to.Count())
		err := errors.Join(beforeErr, afterErr)
		if r.Key == nil || errors.Is(err, core.ErrKeyless) {
			want.Keyless += r.Count
			continue
		}
		keys[string(r.Key)] = true
		want.Records.Total += r.Count
		want.Bytes.Total += r.Bytes
		if err != nil {
			want.Undecodable += r.Count
			continue
		}
		flow := cmp.Or(flows[[2]int{before, after}], &plan.Flow{From: before, To: after})
		flows[[2]int{before, after}] = flow
		flow.Records += r.Count
		flow.Bytes += r.Bytes
		move := fmt.Sprintf("%s %q %d %d", to, r.Key, before, after)
		if !inFlow[move] {
			inFlow[move] = true
			flow.Keys++
		}
		if before != after {
			moved[string(r.Key)], moves[move] = true, 1
			want.Records.Moved += r.Count
			want.Bytes.Moved += r.Bytes
		}
	}
	want.Keys = plan.Share{Total: int64(len(keys)), Moved: int64(len(moved))}
	for _, flow := range flows {
		want.Flows = append(want.Flows, *flow)
	}
	slices.SortFunc(want.Flows, func(a, b plan.Flow) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	return want, moves
}

func TestAgainstBruteForce(t *testing.T) {
	names := []string{"java", "sarama", "librdkafka", "spark", "spark:tinyint"}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		scheme := func() core.Scheme {
			return core.MustParse(names[random.IntN(len(names))]).At(1 + random.IntN([]int{4, 30, 5000}[seed%3]))
		}
		records, hot := make([]plan.Record, 3000), map[string]int64{}
		for i := range records {
			key := [][]byte{nil, {}, fmt.Append(nil, random.IntN(1+random.IntN(400)))}[min(random.IntN(50), 2)]
			records[i] = plan.Record{Key: key, Partition: random.IntN(9), Count: 1 + random.Int64N(3), Bytes: random.Int64N(99)}
			if key != nil {
				hot[string(key)] += records[i].Count
			}
		}
		moves := map[string]int{}
		config := plan.Config{To: []core.Scheme{scheme(), scheme().At(5001)}, OnMove: func(m plan.Move) error {
			moves[fmt.Sprintf("%s %q %d %d", m.Placement, m.Key, m.From, m.To)]++
			return nil
		}}
		if seed%2 == 0 {
			from := scheme()
			config.From = &from
		}
		wantMoves := map[string]int{}
		for i, got := range run(t, config, records, 1+random.IntN(1000)) {
			want, moves := bruteForce(config.From, config.To[i], records)
			maps.Copy(wantMoves, moves)
			figures := plan.Result{Records: got.Records, Bytes: got.Bytes, Keys: got.Keys, Keyless: got.Keyless, Undecodable: got.Undecodable, Flows: got.Flows}
			if !reflect.DeepEqual(figures, want) || !got.KeysExact {
				t.Fatalf("seed %d: got %+v, want %+v", seed, figures, want)
			}
			counts := slices.Sorted(maps.Values(hot))
			for rank, key := range got.HotKeys {
				if key.Records != hot[string(key.Key)] || key.Records != counts[len(counts)-1-rank] {
					t.Fatalf("seed %d: hot key %d is %+v", seed, rank, key)
				}
			}
		}
		if !maps.Equal(moves, wantMoves) {
			t.Fatalf("seed %d: %d moves were listed, want %d", seed, len(moves), len(wantMoves))
		}
	}
}

func TestPastTheBudget(t *testing.T) {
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
	p, _ := plan.New(plan.Config{To: []core.Scheme{core.Java.At(plan.MaxPartitions)}})
	for i := range 2_000_000 { // 40 keys that go to 40 partitions, each from every partition
		_ = p.Add(plan.Record{Key: []byte{byte(i / plan.MaxPartitions)}, Partition: i % plan.MaxPartitions})
	}
	if results, err := p.Results(); err != nil || len(results[0].Flows) != 2_000_000 {
		t.Fatalf("a plan at the limit is not whole: %v", err)
	}
	_ = p.Add(plan.Record{Key: []byte("one more")})
	for range 2 {
		if _, err := p.Results(); err == nil || !strings.Contains(err.Error(), "more than 2000000 pairs") {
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
