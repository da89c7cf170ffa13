package ordering

type entry struct {
	Head
	partition int
}

// before takes equal times by offset, so that partitions go forward in step.
func (e *entry) before(other *entry) bool {
	switch {
	case e.Time != other.Time:
		return e.Time < other.Time
	case e.Offset != other.Offset:
		return e.Offset < other.Offset
	}
	return e.partition < other.partition
}

// byTime is a binary heap. Every copied record passes through it, and
// container/heap would allocate for each.
type byTime struct{ entries []entry }

func (h *byTime) push(e entry) {
	h.entries = append(h.entries, e)
	i := len(h.entries) - 1
	for ; i > 0 && e.before(&h.entries[(i-1)/2]); i = (i - 1) / 2 {
		h.entries[i] = h.entries[(i-1)/2]
	}
	h.entries[i] = e
}

func (h *byTime) pop() (partition int) {
	partition, last := h.entries[0].partition, h.entries[len(h.entries)-1]
	h.entries = h.entries[:len(h.entries)-1]
	if len(h.entries) == 0 {
		return partition
	}
	i := 0
	for child := 1; child < len(h.entries); i, child = child, 2*child+1 {
		if child+1 < len(h.entries) && h.entries[child+1].before(&h.entries[child]) {
			child++
		}
		if !h.entries[child].before(&last) {
			break
		}
		h.entries[i] = h.entries[child]
	}
	h.entries[i] = last
	return partition
}
