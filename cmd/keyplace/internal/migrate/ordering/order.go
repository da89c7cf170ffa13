// Package ordering decides how a source's partitions are interleaved in the
// target. It does no I/O.
//
// Within a partition, offsets give the order. Between partitions only timestamps
// can, and only those of one key are compared: a record must follow every older
// record of its key in another partition. A [Timeline] turns that rule into
// [Wait]s, [BreakCycles] finds those that cannot all be kept, and [Merge] takes
// the records in order of time, as far as the waits allow.
// docs/migration.md has a worked example.
package ordering

import "cmp"

// An Origin is a record's place in the source.
type Origin struct {
	Partition int
	Offset    int64
}

// Compare orders by partition, and then by offset.
func (o Origin) Compare(other Origin) int {
	if o.Partition != other.Partition {
		return cmp.Compare(o.Partition, other.Partition)
	}
	return cmp.Compare(o.Offset, other.Offset)
}

// Direct is the Partition of a record that was written straight to the target.
const Direct = -1

// A Stamp is what orders a key's records across source partitions.
type Stamp struct {
	Timestamp int64
	Digest    uint64 // of the record's content
	Partition int
}

// Follows reports whether s may come after other, which is from another
// partition. Two records that are alike in all else may tie.
func (s Stamp) Follows(other Stamp) bool {
	return s.Timestamp > other.Timestamp || s.Digest == other.Digest
}

// An Order follows one key's records, as they are written to the target.
type Order struct {
	newest, elsewhere       Stamp // elsewhere is the newest from another partition than newest's
	hasNewest, hasElsewhere bool
}

// Add reports whether s follows every earlier record from another partition,
// and returns the newest of those.
func (o *Order) Add(s Stamp) (other Stamp, inOrder bool) {
	other, hasOther := o.newest, o.hasNewest
	if other.Partition == s.Partition {
		other, hasOther = o.elsewhere, o.hasElsewhere
	}
	switch {
	case !o.hasNewest || s.Timestamp >= o.newest.Timestamp:
		*o = Order{s, other, true, hasOther}
	case s.Partition != o.newest.Partition && (!o.hasElsewhere || s.Timestamp >= o.elsewhere.Timestamp):
		o.elsewhere, o.hasElsewhere = s, true
	}
	return other, !hasOther || s.Follows(other)
}
