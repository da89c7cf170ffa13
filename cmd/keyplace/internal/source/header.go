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

// findHeader skips any title, up to the first row that has a key column. A
// title may seem to have one too, so the row after it wins if it is more like a header.
func (p *parser) findHeader(in *bufio.Reader) (header, error) {
	head, err := in.Peek(bufferSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return header{}, err
	}
	var (
		separator       rune
		headings        []string
		number, at, end int
	)
	for line := range bytes.Lines(head) {
		number, at = number+1, at+len(line)
		for _, comma := range ",;\t|" {
			reader := csv.NewReader(bytes.NewReader(line))
			reader.Comma = comma
			if cells, _ := reader.Read(); likeness(cells) > likeness(headings) {
				separator, headings, p.line, end = comma, cells, number, at
			}
		}
		if number == maxTitleLines || headings != nil && p.line < number && len(bytes.Trim(line, ",;\t| \r\n")) > 0 {
			break
		}
	}
	if headings == nil {
		return header{}, errors.New(`no header has a "key" column; for a key on each line, give --format lines`)
	}
	_, _ = in.Discard(end) // it is buffered
	return p.newHeader(separator, headings)
}

// likeness is 0 without a key column, and grows with each other known column.
// A title may list some too, with a space after each comma.
func likeness(headings []string) (score int) {
	if !slices.ContainsFunc(headings, func(h string) bool { return columnOf(h) == "key" }) {
		return 0
	}
	seen := map[string]bool{"": true}
	for _, h := range headings {
		switch column := columnOf(h); {
		case seen[column]:
		case h == strings.TrimSpace(h):
			seen[column], score = true, score+3
		default:
			seen[column], score = true, score+2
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
