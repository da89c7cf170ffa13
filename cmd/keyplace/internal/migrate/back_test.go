package migrate_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/verify"
	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
)

// turnRound gives the rig the opposite migration.
func (r *rig) turnRound() { r.Config = r.Reversed(core.Java.At(1)) }

// Timestamps may be event times. Offsets show which of a key's records was written last.
func TestARecordThatFollowsTheCopyOfAnotherIsNotLate(t *testing.T) {
	for _, policy := range []string{"compact", "delete"} {
		t.Run(policy, func(t *testing.T) {
			r := newRig(t, 1, "cleanup.policy="+policy)
			var history []any
			for _, seconds := range []int{9, 7, 5, 3} { // forward, back, forward and back
				r.put(r.From.Name, fmt.Sprint("0:k@", seconds))
				history = append(history, seconds)
				r.mustCopy()
				r.wantValues("k", fmt.Sprint(history...))
				if verified := r.verify(true); !verified.OK() {
					t.Errorf("got %+v", verified)
				}
				r.wantVerified()
				r.turnRound()
			}
		})
	}
}

func TestCompactionDoesNotMakeARecordLate(t *testing.T) {
	r := begun(t, "cleanup.policy=compact")
	r.put("b", "0:k@0 0:z@2")
	r.Fake.Compact() // the copy of k@1 is gone
	r.turnRound()
	r.mustCopy()
	r.wantValues("k", "1 0")
	r.wantVerified()
}

func TestARecordThatPrecedesTheCopyOfANewerOneIsLate(t *testing.T) {
	r := begun(t, "cleanup.policy=compact")
	r.put("b", "0:copied@2 0:uncopied@2")
	r.put("a", "0:copied@3")
	r.mustCopy()
	r.put("a", "0:uncopied@3")
	r.turnRound()
	if copied := r.mustCopy(); copied.LeftOut != 2 {
		t.Errorf("got %+v", copied)
	}
	r.wantVerified()
}

func TestVerifyFindsALatestValueThatWasTakenForLate(t *testing.T) {
	r := begun(t, "cleanup.policy=compact")
	r.put("b", "0:k@5")
	r.turnRound()
	r.mustCopy()
	r.turnRound()
	r.put("a", "0:k@3")
	wayBackHidden := r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "b-keyplace-back", Err: kerr.UnknownTopicOrPartition, Count: -1})
	if copied := r.mustCopy(); copied.LeftOut != 1 {
		t.Fatalf("got %+v", copied)
	}
	wayBackHidden.Remove()
	r.wantFault(verify.Stale)
}

func TestACopyDoesNotHideAnExpiredDirectTombstoneFromTheWayBack(t *testing.T) {
	r := begun(t, "cleanup.policy=compact", "delete.retention.ms=1")
	r.Write("b", &kgo.Record{Key: []byte("k"), Timestamp: anHourAgo})
	r.put("b", "0:z@9")
	r.Fake.Compact()
	r.mustCopy()
	r.turnRound()
	r.wantRefused("a tombstone may have gone")
}

// This is the way out that several stops name: back, delete the target, and copy again.
func TestASecondWayBackOwesNothingToTheFirst(t *testing.T) {
	r := begun(t)
	for _, direct := range []string{"0:d@2 0:e@3 0:f@4 0:g@5 0:h@6", "0:i@7"} {
		r.put("b", direct)
		r.turnRound()
		r.during("checking", func() { r.put("a", "1:own@0") }) // some producers are back already
		r.mustCopy()
		if verified := r.verify(true); !verified.OK() || verified.OnlyNew {
			t.Errorf("got %+v", verified)
		}
		r.turnRound()
		r.Delete("b")
		r.Cluster = kafkatest.Connect(t, r.Brokers) // the last one's client knows b by its old id
		r.mustCopy()
	}
}

// An application that retries a record may write it again with all its headers, the origin too.
func TestARepublishedRecordIsNotLeftBehind(t *testing.T) {
	for _, turns := range []int{0, 1} { // into the new topic, and after the way back into the old one
		t.Run(fmt.Sprint(turns), func(t *testing.T) {
			r := begun(t)
			for range turns {
				r.put("b", "0:direct@2")
				r.turnRound()
				r.mustCopy()
			}
			copies := r.Read(r.Into.Name)
			r.Write(r.Into.Name, &kgo.Record{Key: []byte("k"), Value: []byte("again"), Headers: copies[len(copies)-1].Headers})
			r.turnRound()
			r.wantRefused("would be left behind")
		})
	}
}

func TestTheWayBackLeavesAStrayBatchBehind(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@1 0:b@2")
	late := r.stall()
	r.mustCopy()
	r.deliverForgotten(late)
	r.put("b", "0:direct@3")
	r.turnRound()
	r.mustCopy()
	r.wantValues("", "1 2 3")
}
