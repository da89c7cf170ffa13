package migrate

import (
	"cmp"
	"context"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/spill"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/internal/keytable"
)

// A step is a record of a split key.
type step struct {
	stamp
	key    uint64
	offset int64
	copied bool // by an earlier run
}

func (s *step) origin() origin { return origin{s.partition, s.offset} }

func byKeyAndTime(a, b step) int {
	switch {
	case a.key != b.key:
		return cmp.Compare(a.key, b.key)
	case a.timestamp != b.timestamp:
		return cmp.Compare(a.timestamp, b.timestamp)
	case a.copied && !b.copied:
		return -1
	case b.copied && !a.copied:
		return 1
	}
	return a.origin().compare(b.origin())
}

// A wait says that a record must follow an older one of its key in another partition.
type wait struct {
	key          uint64
	newer, older origin
	gap          int64 // in milliseconds
}

func between(older, newer *step) wait {
	return wait{older.key, newer.origin(), older.origin(), newer.timestamp - older.timestamp}
}

// eachWait reads a leg's split keys. It gives keep the waits that put each key
// in order, and broken those that no schedule could keep.
func (c *copier) eachWait(ctx context.Context, l leg, s survey, keep, broken func(wait) error) error {
	steps := spill.Sorter[step]{Compare: byKeyAndTime}
	defer steps.Close()
	add := func(r *topic.Record, from origin, copied bool) error {
		if key := keytable.Of(r.Key).Rank(); s.split.has(key) {
			return steps.Add(step{stamp{r.Timestamp, digest(r, copied), from.partition}, key, from.offset, copied})
		}
		return nil
	}
	err := c.eachRival(ctx, l, s.oldest, func(r *topic.Record, from origin) error { return add(r, from, true) })
	if err != nil {
		return err
	}
	err = c.read(ctx, "checking the order", c.source, l.cursors(), func(r *topic.Record) error {
		if partition, ordered, err := c.placeSource(r); !ordered || err != nil || l.skips(partition) {
			return err
		}
		return add(r, origin{r.Partition, r.Offset}, false)
	})
	if err != nil {
		return err
	}

	var t timeline
	err = steps.Each(func(next *step) error {
		if next.key != t.key {
			if err := t.endRun(keep); err != nil {
				return err
			}
			t = timeline{key: next.key}
		}
		if w, conflict := t.conflictAt(next); conflict {
			if err := broken(w); err != nil {
				return err
			}
		}
		return t.extend(next, keep)
	})
	return cmp.Or(err, t.endRun(keep))
}

// A timeline follows one key's steps, oldest first.
type timeline struct {
	key   uint64
	order order

	// A run is uncopied steps in a row from one partition, where offsets give the
	// order. It is enough that each run's first offset follows the last of the one before.
	runs           int
	before         step // the last of the run before
	first, last    step
	oldest, second step // the oldest of the first two runs
}

// conflictAt finds a step that ties with another partition's, or that is
// already in the target though an older one is not.
func (t *timeline) conflictAt(s *step) (w wait, conflict bool) {
	other, inOrder := t.order.admit(s.stamp)
	switch {
	case !s.copied && !inOrder:
		return wait{key: s.key, newer: origin{partition: other.partition}, older: s.origin()}, true
	case s.copied && t.runs > 0 && t.oldest.partition != s.partition:
		return between(&t.oldest, s), true
	case s.copied && t.runs > 1:
		return between(&t.second, s), true
	}
	return wait{}, false
}

func (t *timeline) extend(s *step, keep func(wait) error) (err error) {
	switch {
	case s.copied:
	case t.runs == 0 || s.partition != t.last.partition:
		err = t.endRun(keep)
		t.before, t.first, t.last = t.last, *s, *s
		if t.runs++; t.runs == 1 {
			t.oldest = *s
		} else if t.runs == 2 {
			t.second = *s
		}
	case s.offset < t.first.offset:
		t.first = *s
	case s.offset > t.last.offset:
		t.last = *s
	}
	return err
}

func (t *timeline) endRun(keep func(wait) error) error {
	if t.runs < 2 {
		return nil
	}
	return keep(between(&t.before, &t.first))
}
