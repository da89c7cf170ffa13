package source

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/keyplace/keyplace/record"
)

var (
	totalLabel    = regexp.MustCompile(`(?i)^((grand )?totals?|sum):?$`)
	errMayBeTotal = errors.New("this row may be a total: remove it, or if it is a key, write keys as hex and use --key-encoding")
)

// totals tells a table's total rows from its keys.
type totals struct {
	*header
	rows, count, size int64 // of the keys so far

	skipped  int // the line of a total, which no key may follow
	doubtful int // the line of the latest key, if it may be a total unless another follows
}

func (t *totals) labelled(row []string) bool {
	label := cmp.Or(row[t.key], row[0])
	return label != "" && strings.IndexByte("TtGgSs", label[0]) >= 0 && totalLabel.MatchString(label)
}

func (t *totals) sumsUp(row []string) bool {
	holds := func(column int, sum int64) bool {
		return column >= 0 && string(plainNumber(row[column])) == strconv.FormatInt(sum, 10)
	}
	return holds(t.records, t.count) || holds(t.bytes, t.size) && (t.records < 0 || row[t.records] == "")
}

// skip reports a row that is labelled as a total, adds up those above it, and has no partition.
func (t *totals) skip(row []string, line int) bool {
	if !t.labelled(row) || !t.sumsUp(row) || t.partition >= 0 && strings.TrimSpace(row[t.partition]) != "" {
		return false
	}
	t.skipped, t.doubtful = line, 0
	return true
}

// add counts any other row, and returns the line of one that is now known to be
// ambiguous, or 0. A row that is only partly like a total is a key in the middle
// of a table, and could be either at its top or bottom.
func (t *totals) add(row []string, r *record.Record, line int) (ambiguous int) {
	t.doubtful = 0
	switch placedAndCounted := t.partition >= 0 && max(t.records, t.bytes) >= 0; {
	case t.labelled(row) && (!placedAndCounted || t.sumsUp(row)),
		r.Key == nil && !placedAndCounted && t.rows > 2 && t.sumsUp(row):
		t.doubtful = line
	}
	t.rows, t.count, t.size = t.rows+1, t.count+r.Count, t.size+r.Bytes
	if t.rows == 1 {
		return cmp.Or(t.skipped, t.doubtful)
	}
	return t.skipped
}
