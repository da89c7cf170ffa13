package report

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/advice"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/plan"
)

// hostile is in every place of the results below that takes text from outside.
const hostile = "<script>\x1b[2J\n\t"

var sampledSource = source.Info{Name: hostile, Topic: true, Partitions: 2, Sample: "some", DeletedOffsets: 7}

func anAudit() audit.Outcome {
	examples := []audit.KeyExample{{Key: []byte(hostile), Partitions: []int{0, 1}}}
	return audit.Outcome{Result: audit.Result{
		Source: sampledSource, Verdict: audit.Mixed, Records: 9, Load: []int64{8, 1},
		Writers:       []audit.Writer{{Placement: core.Java.At(2)}},
		SplitExamples: examples, MissedExamples: examples,
		HotKeys:   []keytable.HotKey{{Key: []byte(hostile), Records: 8}},
		SkewCause: &audit.SkewCause{Key: []byte(hostile)},
		Expect:    &audit.Expectation{Placement: core.Java.At(2), Examples: []audit.Misplaced{{Key: []byte(hostile), Err: errors.New(hostile)}}},
	}}
}

func aPlan() Plan {
	return Plan{Source: sampledSource, Changes: []Change{{
		Result: plan.Result{
			To: core.Java.At(2), Records: plan.Share{Total: 9}, Before: []int64{9}, After: []int64{0, 9},
			Flows:    []plan.Flow{{To: 1, Records: 9}},
			HotKeys:  []plan.HotKey{{Key: []byte(hostile), Records: 9}},
			Refusals: []plan.Refusal{{Key: []byte(hostile), Err: errors.New(hostile)}},
		},
		Advice: advice.Advice{
			Retention: []advice.Risk{{Text: hostile}}, Warnings: []string{hostile}, Hazards: []string{hostile},
			Steps: []advice.Step{{Do: hostile, Command: hostile}, {Do: hostile}},
		},
	}}}
}

func TestTextFromOutsideStaysText(t *testing.T) {
	var text, html strings.Builder
	audits := Audits{Out: &text, Compare: true}
	if err := errors.Join(audits.Write(anAudit()), audits.Write(audit.Unreadable(sampledSource, errors.New(hostile))), aPlan().Text(&text), aPlan().HTML(&html)); err != nil {
		t.Fatal(err)
	}
	if out := text.String(); strings.ContainsAny(out, "\x1b\t") || strings.Contains(out, "[2J\n") || strings.Contains(out, "%!") || !strings.Contains(out, "<script>") {
		t.Errorf("the text is:\n%s", out)
	}
	if out := html.String(); strings.Contains(out, "<script") || strings.Contains(out, "\x1b") || !strings.Contains(out, "&lt;script") {
		t.Errorf("the page is:\n%s", out)
	}
}

// fields lists the paths in a JSON value, with the first item standing for each array.
func fields(path string, value any) (paths []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			paths = append(paths, fields(path+"."+name, value[name])...)
		}
		return paths
	case []any:
		if len(value) > 0 {
			return fields(path, value[0])
		}
	}
	return []string{path}
}

func TestJSONKeepsTheFieldsThatScriptsRead(t *testing.T) {
	var auditJSON, planJSON strings.Builder
	audits := Audits{Out: &auditJSON, JSON: true, Compare: true}
	if err := errors.Join(audits.Write(anAudit()), audits.Compared(audit.Join{Reason: audit.NotRead}), aPlan().JSON(&planJSON)); err != nil {
		t.Fatal(err)
	}
	const sourceFields = ".source.name .source.topic .source.partitions .source.sample .source.deleted_during_read "
	for text, want := range map[string]string{
		auditJSON.String(): sourceFields + `.verdict .failed .sampled .records .keyless .null_keys .empty_keys .unexplained .unused_partitions
			.placements.placement .placements.same_as .placements.records .placements.first_seen .placements.last_seen .placements.current
			.keys .keys_exact .margins.keys .margins.split_keys .margins.missed_tombstones
			.split_keys .split_examples.key .split_examples.partitions .missed_tombstones .missed_examples.key .missed_examples.partitions
			.load .skew .skew_cause.key .skew_cause.partition .skew_cause.records .hot_keys.key .hot_keys.records .co_partitioned
			.expect.placement .expect.checked .expect.broken .expect.undecodable .expect.examples.key .expect.examples.partition .expect.examples.want`,
		planJSON.String(): sourceFields + `.from .to .records.total .records.moved .bytes.total .bytes.moved
			.keys.total .keys.moved .keys.exact .keys.margin.total .keys.margin.moved
			.keyless .undecodable .undecodable_examples.key .undecodable_examples.error .contradicts_from
			.flows.from .flows.to .flows.records .flows.keys .flows.bytes .load.before .load.after
			.hot_keys.key .hot_keys.records .hot_keys.from .hot_keys.to
			.retention.setting .retention.value .retention.raise_to .retention.text .warnings .hazards .steps.do .steps.command`,
	} {
		var object any
		if err := json.Unmarshal([]byte(text), &object); err != nil {
			t.Fatal(err)
		}
		got := fields("", object)
		for field := range strings.FieldsSeq(want) {
			if !slices.Contains(got, field) {
				t.Errorf("%s is not among %s", field, got)
			}
		}
	}
}

