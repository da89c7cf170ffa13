package migrate

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

func record(partition int32, key int, millis int64) *kgo.Record {
	return &kgo.Record{Partition: partition, Key: fmt.Append(nil, key), Value: fmt.Append(nil, millis), Timestamp: time.UnixMilli(millis)}
}

func TestACopyThatRunsOutOfTimeLosesNothing(t *testing.T) {
	c, config := setUp(t, 1)
	c.Write("a", record(0, 1, 1), record(0, 2, 2), record(0, 3, 3))
	soon, cancel := context.WithTimeout(t.Context(), 900*time.Millisecond)
	defer cancel()
	if _, err := Copy(soon, config, CopyOptions{Rate: 1, Lease: time.Second}); err == nil {
		t.Error("three records at one a second were copied within a second")
	}
	_, err := Copy(t.Context(), config, CopyOptions{Lease: time.Second})
	if got := len(c.Read("b")); got != 3 || err != nil {
		t.Errorf("the target has %d records, after %v", got, err)
	}
}

func TestOnlyWhatWouldOvertakeIsDeferred(t *testing.T) {
	c, config := setUp(t, 3)
	c.Write("a", record(1, 9, 9_000_000), record(1, 8, 3000), record(2, 7, 3000))
	open := c.Transactor("a").Write(record(0, 1, 1000))
	c.Write("a", record(1, 1, 2000), record(1, 2, 4000), record(2, 2, 5000)) // key 2 is behind key 1
	first, err := Copy(t.Context(), config, CopyOptions{Lease: time.Second})
	if first.Records != 3 || first.Deferred != 3 || err != nil {
		t.Errorf("the first run gave %+v, %v", first, err)
	}
	open.End(kgo.TryCommit)
	if second, err := Copy(t.Context(), config, CopyOptions{Lease: time.Second}); second.Records != 4 || second.SplitKeys != 2 || err != nil {
		t.Errorf("the second run gave %+v, %v", second, err)
	}
}

func wantRefused(t *testing.T, r *rig) {
	t.Helper()
	for range 2 { // by this run, and by the next
		if _, err := r.copy(); err == nil || !strings.Contains(err.Error(), "did not write") {
			t.Errorf("the copy gave %v", err)
		}
	}
}

func TestAStaleBatchDoesNotPassForANewOne(t *testing.T) {
	r := newRig(t, 1, "cleanup.policy=compact")
	r.put("a", "0:a@0")
	r.mustCopy()
	r.put("a", "0:k@1 0:k@2")
	deliver := r.stall(0)
	r.put("a", "0:k@3 0:z@4")
	r.Fake.Compact() // nothing is left of the stalled round, so the next takes its offsets
	r.during("copying", deliver)
	wantRefused(t, r)
}

func TestAForeignRecordDoesNotPassForALostBatch(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:k@1")
	r.during("copying", func() {
		r.put("b", "0:x@2")
		r.loseWrite(func(kmsg.Request) {})
	})
	wantRefused(t, r)
}

func TestALateBatchIsNoRivalOfItself(t *testing.T) {
	r := newRig(t, 2)
	r.put("a", "0:k@1 1:k@2")
	r.during("checking", r.stall(0))
	if r.mustCopy(); r.copies("k") != "1 2" {
		t.Errorf("k has %s", r.copies("k"))
	}
}

func TestADeadCopysLastEntryIsNoSignOfLife(t *testing.T) {
	r := newRig(t, 1)
	r.mustCopy()
	progress, err := r.Config.Cluster.Open(t.Context(), journalName("b"))
	kafkatest.Check(t, err)
	dead, err := claim(t.Context(), r.Config.Cluster, progress, 300*time.Millisecond, func() {})
	kafkatest.Check(t, err)
	r.during("waiting for the last copy's lease", func() { kafkatest.Check(t, dead.update(t.Context(), func(*entry) {})) })
	r.mustCopy()
}
