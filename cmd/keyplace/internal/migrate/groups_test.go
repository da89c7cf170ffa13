package migrate_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/copier"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/cutover"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/groups"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/verify"
	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
)

// mustCutOver calls whenWaiting if the cut-over waits for a group.
func (r *rig) mustCutOver(whenWaiting func()) {
	r.t.Helper()
	say := func(text string) {
		if strings.Contains(text, "Waiting for these groups") {
			whenWaiting()
		}
	}
	result, err := cutover.Run(r.t.Context(), []migrate.Config{r.Config}, cutover.Options{Copy: r.options, Quiet: time.Millisecond, Say: say})
	if err != nil || !result.Safe {
		r.t.Fatalf("the cut-over gave %+v, %v", result, err)
	}
}

// wantOffset is for group g in the target's first partition.
func (r *rig) wantOffset(want int64) {
	r.t.Helper()
	offsets, err := r.Admin.FetchOffsets(r.t.Context(), "g")
	kafkatest.Check(r.t, err)
	if got, has := offsets.Lookup(r.Into.Name, 0); !has || got.At != want {
		r.t.Errorf("the group has the offsets %v, want %d on %s", offsets.KOffsets(), want, r.Into.Name)
	}
}

// join returns an active member of group g.
func (r *rig) join(topic string) *kgo.Client {
	member := r.Client(kgo.ConsumerGroup("g"), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit())
	kafkatest.Check(r.t, member.PollFetches(r.t.Context()).Err())
	return member
}

// An application's listeners may share a group id, and only the source's has been stopped.
func TestACutoverWaitsForAGroupThatIsActiveOnAnotherTopic(t *testing.T) {
	r := begun(t)
	r.Create("other", 1)
	r.put("other", "0:x@1")
	r.Commit("g", "a", 0, 0)
	r.mustCutOver(r.join("other").Close)
	r.wantOffset(0)
}

func TestTheWayBackLeavesAGroupThatIsBackAlready(t *testing.T) {
	r := begun(t)
	r.Commit("g", "b", 1)
	r.join("a")
	r.turnRound()
	r.mustCutOver(func() { t.Fatal("it waits for the group") })
}

// A broker refuses to describe a topic that the user has no permission on, even if it does not exist.
func TestACutoverNeedsNoPermissionOnTheProgressOfTheWayBack(t *testing.T) {
	r := begun(t)
	r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "b-keyplace-back", Err: kerr.TopicAuthorizationFailed, Count: -1})
	r.Commit("g", "a", 1, 0)
	r.mustCutOver(nil)
	r.wantOffset(1)
}

func TestAGroupWhoseNewOffsetsAreGoneIsMovedAgain(t *testing.T) {
	r := begun(t)
	r.Commit("g", "a", 1, 0)
	r.mustCutOver(nil)
	_, err := r.Admin.DeleteOffsets(t.Context(), "g", kadm.TopicsSet{"b": {0: {}}}) // as when they expire
	kafkatest.Check(t, err)
	r.mustCutOver(nil)
	r.wantOffset(1)
}

func TestAGroupDoesNotTakeTheOffsetsOfAnotherName(t *testing.T) {
	r := begun(t)
	r.Commit("g", "a", 0, 0)
	r.mustCutOver(nil)
	r.Commit("stranger", "b", 1)
	mover, err := groups.Open(t.Context(), []migrate.Config{r.Config})
	kafkatest.Check(t, err)
	standings, err := mover.Standings(t.Context(), []string{"g"}, "stranger")
	kafkatest.Check(t, err)
	if move, err := mover.Move(t.Context(), standings[0], false); err == nil {
		t.Errorf("it has not read offset 0, but got %+v", move)
	}
}

func TestAGroupThatBeganOnTheTargetGoesBackAndForward(t *testing.T) {
	r := begun(t)
	r.put("b", "0:d@2")
	r.Commit("g", "b", 1)
	r.turnRound()
	r.mustCutOver(nil)
	r.Commit("g", "a", 2, 0)
	r.turnRound()
	r.mustCutOver(nil)
	r.wantOffset(2)
}

func TestAGroupMissesNoRecordThatCameBackBehindAnOpenTransaction(t *testing.T) {
	r := begun(t)
	r.put("b", "0:d@2")
	r.Transactor("a").Write(r.parse("0:open@3")...)
	r.turnRound()
	r.mustCopy()
	r.turnRound()
	r.Commit("g", "a", 1, 0)
	_, err := copier.Together(t.Context(), []migrate.Config{r.Config}, r.options, nil, func(context.Context) error {
		_, err := r.move("g")
		return err
	})
	kafkatest.Check(t, err)
	r.wantOffset(1)
}

// It has read nothing of a, and was started on b too early, at the end.
func TestTheWayBackDoesNotPassOnWhatAGroupSkippedInTheNewTopic(t *testing.T) {
	r := begun(t)
	r.Commit("g", "a", 0, 0)
	r.Commit("g", "b", 1)
	r.put("b", "0:d@2")
	r.turnRound()
	r.mustCutOver(r.join("b").Close)
	r.wantOffset(0)
	r.turnRound()
	if move, err := r.move("g"); err == nil {
		t.Errorf("it has not read offset 0, but got %+v", move)
	}
}

// A cut-over invites producers to switch, and may then wait long for a group.
func TestACutoverVerifiesWhatWasWrittenWhileItWaitedForAGroup(t *testing.T) {
	r := newRig(t, 1)
	r.Placement = core.Java.At(3)
	r.put("a", "0:k@1")
	member := r.join("a")
	say := func(text string) {
		if strings.Contains(text, "Waiting for these groups") {
			r.put("b", "1:1@2") // Java puts "1" in partition 0 of 3
			member.Close()
		}
	}
	result, err := cutover.Run(t.Context(), []migrate.Config{r.Config}, cutover.Options{Copy: r.options, Quiet: time.Millisecond, Say: say})
	if err != nil || result.Safe || result.Topics[0].Verified.Faults[verify.Misplaced] != 1 {
		t.Errorf("the cut-over gave %+v, %v", result, err)
	}
}

// The new topic still has a copy that the group has not read, but the old one has lost its original.
func TestTheWayBackRefusesToSkipWhatTheOldTopicHasLost(t *testing.T) {
	for retention, wantRefusal := range map[string]bool{"-1": true, "60000": false} { // the record is an hour old
		t.Run(retention, func(t *testing.T) {
			r := begun(t, "retention.ms="+retention)
			r.Commit("g", "a", 0, 0)
			_, err := r.move("g")
			kafkatest.Check(t, err)
			_, err = r.Admin.DeleteRecords(t.Context(), kadm.Offsets{"a": {0: {Topic: "a", At: 1}}})
			kafkatest.Check(t, err)
			r.turnRound()
			r.mustCopy()
			move, err := r.move("g")
			if refused := err != nil && strings.Contains(err.Error(), "unread records"); refused != wantRefusal {
				t.Errorf("got %+v, %v", move, err)
			}
		})
	}
}
