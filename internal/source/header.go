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

// columnNames maps a header's spellings to the four columns.
var columnNames = map[string]string{
	"key": "key", "partition": "partition", "bytes": "bytes",
	"records": "records", "count": "records", "count(*)": "records", "count(1)": "records", "count_star()": "records",
}

// A header holds each column's index, or -1.
type header struct {
	separator                      rune
	width                          int
	key, partition, records, bytes int
	padded                         bool // the key's heading has spaces round it
}

// findHeader skips any title, up to the first row that has a key column.
func (p *parser) findHeader(in *bufio.Reader) (header, error) {
	for p.line < maxTitleLines {
		p.line++
		line, err := in.ReadSlice('\n')
		for _, separator := range ",;\t|" {
			cells := csv.NewReader(bytes.NewReader(line))
			cells.Comma = separator
			if headings, _ := cells.Read(); slices.ContainsFunc(headings, func(h string) bool { return columnOf(h) == "key" }) {
				return p.newHeader(separator, headings)
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, bufio.ErrBufferFull) {
			break
		} else if err != nil {
			return header{}, err
		}
	}
	p.line = 1
	return header{}, errors.New(`no header has a "key" column; for a key on each line, give --format lines`)
}

func columnOf(heading string) string { return columnNames[strings.ToLower(strings.TrimSpace(heading))] }

func (p *parser) newHeader(separator rune, headings []string) (header, error) {
	for headings[len(headings)-1] == "" {
		headings = headings[:len(headings)-1]
	}
	at := map[string]int{"key": -1, "partition": -1, "records": -1, "bytes": -1}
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
	return header{separator, len(headings), at["key"], at["partition"], at["records"], at["bytes"], padded}, nil
}
