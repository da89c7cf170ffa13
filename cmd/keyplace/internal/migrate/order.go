package migrate

// A stamp is what orders a key's records across source partitions.
type stamp struct {
	timestamp int64
	digest    uint64
	partition int
}

// An order follows one key's records, as they are written to the target.
type order struct {
	newest, rival       stamp // rival is the newest from another partition than newest's
	hasNewest, hasRival bool
}

// admit reports whether s is newer than every earlier record from another
// partition, and returns the newest of those. Within a partition, offsets
// decide. Two records that are alike in all else may tie.
func (o *order) admit(s stamp) (other stamp, inOrder bool) {
	other, hasOther := o.newest, o.hasNewest
	if other.partition == s.partition {
		other, hasOther = o.rival, o.hasRival
	}
	switch {
	case !o.hasNewest || s.timestamp >= o.newest.timestamp:
		*o = order{s, other, true, hasOther}
	case s.partition != o.newest.partition && (!o.hasRival || s.timestamp >= o.rival.timestamp):
		o.rival, o.hasRival = s, true
	}
	return other, !hasOther || s.timestamp > other.timestamp || s.digest == other.digest
}