func TestAResultIsWrittenBeforeTheNextTopicIsRead(t *testing.T) {
	for _, audits := range []Audits{{Compare: true}, {JSON: true}} {
		var out strings.Builder
		audits.Out = &out
		if err := audits.Write(anAudit()); err != nil || !strings.Contains(out.String(), "mixed") {
			t.Errorf("got %q, %v", out.String(), err)
		}
	}
}

func TestKeys(t *testing.T) {
	for _, tc := range []struct {
		key        []byte
		text, json string
	}{
		{nil, `--null-key`, `{"key":null}`},
		{[]byte{}, `""`, `{"key":""}`},
		{[]byte("it's é"), `"it's é"`, `{"key":"it's é"}`},
		{[]byte(`{"a":"$1"}`), `'{"a":"$1"}'`, `{"key":"{\"a\":\"$1\"}"}`},
		{[]byte("-1"), `--escaped '-1'`, `{"key":"-1"}`},
		{[]byte("\xffé'\\\u202e"), `--escaped '\xffé\x27\x5c\xe2\x80\xae'`, `{"key_hex":"ffc3a9275ce280ae"}`},
	} {
		if asJSON, _ := json.Marshal(newKeyJSON(tc.key)); quoteKey(tc.key) != tc.text || string(asJSON) != tc.json {
			t.Errorf("%q is %s and %s, want %s and %s", tc.key, quoteKey(tc.key), asJSON, tc.text, tc.json)
		}
	}
	if got := quoteKey([]byte(strings.Repeat("k", 1<<20))); !strings.HasPrefix(got, `(1048576 bytes, from "kkk`) || len(got) > 80 {
		t.Errorf("a huge key is %.100s", got)
	}
}

func TestALongKeyDoesNotWidenItsColumn(t *testing.T) {
	var (
		p   page
		out strings.Builder
	)
	p.line("%s\t%s", []byte(strings.Repeat("k", 500)), int64(2000))
	p.line("%s\t%s", []byte("short"), int64(1))
	if err := p.flush(&out); err != nil || !strings.HasSuffix(out.String(), "kkk\"\n         2,000\n\"short\"  1\n") {
		t.Errorf("got %s, %v", out.String(), err)
	}
}

func TestPercentNeverRoundsToNoneOrAll(t *testing.T) {
	for part, want := range map[int64]string{0: "0%", 1: "<0.1%", 12_345: "12.3%", 99_999: ">99.9%", 100_000: "100%"} {
		if got := percent(part, 100_000); got != want {
			t.Errorf("%d: got %s, want %s", part, got, want)
		}
	}
}

func TestOneHotPartitionAmongManyShows(t *testing.T) {
	load := make([]int64, 1000)
	load[777] = 4321
	var p page
	p.bars(load)
	if !strings.Contains(p.String(), "768-799\t"+strings.Repeat("█", 24)+" 4,321") {
		t.Errorf("the bars are:\n%s", p.String())
	}
	if !slices.ContainsFunc(loadChart("", load, 4321).Marks, func(m mark) bool { return m.Height == 100 && m.Title == "partition 776-783: 4,321 records" }) {
		t.Error("the chart has no full bar")
	}
}
