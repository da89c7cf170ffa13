package source

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxTitleLines = 50
	maxRowCount   = 1 << 46 // records or bytes in a row; their sums still fit in 64 bits
)

// columnNames maps a header's spellings to the four columns.
var columnNames = map[string]string{
	"key": "key", "partition": "partition", "bytes": "bytes",
	"records": "records", "count": "records", "count(*)": "records", "count(1)": "records", "count_star()": "records",
}

// A spreadsheet turns long ids into these, and drops their last digits.
var scientific = regexp.MustCompile(`^-?\d([.,]\d+)?E\+\d\d$`)

// A row with this key and the sum of the records above it is not a key.
var totalRow = regexp.MustCompile(`(?i)^(grand )?totals?:?$`)

// table reads CSV or TSV with a header, as a warehouse's GROUP BY key gives.
func (p *parser) table(in *bufio.Reader) error {
	h, err := p.findHeader(in)
	if err != nil {
		return err
	}
	limited := &io.LimitedReader{R: in}
	rows := csv.NewReader(limited)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = h.separator, -1, true
	above := p.line
	var key []byte
	var records int64
	for {
		limited.N = maxKeyLine
		row, err := rows.Read()
		if parseErr, ok := errors.AsType[*csv.ParseError](err); ok {
			p.line, err = above+parseErr.StartLine, parseErr.Err
		} else if err == nil {
			line, _ := rows.FieldPos(0)
			p.line = above + line
		}
		switch {
		case limited.N == 0:
			return overLong(bufio.ErrTooLong, maxKeyLine)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !slices.ContainsFunc(row, func(cell string) bool { return cell != "" }), len(row) < h.width && strings.TrimSpace(strings.Join(row, "")) == "":
			continue
		case len(row) < h.width || strings.Join(row[h.width:], "") != "":
			return fmt.Errorf("the row has %d fields, and the header %d", len(row), h.width)
		}
		key = append(key[:0], row[h.key]...)
		r, err := h.record(key, row)
		if err == nil && r.Count > 0 && (r.Count != records || !totalRow.Match(key)) {
			records += r.Count
			err = p.emit(r.Key, &r)
		}
		if err != nil {
			return err
		}
	}
}

// A header holds each column's index, or -1.
type header struct {
	separator                      rune
	width                          int
	key, partition, records, bytes int
}

// findHeader skips any title, up to the first row that has a key column.
func (p *parser) findHeader(in *bufio.Reader) (header, error) {
	for p.line < maxTitleLines {
		p.line++
		line, err := in.ReadSlice('\n')
		for _, separator := range ",;\t|" {
			cells := csv.NewReader(bytes.NewReader(line))
			cells.Comma = separator
			names, _ := cells.Read()
			for len(names) > 0 && names[len(names)-1] == "" {
				names = names[:len(names)-1]
			}
			for i, name := range names {
				names[i] = columnNames[strings.ToLower(strings.TrimSpace(name))]
			}
			at := func(name string) int { return slices.Index(names, name) }
			if at("key") < 0 {
				continue
			}
			for i, name := range names {
				if name != "" && at(name) != i {
					return header{}, fmt.Errorf("two columns are both %q", name)
				}
			}
			return header{separator, len(names), at("key"), at("partition"), at("records"), at("bytes")}, nil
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

func (h header) record(key []byte, row []string) (r Record, err error) {
	if r = keyOnly(key); len(key) == 0 { // CSV writes null and empty alike
		r.Key = nil
	}
	var partitionErr, countErr, bytesErr error
	if h.partition >= 0 {
		r.Partition, partitionErr = partitionNumber(plainNumber(row[h.partition]))
	}
	if h.records >= 0 {
		r.Count, countErr = wholeNumber("records", plainNumber(row[h.records]), maxRowCount)
	}
	if h.bytes >= 0 && row[h.bytes] != "" {
		r.Bytes, bytesErr = wholeNumber("bytes", plainNumber(row[h.bytes]), maxRowCount)
	}
	switch {
	case !utf8.Valid(key):
		err = fmt.Errorf("the key %s is not UTF-8: save the file as UTF-8, or write keys as hex and use --key-encoding", excerpt(key))
	case bytes.IndexByte(key, '+') >= 0 && scientific.Match(key):
		err = fmt.Errorf("the key %s is a number that a spreadsheet has rounded: use the file as it was exported", excerpt(key))
	default:
		err = unmangled(key)
	}
	return r, cmp.Or(err, partitionErr, countErr, bytesErr)
}

// plainNumber drops padding and a zero fraction. It leaves 1.000, which may be a thousand.
func plainNumber(cell string) []byte {
	cell = strings.TrimSpace(cell)
	if at := strings.LastIndexAny(cell, ".,"); at > 0 && (cell[at+1:] == "0" || cell[at+1:] == "00") {
		cell = cell[:at]
	}
	return []byte(cell)
}
