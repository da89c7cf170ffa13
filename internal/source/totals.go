package source

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
)

var (
	totalLabel    = regexp.MustCompile(`(?i)^((grand )?totals?|sum):?$`)
	errMayBeTotal = errors.New("this row may be a total: remove it, or if it is a key, write keys as hex and use --key-encoding")
)

// totals tells a table's total rows from its keys.
type totals struct {
	*header
	rows, count, size int64 // of the keys so far
	doubtful          int   // the line of the latest row, if it would be a total were it the last
}

func (t *totals) labelled(row []string) bool {
	label := cmp.Or(row[t.key], row[0])
	return label != "" && strings.IndexByte("TtGgSs", label[0]) >= 0 && totalLabel.MatchString(label)
}

func (t *totals) sumsUp(row []string) bool {
	holds := func(column int, sum int64) bool {
		return column >= 0 && string(plainNumber(row[column])) == strconv.FormatInt(sum, 10)
	}
	return holds(t.records, t.count) || holds(t.bytes, t.size)
}

// isTotal reports a row that is labelled as one, and holds a sum of those above it.
func (t *totals) isTotal(row []string) bool { return t.labelled(row) && t.sumsUp(row) }

// add counts any other row. One with only the label, or only the sum, is a key
// in the middle of a table, and could be either at its top or bottom.
func (t *totals) add(row []string, r *Record, line int) error {
	isKey := t.partition >= 0 && max(t.records, t.bytes) >= 0 // a total has no partition
	if t.doubtful = 0; !isKey && (t.labelled(row) || r.Key == nil && t.rows > 2 && t.sumsUp(row)) {
		if t.doubtful = line; t.rows == 0 {
			return errMayBeTotal
		}
	}
	t.rows, t.count, t.size = t.rows+1, t.count+r.Count, t.size+r.Bytes
	return nil
}
