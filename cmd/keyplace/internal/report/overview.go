package report

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/overview"
)

// An Overview is the audit of many topics, with what to do about it.
type Overview struct {
	overview.Overview
	Cluster  string   // its address, if that may be shown
	Commands []string // to run next, for each row; or ""
	Next     string   // for the whole

	FullFlag, MemoryFlag string
}

// Text writes a row for each topic. The summary comes last, where a long table leaves it on the screen.
func (o Overview) Text(w io.Writer) error {
	var p page
	if len(o.Rows) > 0 {
		for _, cells := range o.table() {
			p.row(cells)
		}
		p.line("")
	}
	for _, line := range slices.Concat(o.ruleLines(), o.scope(), []string{o.summary(), "Next: " + o.Next}) {
		p.line("%s", line)
	}
	var text bytes.Buffer
	_ = p.flush(&text) // a buffer takes all
	_, err := w.Write(trailingSpaces.ReplaceAll(text.Bytes(), []byte("\n")))
	return err
}

// trailingSpaces are what is left of a row's empty cells.
var trailingSpaces = regexp.MustCompile(` +\n`)

func (o Overview) hasRules() bool {
	return slices.ContainsFunc(o.Rows, func(r overview.Row) bool { return r.Expect != nil })
}

// table returns a heading, and the cells of each row.
func (o Overview) table() [][]string {
	const ruleColumn = 5
	table := [][]string{{"topic", "state", "verdict", "placement", "damage", "rule", "skew", "next"}}
	for i, r := range o.Rows {
		cells := []string{r.Source.Name, stateCell(r), "", "", "", "", "", ""}
		if r.Err != nil {
			cells[7] = strings.TrimPrefix(r.Err.Error(), "topic "+r.Source.Name+": ")
		} else {
			copy(cells[2:], []string{string(r.Overall()), placementCell(r), damageCell(r), ruleCell(r), skewCell(r), o.Commands[i]})
		}
		table = append(table, cells)
	}
	if !o.hasRules() {
		return each(table, func(cells []string) []string { return slices.Delete(cells, ruleColumn, ruleColumn+1) })
	}
	return table
}

var stateWords = map[overview.State]string{overview.Broken: "BROKEN", overview.Unchecked: "NOT CHECKED"}

func stateWord(s overview.State) string {
	if word, loud := stateWords[s]; loud {
		return word
	}
	return string(s)
}

func stateCell(r overview.Row) string {
	if state := r.State(); state == overview.Fine || state == overview.Idle {
		return inSample(stateWord(state), r.Sampled())
	}
	return stateWord(r.State())
}

// inSample keeps what was not found in a part from reading as true of the whole.
func inSample(finding string, sampled bool) string {
	if sampled {
		return finding + " in sample"
	}
	return finding
}

func placementCell(r overview.Row) string {
	const most = 2
	switch {
	case r.Records == 0:
		return "no records"
	case r.Keyed() == 0:
		return "no keys"
	case len(r.Writers) == 0:
		return "none found"
	}
	names := each(r.Writers[:min(len(r.Writers), most)], func(w audit.Writer) string { return w.Placement.String() })
	if len(r.Writers) > most || r.Unexplained > 0 {
		names = append(names, "others")
	}
	return strings.Join(names, " + ")
}

func damageCell(r overview.Row) string {
	var damage []string
	add := func(c audit.Count, what string) {
		if c.Value > 0 {
			damage = append(damage, estimate(c.Value, c.Margin)+" "+english.PluralWord(int(min(c.Value, 2)), what, ""))
		}
	}
	add(r.SplitKeys, "split key")
	add(r.RespelledKeys, "respelled key")
	add(r.MissedTombstones, "missed tombstone")
	switch {
	case damage == nil && r.Doubts != nil:
		return "perhaps respelled keys"
	case damage == nil:
		return inSample("none", r.Sampled())
	case r.Source.Sample != "":
		return "at least " + strings.Join(damage, ", ")
	}
	return strings.Join(damage, ", ")
}

func ruleCell(r overview.Row) string {
	switch e := r.Expect; {
	case e == nil:
		return "none"
	case r.Impossible != nil:
		return r.Impossible.Error()
	case e.Broken > 0:
		return fmt.Sprintf("%s: broken by %s of %s", e.Placement, humanize.Comma(e.Broken), humanize.Comma(e.Checked))
	case e.Checked == 0:
		return fmt.Sprintf("%s: nothing to check", e.Placement)
	default:
		return fmt.Sprintf("%s: kept by %s", e.Placement, humanize.Comma(e.Checked))
	}
}

func skewCell(r overview.Row) string {
	if r.Keyed() == 0 && !r.Skewed() {
		return ""
	}
	return fmt.Sprintf("%.1fx", r.Skew)
}

// ruleLines tell of the joins, and of the patterns that are for no topic.
func (o Overview) ruleLines() (lines []string) {
	for _, j := range o.Joins {
		answer := CoPartitioned(j.Found)
		if j.Conflict != nil {
			answer = "NO, " + j.Conflict.Error()
		} else if j.Found.Yes() && j.Sampled {
			answer = "in the sample, " + answer
		}
		lines = append(lines, fmt.Sprintf("Co-partitioned (%s): %s.", j, answer))
	}
	for _, r := range o.Unmatched {
		lines = append(lines, fmt.Sprintf("NOT CHECKED: %s.", r.NoMatch()))
	}
	return lines
}

// scope tells what was not read.
func (o Overview) scope() (lines []string) {
	if o.Internal != nil {
		lines = append(lines, o.LeftOut())
	}
	if held := o.Names(func(r overview.Row) bool { return r.Source.Held != nil }); held != nil {
		lines = append(lines, fmt.Sprintf("An open transaction holds back the newest records of %s.", firstFew(held)))
	}
	if estimated := o.Names(func(r overview.Row) bool { return r.Err == nil && !r.KeysExact }); estimated != nil {
		lines = append(lines, fmt.Sprintf("Too many keys for %s, so their figures come from a sample: %s.", o.MemoryFlag, firstFew(estimated)))
	}
	sampled := o.Names(func(r overview.Row) bool { return r.Source.Sample != "" })
	switch window := o.Window.String(); {
	case sampled == nil:
	case window == "":
		lines = append(lines, fmt.Sprintf("Retention deleted records during the read, so this is a sample of %s.", firstFew(sampled)))
	default:
		lines = append(lines, fmt.Sprintf("For %s this is a sample: %s. It can show damage, but not rule it out; %s reads everything.",
			counted(int64(len(sampled)), "topic"), window, o.FullFlag))
	}
	return lines
}

// LeftOut names the internal topics.
func (o Overview) LeftOut() string {
	return fmt.Sprintf("Left out as internal: %s.", firstFew(o.Internal))
}

func (o Overview) summary() string {
	var counts []string
	for _, state := range overview.States {
		names := o.Names(func(r overview.Row) bool { return r.State() == state })
		count := fmt.Sprintf("%d %s", len(names), stateWord(state))
		switch sampled := o.Names(func(r overview.Row) bool { return r.State() == state && r.Sampled() }); {
		case names == nil:
		case state == overview.Broken || state == overview.Unchecked:
			counts = append(counts, fmt.Sprintf("%s (%s)", count, firstFew(names)))
		case state == overview.Fine && sampled != nil:
			counts = append(counts, count+" as far as read")
		default:
			counts = append(counts, count)
		}
	}
	if counts == nil {
		return "No topic was audited."
	}
	return fmt.Sprintf("%s: %s.", counted(int64(len(o.Rows)), "topic"), strings.Join(counts, ", "))
}
