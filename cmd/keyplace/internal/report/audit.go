package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
)

var verdictMeanings = map[audit.Verdict]string{
	audit.Consistent:   "one placement explains every keyed record",
	audit.Mixed:        "no one placement explains every keyed record",
	audit.KeysIgnored:  "keys do not decide the partition: writers take turns, choose at random, or send all to one",
	audit.Unknown:      "keys decide the partition, but by no known scheme",
	audit.Inconclusive: "no known scheme stands out from chance, and there are too few keys, repeats or partitions to say more",
}

// Audits writes the outcomes of an audit as they come.
type Audits struct {
	Out     io.Writer
	JSON    bool
	Compare bool // there are several topics, and Compared will be called

	TryFlag, MemoryFlag string

	started bool
	held    []outcomeJSON
}

// Write writes one outcome. JSON that is to say whether the topics are
// co-partitioned has to wait for Compared.
func (a *Audits) Write(o audit.Outcome) error {
	var p page
	if a.started {
		p.line("")
	}
	a.started = true
	switch {
	case a.JSON && a.Compare:
		a.held = append(a.held, newOutcomeJSON(o))
		return nil
	case a.JSON:
		return writeLine(a.Out, newOutcomeJSON(o))
	case o.Err == nil:
		a.findings(&p, o.Result)
	case a.Compare: // alone, the command's own error says it all
		p.line("%s: NOT AUDITED: %s", o.Source.Name, o.Err)
	}
	return p.flush(a.Out)
}

// Compared ends the output with whether the topics are co-partitioned.
func (a *Audits) Compared(coPartitioned, known bool) error {
	if a.JSON {
		var answer *bool
		if known {
			answer = &coPartitioned
		}
		return writeLines(a.Out, each(a.held, func(o outcomeJSON) comparedJSON { return comparedJSON{o, answer} }))
	}
	var p page
	switch {
	case !known:
		p.line("\nCo-partitioned: cannot tell, without a known placement for each topic.")
	case coPartitioned:
		p.line("\nCo-partitioned: yes, the topics have the same partition count and placement.")
	default:
		p.line("\nCo-partitioned: NO, the topics do not all have one partition count and one placement, so joins will miss.")
	}
	return p.flush(a.Out)
}

func (a *Audits) findings(p *page, r audit.Result) {
	partitions := atLeast(int64(len(r.Load)), r.Source.Topic) // a dump does not give the count
	p.line("%s: %s records, %s keys, %s partitions", r.Source.Name, r.Records, estimate(r.Keys.Value, r.Keys.Margin), partitions)
	if r.NullKeys > 0 {
		p.line("%s of the records are keyless, with a null key.", r.NullKeys)
	}
	if r.EmptyKeys > 0 {
		p.line("%s of the records have an empty key, which some clients hash and others spread.", r.EmptyKeys)
	}
	if r.Source.Sample != "" {
		p.line("This is a sample: %s.", r.Source.Sample)
	}
	if !r.KeysExact {
		p.line("There are too many keys for %s: figures about keys are estimates from a sample of them.", a.MemoryFlag)
	}
	if r.Source.Held != nil {
		p.line("An open transaction holds back partitions %s: their later records were not read.", r.Source.Held)
	}
	meaning := verdictMeanings[r.Verdict]
	if r.Verdict == audit.Unknown {
		meaning += "; name one with " + a.TryFlag
	}
	p.line("\nVerdict: %s (%s)", r.Verdict, meaning)
	p.writers(r)
	p.damage(r)
	if r.Expect != nil {
		p.expectation(r.Expect)
	}
	if r.Records > 0 {
		p.load(r)
	}
}

func (p *page) load(r audit.Result) {
	p.line("\nLoad, in records: the busiest partition has %sx the mean", fmt.Sprintf("%.2f", r.Skew))
	if cause := r.SkewCause; cause != nil {
		key := "the key " + quoteKey(cause.Key)
		if cause.Key == nil {
			key = "the null key"
		} else if len(cause.Key) == 0 {
			key = "the empty key"
		}
		p.line("  The cause is %s, with %s of the %s records in partition %s.", key, cause.Records, r.Load[cause.Partition], cause.Partition)
	}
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
	keyed := r.Keyed()
	for _, w := range r.Writers {
		active := ""
		if w.Until != record.Unknown {
			state := "current"
			if w.Past {
				state = "past"
			}
			active = fmt.Sprintf("%s, seen %s to %s", state, moment(w.From), moment(w.Until))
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
	missed := count(r.MissedTombstones)
	if !r.Source.Topic && !r.AnyTombstone && r.SplitKeys.Value > 0 {
		missed = "the file shows no tombstones, which does not rule them out"
	}
	p.line("Tombstones that missed their value: %s", missed)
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
	for _, m := range e.Examples {
		if m.Err != nil {
			p.line("  %s\t%s", m.Key, m.Err)
		} else {
			p.line("  %s\tis in partition %s, not %s", m.Key, m.Partition, m.Want)
		}
	}
}
