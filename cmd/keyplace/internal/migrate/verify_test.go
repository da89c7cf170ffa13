package migrate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/verify"
	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

// tamper makes the target an edited copy of a good one.
func (r *rig) tamper(edit func([]*kgo.Record) []*kgo.Record) {
	r.mustCopy()
	r.Create("c", 1)
	r.Write("c", edit(r.Read("b"))...)
	r.Into.Name = "c"
}

func without(value string) func([]*kgo.Record) []*kgo.Record {
	return func(records []*kgo.Record) []*kgo.Record {
		return slices.DeleteFunc(records, func(r *kgo.Record) bool { return string(r.Value) == value })
	}
}

func TestRetentionExcusesNoGapInTheMiddle(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@-999999 0:b@0 0:c@-888888 0:d@1") // a and c are older than a week
	r.tamper(without("-888888"))
	kafkatest.Check(t, r.Fake.DeleteRecords("a", 0, 1)) // so that the count alone would excuse c
	kafkatest.Check(t, r.Fake.DeleteRecords("c", 0, 1))
	r.wantFault(verify.Dropped)
}

func TestRetentionExcusesNoMoreThanItRemoved(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@-999999 0:b@-888888 0:c@0")
	r.tamper(without("-888888"))
	kafkatest.Check(t, r.Fake.DeleteRecords("c", 0, 1))
	r.wantFault(verify.Dropped)
}

func TestRetentionExcusesNoOldValueAtTheEnd(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:k@1 0:k@2")
	r.tamper(func(records []*kgo.Record) []*kgo.Record { return append(records, records[0]) })
	kafkatest.Check(t, r.Fake.DeleteRecords("a", 0, 1))
	r.wantFault(verify.Reordered)
}

func TestAnyOrderExcusesNoDroppedValue(t *testing.T) {
	r := newRig(t, 2, "cleanup.policy=compact")
	r.put("a", "0:k@1 1:k@2 1:z@3")
	r.tamper(without("2"))
	r.AnyOrder = true
	r.wantFault(verify.Dropped)
}

func TestATieIsAlwaysADifference(t *testing.T) {
	r := newRig(t, 2, "cleanup.policy=compact")
	r.put("a", "0:k@0")
	r.Write("a", &kgo.Record{Partition: 1, Key: []byte("k"), Value: []byte("other"), Timestamp: anHourAgo})
	r.AnyOrder = true
	r.mustCopy()
	r.AnyOrder = false
	for range 20 {
		r.wantFault(verify.Stale)
	}
}

func TestATargetCompactedAtItsStartIsNotBehind(t *testing.T) {
	r := newRig(t, 2, "cleanup.policy=compact")
	for _, record := range []string{"0:k@0", "1:k@1", "1:z@2"} {
		r.put("a", record)
		r.mustCopy()
	}
	r.Fake.Compact()
	if verified := r.verify(false); !verified.OK() || verified.TargetRecords != 2 {
		t.Errorf("got %+v", verified)
	}
}

func TestAnUncopiedOlderRecordIsNotTakenForASupersededOne(t *testing.T) {
	r := newRig(t, 2, "cleanup.policy=compact")
	for _, record := range []string{"0:k@5", "0:k@6", "0:z@7"} {
		r.put("a", record)
		r.mustCopy()
	}
	r.Fake.Compact()
	r.put("a", "1:k@1")
	if verified := r.verify(false); verified.Uncopied != 1 {
		t.Errorf("got %+v", verified)
	}
}

func TestAnIncrementalPassReadsOnlyWhatIsNewButKnowsTheOrder(t *testing.T) {
	r := newRig(t, 2)
	r.put("a", "0:old@1 0:k@5")
	r.mustCopy()
	r.wantVerified()
	r.put("a", "1:k@3")
	r.AnyOrder = true
	r.mustCopy()
	r.AnyOrder = false
	if verified := r.verify(true); verified.SourceRecords != 1 || verified.TargetRecords != 1 || verified.Faults[verify.Reordered] != 1 {
		t.Errorf("got %+v", verified)
	}
}

func TestAPlainVerifyTrustsNoEarlierPass(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@1 0:b@2")
	r.mustCopy()
	r.wantVerified()
	kafkatest.Check(t, r.Fake.DeleteRecords("b", 0, 1))
	r.wantFault(verify.Dropped)
}

func TestRetentionDuringAVerifyIsNoDifference(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@-999999 0:b@-999998 0:c@0")
	r.mustCopy()
	r.during("reading the target", func() { kafkatest.Check(t, r.Fake.DeleteRecords("a", 0, 1)) })
	r.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.FetchRequest).Topics[0].TopicID == r.Fake.TopicInfo("b").TopicID {
			_ = r.Fake.DeleteRecords("b", 0, 2)
		}
		return nil, nil, false
	})
	if verified := r.verify(false); !verified.OK() || verified.Expired != 1 {
		t.Errorf("got %+v", verified)
	}
}

func TestAnIncrementalPassSeesWhatTheTargetHasLostSince(t *testing.T) {
	for kept, start := range map[string]int64{"some": 1, "none": 2} {
		t.Run(kept, func(t *testing.T) {
			r := newRig(t, 1)
			r.put("a", "0:a@1 0:b@1")
			r.mustCopy()
			r.wantVerified()
			kafkatest.Check(t, r.Fake.DeleteRecords("b", 0, start)) // as its retention.bytes would
			if verified := r.verify(true); verified.Faults[verify.Dropped] != start {
				t.Errorf("got %+v", verified)
			}
		})
	}
}

func TestRetentionByAgeKeepsAPassIncremental(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@-999999 0:b@1 0:c@1")
	r.mustCopy()
	r.wantVerified()
	kafkatest.Check(t, r.Fake.DeleteRecords("b", 0, 1))
	if verified := r.verify(true); !verified.OK() || !verified.OnlyNew {
		t.Errorf("got %+v", verified)
	}
}

func TestRecordsDeletedBeforeTheyWereCopiedFailAVerify(t *testing.T) {
	r := begun(t)
	r.put("a", "1:lost@2")
	kafkatest.Check(t, r.Fake.DeleteRecords("a", 1, 1))
	if verified, err := verify.Run(t.Context(), r.Config, false); err == nil || !strings.Contains(err.Error(), "before they were copied") {
		t.Errorf("got %+v, %v", verified, err)
	}
}
