package source

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/keyplace/keyplace/record"
)

// The largest numbers in a row. Sums of counts must fit in 64 bits.
const (
	maxRowCount  = 1 << 46
	maxPartition = record.MaxPartitions - 1
	maxTimestamp = 1<<61 - 1
)

// wholeNumber reads plain digits, as programs print them.
func wholeNumber(field string, text []byte, limit int64) (int64, error) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || n < 0 || n > limit {
		return 0, fmt.Errorf("%s is %s: want a whole number from 0 to %d", field, excerpt(text), limit)
	}
	return n, nil
}

func partitionNumber(text []byte) (int, error) {
	n, err := wholeNumber("partition", text, maxPartition)
	return int(n), err
}

func timestampNumber(text []byte) (int64, error) {
	if string(text) == "-1" { // Kafka's own "none"
		return record.Unknown, nil
	}
	return wholeNumber("timestamp", text, maxTimestamp)
}

var (
	zeroFraction  = regexp.MustCompile(`[.,]00?$`)
	groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}([,.'’\p{Zs}])(?:\d{2,3}\D)*\d{3}$`) // 22,656 or 1 234 567 or 12,34,567
	threeDecimals = regexp.MustCompile(`^\d+[.,]000$`)
)

// A numberColumn reads whole numbers as spreadsheets print them.
type numberColumn struct {
	name  string
	index int // in a row, or -1 if the table has no such column
	limit int64

	// 1.000 is a thousand, unless the column is printed with three decimals.
	// Any cell of another shape shows that it is not.
	doubtfulCell string
	settled      bool
}

func (c *numberColumn) parse(cell string) (int64, error) {
	digits := strings.TrimSpace(cell)
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil && n >= 0 && n <= c.limit {
		c.settled = true
		return n, nil
	}
	if threeDecimals.MatchString(digits) {
		c.doubtfulCell = cell
	} else {
		c.settled = true
	}
	digits = zeroFraction.ReplaceAllString(digits, "")
	if match := groupedDigits.FindStringSubmatch(digits); match != nil {
		digits = strings.ReplaceAll(digits, match[1], "")
	}
	if n, err := wholeNumber(c.name, []byte(digits), c.limit); err == nil {
		return n, nil
	}
	return wholeNumber(c.name, []byte(cell), c.limit) // for an error that shows the cell as it is
}

// check is for when all cells have been parsed.
func (c *numberColumn) check() error {
	if c.doubtfulCell == "" || c.settled {
		return nil
	}
	return fmt.Errorf("%s is %q, which may have three decimals or be in thousands: save the numbers as plain digits", c.name, c.doubtfulCell)
}
