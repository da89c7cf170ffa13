package report

import (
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

func (c Change) moved(s, margin plan.Share, format func(value, margin int64) string) string {
	if c.Records.Total == 0 {
		return "no keyed records"
	} else if s.Total == plan.Unknown {
		return "unknown"
	}
	text := fmt.Sprintf("%s of %s (%s)", format(s.Moved, margin.Moved), format(s.Total, margin.Total), percent(s.Moved, s.Total))
	if c.Undecodable > 0 { // they may move too
		return "at least " + text
	}
	return text
}

func (c Change) skew() string {
	before, after := c.Skew()
	return fmt.Sprintf("%.2fx, from %.2fx", after, before)
}

func (pl Plan) summary() [][]string {
	size := func(bytes, _ int64) string { return humanize.IBytes(uint64(bytes)) }
	rows := [][]string{
		pl.headed([]string{"from " + pl.from() + " to"}, Change.name),
		pl.headed([]string{"records that move"}, func(c Change) string { return c.moved(c.Records, plan.Share{}, estimate) }),
		pl.headed([]string{"keys that move"}, func(c Change) string { return c.moved(c.Keys, c.KeysMargin, estimate) }),
		pl.headed([]string{"bytes that move"}, func(c Change) string { return c.moved(c.Bytes, plan.Share{}, size) }),
		pl.headed([]string{"busiest over mean"}, Change.skew),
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

// retention is the same for every change that needs a migration.
func (pl Plan) retention() []string {
	for _, c := range pl.Changes {
		if len(c.Retention) > 0 {
			return each(c.Retention, func(r advice.Risk) string { return r.Text })
		}
	}
	return nil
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
	if risks := pl.retention(); risks != nil {
		p.line("Retention may overtake this migration")
		p.bullets(risks)
		p.line("")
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
	if largest, all := c.LargestMoves(5); all > 0 {
		about := "~"
		if c.KeysExact {
			about = ""
		}
		p.line("\nLargest flows to %s, of %s", c.To, int64(all))
		for _, f := range largest {
			p.line("  %s -> %s\t%s records\t%s%s keys", f.From, f.To, f.Records, about, f.Keys)
		}
	}
	if len(c.Hazards) > 0 {
		p.line("\nHazards of %s", c.To)
		p.bullets(c.Hazards)
	}
	p.line("\nSteps to %s", c.To)
	for i, step := range c.Steps {
		p.line("  %s. %s", i+1, step.Do)
		if step.Command != "" {
			p.line("       %s", step.Command)
		}
	}
}
