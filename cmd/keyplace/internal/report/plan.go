package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/advice"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/rekey"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/plan"
)

// A Plan is one or more changes to the same source.
type Plan struct {
	Source    source.Info
	Changes   []Change
	Ranking   *advice.Ranking // if the changes are a range of counts
	KeySchema *rekey.Outcome  // if keys are rewritten
}

// A Change is a result with its advice.
type Change struct {
	plan.Result
	advice.Advice
}

// detailed returns the plan with only the changes that are shown in full: of a range, the recommended one.
func (pl Plan) detailed() Plan {
	if pl.Ranking != nil {
		i := max(pl.Ranking.Recommended, 0)
		pl.Changes, pl.Ranking = pl.Changes[i:i+1], nil
	}
	return pl
}

func (pl Plan) from() string {
	if from := pl.Changes[0].From; from != nil {
		return from.String()
	}
	return "now"
}

// headed returns a table row: a heading, then a cell for each change.
func (pl Plan) headed(heading []string, cell func(Change) string) []string {
	return append(heading, each(pl.Changes, cell)...)
}

func (pl Plan) some(holds func(Change) bool) bool { return slices.ContainsFunc(pl.Changes, holds) }

func (c Change) name() string { return c.To.String() }

func (c Change) hasRecords() bool { return c.Records.Total > 0 }

func (c Change) busiestNow() int64 {
	before, _ := c.Busiest()
	return before
}

func (c Change) busiest() int64 {
	_, after := c.Busiest()
	return after
}

