// Package report writes results as text, JSON or a page.
package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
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

// line escapes its arguments: keys, names and errors all come from outside.
func (p *page) line(format string, args ...any) {
	for i, arg := range args {
		switch arg := arg.(type) {
		case []byte:
			args[i] = quoteKey(arg)
		case int64:
			args[i] = humanize.Comma(arg)
		default:
			args[i] = Plain(fmt.Sprint(arg))
		}
	}
	fmt.Fprintf(p, format+"\n", args...)
}

func (p *page) row(cells []string) {
	for i, cell := range cells {
		cells[i] = Plain(cell)
	}
	p.WriteString(strings.Join(cells, "\t") + "\n")
}

func (p *page) flush(w io.Writer) error {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := columns.Write(p.Bytes()); err != nil {
		return err
	}
	return columns.Flush()
}

// quoteKey shows the start of a key, with Go's escapes.
func quoteKey(key []byte) string {
	const most = 80
	switch {
	case key == nil:
		return "null"
	case len(key) > most:
		return fmt.Sprintf("%q... (%d bytes)", key[:most], len(key))
	}
	return strconv.Quote(string(key))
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

func total(load []int64) (records int64) {
	for _, n := range load {
		records += n
	}
	return records
}

func peak(load []int64) int64 { return slices.Max(append([]int64{0}, load...)) }

// skew is the busiest partition's load over the mean.
func skew(load []int64) float64 {
	return float64(peak(load)) * float64(len(load)) / float64(max(total(load), 1))
}

// bars draws loads side by side. A row that stands for several partitions shows
// the busiest of them, so that a hot one is not averaged away.
func (p *page) bars(loads ...[]int64) {
	const maxRows, width = 32, 24
	partitions, top := 0, int64(1)
	for _, load := range loads {
		partitions, top = max(partitions, len(load)), max(top, peak(load))
	}
	step := (partitions + maxRows - 1) / maxRows
	for first := 0; first < partitions; first += step {
		cells := []string{"  " + span(first, min(first+step, partitions))}
		for _, load := range loads {
			cell := ""
			if first < len(load) {
				records := peak(load[first:min(first+step, len(load))])
				eighths := int(8 * width * float64(records) / float64(top))
				cell = strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8] + " " + humanize.Comma(records)
			}
			cells = append(cells, cell)
		}
		p.row(cells)
	}
	if step > 1 {
		p.line("  (each row shows the busiest of its partitions)")
	}
}

// span names the partitions from first up to end.
func span(first, end int) string {
	if end-first == 1 {
		return strconv.Itoa(first)
	}
	return fmt.Sprintf("%d-%d", first, end-1)
}
