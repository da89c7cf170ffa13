package ordering

import (
	"math"
	"slices"
)

// A Clock watches the end of a partition, to spot a timestamp from the future.
// Merged by that, its record would hold back all that follow it.
type Clock struct {
	recent [15]int64
	seen   int
	now    int64
}

// Add takes each of the partition's timestamps in turn.
func (c *Clock) Add(timestamp int64) {
	c.recent[c.seen%len(c.recent)] = timestamp
	c.seen++
}

// Stop takes the partition's time to be its last timestamp, unless that of its
// last few is typically later.
func (c *Clock) Stop() {
	c.now = math.MaxInt64
	if c.seen > 0 {
		sorted := slices.Sorted(slices.Values(c.recent[:min(c.seen, len(c.recent))]))
		c.now = max(c.recent[(c.seen-1)%len(c.recent)], sorted[(len(sorted)-1)/2])
	}
}

// Time returns when a record is due: at its timestamp, or at once if that is
// later than the partition's end.
func (c *Clock) Time(timestamp int64) int64 {
	if timestamp > c.now {
		return math.MinInt64
	}
	return timestamp
}
