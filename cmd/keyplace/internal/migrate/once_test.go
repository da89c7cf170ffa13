package migrate_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/cutover"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/verify"
	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

func TestACopyThatRunsOutOfTimeLosesNothing(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@1 0:b@2 0:c@3")
	soon, cancel := context.WithTimeout(t.Context(), 900*time.Millisecond)
	defer cancel()
	r.options.Rate = 1
	if _, err := r.copyWithin(soon); err == nil {
		t.Error("three records at one a second were copied within a second")
	}
	r.options.Rate = 0
	r.mustCopy()
	r.wantValues("", "1 2 3")
}

// The leader has appended the batch, but a follower has stalled. By the time that
// it has caught up, the broker has forgotten the producer.
func TestABatchAboveTheHighWatermarkIsNotSentAgain(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@1 0:b@2")
	var hidden atomic.Pointer[kmsg.ProduceRequest]
	r.onWrite(func(request *kmsg.ProduceRequest) (kmsg.Response, error, bool) {
		hidden.Store(request)
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.RequestTimedOut.Code}}}}
		return response, nil, true
	})
	replicated := make(chan struct{})
	r.Fake.ControlKey(int16(kmsg.OffsetForLeaderEpoch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		time.AfterFunc(200*time.Millisecond, func() {
			r.deliverForgotten(hidden.Load())
			close(replicated)
		})
		response := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		response.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 2}}}}
		return response, nil, true
	})
	r.mustCopy()
	select {
	case <-replicated:
	case <-time.After(10 * time.Second):
		t.Fatal("the copy never asked where the leader's log ends")
	}
	r.wantValues("", "1 2")
}

func TestEveryCommandNamesAStrayBatch(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@1 0:b@2")
	late := r.stall()
	r.mustCopy()
	r.wantVerified()
	r.Commit("g", "a", 2)
	r.deliver(late)
	r.wantValues("", "1 2") // the broker still knows the producer
	r.deliverForgotten(late)

	_, copyErr := r.copy()
	_, moveErr := r.move("g")
	statuses, err := cutover.Statuses(t.Context(), []migrate.Config{r.Config})
	kafkatest.Check(t, err)
	_, cutoverErr := cutover.Run(t.Context(), []migrate.Config{r.Config}, cutover.Options{Copy: r.options, Say: func(string) {}})
	for command, err := range map[string]error{"copy": copyErr, "groups": moveErr, "status": statuses[0].Problem, "cutover": cutoverErr} {
		if stray, found := errors.AsType[*migrate.Stray](err); !found || stray.Offset != 2 || stray.Records != 2 {
			t.Errorf("%s gave %v", command, err)
		}
	}
	for _, onlyNew := range []bool{true, false} {
		if verified := r.verify(onlyNew); verified.Faults[verify.Stray] != 2 || verified.Faults[verify.Doubled] != 2 {
			t.Errorf("verify gave %+v", verified)
		}
	}
}

func TestAStaleBatchDoesNotPassForANewOne(t *testing.T) {
	r := newRig(t, 1, "cleanup.policy=compact")
	r.put("a", "0:a@0")
	r.mustCopy()
	r.put("a", "0:k@1 0:k@2")
	late := r.stall()
	r.put("a", "0:k@3 0:z@4")
	r.Fake.Compact() // nothing is left of the stalled round, so no batch takes its sequence numbers
	r.onWrite(func(*kmsg.ProduceRequest) (kmsg.Response, error, bool) {
		r.Fake.SleepControl(func() { r.deliver(late) })
		return nil, nil, false
	})
	r.wantRefused("stray batch")
	r.wantRefused("stray batch")
}

func TestADirectWriteDoesNotPassForALostBatch(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:k@1")
	r.onWrite(func(*kmsg.ProduceRequest) (kmsg.Response, error, bool) {
		r.Fake.SleepControl(func() { r.put("b", "0:x@2") })
		return nil, errHangUp, true
	})
	r.mustCopy()
	r.wantValues("", "2 1")
}

func TestALateBatchIsNoRivalOfItself(t *testing.T) {
	r := newRig(t, 2)
	r.put("a", "0:k@1 1:k@2")
	late := r.stall()
	r.during("checking", func() { r.deliver(late) })
	r.mustCopy()
	r.wantValues("k", "1 2")
}

func TestABatchThatRetentionTookAtOnceIsNotSentAgain(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@-999999 0:b@-999998")
	r.deliverForgotten(r.stall())
	kafkatest.Check(t, r.Fake.DeleteRecords("b", 0, 2))
	if copied := r.mustCopy(); copied.Records != 0 {
		t.Errorf("%d records were copied again", copied.Records)
	}
}

func TestABrokerThatDisownsTheProducerGetsANewEpoch(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@1")
	r.mustCopy()
	r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "b", Err: kerr.UnknownProducerID})
	for _, record := range []string{"0:b@2", "0:c@3"} {
		r.put("a", record)
		r.mustCopy()
	}
	r.wantValues("", "1 2 3")
}

func (r *rig) claim(lease time.Duration) *journal.Journal {
	progress, err := r.Journal().Open(r.t.Context())
	kafkatest.Check(r.t, err)
	j, _, err := journal.Claim(r.t.Context(), progress, lease, func() {})
	kafkatest.Check(r.t, err)
	return j
}

func TestADeadCopysLastEntryIsNoSignOfLife(t *testing.T) {
	r := newRig(t, 1)
	r.mustCopy()
	dead := r.claim(time.Second)
	dead.Close(t.Context(), false)
	r.during("waiting for the last copy's lease", func() { kafkatest.Check(t, dead.Renew(t.Context())) })
	r.mustCopy()
	if dead.HasTimeLeft() || !errors.Is(dead.Renew(t.Context()), journal.ErrTakenOver) {
		t.Error("it may still write after its successor has")
	}
}

// The entry was on its way, or not yet replicated, when the successor read the progress.
func TestADeadCopysLastEntryMayBeatTheClaim(t *testing.T) {
	r := newRig(t, 1)
	r.mustCopy()
	dead := r.claim(100 * time.Millisecond)
	dead.Close(t.Context(), false)
	r.put("a", "0:a@1")
	late, first := make(chan error, 1), true
	r.Fake.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		if first {
			first = false
			r.Fake.SleepControl(func() { late <- dead.Renew(t.Context()) })
		}
		return nil, nil, false
	})
	r.mustCopy()
	kafkatest.Check(t, <-late)
	r.wantValues("", "1")
}

func TestNotesSurviveARunningCopy(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@1")
	r.mustCopy()
	owner := r.claim(time.Minute)
	r.wantVerified()
	for range 3 {
		kafkatest.Check(t, owner.Renew(t.Context()))
	}
	owner.Close(t.Context(), true)
	if verified := r.verify(true); !verified.OnlyNew || verified.SourceRecords != 0 {
		t.Errorf("got %+v", verified)
	}
}

func TestADeletedDirectWriteDoesNotPassForALostBatch(t *testing.T) {
	r := begun(t)
	r.put("a", "0:lost@2")
	r.stall()
	r.put("b", "0:x@-999999 0:y@3")
	kafkatest.Check(t, r.Fake.DeleteRecords("b", 0, 2))
	r.wantRefused("whether the last batch arrived")
}
