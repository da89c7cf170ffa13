// Package report writes results as text, JSON or a page.
package report

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/keyplace/keyplace/internal/load"
)

// Plain escapes whatever a terminal might act on.
func Plain(text string) string {
	var plain strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			plain.WriteRune(r)
		} else {
			plain.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return plain.String()
}

// A page gathers text. Tabs in consecutive lines make columns.
type page struct{ bytes.Buffer }

// line takes %s for every argument, and escapes it: keys, names and errors all
// come from outside. A []byte is a key, and an int64 is a count.
func (p *page) line(format string, args ...any) {
	texts := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case []byte:
			texts[i] = quoteKey(arg)
		case int64:
			texts[i] = humanize.Comma(arg)
		default:
			texts[i] = Plain(fmt.Sprint(arg))
		}
	}
	p.add(fmt.Sprintf(format, texts...))
}

func (p *page) row(cells []string) {
	for i, cell := range cells {
		cells[i] = Plain(cell)
	}
	p.add(strings.Join(cells, "\t"))
}

// add gives a very wide first cell a line of its own, so that one long key does
// not widen its column.
func (p *page) add(line string) {
	const widest = 80
	if first, rest, ok := strings.Cut(line, "\t"); ok && len(first) > widest {
		line = first + "\n  \t" + rest
	}
	p.WriteString(line + "\n")
}

func (p *page) flush(w io.Writer) error {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := columns.Write(p.Bytes()); err != nil {
		return err
	}
	return columns.Flush()
}

// percent never rounds a part to none or all.
func percent(part, whole int64) string {
	switch share := 100 * float64(part) / float64(whole); {
	case part == 0:
		return "0%"
	case part == whole:
		return "100%"
	case share < 0.05:
		return "<0.1%"
	case share >= 99.95:
		return ">99.9%"
	default:
		return fmt.Sprintf("%.1f%%", share)
	}
}

func estimate(value, margin int64) string {
	if margin == 0 {
		return humanize.Comma(value)
	}
	return fmt.Sprintf("~%s ± %s", humanize.Comma(value), humanize.Comma(margin))
}

func moment(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339) }

// bars draws loads side by side. A row that stands for several partitions shows
// the busiest of them, so that a hot one is not averaged away.
func (p *page) bars(loads ...[]int64) {
	const maxRows = 32
	partitions, top := 0, int64(1)
	for _, column := range loads {
		partitions, top = max(partitions, len(column)), max(top, load.Busiest(column))
	}
	step := (partitions + maxRows - 1) / maxRows
	for first := 0; first < partitions; first += step {
		cells := []string{"  " + span(first, min(first+step, partitions))}
		for _, column := range loads {
			cell := ""
			if first < len(column) {
				records := load.Busiest(column[first:min(first+step, len(column))])
				cell = bar(float64(records)/float64(top)) + " " + humanize.Comma(records)
			}
			cells = append(cells, cell)
		}
		p.row(cells)
	}
	if step > 1 {
		p.line("  (each row shows the busiest of its partitions)")
	}
}

// bar draws a share from 0 to 1.
func bar(share float64) string {
	const width = 24
	eighths := int(8 * width * share)
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

// span names the partitions from first up to end.
func span(first, end int) string {
	if end-first == 1 {
		return strconv.Itoa(first)
	}
	return fmt.Sprintf("%d-%d", first, end-1)
}
