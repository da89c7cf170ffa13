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

const (
	maxTitleLines = 50
	separators    = ",;\t|"
)

// columnNames maps a header's spellings to the columns that are read.
var columnNames = map[string]string{
	"topic": "topic", "key": "key", "partition": "partition", "bytes": "bytes",
	"records": "records", "count": "records", "count(*)": "records", "count(1)": "records", "count_star()": "records",
}

func columnOf(heading string) string {
	return columnNames[strings.ToLower(strings.Trim(heading, " \u00a0"))]
}

// A header says where a table's columns are. An index is -1 if there is no such column.
type header struct {
	separator                 rune
	width                     int
	topic, key                int
	partition, records, bytes numberColumn
	padded                    bool // the key's heading has spaces round it
}

// readHeader skips any title. The header is the first row with a key column,
// unless the next row has one too, beside another known column: then the first
// was a title, such as "Records by topic, key, partition".
func (p *parser) readHeader(in *bufio.Reader) (header, error) {
	head, err := in.Peek(bufferSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return header{}, err
	}
	var (
		separator        rune
		headings         []string
		number, end, pos int
	)
	for line := range bytes.Lines(head) {
		number++
		pos += len(line)
		if len(bytes.Trim(line, separators+" \r\n")) == 0 {
			continue
		}
		comma, cells := splitHeadings(line)
		if headings != nil && !slices.ContainsFunc(cells, isOtherColumn) || number > maxTitleLines {
			break
		}
		if cells != nil {
			separator, headings = comma, cells
			p.line, end = number, pos
		}
	}
	if headings == nil {
		return header{}, &FormatError{Cause: `no header has a "key" column`}
	}
	_, _ = in.Discard(end) // it is buffered
	return p.newHeader(separator, headings)
}

// splitHeadings splits a line by the separator that gives it a key column, if any does.
func splitHeadings(line []byte) (separator rune, headings []string) {
	for _, separator := range separators {
		reader := csv.NewReader(bytes.NewReader(line))
		reader.Comma = separator
		if cells, _ := reader.Read(); slices.ContainsFunc(cells, isKeyColumn) {
			return separator, cells
		}
	}
	return 0, nil
}

func isKeyColumn(heading string) bool   { return columnOf(heading) == "key" }
func isOtherColumn(heading string) bool { return columnOf(heading) != "" && !isKeyColumn(heading) }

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
	numbers := func(name string, limit int64) numberColumn {
		return numberColumn{name: name, index: at[name], limit: limit}
	}
	return header{
		separator: separator, width: len(headings), topic: at["topic"], key: at["key"],
		partition: numbers("partition", maxPartition), records: numbers("records", maxRowCount), bytes: numbers("bytes", maxRowCount),
		padded: headings[at["key"]] != strings.TrimSpace(headings[at["key"]]),
	}, nil
}
