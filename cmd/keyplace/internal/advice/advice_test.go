package advice

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/plan"
	"github.com/keyplace/keyplace/record"
)

func TestOnlyAWholeAndRightPlanRulesOutAMigration(t *testing.T) {
	whole := source.Info{Topic: true, Partitions: 12}
	for _, tc := range []struct {
		change func(*plan.Result, *source.Info)
		want   string
	}{
		{func(*plan.Result, *source.Info) {}, "No key moves, so no migration is needed"},
		{func(r *plan.Result, _ *source.Info) { r.Records.Moved = 1 }, "Set retention.ms=9 on the topic"},
		{func(r *plan.Result, _ *source.Info) { r.Undecodable = 1 }, "Set retention.ms=9 on the topic"},
		{func(r *plan.Result, _ *source.Info) { r.Records.Total = 0 }, "no keyed records"},
		{func(r *plan.Result, _ *source.Info) { r.Check.Elsewhere = 1 }, "if FROM were right"},
		{func(_ *plan.Result, i *source.Info) { i.Sample = "some" }, "Plan on the whole topic"},
		{func(_ *plan.Result, i *source.Info) { i.Held = []int{3} }, "Plan on the whole topic"},
		{func(_ *plan.Result, i *source.Info) { i.Synthetic = true }, "Plan on your own keys"},
	} {
		r, info := plan.Result{To: core.Java.At(12), Records: plan.Share{Total: 5}, KeysExact: true}, whole
		tc.change(&r, &info)
		a := For(r, Facts{Source: info, Risks: []Risk{{Setting: "retention.ms", RaiseTo: 9}}}, CommandLine{FromFlag: "FROM"})
		if migrates := len(a.Steps) > 2; !strings.Contains(a.Steps[0].Do, tc.want) || migrates != (len(a.Retention) == 1) || strings.Contains(fmt.Sprint(a), "%!") {
			t.Errorf("got %+v, want %q", a, tc.want)
		}
	}
}

func TestKeysThatStayDoNotMendACountThatDiffers(t *testing.T) {
	r := plan.Result{To: core.Java.At(12), Records: plan.Share{Total: 5}, KeysExact: true}
	if a := For(r, Facts{Source: source.Info{Topic: true, Partitions: 24}}, CommandLine{}); !strings.Contains(fmt.Sprint(a.Hazards), "A join still counts 24") {
		t.Errorf("got %q", a.Hazards)
	}
}

func TestHazardsAreThoseThatApply(t *testing.T) {
	all := []string{"never shrinks", "in place", "counts differ", "joins miss", "This topic is compacted", "If the topic is compacted", "every null key"}
	for _, tc := range []struct {
		to       int
		policy   string
		gathered int64
		want     string
	}{
		{6, "delete", 0, "never shrinks, counts differ"},
		{24, "compact,delete", 0, "in place, counts differ, This topic is compacted"},
		{12, "", 7, "in place, joins miss, If the topic is compacted, every null key"},
	} {
		r := plan.Result{To: core.Spark.At(tc.to), Records: plan.Share{Total: 9, Moved: 9}, NullsGathered: tc.gathered}
		text := fmt.Sprint(For(r, Facts{Source: source.Info{Partitions: 12, CleanupPolicy: tc.policy}}, CommandLine{}).Hazards)
		var found []string
		for _, hazard := range all {
			if strings.Contains(text, hazard) {
				found = append(found, hazard)
			}
		}
		if got := strings.Join(found, ", "); got != tc.want {
			t.Errorf("to %d: got %s, want %s", tc.to, got, tc.want)
		}
	}
}

func TestRetention(t *testing.T) {
	ago := func(hours time.Duration) int64 { return time.Now().Add(-hours * time.Hour).UnixMilli() }
	const unknown = record.Unknown
	for _, tc := range []struct {
		settings        string
		oldest, biggest int64
		want            string
	}{
		{"cleanup.policy=delete retention.ms=604800000", ago(100), 0, ""},
		{"cleanup.policy=delete retention.ms=604800000", ago(150), 0, "retention.ms=864000000"},
		{"cleanup.policy=delete retention.ms=604800000", ago(300), 0, "retention.ms=1382400000"}, // in a segment that is still open
		{"cleanup.policy=delete retention.ms=604800000", unknown, 0, "retention.ms=864000000"},
		{"retention.ms=3600000", ago(-5), 0, "retention.ms=259200000"},
		{"retention.ms=-1 retention.bytes=-1", unknown, unknown, ""},
		{"retention.ms=9223372036854775807 retention.bytes=9223372036854775807", unknown, unknown, ""},
		{"retention.bytes=1000", ago(1), 400, ""},
		{"retention.bytes=1000", ago(1), 600, "retention.bytes=2000"},
		{"retention.bytes=1000", ago(1), 5000, "retention.bytes=10000"},
		{"retention.bytes=1000", ago(1), unknown, "retention.bytes=2000"},
		{"cleanup.policy=compact retention.ms=1 retention.bytes=1 delete.retention.ms=86400000", ago(1), 9, "delete.retention.ms=259200000"},
		{"cleanup.policy=compact delete.retention.ms=-1", ago(1), 9, ""},
		{"cleanup.policy=delete delete.retention.ms=0", ago(1), 9, ""},
		{"cleanup.policy=compact,delete retention.ms=1 delete.retention.ms=0", ago(1), 9, "retention.ms=345600000 delete.retention.ms=259200000"},
		{"", unknown, unknown, ""},
	} {
		settings := map[string]string{}
		for setting := range strings.FieldsSeq(tc.settings) {
			name, value, _ := strings.Cut(setting, "=")
			settings[name] = value
		}
		var raised []string
		for _, risk := range Retention("orders", settings, tc.oldest, tc.biggest) {
			raised = append(raised, fmt.Sprint(risk.Setting, "=", risk.RaiseTo))
			settings[risk.Setting] = fmt.Sprint(risk.RaiseTo)
		}
		if got := strings.Join(raised, " "); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.settings, got, tc.want)
		}
		if left := Retention("orders", settings, tc.oldest, tc.biggest); left != nil && tc.oldest != unknown && tc.biggest != unknown {
			t.Errorf("%s: taking the advice leaves %v", tc.settings, left)
		}
	}
}

func TestExtent(t *testing.T) {
	var e Extent
	e.Add([]record.Record{{Partition: 2, Timestamp: 9, Bytes: 10}, {Partition: 0, Timestamp: 5, Bytes: 50}, {Partition: 2, Timestamp: 7, Bytes: 10}})
	if e.Oldest() != 5 || e.Biggest() != 160 {
		t.Errorf("got %d and %d", e.Oldest(), e.Biggest())
	}
}
