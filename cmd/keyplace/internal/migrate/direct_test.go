package migrate_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/copier"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/verify"
	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
)

func begun(t *testing.T, settings ...string) *rig {
	r := newRig(t, 2, settings...)
	r.put("a", "0:k@1")
	r.mustCopy()
	return r
}

func TestACompactedTargetLeavesOutALateRecord(t *testing.T) {
	r := begun(t, "cleanup.policy=compact")
	r.put("b", "0:k@5 0:j@5")
	r.wantVerified()
	r.put("a", "0:k@3 1:j@7")
	r.options.DryRun = true
	dry := r.mustCopy()
	r.options.DryRun = false
	if copied := r.mustCopy(); copied.LeftOut != 1 || copied.Records != 1 || dry.LeftOut != 1 || dry.Records != 1 {
		t.Errorf("got %+v, after the dry run %+v", copied, dry)
	}
	r.wantValues("k", "1 5")
	r.wantValues("j", "5 7")
	if verified := r.verify(true); !verified.OK() || verified.SourceRecords != 2 {
		t.Errorf("got %+v", verified)
	}
	r.wantVerified()
}

func TestALateRecordStopsACopyThatKeepsHistory(t *testing.T) {
	r := begun(t)
	r.put("b", "0:k@5")
	r.put("a", "0:other@2 0:k@3")
	if copied, err := r.copy(); err != nil || !copied.Stopped || string(copied.Examples[0].Key) != "k" {
		t.Errorf("got %+v, %v", copied, err)
	}
	r.wantValues("", "1 5")
	r.AnyOrder = true
	r.mustCopy()
	r.wantValues("", "1 5 2 3")
	r.wantVerified()
	r.AnyOrder = false
	r.wantFault(verify.Reordered)
}

func TestADirectWriteDuringALongCopyIsSeenInTime(t *testing.T) {
	r := begun(t, "cleanup.policy=compact")
	r.put("a", "0:x@2 0:y@3 0:k@4")
	r.options.Rate = 19 // a record a round
	r.onWrite(func(*kmsg.ProduceRequest) (kmsg.Response, error, bool) {
		r.Fake.SleepControl(func() { r.put("b", "0:k@5") })
		return nil, nil, false
	})
	if copied := r.mustCopy(); copied.LeftOut != 1 {
		t.Errorf("got %+v", copied)
	}
	r.wantValues("k", "1 5")
}

func TestALostRaceIsNamedOnce(t *testing.T) {
	for _, crash := range []bool{false, true} {
		t.Run(fmt.Sprint("crash=", crash), func(t *testing.T) {
			r := begun(t, "cleanup.policy=compact")
			r.wantVerified()
			r.put("a", "0:k@3 0:innocent@3")
			if crash {
				late := r.stall()
				r.put("b", "0:k@5")
				r.deliver(late)
			} else {
				r.onWrite(func(*kmsg.ProduceRequest) (kmsg.Response, error, bool) {
					r.Fake.SleepControl(func() { r.put("b", "0:k@5") })
					return nil, nil, false
				})
			}
			var told []copier.Conflict
			r.options.OnConflicts = func(conflicts []copier.Conflict) error { told = append(told, conflicts...); return nil }
			if copied, err := r.copy(); err != nil || !copied.Stopped || len(told) != 1 || string(told[0].Key) != "k" || !told[0].Written {
				t.Fatalf("got %+v, %v, and was told of %+v", copied, err, told)
			}
			r.mustCopy()
			r.wantValues("k", "1 5 3")
			if verified := r.verify(true); verified.Faults[verify.Reordered] != 1 {
				t.Errorf("got %+v", verified)
			}
			r.put("b", "0:k@6")
			r.wantVerified()
		})
	}
}

func TestOnlyACommittedDirectWriteMakesARecordLate(t *testing.T) {
	for how, want := range map[kgo.TransactionEndTry]string{kgo.TryCommit: "1 5", kgo.TryAbort: "1 3"} {
		t.Run(want, func(t *testing.T) {
			r := begun(t, "cleanup.policy=compact")
			open := r.Transactor("b").Write(r.parse("0:k@5")...)
			r.put("a", "0:k@3")
			r.during("waiting for a transaction in the target", func() { open.End(how) })
			r.mustCopy()
			r.wantValues("k", want)
			r.wantVerified()
		})
	}
}

