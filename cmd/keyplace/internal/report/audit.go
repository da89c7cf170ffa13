package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/record"
)

var verdictMeanings = map[audit.Verdict]string{
	audit.Consistent:   "one placement explains every keyed record",
	audit.Mixed:        "no one placement explains every keyed record",
	audit.KeysIgnored:  "keys do not decide the partition: writers take turns, choose at random, or send all to one",
	audit.Unknown:      "keys decide the partition, but by no known scheme",
	audit.Inconclusive: "no known scheme stands out from chance, and there are too few keys, repeats or partitions to say more",
}

func meaning(r audit.Result) string {
	switch {
	case r.RespelledKeys.Value > 0:
		return "keys are written in several byte forms, and Kafka takes each form for another key"
	case r.Verdict == audit.Inconclusive && r.Keyed() == 0:
		return "no record has a key to place it by"
	case r.FitsNoScheme():
		return "no known scheme fits, and too few keys repeat to tell another rule from chance"
	}
	return verdictMeanings[r.Verdict]
}

// Audits writes the outcomes of an audit as they come.
type Audits struct {
	Out     io.Writer
	JSON    bool
	Compare bool // there are several topics, and Compared will be called

	MemoryFlag string
	// Next and NextAfterJoin, if set, give the step to take, or "".
	Next          func(audit.Result) string
	NextAfterJoin func(audit.Join) string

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
func (a *Audits) Compared(j audit.Join) error {
	if a.JSON {
		compared := comparedJSON{Reason: j.Reason}
		if j.Yes() || j.No() {
			compared.CoPartitioned = new(j.Yes())
		}
		return writeLines(a.Out, each(a.held, func(o outcomeJSON) comparedJSON {
			compared.outcomeJSON = o
			return compared
		}))
	}
	var p page
	p.line("\nCo-partitioned: %s.", CoPartitioned(j))
	if a.NextAfterJoin != nil && a.NextAfterJoin(j) != "" {
		p.line("Next: %s", a.NextAfterJoin(j))
	}
	return p.flush(a.Out)
}

func (a *Audits) findings(p *page, r audit.Result) {
	keys := counted(r.Keys.Value, "key")
	if r.Keys.Margin > 0 {
		keys = estimate(r.Keys.Value, r.Keys.Margin) + " keys"
	}
	partitions := counted(int64(len(r.Load)), "partition")
	if !r.Source.Topic { // a dump does not give the count
		partitions = "at least " + partitions
	}
	p.line("%s: %s, %s, %s", r.Source.Name, counted(r.Records, "record"), keys, partitions)
	if r.NullKeys > 0 {
		p.line("Keyless, with a null key: %s.", counted(r.NullKeys, "record"))
	}
	if r.EmptyKeys > 0 {
		p.line("Empty keys, which some clients hash and others spread: %s.", counted(r.EmptyKeys, "record"))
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
	p.line("\nVerdict: %s (%s)", r.Overall(), meaning(r))
	p.writers(r)
	p.spellings(r)
	p.damage(r)
	if r.Expect != nil {
		p.expectation(r.Expect)
	}
	if r.Records > 0 {
		p.load(r)
	}
	if a.Next != nil && a.Next(r) != "" {
		p.line("\nNext: %s", a.Next(r))
	}
}

func (p *page) load(r audit.Result) {
	unit, load := "records", r.Load
	if r.Source.Offsets != nil {
		unit, load = "offsets, read or not", r.Source.Offsets
	}
	p.line("\nLoad, in %s: the busiest partition has %sx the mean", unit, fmt.Sprintf("%.2f", r.Skew))
	if cause := r.SkewCause; cause != nil {
		key := "the key " + quoteKey(cause.Key)
		if cause.Key == nil {
			key = "the null key"
		} else if len(cause.Key) == 0 {
			key = "the empty key"
		}
		p.line("  The cause is %s, with %s of the %s records in partition %s.", key, cause.Records, r.Load[cause.Partition], cause.Partition)
	}
	p.bars(load)
	if notable := r.NotableKeys(); len(notable) > 0 {
		p.line("\nHot keys")
		for _, hot := range notable[:min(len(notable), 5)] {
			p.line("  %s\t%s\t%s", hot.Key, atLeast(hot.Records, r.KeysExact), percent(hot.Records, r.Records))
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
		p.line("  %s\t%s\t%s\t%s", w.Placement, counted(w.Records, "record"), percent(w.Records, keyed), active)
	}
	if len(r.Writers) > 0 && r.Unexplained > 0 {
		p.line("  no known scheme\t%s\t%s\t", counted(r.Unexplained, "record"), percent(r.Unexplained, keyed))
	}
	for _, w := range r.Writers {
		if len(w.Alternatives) > 0 {
			p.line("  As likely as %s, though they would place some later keys elsewhere: %s.", w.Placement, firstFew(w.Alternatives))
		}
	}
	if r.SharedPart != "" {
		p.line("  Keys that have the same %s part are in the same partition.", r.SharedPart)
	}
	if len(r.Candidates) > 0 {
		p.line("  Every key fits, though it may be by chance: %s.", firstFew(r.Candidates))
	}
	if unused := r.Unused(); unused > 0 {
		p.line("  The topic has %s partitions, but its current writers use only %s.", r.Source.Partitions, r.Source.Partitions-unused)
	}
}

func firstFew[T any](items []T) string {
	const few = 4
	names := each(items, func(item T) string { return fmt.Sprint(item) })
	if len(names) > few+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}

func (p *page) spellings(r audit.Result) {
	if r.RespelledKeys.Value > 0 {
		p.line("\nKeys in more than one byte form: %s", estimate(r.RespelledKeys.Value, r.RespelledKeys.Margin))
	}
	for _, form := range r.KeyForms {
		written := ""
		if form.From != record.Unknown {
			written = fmt.Sprintf("written %s to %s", moment(form.From), moment(form.Until))
		}
		if form.Respelled {
			p.line("  %s\t%s\t%s", form.Name, counted(form.Records, "record"), written)
		}
	}
	if len(r.Doubts) > 0 {
		p.line("\nNot sure: keys have several schemas or shapes. Those may be different types, or versions of one key, which the counts below would miss.")
	}
	for _, doubt := range r.Doubts[:min(len(r.Doubts), 5)] {
		common := either(doubt.Keys > 0, counted(doubt.Keys, "key")+" in common", "no key has the same bytes under both, as after a new field")
		if doubt.Reshaped {
			common = "the second took over from the first, or only deletes"
		}
		p.line("  %s and %s\t%s", doubt.Forms[0], doubt.Forms[1], common)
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
		p.line("\nExpected %s: every keyed record that was read agrees (%s)", e.Placement, e.Checked)
	case e.Undecodable > 0:
		p.line("\nExpected %s: FAILED by %s of %s, of which %s do not decode", e.Placement, e.Broken, counted(e.Checked, "record"), e.Undecodable)
	default:
		p.line("\nExpected %s: FAILED by %s of %s", e.Placement, e.Broken, counted(e.Checked, "record"))
	}
	for _, m := range e.Examples {
		if m.Err != nil {
			p.line("  %s\t%s", m.Key, m.Err)
		} else {
			p.line("  %s\tis in partition %s, not %s", m.Key, m.Partition, m.Want)
		}
	}
}
