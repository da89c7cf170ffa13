package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/record"
)

var verdictMeanings = map[audit.Verdict]string{
	audit.Consistent:   "one placement explains every keyed record",
	audit.Mixed:        "no one placement explains every keyed record",
	audit.KeysIgnored:  "keys do not decide the partition, as with round-robin or random writers",
	audit.Unknown:      "keys decide the partition, but by no known scheme; name one with --try",
	audit.Inconclusive: "no known scheme stands out from chance, and there are too few keys, repeats or partitions to say more",
}

// Audits writes a result for each source, and for several whether they are co-partitioned.
func Audits(w io.Writer, results []audit.Result, json bool) error {
	var together *bool
	if yes, known := audit.CoPartitioned(results); known {
		together = &yes
	}
	var p page
	for i, r := range results {
		if json {
			object := auditJSON(r)
			if len(results) > 1 {
				object["co_partitioned"] = together
			}
			if err := writeLine(w, object); err != nil {
				return err
			}
			continue
		}
		if i > 0 {
			p.line("")
		}
		p.audit(r)
	}
	switch {
	case json || len(results) == 1:
	case together == nil:
		p.line("\nCo-partitioned: cannot tell, without a known placement for each topic.")
	case *together:
		p.line("\nCo-partitioned: yes, the topics have the same partition count and placement.")
	default:
		p.line("\nCo-partitioned: NO, the topics do not all have one partition count and one placement, so joins will miss.")
	}
	return p.flush(w)
}

func (p *page) audit(r audit.Result) {
	partitions := atLeast(int64(len(r.Load)), r.Source.Topic) // a dump does not give the count
	p.line("%s: %s records, %s keys, %s partitions", r.Source.Name, r.Records, estimate(r.Keys.Value, r.Keys.Margin), partitions)
	if r.Keyless > 0 {
		p.line("%s of the records are keyless.", r.Keyless)
	}
	if r.Source.Sample != "" {
		p.line("This is a sample: %s.", r.Source.Sample)
	}
	if !r.KeysExact {
		p.line("There are too many keys for --memory: figures about keys are estimates from a sample of them.")
	}
	if r.Source.Held != nil {
		p.line("An open transaction holds back partitions %s: their later records were not read.", r.Source.Held)
	}
	p.line("\nVerdict: %s (%s)", r.Verdict, verdictMeanings[r.Verdict])
	p.writers(r)
	p.damage(r)
	if r.Expect != nil {
		p.expectation(r.Expect)
	}
	if r.Records == 0 {
		return
	}
	p.line("\nLoad, in records: the busiest partition has %sx the mean", fmt.Sprintf("%.2f", skew(r.Load)))
	p.bars(r.Load)
	if len(r.HotKeys) > 0 && r.HotKeys[0].Records > 1 {
		p.line("\nHot keys")
		for _, hot := range r.HotKeys[:min(len(r.HotKeys), 5)] {
			if hot.Records > 1 {
				p.line("  %s\t%s\t%s", hot.Key, atLeast(hot.Records, r.KeysExact), percent(hot.Records, r.Records))
			}
		}
	}
}

func atLeast(n int64, exact bool) string {
	if exact {
		return estimate(n, 0)
	}
	return "at least " + estimate(n, 0)
}

func (p *page) writers(r audit.Result) {
	keyed := r.Records - r.Keyless
	for _, w := range r.Writers {
		active := ""
		if w.Until != record.Unknown {
			active = fmt.Sprintf("%s, seen %s to %s", map[bool]string{false: "current", true: "past"}[w.Past], moment(w.From), moment(w.Until))
		}
		p.line("  %s\t%s records\t%s\t%s", w.Placement, w.Records, percent(w.Records, keyed), active)
	}
	if len(r.Writers) > 0 && r.Unexplained > 0 {
		p.line("  no known scheme\t%s records\t%s\t", r.Unexplained, percent(r.Unexplained, keyed))
	}
	for _, w := range r.Writers {
		if names := each(w.SameAs, core.Scheme.String); len(names) > 6 {
			p.line("  This data cannot tell %s from %s and %s more.", w.Placement, strings.Join(names[:6], ", "), len(names)-6)
		} else if len(names) > 0 {
			p.line("  This data cannot tell %s from %s.", w.Placement, strings.Join(names, ", "))
		}
	}
	if unused := r.Unused(); unused > 0 {
		p.line("  The topic has %s partitions, but its current writers use only %s.", r.Source.Partitions, r.Source.Partitions-unused)
	}
}

