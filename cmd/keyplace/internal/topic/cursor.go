package topic

// A Cursor is the part of a partition that is still to be read, and a count of
// what the read has met.
type Cursor struct {
	Partition int
	Next, End int64

	Deleted  int64 // offsets that retention removed before the read reached them
	KeptFrom int64 // the offset after the last of those
	Vacant   int64 // offsets that compaction has left without a record
	Stored   int64 // the bytes that the broker keeps for what was read

	FetchBytes int // how much to ask for at a time, or 0 for as much as a fetch holds
	batchBytes int // the largest seen: a fetch for less gets only a useless part of one
}

// Done reports whether nothing is left.
func (c *Cursor) Done() bool { return c.Next >= c.End }

// moveTo passes over offsets of which so many had a record.
func (c *Cursor) moveTo(next, records int64) {
	next = min(next, c.End)
	c.Vacant += max(next-c.Next-records, 0)
	c.Next = next
}

// Cursors returns a cursor for each partition of to.
func Cursors(from, to Offsets) []*Cursor {
	cursors := make([]*Cursor, len(to))
	for p := range cursors {
		cursors[p] = &Cursor{Partition: p, Next: from.At(p), End: to[p]}
	}
	return cursors
}

// Span returns how many offsets the cursors have left.
func Span(cursors []*Cursor) int64 {
	return Sum(cursors, func(c *Cursor) int64 { return max(c.End-c.Next, 0) })
}

// Deleted returns how many offsets retention took from under the cursors.
func Deleted(cursors []*Cursor) int64 {
	return Sum(cursors, func(c *Cursor) int64 { return c.Deleted })
}

// Sum adds up a count over the cursors.
func Sum(cursors []*Cursor, count func(*Cursor) int64) (sum int64) {
	for _, c := range cursors {
		sum += count(c)
	}
	return sum
}