func (c Change) moved(s, margin plan.Share, format func(value, margin int64) string) string {
	if !c.hasRecords() {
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

func (pl Plan) summary() [][]string {
	size := func(bytes, _ int64) string { return humanize.IBytes(uint64(bytes)) }
	rows := [][]string{pl.headed([]string{"", pl.from()}, Change.name)}
	addIf := func(applies bool, heading, now string, cell func(Change) string) {
		if applies {
			rows = append(rows, pl.headed([]string{heading, now}, cell))
		}
	}
	keyed := pl.some(Change.hasRecords)
	addIf(keyed, "busiest partition", counted(slices.Max(each(pl.Changes, Change.busiestNow)), "record"), func(c Change) string { return counted(c.busiest(), "record") })
	addIf(true, "records that move", "", func(c Change) string { return c.moved(c.Records, plan.Share{}, estimate) })
	addIf(keyed, "keys that move", "", func(c Change) string { return c.moved(c.Keys, c.KeysMargin, estimate) })
	addIf(pl.some(func(c Change) bool { return c.Bytes.Total > 0 }), "bytes that move", "", func(c Change) string { return c.moved(c.Bytes, plan.Share{}, size) })
	addIf(pl.some(func(c Change) bool { return c.Keyless > 0 }), "keyless records", "", func(c Change) string { return humanize.Comma(c.Keyless) })
	return rows
}

// keySchema says what a new key schema would do.
func (pl Plan) keySchema() (lines []string) {
	k := pl.KeySchema
	if k == nil {
		return nil
	}
	lines = []string{"It changes no key."}
	if k.Rewritten > 0 {
		lines[0] = fmt.Sprintf("It changes the key of %s.", counted(k.Rewritten, "record"))
	}
	if !k.Stops() {
		return append(lines, "It holds every key that was read, and merges none.")
	}
	if k.Unfit > 0 {
		lines = append(lines, fmt.Sprintf("It cannot hold the key of %s: see the warnings.", counted(k.Unfit, "record")))
	}
	if k.Merged > 0 {
		lines = append(lines, fmt.Sprintf("It would merge %s into another, since it lacks a field that tells them apart.", counted(k.Merged, "key")))
	}
	for _, keys := range k.Merges {
		lines = append(lines, fmt.Sprintf("These would become one: %s and %s", quoteKey(keys[0]), quoteKey(keys[1])))
	}
	return lines
}

// hotKeys is empty if no key is hot under any change.
func (pl Plan) hotKeys() (rows [][]string) {
	const most = 5
	partition := func(p int) string {
		if p < 0 {
			return "-"
		}
		return strconv.Itoa(p)
	}
	hottest := slices.MaxFunc(pl.Changes, func(a, b Change) int { return len(a.Heat.Keys) - len(b.Heat.Keys) })
	for _, hot := range hottest.Heat.Keys[:min(len(hottest.Heat.Keys), most)] {
		heading := []string{quoteKey(hot.Key), atLeast(hot.Records, hottest.KeysExact), percent(hot.Records, hottest.Records.Total), partition(hot.From)}
		rows = append(rows, pl.headed(heading, func(c Change) string {
			if i := slices.IndexFunc(c.HotKeys, func(other plan.HotKey) bool { return keytable.SameKey(other.Key, hot.Key) }); i >= 0 {
				return partition(c.HotKeys[i].To)
			}
			return "-"
		}))
	}
	if rows == nil {
		return nil
	}
	return slices.Insert(rows, 0, pl.headed([]string{"key", "records", "share", pl.from()}, Change.name))
}

// dominantKey names the routing key that no count can spread.
func (c Change) dominantKey() string {
	key := quoteKey(c.Hottest.Key)
	if c.Hottest.IsExample {
		key += ", with the keys that share its columns,"
	}
	return fmt.Sprintf("%s has %s of the records, which %s keeps in one partition at any count. Only a finer key can spread them.",
		key, percent(c.Hottest.Records, c.Records.Total), c.To.At(0))
}

func (pl Plan) dominantKeys() (lines []string) {
	for _, c := range pl.Changes {
		if c.Heat.Dominates && !slices.Contains(lines, c.dominantKey()) {
			lines = append(lines, c.dominantKey())
		}
	}
	return lines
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
		examples := each(c.Refusals, func(r plan.Refusal) string { return fmt.Sprintf("Key %s: %v", quoteKey(r.Key), r.Err) })
		for _, warning := range slices.Concat(c.Warnings, examples) {
			if !slices.Contains(all, warning) {
				all = append(all, warning)
			}
		}
	}
	return all
}

// Text writes the plan for a terminal.
func (pl Plan) Text(w io.Writer) error {
	var p page
	detailed := pl.detailed()
	if risks := detailed.retention(); risks != nil {
		p.line("Retention may overtake this migration")
		p.bullets(risks)
		p.line("")
	}
	p.line("Plan for %s", pl.Source.Name)
	if pl.recommends() {
		p.ranking(pl)
	} else {
		p.indented(detailed.summary())
	}
	if pl.KeySchema != nil {
		p.line("\nKey schema %s", pl.KeySchema.Schema)
		p.bullets(pl.keySchema())
	}
	if warnings := detailed.warnings(); warnings != nil {
		p.line("\nWarnings")
		p.bullets(warnings)
	}
	if pl.Ranking == nil {
		p.planLoad(pl)
	}
	if rows := detailed.hotKeys(); rows != nil {
		p.line("\nHot keys, and their partitions")
		p.indented(rows)
	}
	for _, c := range detailed.Changes {
		if pl.Ranking == nil {
			p.largestFlows(c)
		}
		p.advice(c)
	}
	return p.flush(w)
}

func (p *page) indented(rows [][]string) {
	for _, row := range rows {
		row[0] = "  " + row[0]
		p.row(row)
	}
}

func (p *page) bullets(lines []string) {
	for _, text := range lines {
		p.line("  - %s", text)
	}
}

func (p *page) planLoad(pl Plan) {
	if !pl.some(Change.hasRecords) {
		return
	}
	p.line("\nLoad, in keyed records")
	p.row(pl.headed([]string{"  partition", pl.from()}, Change.name))
	p.bars(append([][]int64{pl.Changes[0].Before}, each(pl.Changes, func(c Change) []int64 { return c.After })...)...)
	p.bullets(pl.dominantKeys())
}

func (p *page) largestFlows(c Change) {
	largest, all := c.LargestMoves(5)
	switch {
	case all == 0:
		return
	case all == len(largest):
		p.line("\nFlows to %s", c.To)
	default:
		p.line("\nFlows to %s: the largest %s of %s", c.To, len(largest), int64(all))
	}
	about := "~"
	if c.KeysExact {
		about = ""
	}
	for _, f := range largest {
		p.line("  %s -> %s\t%s\t%s%s", f.From, f.To, counted(f.Records, "record"), about, counted(f.Keys, "key"))
	}
}

func (p *page) advice(c Change) {
	if len(c.Hazards) > 0 {
		p.line("\nHazards of %s", c.To)
		p.bullets(c.Hazards)
	}
	if len(c.Steps) == 1 {
		p.line("\n%s: %s", c.To, c.Steps[0].Do)
		return
	}
	p.line("\nSteps to %s", c.To)
	for i, step := range c.Steps {
		p.line("  %s. %s", i+1, step.Do)
		if step.Command != "" {
			p.line("       %s", step.Command)
		}
	}
}