func (p *page) damage(r audit.Result) {
	count := func(c audit.Count) string {
		if c.Value == 0 && r.Sampled() {
			return "none in the sample, which does not rule them out"
		}
		return estimate(c.Value, c.Margin)
	}
	p.line("\nKeys split over partitions: %s", count(r.SplitKeys))
	for _, e := range r.SplitExamples {
		if len(e.Partitions) > 8 {
			p.line("  %s\tin %s partitions", e.Key, len(e.Partitions))
		} else {
			p.line("  %s\tin partitions %s", e.Key, e.Partitions)
		}
	}
	p.line("Tombstones that missed their value: %s", count(r.MissedTombstones))
	for _, e := range r.MissedExamples {
		p.line("  %s\tsurvives in partitions %s", e.Key, e.Partitions)
	}
}

func (p *page) expectation(e *audit.Expectation) {
	switch {
	case e.Checked == 0:
		p.line("\nExpected %s: FAILED, there are no keyed records to check", e.Placement)
	case e.Broken == 0:
		p.line("\nExpected %s: all %s keyed records that were read agree", e.Placement, e.Checked)
	case e.Undecodable > 0:
		p.line("\nExpected %s: FAILED by %s of %s records, of which %s do not decode", e.Placement, e.Broken, e.Checked, e.Undecodable)
	default:
		p.line("\nExpected %s: FAILED by %s of %s records", e.Placement, e.Broken, e.Checked)
	}
	for _, b := range e.Examples {
		if b.Err != nil {
			p.line("  %s\t%s", b.Key, b.Err)
		} else {
			p.line("  %s\tis in partition %s, not %s", b.Key, b.Partition, b.Want)
		}
	}
}

func auditJSON(r audit.Result) map[string]any {
	example := func(e audit.KeyExample) any {
		return struct {
			keyJSON
			Partitions []int `json:"partitions"`
		}{newKeyJSON(e.Key), e.Partitions}
	}
	object := map[string]any{
		"source": r.Source, "verdict": r.Verdict, "sampled": r.Sampled(), "failed": r.Failed(),
		"records": r.Records, "keyless": r.Keyless, "unexplained": r.Unexplained,
		"placements": each(r.Writers, func(w audit.Writer) any {
			writer := map[string]any{"placement": w.Placement, "same_as": append([]core.Scheme{}, w.SameAs...), "records": w.Records}
			if w.Until != record.Unknown {
				writer["first_seen"], writer["last_seen"], writer["current"] = moment(w.From), moment(w.Until), !w.Past
			}
			return writer
		}),
		"unused_partitions": r.Unused(), "load": r.Load, "skew": skew(r.Load),
		"keys": r.Keys.Value, "keys_exact": r.KeysExact,
		"split_keys": r.SplitKeys.Value, "split_examples": each(r.SplitExamples, example),
		"missed_tombstones": r.MissedTombstones.Value, "missed_examples": each(r.MissedExamples, example),
		"hot_keys": each(r.HotKeys, func(hot keytable.HotKey) any {
			return struct {
				keyJSON
				Records int64 `json:"records"`
			}{newKeyJSON(hot.Key), hot.Records}
		}),
	}
	if !r.KeysExact {
		object["margins"] = map[string]int64{"keys": r.Keys.Margin, "split_keys": r.SplitKeys.Margin, "missed_tombstones": r.MissedTombstones.Margin}
	}
	if e := r.Expect; e != nil {
		object["expect"] = map[string]any{
			"placement": e.Placement, "checked": e.Checked, "broken": e.Broken, "undecodable": e.Undecodable,
			"examples": each(e.Examples, func(b audit.Breach) any {
				return struct {
					keyJSON
					Partition int  `json:"partition"`
					Want      *int `json:"want"`
				}{newKeyJSON(b.Key), b.Partition, known(b.Want)}
			}),
		}
	}
	return object
}