func TestAGroupMissesNoDirectWriteInEitherDirection(t *testing.T) {
	r := begun(t)
	r.put("b", "0:d@2")
	r.put("a", "1:s@3")
	r.mustCopy() // b has k, d and s
	r.Commit("g", "a", 1, 1)
	if move, err := r.move("g"); err != nil || move.Offsets["b"][0] != 1 || move.Replayed != 1 {
		t.Fatalf("forward: got %+v, %v", move, err)
	}

	r.put("b", "0:e@4")
	r.put("a", "1:uncopied@5")
	r.Commit("g", "b", 3) // it has not read e
	r.Commit("late", "b", 0)
	r.Config = r.Reversed(core.Java.At(1))
	r.mustCopy() // partition 0 of a has k, d and e, and partition 1 has s and the uncopied one
	r.wantVerified()
	for group, want := range map[string]string{"g": "[2 1]", "late": "[0 0]"} {
		if move, err := r.move(group); err != nil || fmt.Sprint(move.Offsets["a"]) != want {
			t.Errorf("back: %s got %+v, %v, want %s", group, move, err, want)
		}
	}
}

func TestAnExpiredDirectTombstoneBlocksTheWayBack(t *testing.T) {
	r := begun(t, "cleanup.policy=compact", "delete.retention.ms=1")
	r.Write("b", &kgo.Record{Key: []byte("k"), Timestamp: anHourAgo})
	r.put("b", "0:z@9")
	r.Fake.Compact()
	r.Config = r.Reversed(core.Java.At(2))
	r.wantRefused("a tombstone may have gone")
}

func TestFollowingSurvivesASourceThatGrows(t *testing.T) {
	r := begun(t)
	ctx, interrupt := context.WithCancel(t.Context())
	results, err := copier.Together(ctx, []migrate.Config{r.Config}, r.options, func(int, copier.Result) {}, func(context.Context) error {
		r.Grow("a", 3)
		r.put("a", "2:k@2")
		kafkatest.Eventually(t, "the new partition's record", func() bool { return r.values("k") == "1 2" })
		r.Commit("g", "a", 1, 0, 1)
		if move, err := r.move("g"); err != nil || move.Offsets["b"][0] != 2 {
			t.Errorf("moving a group gave %+v, %v", move, err)
		}
		r.put("a", "1:k@3")
		interrupt()
		return nil
	})
	if err != nil || results[0].Records != 2 {
		t.Errorf("got %+v, %v", results, err)
	}
	r.wantVerified()
}

// A transactional application nearly always has a transaction open.
func TestARecordThatIsLateAlreadyWaitsForNoTransaction(t *testing.T) {
	r := begun(t)
	r.put("b", "0:k@5")
	r.Transactor("b").Write(r.parse("0:k@6")...)
	r.put("a", "0:k@3")
	r.AnyOrder = true
	ctx, giveUp := context.WithCancel(t.Context())
	r.during("waiting for a transaction in the target", giveUp)
	if copied, err := r.copyWithin(ctx); err != nil || copied.Records != 1 {
		t.Errorf("got %+v, %v", copied, err)
	}
}

func TestAKeyThatTheSchemeSpreadsIsNeverLate(t *testing.T) {
	r := newRig(t, 1)
	r.Placement = core.Librdkafka.At(1)
	r.Write("a", &kgo.Record{Key: []byte{}, Timestamp: anHourAgo})
	r.onWrite(func(*kmsg.ProduceRequest) (kmsg.Response, error, bool) {
		r.Fake.SleepControl(func() { r.Write("b", &kgo.Record{Key: []byte{}}) })
		return nil, nil, false
	})
	r.mustCopy()
	r.wantVerified()
}

func TestACopyThatDiedHasForgottenADirectTombstone(t *testing.T) {
	r := begun(t, "cleanup.policy=compact", "delete.retention.ms=1")
	r.put("a", "0:x@2 0:k@3")
	r.Write("b", &kgo.Record{Key: []byte("k"), Timestamp: anHourAgo.Add(5 * time.Second)})
	r.put("b", "0:z@6")
	r.stall() // it has read past the tombstone
	r.Fake.Compact()
	r.wantRefused("a late record would bring its key back")
}
