package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/keyplace/keyplace/internal/load"
)

//go:embed plan.html
var planTemplate string

// A mark is a bar or a cell. Its place and size are percentages of the plot.
type mark struct {
	X, Y, Width, Height, Opacity float64
	Stays                        bool
	Title                        string
}

type tick struct {
	At    float64
	Label int
}

type chart struct {
	Title          string
	Top            int64
	Marks          []mark
	XTicks, YTicks []tick
	Note           string
}

// HTML writes a page that needs no other file and runs no script.
func (pl Plan) HTML(w io.Writer) error {
	type section struct {
		Change
		Loads   []chart
		HeatMap chart
	}
	type content struct {
		Name, Recommended                                     string
		Retention, Reasons, KeySchema, Warnings, DominantKeys []string
		Ranking                                               []rankedRow
		Summary, HotKeys                                      [][]string
		Sections                                              []section
	}
	detailed := pl.detailed()
	c := content{
		Name: pl.Source.Name, Retention: detailed.retention(), Summary: detailed.summary(), KeySchema: pl.keySchema(),
		Warnings: detailed.warnings(), HotKeys: detailed.hotKeys(),
		Sections: each(detailed.Changes, func(c Change) section {
			top := max(c.busiestNow(), c.busiest(), 1)
			return section{c, []chart{loadChart(pl.from(), c.Before, top), loadChart(c.name(), c.After, top)}, heatMap(c)}
		}),
	}
	if pl.recommends() {
		c.Recommended, c.Reasons, c.Ranking = pl.recommendation(), pl.reasons(), pl.rankedRows()
	} else {
		c.DominantKeys = pl.dominantKeys()
	}
	planPage := template.Must(template.New("plan").Funcs(template.FuncMap{"plain": Plain, "comma": humanize.Comma, "counted": counted}).Parse(planTemplate))
	return planPage.Execute(w, c)
}

// axis groups partitions so that there are no more than most groups.
type axis struct{ partitions, step int }

func newAxis(partitions, most int) axis { return axis{partitions, max((partitions+most-1)/most, 1)} }

func (a axis) groups() int { return (a.partitions + a.step - 1) / a.step }

func (a axis) bounds(group int) (first, end int) {
	return group * a.step, min((group+1)*a.step, a.partitions)
}

func (a axis) place(group int) (at, size float64) {
	first, end := a.bounds(group)
	return round(100 * float64(first) / float64(a.partitions)), round(100 * float64(end-first) / float64(a.partitions))
}

func round(x float64) float64 { return math.Round(x*1000) / 1000 }

// ticks labels every 1, 2, 5, 10, 20... partitions.
func (a axis) ticks() (ticks []tick) {
	every := 1
	for i := 0; a.partitions > 12*every; i++ {
		every = every * []int{4, 5, 4}[i%3] / 2
	}
	for p := 0; p < a.partitions; p += every {
		ticks = append(ticks, tick{round(100 * (float64(p) + 0.5) / float64(a.partitions)), p})
	}
	return ticks
}

func loadChart(title string, byPartition []int64, top int64) chart {
	x := newAxis(len(byPartition), 125)
	c := chart{Title: title, Top: top, XTicks: x.ticks()}
	if x.step > 1 {
		c.Note = fmt.Sprintf("Each bar is the busiest of %d partitions.", x.step)
	}
	for group := range x.groups() {
		first, end := x.bounds(group)
		records := load.Busiest(byPartition[first:end])
		at, width := x.place(group)
		height := round(100 * float64(records) / float64(top))
		c.Marks = append(c.Marks, mark{
			X: round(at + width/10), Y: round(100 - height), Width: round(width * 0.8), Height: height, Opacity: 1,
			Title: fmt.Sprintf("partition %s: %s", span(first, end), counted(records, "record")),
		})
	}
	return c
}

func heatMap(c Change) chart {
	// One step for both axes keeps a partition that stays on the diagonal.
	step := newAxis(max(len(c.Before), len(c.After)), 50).step
	x, y := axis{len(c.After), step}, axis{len(c.Before), step}
	cells, staying := make([]int64, x.groups()*y.groups()), make([]int64, y.groups())
	for _, f := range c.Flows {
		cells[f.From/step*x.groups()+f.To/step] += f.Records
		if f.From == f.To {
			staying[f.From/step] += f.Records
		}
	}
	heat := chart{Top: slices.Max(append(cells, 1)), XTicks: x.ticks(), YTicks: y.ticks()}
	if step > 1 {
		heat.Note = fmt.Sprintf("Each cell sums %d by %d partitions.", step, step)
	}
	for i, records := range cells {
		if records == 0 {
			continue
		}
		row, column := i/x.groups(), i%x.groups()
		m := mark{Opacity: round(0.08 + 0.92*math.Sqrt(float64(records)/float64(heat.Top))), Stays: row == column && 2*staying[row] > records}
		m.X, m.Width = x.place(column)
		m.Y, m.Height = y.place(row)
		m.Title = fmt.Sprintf("%s to %s: %s", span(y.bounds(row)), span(x.bounds(column)), counted(records, "record"))
		heat.Marks = append(heat.Marks, m)
	}
	return heat
}
