package ordering

import "cmp"

// An Event is a record of a key that is in several partitions.
type Event struct {
	Stamp
	Key    uint64
	Offset int64
	Copied bool // it is already in the target
	// MayTie is for a routing key, whose records have keys of their own: those
	// with equal timestamps can go in any order.
	MayTie bool
}

func (e *Event) origin() Origin { return Origin{e.Partition, e.Offset} }

// ByKeyAndTime is the order in which a [Timeline] takes events.
func ByKeyAndTime(a, b Event) int {
	switch {
	case a.Key != b.Key:
		return cmp.Compare(a.Key, b.Key)
	case a.Timestamp != b.Timestamp:
		return cmp.Compare(a.Timestamp, b.Timestamp)
	case a.Copied && !b.Copied:
		return -1
	case b.Copied && !a.Copied:
		return 1
	}
	return a.origin().Compare(b.origin())
}

// A Wait says that a record must follow an older one of its key in another partition.
type Wait struct {
	Key          uint64
	Newer, Older Origin
	Gap          int64 // in milliseconds
	Optional     bool  // it only settles a tie that may go either way
	Broken       bool  // it is not kept
}

func between(older, newer *Event) Wait {
	gap := newer.Timestamp - older.Timestamp
	return Wait{Key: older.Key, Newer: newer.origin(), Older: older.origin(), Gap: gap, Optional: gap == 0 && older.MayTie}
}

// A Timeline turns events into the waits that put each key in order.
type Timeline struct {
	Keep     func(Wait) error
	Conflict func(Wait) error // for a wait that no interleaving could keep

	key keyTimeline
}

// A run is uncopied events in a row from one partition, where offsets give the
// order. It is enough that each run's first offset follows the last of the one before.
type keyTimeline struct {
	id    uint64
	order Order

	runs           int
	first, last    Event // of this run, by offset
	previous       Event // the last of the run before
	oldest, second Event // the oldest of the first two runs
}

// Add takes the next event in the order of [ByKeyAndTime].
func (t *Timeline) Add(e *Event) error {
	if e.Key != t.key.id {
		if err := t.Flush(); err != nil {
			return err
		}
		t.key.id = e.Key
	}
	if wait, found := t.key.conflictAt(e); found {
		if err := t.Conflict(wait); err != nil {
			return err
		}
	}
	switch k := &t.key; {
	case e.Copied:
	case k.runs == 0 || e.Partition != k.last.Partition:
		return t.startRun(e)
	case e.Offset < k.first.Offset:
		k.first = *e
	case e.Offset > k.last.Offset:
		k.last = *e
	}
	return nil
}

// Flush ends the last key.
func (t *Timeline) Flush() error {
	err := t.endRun()
	t.key = keyTimeline{}
	return err
}

func (t *Timeline) startRun(e *Event) error {
	err := t.endRun()
	k := &t.key
	k.previous, k.first, k.last = k.last, *e, *e
	k.runs++
	switch k.runs {
	case 1:
		k.oldest = *e
	case 2:
		k.second = *e
	}
	return err
}

func (t *Timeline) endRun() error {
	if t.key.runs < 2 {
		return nil
	}
	return t.Keep(between(&t.key.previous, &t.key.first))
}

// conflictAt finds an event that ties with another partition's, or that is
// already in the target though an older one is not.
func (k *keyTimeline) conflictAt(e *Event) (wait Wait, found bool) {
	other, inOrder := k.order.Add(e.Stamp)
	switch {
	case !e.Copied && !inOrder && !e.MayTie:
		return Wait{Key: e.Key, Newer: Origin{Partition: other.Partition}, Older: e.origin()}, true
	case e.Copied && k.runs > 0 && k.oldest.Partition != e.Partition:
		return between(&k.oldest, e), true
	case e.Copied && k.runs > 1:
		return between(&k.second, e), true
	}
	return Wait{}, false
}
