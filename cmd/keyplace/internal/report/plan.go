package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/advice"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/plan"
)

// A Plan is one or more changes to the same source.
type Plan struct {
	Source  source.Info
	Changes []Change
}

// A Change is a result with its advice.
type Change struct {
	plan.Result
	advice.Advice
}

func (pl Plan) from() string {
	if from := pl.Changes[0].From; from != nil {
		return from.String()
	}
	return "observed"
}

// headed returns a table row: a heading, then a cell for each change.
func (pl Plan) headed(heading []string, cell func(Change) string) []string {
	return append(heading, each(pl.Changes, cell)...)
}

func (c Change) name() string { return c.To.String() }

func (pl Plan) summary() [][]string {
	moved := func(s plan.Share, format func(value, margin int64) string, margin plan.Share) string {
		if s.Total == plan.Unknown {
			return "unknown"
		}
		return fmt.Sprintf("%s of %s (%s)", format(s.Moved, margin.Moved), format(s.Total, margin.Total), percent(s.Moved, s.Total))
	}
	size := func(bytes, _ int64) string { return humanize.IBytes(uint64(bytes)) }
	rows := [][]string{
		pl.headed([]string{"from " + pl.from() + " to"}, Change.name),
		pl.headed([]string{"records that move"}, func(c Change) string { return moved(c.Records, estimate, plan.Share{}) }),
		pl.headed([]string{"keys that move"}, func(c Change) string { return moved(c.Keys, estimate, c.KeysMargin) }),
		pl.headed([]string{"bytes that move"}, func(c Change) string { return moved(c.Bytes, size, plan.Share{}) }),
		pl.headed([]string{"busiest over mean"}, func(c Change) string { return fmt.Sprintf("%.2fx, from %.2fx", skew(c.After), skew(c.Before)) }),
	}
	for _, apart := range []struct {
		heading string
		count   func(Change) int64
	}{
		{"keyless records", func(c Change) int64 { return c.Keyless }},
		{"undecodable records", func(c Change) int64 { return c.Undecodable }},
	} {
		if slices.Max(each(pl.Changes, apart.count)) > 0 {
			rows = append(rows, pl.headed([]string{apart.heading}, func(c Change) string { return humanize.Comma(apart.count(c)) }))
		}
	}
	return rows
}

// hotKeys is empty if no key repeats.
func (pl Plan) hotKeys() (rows [][]string) {
	partition := func(p int) string {
		if p < 0 {
			return "-"
		}
		return strconv.Itoa(p)
	}
	first := pl.Changes[0]
	for i, hot := range first.HotKeys {
		if hot.Records > 1 {
			heading := []string{quoteKey(hot.Key), atLeast(hot.Records, first.KeysExact), partition(hot.From)}
			rows = append(rows, pl.headed(heading, func(c Change) string { return partition(c.HotKeys[i].To) }))
		}
	}
	if rows == nil {
		return nil
	}
	return slices.Insert(rows, 0, pl.headed([]string{"key", "records", pl.from()}, Change.name))
}

func (pl Plan) warnings() (all []string) {
	for _, c := range pl.Changes {
		for _, warning := range c.Warnings {
			if !slices.Contains(all, warning) {
				all = append(all, warning)
			}
		}
		for _, refusal := range c.Refusals {
			all = append(all, fmt.Sprintf("Key %s: %v", quoteKey(refusal.Key), refusal.Err))
		}
	}
	return all
}

// Text writes the plan for a terminal.
func (pl Plan) Text(w io.Writer) error {
	var p page
	table := func(rows [][]string) {
		for _, row := range rows {
			row[0] = "  " + row[0]
			p.row(row)
		}
	}
	p.line("Plan for %s", pl.Source.Name)
	table(pl.summary())
	if warnings := pl.warnings(); warnings != nil {
		p.line("\nWarnings")
		p.bullets(warnings)
	}
	if first := pl.Changes[0]; first.Records.Total > 0 {
		p.line("\nLoad, in keyed records")
		p.row(pl.headed([]string{"  partition", pl.from()}, Change.name))
		p.bars(append([][]int64{first.Before}, each(pl.Changes, func(c Change) []int64 { return c.After })...)...)
	}
	if rows := pl.hotKeys(); rows != nil {
		p.line("\nHot keys, and their partitions")
		table(rows[:min(len(rows), 6)])
	}
	for _, c := range pl.Changes {
		p.change(c)
	}
	return p.flush(w)
}

func (p *page) bullets(lines []string) {
	for _, text := range lines {
		p.line("  - %s", text)
	}
}

func (p *page) change(c Change) {
	const shown = 5
	var largest []plan.Flow // there may be a million: too many to sort
	var moving int64
	for _, f := range c.Flows {
		if f.From == f.To {
			continue
		}
		if moving++; len(largest) < shown || f.Records > largest[shown-1].Records {
			largest = append(largest[:min(len(largest), shown-1)], f)
			slices.SortStableFunc(largest, func(a, b plan.Flow) int { return cmp.Compare(b.Records, a.Records) })
		}
	}
	if moving > 0 {
		p.line("\nLargest flows to %s, of %s", c.To, moving)
		for _, f := range largest {
			p.line("  %s -> %s\t%s records\t%s%s keys", f.From, f.To, f.Records, map[bool]string{false: "~"}[c.KeysExact], f.Keys)
		}
	}
	if len(c.Hazards) > 0 {
		p.line("\nHazards of %s", c.To)
		p.bullets(c.Hazards)
	}
	p.line("\nSteps to %s", c.To)
	for i, step := range c.Steps {
		if p.line("  %s. %s", i+1, step.Do); step.Command != "" {
			p.line("       %s", step.Command)
		}
	}
}
