package ordering

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

// A source is partitions of events in memory, with their waits.
type source struct {
	events [][]Event
	waits  [][]Wait
	next   []int // into waits
	taken  []Event
}

func (s *source) First(p int) (Head, error) {
	if len(s.events[p]) == 0 {
		return End, nil
	}
	return Head{s.events[p][0].Offset, s.events[p][0].Timestamp}, nil
}

func (s *source) Take(p int) (Head, error) {
	s.taken, s.events[p] = append(s.taken, s.events[p][0]), s.events[p][1:]
	return s.First(p)
}

func (s *source) Next(p int) *Wait {
	if s.next[p] == len(s.waits[p]) {
		return nil
	}
	return &s.waits[p][s.next[p]]
}

func (s *source) Advance(p int) error {
	s.next[p]++
	return nil
}

// plan returns the keys that it leaves out of order.
func plan(t *testing.T, partitions int, events []Event) (*source, map[uint64]bool) {
	s, conflicts := &source{events: make([][]Event, partitions), waits: make([][]Wait, partitions), next: make([]int, partitions)}, map[uint64]bool{}
	for i := range events {
		e := &events[i]
		e.Offset, e.Digest = int64(len(s.events[e.Partition])), uint64(i)
		s.events[e.Partition] = append(s.events[e.Partition], *e)
	}
	timeline := Timeline{
		Keep:     func(w Wait) error { s.waits[w.Newer.Partition] = append(s.waits[w.Newer.Partition], w); return nil },
		Conflict: func(w Wait) error { conflicts[w.Key] = true; return nil },
	}
	for _, e := range slices.SortedFunc(slices.Values(events), ByKeyAndTime) {
		_ = timeline.Add(&e)
	}
	_ = timeline.Flush()
	for _, waits := range s.waits {
		slices.SortFunc(waits, func(a, b Wait) int { return a.Newer.Compare(b.Newer) })
	}
	err := BreakCycles(partitions, s, func(p int) error {
		s.Next(p).Broken, conflicts[s.Next(p).Key] = true, true
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	clear(s.next)
	return s, conflicts
}

// canBeOrdered takes any partition's first event that is older than the rest of
// its key's in other partitions, until none is left or none can go.
func canBeOrdered(events []Event) bool {
	for i, e := range events {
		behind := slices.ContainsFunc(events[:i], func(other Event) bool { return other.Partition == e.Partition })
		if !behind && !slices.ContainsFunc(events, func(other Event) bool {
			return other.Key == e.Key && other.Partition != e.Partition && other.Timestamp < e.Timestamp
		}) {
			return canBeOrdered(slices.Delete(slices.Clone(events), i, i+1))
		}
	}
	return len(events) == 0
}

func TestKeysAreNamedOnlyIfNoOrderExists(t *testing.T) {
	outcomes := map[bool]int{}
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		clocks, events := random.Perm(5), make([]Event, 20)
		for i := range events { // each key has a clock of its own
			key := random.IntN(len(clocks))
			events[i] = Event{Key: uint64(key + 1), Stamp: Stamp{Partition: random.IntN(4), Timestamp: int64(clocks[key]*100 + i)}}
		}
		for range seed % 3 {
			i := random.IntN(len(events) - 8)
			events[i], events[i+8] = events[i+8], events[i]
		}
		s, conflicts := plan(t, 4, events)
		possible := canBeOrdered(events)
		outcomes[possible]++
		if possible != (len(conflicts) == 0) {
			t.Fatalf("seed %d: keys %v are named", seed, conflicts)
		}

		left := len(events)
		for p := range s.events { // compaction may take records once the waits are known
			if len(s.events[p]) > 0 && seed%2 == 0 {
				i := random.IntN(len(s.events[p]))
				s.events[p], left = slices.Delete(s.events[p], i, i+1), left-1
			}
		}
		if err := Merge(4, s, s); err != nil || len(s.taken) != left {
			t.Fatalf("seed %d: %d of %d were taken, %v", seed, len(s.taken), left, err)
		}
		for i, later := range s.taken {
			for _, earlier := range s.taken[:i] {
				samePartition := earlier.Partition == later.Partition
				if samePartition && earlier.Offset > later.Offset ||
					!samePartition && earlier.Key == later.Key && !conflicts[later.Key] && earlier.Timestamp > later.Timestamp {
					t.Fatalf("seed %d: %+v came before %+v", seed, earlier, later)
				}
			}
		}
	}
	if min(outcomes[true], outcomes[false]) < 500 {
		t.Errorf("too few cases of one kind: %v", outcomes)
	}
}

func TestPartitionsInOrderAreMergedByTime(t *testing.T) {
	random, events := rand.New(rand.NewPCG(1, 1)), make([]Event, 5000)
	for i := range events {
		events[i] = Event{Key: uint64(i + 1), Stamp: Stamp{Partition: random.IntN(1 + random.IntN(100)), Timestamp: int64(i / 3)}}
	}
	s, _ := plan(t, 100, events)
	err := Merge(100, s, s)
	if err != nil || len(s.taken) != len(events) || !slices.IsSortedFunc(s.taken, func(a, b Event) int { return cmp.Compare(a.Timestamp, b.Timestamp) }) {
		t.Errorf("%d were taken, or not in order of time: %v", len(s.taken), err)
	}
}

func TestOnlyATimeFromTheFutureIsDueAtOnce(t *testing.T) {
	for name, tc := range map[string]struct {
		times  []int64
		future []int64
	}{
		"in order":           {[]int64{1, 2, 3, 900}, nil},
		"a clock ahead":      {[]int64{1, 900, 901, 2, 3, 4, 5}, []int64{900, 901}},
		"an old record last": {[]int64{5, 5, 5, 5, 0}, nil},
	} {
		var clock Clock
		for _, time := range tc.times {
			clock.Add(time)
		}
		clock.Stop()
		if got := slices.DeleteFunc(tc.times, func(time int64) bool { return clock.Time(time) == time }); !slices.Equal(got, tc.future) {
			t.Errorf("%s: %v are due at once", name, got)
		}
	}
}
