package report

import (
	_ "embed"
	"html/template"
	"io"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/overview"
)

//go:embed overview.html
var overviewTemplate string

// HTML writes what Text does, as a page that needs no other file and runs no script.
func (o Overview) HTML(w io.Writer, now time.Time) error {
	type row struct {
		State overview.State
		Cells []string
		Next  string // a command, or why the topic was not checked
	}
	type content struct {
		Cluster, Time, Summary, Next string
		Rules, Scope, Internal       []string
		Heading                      []string
		Rows                         []row
	}
	table := o.table()
	last := len(table[0]) - 1
	c := content{
		Cluster: o.Cluster, Time: moment(now.UnixMilli()), Summary: o.summary(), Next: o.Next,
		Rules: o.ruleLines(), Scope: o.scope(), Internal: o.Internal, Heading: table[0][:last],
	}
	for i, cells := range table[1:] {
		c.Rows = append(c.Rows, row{o.Rows[i].State(), cells[:last], cells[last]})
	}
	return template.Must(template.New("overview").Funcs(template.FuncMap{"plain": Plain}).Parse(overviewTemplate)).Execute(w, c)
}
