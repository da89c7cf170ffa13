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

	"github.com/keyplace/keyplace/record"
)

// maxRowCount bounds the records or bytes in a row, so that their sums fit in 64 bits.
const maxRowCount = 1 << 46

// A spreadsheet turns long ids into these, and drops their last digits.
var scientific = regexp.MustCompile(`^-?\d([.,]\d+)?E\+\d\d$`)

// nullSpellings are how warehouses print a null. Each could also be a key, unless keys are in hex.
var nullSpellings = []string{"NULL", "null", `\N`}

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
	sums := totals{header: &h}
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
		case errors.Is(err, io.EOF) && sums.doubtful > 0:
			p.line = sums.doubtful
			return errMayBeTotal
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !slices.ContainsFunc(row, func(cell string) bool { return cell != "" }), len(row) < h.width && strings.TrimSpace(strings.Join(row, "")) == "":
			continue
		case len(row) < h.width || strings.Join(row[h.width:], "") != "":
			return fmt.Errorf("the row has %d fields, and the header %d", len(row), h.width)
		}
		if sums.skip(row, p.line) {
			continue
		}
		if key = append(key[:0], row[h.key]...); slices.Contains(nullSpellings, row[h.key]) {
			if p.options.KeyEncoding != "hex" {
				return fmt.Errorf("%s may be a key, or stand for null: leave a null key empty, or write keys as hex and use --key-encoding", key)
			}
			key = key[:0]
		}
		r, err := h.record(key, row)
		if line := sums.add(row, &r, p.line); line > 0 {
			p.line, err = line, errMayBeTotal
		}
		if err == nil && h.topic >= 0 {
			err = p.checkTopic([]byte(row[h.topic]))
		}
		if err == nil {
			err = p.emit(r.Key, &r)
		}
		if err != nil {
			return err
		}
	}
}

func (h header) record(key []byte, row []string) (r record.Record, err error) {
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
	case h.padded && len(key) > 0 && (key[0] == ' ' || key[len(key)-1] == ' '):
		err = fmt.Errorf("the key %s has spaces, as the header does, and keys are never trimmed: save the file without padding", excerpt(key))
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
