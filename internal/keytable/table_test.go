package keytable

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

func add(t *Table[int], key []byte, records int64) (value *int, first bool) {
	t.Prefetch([]Fingerprint{Of(key)})
	return t.Add(Of(key), key, records)
}

func TestWithinTheBudgetItIsAMap(t *testing.T) {
	table, want := New[int](8<<20), map[string]int64{}
	random := rand.New(rand.NewPCG(1, 2))
	for range 40_000 {
		key, records := fmt.Append(nil, random.IntN(1+random.IntN(20_000))), 1+random.Int64N(5)
		value, first := add(table, key, records)
		if first != (want[string(key)] == 0) || int64(*value) != want[string(key)] {
			t.Fatalf("%s had %d records, but its value is %d and first is %v", key, want[string(key)], *value, first)
		}
		*value += int(records)
		want[string(key)] += records
	}

	visited := 0
	table.Each(func(records int64, value *int) {
		visited++
		if records != int64(*value) {
			t.Errorf("a key with %d records is said to have %d", *value, records)
		}
	})
	if visited != len(want) || !table.Exact() || table.Weight() != 1 || table.Margin(5) != 0 || table.Get(Of([]byte("absent"))) != nil {
		t.Errorf("visited %d of %d keys, with a weight of %d", visited, len(want), table.Weight())
	}

	var all []HotKey
	for key, records := range want {
		all = append(all, HotKey{[]byte(key), records})
	}
	slices.SortFunc(all, HotKey.Compare)
	if got, want := fmt.Sprint(table.Hot()), fmt.Sprint(all[:10]); got != want || all[0].Records < all[9].Records {
		t.Errorf("the hot keys are %s, want %s", got, want)
	}
}

func TestNullIsNotEmpty(t *testing.T) {
	table := New[int](1 << 20)
	add(table, nil, 2)
	if _, first := add(table, []byte{}, 3); !first {
		t.Error("the empty key was taken for the null key")
	}
	if hot := table.Hot(); len(hot) != 2 || hot[0].Key == nil || hot[1].Key != nil {
		t.Errorf("the hot keys are %#v", hot)
	}
}

func TestPastTheBudgetItSamples(t *testing.T) {
	const budget, keys, hotKeys, hotRecords = 256 << 10, 100_000, 10, 200
	table, estimate := New[int](budget), int64(0)
	for i := range keys {
		if _, first := add(table, fmt.Append(nil, i), 1); first {
			estimate += table.Weight()
		}
		if i >= keys-hotKeys*hotRecords { // long after sampling began
			add(table, fmt.Append(nil, "hot", i%hotKeys), 1)
		}
	}
	if margin := table.Margin(estimate); table.Exact() || max(estimate-keys, keys-estimate) > margin || margin > keys/20 {
		t.Errorf("got %d ± %d keys, want %d", estimate, margin, keys)
	}
	for _, hot := range table.Hot() {
		if string(hot.Key[:3]) != "hot" || hot.Records > hotRecords || hot.Records < hotRecords-5 {
			t.Errorf("%s with %d records is among the hot keys", hot.Key, hot.Records)
		}
	}

	size := 0
	for _, s := range table.shards {
		size += len(s.slots) * int(unsafe.Sizeof(s.slots[0]))
	}
	if size > budget {
		t.Errorf("the table takes %d bytes", size)
	}

	for i := range 100 {
		key := Of(fmt.Append(nil, i))
		if kept := table.Get(key) != nil; table.Mark(key.With(7)) != kept || table.Mark(key.With(7)) {
			t.Errorf("key %d: a pair must be new once if its key is in the sample (%v), and never if not", i, kept)
		}
	}
}
