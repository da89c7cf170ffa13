package source

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const maxTitleLines = 50

// columnNames maps a header's spellings to the columns that are read.
var columnNames = map[string]string{
	"topic": "topic", "key": "key", "partition": "partition", "bytes": "bytes",
	"records": "records", "count": "records", "count(*)": "records", "count(1)": "records", "count_star()": "records",
}

// A header holds each column's index, or -1.
type header struct {
	separator                             rune
	width                                 int
	topic, key, partition, records, bytes int
	padded                                bool // the key's heading has spaces round it
}

// findHeader skips any title, up to the first row that is most like a header.
func (p *parser) findHeader(in *bufio.Reader) (header, error) {
	head, err := in.Peek(bufferSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return header{}, err
	}
	var best struct {
		separator           rune
		headings            []string
		likeness, line, end int
	}
	number, end := 0, 0
	for line := range bytes.Lines(head) {
		if number, end = number+1, end+len(line); number > maxTitleLines {
			break
		}
		for _, separator := range ",;\t|" {
			cells := csv.NewReader(bytes.NewReader(line))
			cells.Comma = separator
			if headings, _ := cells.Read(); likeness(headings) > best.likeness {
				best.separator, best.headings, best.likeness, best.line, best.end = separator, headings, likeness(headings), number, end
			}
		}
	}
	if p.line = best.line; best.headings == nil {
		return header{}, errors.New(`no header has a "key" column; for a key on each line, give --format lines`)
	}
	_, _ = in.Discard(best.end) // it is buffered
	return p.newHeader(best.separator, best.headings)
}

// likeness is 0 without a key column, and grows with each other known column.
// A title may list some too, with a space after each comma.
func likeness(headings []string) (score int) {
	if !slices.ContainsFunc(headings, func(h string) bool { return columnOf(h) == "key" }) {
		return 0
	}
	columns := map[string]bool{"": true}
	for _, h := range headings {
		if column := columnOf(h); !columns[column] {
			if columns[column], score = true, score+2; h == strings.TrimSpace(h) {
				score++
			}
		}
	}
	return score
}

func columnOf(heading string) string { return columnNames[strings.ToLower(strings.TrimSpace(heading))] }

func (p *parser) newHeader(separator rune, headings []string) (header, error) {
	for headings[len(headings)-1] == "" {
		headings = headings[:len(headings)-1]
	}
	at := map[string]int{"topic": -1, "key": -1, "partition": -1, "records": -1, "bytes": -1}
	var ignored []string
	for i, heading := range headings {
		switch column := columnOf(heading); {
		case column == "":
			ignored = append(ignored, heading)
		case at[column] >= 0:
			return header{}, fmt.Errorf("two columns are both %q", column)
		default:
			at[column] = i
		}
	}
	if ignored != nil && min(at["partition"], at["records"], at["bytes"]) < 0 {
		p.options.Warn(fmt.Sprintf("%s: ignoring the columns %.40q; only key, partition, records and bytes are read", p.name, ignored))
	}
	padded := headings[at["key"]] != strings.TrimSpace(headings[at["key"]])
	return header{separator, len(headings), at["topic"], at["key"], at["partition"], at["records"], at["bytes"], padded}, nil
}
