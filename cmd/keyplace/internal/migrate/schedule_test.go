package migrate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

type event struct{ key, partition, time int }

// canBeOrdered takes any partition's first event that is older than the rest of
// its key's in other partitions, until none is left or none can go.
func canBeOrdered(events []event) bool {
	for i, e := range events {
		behind := slices.ContainsFunc(events[:i], func(other event) bool { return other.partition == e.partition })
		if !behind && !slices.ContainsFunc(events, func(other event) bool {
			return other.key == e.key && other.partition != e.partition && other.time < e.time
		}) {
			return canBeOrdered(slices.Delete(slices.Clone(events), i, i+1))
		}
	}
	return len(events) == 0
}

func TestACopyStopsOnlyIfNoOrderExists(t *testing.T) {
	outcomes := map[bool]int{}
	for seed := range uint64(120) {
		t.Run("", func(t *testing.T) {
			random, r := rand.New(rand.NewPCG(seed, 0)), newRig(t, 4)
			clocks, events := random.Perm(5), make([]event, 20)
			for i := range events { // each key has a clock of its own
				key := random.IntN(len(clocks))
				events[i] = event{key, random.IntN(4), clocks[key]*100 + i}
			}
			for range seed % 3 {
				i := random.IntN(len(events) - 8)
				events[i], events[i+8] = events[i+8], events[i]
			}
			for _, e := range events {
				r.put("a", fmt.Sprintf("%d:%d@%d", e.partition, e.key, e.time))
			}
			possible := canBeOrdered(events)
			if outcomes[possible]++; possible {
				r.stall(10 * (1 + random.IntN(len(events))))
			}
			r.AnyOrder = !possible
			copied, err := r.copy()
			if err != nil || copied.Records != int64(len(events)) || possible != (copied.Conflicts == 0) {
				t.Fatalf("%v gave %+v, %v", events, copied, err)
			}
			for key := range clocks {
				if !slices.ContainsFunc(copied.Examples, func(c Conflict) bool { return string(c.Key) == fmt.Sprint(key) }) {
					wantInOrder(t, events, r.copies(fmt.Sprint(key)))
				}
			}
		})
	}
	if min(outcomes[true], outcomes[false]) < 20 {
		t.Errorf("too few cases of one kind: %v", outcomes)
	}
}

func wantInOrder(t *testing.T, events []event, times string) {
	var places []int
	for time := range strings.FieldsSeq(times) {
		later := slices.IndexFunc(events, func(e event) bool { return fmt.Sprint(e.time) == time })
		for _, earlier := range places {
			if a, b := events[earlier], events[later]; a.partition == b.partition && earlier >= later || a.partition != b.partition && a.time > b.time {
				t.Errorf("%v gave a key the order %s", events, times)
			}
		}
		places = append(places, later)
	}
}

func TestCompactionDuringACopyReordersNothing(t *testing.T) {
	r := newRig(t, 3, "cleanup.policy=compact")
	// By the timestamps of the partitions' first records, only y@100 keeps k@20 behind k@10.
	r.put("a", "2:x@0 2:y@0 0:x@50 0:k@10 0:a@200 1:b@0 1:y@100 1:k@20 1:y@110 1:c@200")
	r.Progress = func(stage string, done, total int64) {
		if stage == "checking the order" && done == total {
			r.Fake.Compact()
		}
	}
	copied, err := r.copy()
	kafkatest.Check(t, err)
	if got := r.copies("k"); got != "10 20" || copied.Records != 9 {
		t.Errorf("k has %s, among %d records", got, copied.Records)
	}
}
