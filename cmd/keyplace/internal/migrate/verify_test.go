package migrate

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

// tamper makes the target an edited copy of a good one.
func (r *rig) tamper(edit func([]*kgo.Record) []*kgo.Record) {
	r.mustCopy()
	r.Create("c", 1)
	r.Write("c", edit(r.Read("b"))...)
	r.Target = "c"
}

func without(value string) func([]*kgo.Record) []*kgo.Record {
	return func(records []*kgo.Record) []*kgo.Record {
		return slices.DeleteFunc(records, func(r *kgo.Record) bool { return string(r.Value) == value })
	}
}

func (r *rig) wantFault(fault Fault) {
	r.t.Helper()
	if verified, err := Verify(r.t.Context(), r.Config); err != nil || verified.Faults[fault] != 1 {
		r.t.Errorf("got %+v, %v, want one key %s", verified, err, fault)
	}
}

func TestRetentionExcusesNoGapInTheMiddle(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@-999999 0:b@0 0:c@-888888 0:d@1") // a and c are older than a week
	r.tamper(without("-888888"))
	kafkatest.Check(t, r.Fake.DeleteRecords("a", 0, 1)) // so that the count alone would excuse c
	kafkatest.Check(t, r.Fake.DeleteRecords("c", 0, 1))
	r.wantFault(Dropped)
}

func TestRetentionExcusesNoMoreThanItRemoved(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@-999999 0:b@-888888 0:c@0")
	r.tamper(without("-888888"))
	kafkatest.Check(t, r.Fake.DeleteRecords("c", 0, 1))
	r.wantFault(Dropped)
}

func TestRetentionExcusesNoOldValueAtTheEnd(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:k@1 0:k@2")
	r.tamper(func(records []*kgo.Record) []*kgo.Record { return append(records, records[0]) })
	kafkatest.Check(t, r.Fake.DeleteRecords("a", 0, 1))
	r.wantFault(Reordered)
}

func TestAnyOrderExcusesNoDroppedValue(t *testing.T) {
	r := newRig(t, 2, "cleanup.policy=compact")
	r.put("a", "0:k@1 1:k@2 1:z@3")
	r.tamper(without("2"))
	r.AnyOrder = true
	r.wantFault(Dropped)
}

func TestATieIsAlwaysADifference(t *testing.T) {
	r := newRig(t, 2, "cleanup.policy=compact")
	r.put("a", "0:k@0")
	r.Write("a", &kgo.Record{Partition: 1, Key: []byte("k"), Value: []byte("other"), Timestamp: anHourAgo})
	r.AnyOrder = true
	r.mustCopy()
	r.AnyOrder = false
	for range 20 {
		r.wantFault(Stale)
	}
}

func TestATargetCompactedAtItsStartIsNotBehind(t *testing.T) {
	r := newRig(t, 2, "cleanup.policy=compact")
	for _, record := range []string{"0:k@0", "1:k@1", "1:z@2"} {
		r.put("a", record)
		r.mustCopy()
	}
	r.Fake.Compact()
	if verified, err := Verify(t.Context(), r.Config); !verified.OK() || verified.TargetRecords != 2 || err != nil {
		t.Errorf("got %+v, %v", verified, err)
	}
}
