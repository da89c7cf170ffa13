package migrate_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/verify"
	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
)

func TestTheTargetIsInOrderOfTimeAndALaggingGroupReplaysLittle(t *testing.T) {
	r := newRig(t, 6)
	r.Placement, r.Memory = core.Java.At(5), 1<<20 // so that queues overflow into their file
	records, ends := make([]*kgo.Record, 12_000), make([]int64, 6)
	for i := range records {
		key := fmt.Append(nil, i)
		records[i] = &kgo.Record{Key: key, Value: bytes.Repeat(key, 20), Partition: kafkatest.JavaPartition(key, 6), Timestamp: anHourAgo.Add(time.Duration(i) * time.Millisecond)}
		ends[records[i].Partition]++
	}
	future := anHourAgo.Add(24 * time.Hour).UnixMilli()
	records[10].Timestamp = time.UnixMilli(future) // it must not hold its partition back
	r.Write("a", records...)
	r.mustCopy()
	newest := make([]int64, 5)
	for _, record := range r.Read("b") {
		if millis := record.Timestamp.UnixMilli(); millis < newest[record.Partition] {
			t.Fatalf("time runs backwards at partition %d, offset %d", record.Partition, record.Offset)
		} else if millis != future {
			newest[record.Partition] = millis
		}
	}
	r.wantVerified()

	for p := range ends {
		ends[p] -= 20
	}
	r.Commit("g", "a", ends...)
	if move, err := r.move("g"); err != nil || move.Unread != 120 || move.Replayed > 100 {
		t.Errorf("got %+v, %v", move, err)
	}
}

func TestTheManualsExamplesOfOrder(t *testing.T) {
	const refused = ""
	for source, want := range map[string]string{
		"0:a@10 0:b@40 1:b@20 1:a@30": "10 20 30 40",
		"0:a@30 1:b@50 1:a@10 1:c@60": "50 10 30 60",
		"0:a@30 0:b@20 1:b@40 1:a@10": refused,
		"0:a@10 1:a@10":               "10 10", // they are identical
	} {
		t.Run(source, func(t *testing.T) {
			r := newRig(t, 2)
			r.put("a", source)
			copied, err := r.copy()
			if err != nil || copied.Stopped != (want == refused) {
				t.Fatalf("got %+v, %v", copied, err)
			}
			if want != refused {
				r.wantValues("", want)
			}
		})
	}
}

func TestOnlyWhatWouldOvertakeIsDeferred(t *testing.T) {
	r := newRig(t, 3)
	r.put("a", "1:far@9000 1:x@3 2:y@3")
	open := r.Transactor("a").Write(r.parse("0:k@1")...)
	r.put("a", "1:k@2 1:j@4 2:j@5") // j is behind k
	if first := r.mustCopy(); first.Records != 3 || first.Deferred != 3 {
		t.Errorf("the first run gave %+v", first)
	}
	open.End(kgo.TryCommit)
	if second := r.mustCopy(); second.Records != 4 || second.SplitKeys != 2 {
		t.Errorf("the second run gave %+v", second)
	}
}

func TestSplitKeysKeepTheirOrderThroughACrash(t *testing.T) {
	for seed := range uint64(12) {
		t.Run("", func(t *testing.T) {
			random, r := rand.New(rand.NewPCG(seed, 0)), newRig(t, 4)
			clocks, want := random.Perm(5), make([][]string, 5)
			for i := range 20 { // each key has a clock of its own
				key := random.IntN(len(clocks))
				r.put("a", fmt.Sprintf("%d:%d@%d", random.IntN(4), key, clocks[key]*100+i))
				want[key] = append(want[key], fmt.Sprint(clocks[key]*100+i))
			}
			r.options.Rate = 10 * (1 + random.IntN(20))
			r.stall()
			r.options.Rate = 0
			r.mustCopy()
			for key, values := range want {
				r.wantValues(fmt.Sprint(key), strings.Join(values, " "))
			}
		})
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
	if copied := r.mustCopy(); copied.Records != 9 {
		t.Errorf("%d records were copied", copied.Records)
	}
	r.wantValues("k", "10 20")
}

func TestARoutingKeyKeepsItsOrderAcrossItsKeys(t *testing.T) {
	r := newRig(t, 2)
	r.Placement = core.MustParse("java/before(/)@1")
	// By time alone, t/b@2 would go before t/a@1, which is behind a newer record. u/a and u/b tie.
	r.put("a", "0:z/a@5 0:t/a@1 0:u/a@6 1:t/b@2 1:u/b@6")
	r.mustCopy()
	r.wantValues("", "5 1 2 6 6")
	r.wantVerified()
	r.tamper(func(records []*kgo.Record) []*kgo.Record {
		slices.Reverse(records[1:3])
		return records
	})
	r.wantFault(verify.Reordered)
}

func TestAHeaderCanRouteTheCopy(t *testing.T) {
	r := newRig(t, 1)
	r.Placement = core.MustParse("spark/header(id):bigint@4")
	for i, record := range r.parse("0:k@1 0:k@2 0:k@3") {
		record.Headers = []kgo.RecordHeader{{Key: "id", Value: fmt.Append(nil, i+1)}}
		r.Write("a", record)
	}
	r.mustCopy()
	r.wantVerified()
	for _, record := range r.Read("b") {
		if want := map[string]int32{"1": 1, "2": 0, "3": 3}[string(record.Value)]; record.Partition != want { // Spark's buckets
			t.Errorf("id %s is in partition %d", record.Value, record.Partition)
		}
	}
}
