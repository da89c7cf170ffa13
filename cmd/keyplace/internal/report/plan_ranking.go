package report

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/advice"
)

func (pl Plan) recommends() bool { return pl.Ranking != nil && pl.Ranking.Recommended != advice.None }

func (pl Plan) recommendation() string {
	return "Recommended: " + pl.Changes[pl.Ranking.Recommended].name()
}

func (c Change) keysMoved() string {
	if c.KeysExact {
		return percent(c.Keys.Moved, c.Keys.Total)
	}
	return "~" + percent(c.Keys.Moved, c.Keys.Total)
}

// reasons say why a count is recommended, and what else there is to know of the range.
func (pl Plan) reasons() (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	ranking := pl.Ranking
	chosen, best := pl.Changes[ranking.Recommended], pl.Changes[ranking.Order[0]]
	if chosen.Records.Moved == 0 {
		add("It moves no key, and its busiest partition holds %s.", counted(chosen.busiest(), "record"))
	} else {
		add("Its busiest partition holds %s, against %s now. It moves %s of the keys.",
			counted(chosen.busiest(), "record"), humanize.Comma(chosen.busiestNow()), chosen.keysMoved())
	}
	if chosen.busiest() > best.busiest() {
		add("The best is %s, at %d partitions. Of the counts within %d%% of that, this one moves the fewest keys.",
			humanize.Comma(best.busiest()), best.To.Count(), advice.ClosePercent)
	}

	switch {
	case !ranking.Helps && best.Heat.Dominates:
		add("No count in the range helps: %s", best.dominantKey())
	case !ranking.Helps:
		add("No count in the range makes the busiest partition much lighter.")
	case best.Heat.Dominates:
		add("A hot key sets the limit: %s", best.dominantKey())
	case ranking.Even:
		add("The keys spread evenly, so more partitions always mean a lighter load on each. If fewer are enough, take fewer.")
	}
	if !ranking.Helps && chosen.To.Count() > ranking.Present {
		add("Stay at %d partitions, unless you need more consumers.", ranking.Present)
	}
	if ranking.Multiple != advice.None && ranking.Helps {
		multiple := pl.Changes[ranking.Multiple]
		add("A multiple of %d moves the fewest keys: %s moves %s, and its busiest partition holds %s.",
			ranking.Present, multiple.name(), multiple.keysMoved(), humanize.Comma(multiple.busiest()))
	}
	if chosen.Keyless > 0 {
		add("These figures leave out %s, which producers spread.", counted(chosen.Keyless, "keyless record"))
	}
	return lines
}

// A rankedRow is one count of a range, or the present placement.
type rankedRow struct {
	Count     int
	Busiest   int64
	Percent   float64 // of the largest Busiest
	KeysMoved string
	Note      string
}

func (pl Plan) rankedRows() []rankedRow {
	now := pl.Changes[0].busiestNow()
	top := max(now, slices.Max(each(pl.Changes, Change.busiest)))
	row := func(count int, busiest int64, keysMoved, note string) rankedRow {
		return rankedRow{count, busiest, round(100 * float64(busiest) / float64(top)), keysMoved, note}
	}
	rows := []rankedRow{row(pl.Ranking.Present, now, "", "now")}
	for _, i := range pl.Ranking.Order {
		c, note := pl.Changes[i], ""
		if i == pl.Ranking.Recommended {
			note = "recommended"
		}
		rows = append(rows, row(c.To.Count(), c.busiest(), c.keysMoved(), note))
	}
	return rows
}

func (p *page) ranking(pl Plan) {
	p.line("\n%s", pl.recommendation())
	p.bullets(pl.reasons())
	p.line("\n  count\tbusiest partition, in records\tkeys that move")
	for _, row := range pl.rankedRows() {
		last := row.KeysMoved
		if last != "" && row.Note != "" {
			last += "  "
		}
		p.line("  %s\t%s %s\t%s%s", row.Count, bar(row.Percent/100), row.Busiest, last, row.Note)
	}
}
