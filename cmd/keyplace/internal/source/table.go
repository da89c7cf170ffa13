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

var (
	// A spreadsheet turns long ids into these, and drops their last digits.
	scientific = regexp.MustCompile(`^-?\d([.,]\d+)?E\+\d\d$`)

	// nullSpellings are how warehouses print a null. Each could also be a key, unless keys are in hex.
	nullSpellings = []string{"NULL", "null", `\N`}

	totalLabel    = regexp.MustCompile(`(?i)^((grand )?totals?|sum):?$`)
	errMayBeTotal = fmt.Errorf("this row may be a total: remove it, or if it is a key, %w", ErrNeedsHex)
)

// A table is CSV or TSV with a header, as a warehouse's GROUP BY key gives.
type table struct {
	*parser
	header
	input      io.LimitedReader
	csv        *csv.Reader
	headerLine int

	rows                 int
	sumRecords, sumBytes int64
}

// table stays a row behind the reader, so that it knows which is the last.
func (p *parser) table(in *bufio.Reader) error {
	h, err := p.readHeader(in)
	if err != nil {
		return err
	}
	t := &table{parser: p, header: h, input: io.LimitedReader{R: in}, headerLine: p.line}
	t.csv = csv.NewReader(&t.input)
	t.csv.Comma, t.csv.FieldsPerRecord = h.separator, -1

	row, line, err := t.next()
	for err == nil {
		next, nextLine, nextErr := t.next()
		p.line = line
		if err := t.addUnlessTotal(row, errors.Is(nextErr, io.EOF)); err != nil {
			return err
		}
		row, line, err = next, nextLine, nextErr
	}
	if errors.Is(err, io.EOF) {
		return cmp.Or(t.partition.check(), t.records.check(), t.bytes.check())
	}
	p.line = line
	return err
}

// next returns the next row that is not empty, and its line.
func (t *table) next() (row []string, line int, err error) {
	for {
		t.input.N = maxKeyLine
		row, err = t.csv.Read()
		line = t.line
		if parseErr, ok := errors.AsType[*csv.ParseError](err); ok {
			line, err = t.headerLine+parseErr.StartLine, parseErr.Err
		} else if err == nil {
			start, _ := t.csv.FieldPos(0)
			line = t.headerLine + start
		}
		switch {
		case t.input.N == 0:
			return nil, line, overLong(bufio.ErrTooLong, maxKeyLine)
		case err != nil:
			return nil, line, err
		case allEmpty(row), len(row) < t.width && strings.TrimSpace(strings.Join(row, "")) == "":
			continue
		case len(row) < t.width || !allEmpty(row[t.width:]):
			return nil, line, fmt.Errorf("the row has %d fields, and the header %d", len(row), t.width)
		}
		return row, line, nil
	}
}

func allEmpty(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

// addUnlessTotal skips a last row that is labelled as a total and adds up the
// others. It refuses a row that is only partly like that, since it could be either.
func (t *table) addUnlessTotal(row []string, last bool) error {
	first, addsUp := t.rows == 0, t.addsUp(row)
	labelled := (first || last || addsUp) && totalLabel.MatchString(cmp.Or(row[t.key], row[0]))
	rollUp := last && addsUp && row[t.key] == "" && t.rows > 2 // SQL gives its total a null key
	switch {
	case labelled && last && addsUp:
		return nil
	case labelled, rollUp:
		return errMayBeTotal
	}
	return t.add(row)
}

// addsUp reports whether the row has no partition, and its records, or else its
// bytes, are the sum of those above.
func (t *table) addsUp(row []string) bool {
	if at := t.partition.index; at >= 0 && strings.TrimSpace(row[at]) != "" {
		return false
	}
	column, sum := t.records, t.sumRecords
	if column.index < 0 || row[column.index] == "" {
		column, sum = t.bytes, t.sumBytes
	}
	if column.index < 0 {
		return false
	}
	n, err := column.parse(row[column.index])
	return err == nil && n == sum
}

func (t *table) add(row []string) error {
	key, err := t.parseKey(row[t.key])
	r := keyOnly(key)
	if at := t.partition.index; at >= 0 && err == nil {
		var partition int64
		partition, err = t.partition.parse(row[at])
		r.Partition = int(partition)
	}
	if at := t.records.index; at >= 0 && err == nil {
		r.Count, err = t.records.parse(row[at])
	}
	if at := t.bytes.index; at >= 0 && err == nil && row[at] != "" {
		r.Bytes, err = t.bytes.parse(row[at])
	}
	if at := t.topic; at >= 0 && err == nil {
		err = t.checkTopic([]byte(row[at]))
	}
	if err != nil {
		return err
	}
	t.rows++
	t.sumRecords += r.Count
	t.sumBytes += max(r.Bytes, 0)
	return t.emit(key, &r)
}

func (t *table) parseKey(cell string) ([]byte, error) {
	key := []byte(cell)
	switch spelledNull := slices.Contains(nullSpellings, cell); {
	case cell == "", spelledNull && t.options.KeyEncoding != "" && t.options.KeyEncoding != "base64": // CSV writes null and empty alike
		return nil, nil
	case spelledNull:
		return nil, fmt.Errorf("%s may be a key, or stand for null: leave a null key empty, or %w", cell, ErrNeedsHex)
	case t.padded && strings.Trim(cell, " ") != cell:
		return nil, fmt.Errorf("the key %s has spaces, as the header does, and keys are never trimmed: save the file without padding", excerpt(key))
	case !utf8.Valid(key):
		return nil, fmt.Errorf("the key %s is not UTF-8: save the file as UTF-8, or %w", excerpt(key), ErrNeedsHex)
	case bytes.Contains(key, []byte("E+")) && scientific.Match(key): // the regexp alone adds a tenth to a plan's time
		return nil, fmt.Errorf("the key %s is a number that a spreadsheet has rounded: use the file as it was exported", excerpt(key))
	}
	return key, checkBytesKept(key)
}
