package migrate

import (
	"context"
	"math"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/spill"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// A schedule interleaves the source's partitions so that each key is in order,
// if any interleaving can. It goes by offsets alone, so it still holds when
// compaction takes records away.
type schedule struct {
	waits  spill.Tape[wait] // in the order of their newer records
	bounds []int64          // where each partition's waits begin, and then their end
}

// plan fills s for a leg with split keys, and notes the keys that it leaves out of order.
func (c *copier) plan(ctx context.Context, l leg, found survey, s *schedule) error {
	waits := spill.Sorter[wait]{Compare: func(a, b wait) int { return a.newer.compare(b.newer) }}
	defer waits.Close()
	broken := spill.Sorter[wait]{Compare: byKey}
	defer broken.Close()
	if err := c.eachWait(ctx, l, found, waits.Add, broken.Add); err != nil {
		return err
	}

	s.bounds = make([]int64, len(l.to)+1)
	err := waits.Each(func(w *wait) error {
		s.bounds[w.newer.partition+1]++
		return s.waits.Add(*w)
	})
	for p := range l.to {
		s.bounds[p+1] += s.bounds[p]
	}
	if err == nil {
		err = s.walk(l.cursors(), func(int, int64) error { return context.Cause(ctx) }, broken.Add)
	}
	if err != nil {
		return err
	}
	return c.noteConflicts(ctx, l, &broken)
}

// walk calls release for one stretch of a partition after another, up to the
// cursors' ends. Where waits form a circle, it gives one of them to broken.
func (s *schedule) walk(cursors []*topic.Cursor, release func(partition int, end int64) error, broken func(wait) error) error {
	waits, err := s.waits.Readers(s.bounds)
	w := walker{waits: waits, released: make([]int64, len(cursors)), waiting: make([]bool, len(cursors)), release: release, broken: broken}
	for p, c := range cursors {
		w.released[p] = c.Next
	}
	// Partitions go forward in step, so that one fetch serves many.
	const lapOffsets, maxLaps = 256, 4096
	for laps := min(topic.Span(cursors)/int64(len(cursors))/lapOffsets+1, maxLaps); laps > 0; laps-- {
		for p := 0; p < len(cursors) && err == nil; p++ {
			err = w.reach(origin{p, w.released[p] + (cursors[p].End-w.released[p])/laps - 1})
		}
	}
	return err
}

type walker struct {
	waits    []*spill.Reader[wait]
	released []int64
	release  func(partition int, end int64) error
	broken   func(wait) error

	goals   []origin // each but the first is what the partition of the one before waits for
	waiting []bool   // the partitions in goals
}

// reach releases a partition up to and with an offset, and first all that it waits for.
func (w *walker) reach(goal origin) (err error) {
	for w.push(goal); len(w.goals) > 0 && err == nil; {
		goal = w.goals[len(w.goals)-1]
		p, next, free := goal.partition, w.waits[goal.partition].Head, int64(math.MaxInt64)
		if next != nil {
			free = next.newer.offset
		}
		switch end := min(free, goal.offset+1); {
		case w.released[p] > goal.offset:
			w.keep(len(w.goals) - 1)
		case w.released[p] < end:
			w.released[p] = end
			err = w.release(p, end)
		case w.released[next.older.partition] > next.older.offset:
			err = w.waits[p].Advance()
		case !w.waiting[next.older.partition]:
			w.push(next.older)
		default:
			err = w.breakCircle(slices.IndexFunc(w.goals, func(g origin) bool { return g.partition == next.older.partition }))
		}
	}
	return err
}

func (w *walker) push(goal origin) { w.goals, w.waiting[goal.partition] = append(w.goals, goal), true }

// keep drops all but the first n goals.
func (w *walker) keep(n int) {
	for _, goal := range w.goals[n:] {
		w.waiting[goal.partition] = false
	}
	w.goals = w.goals[:n]
}

// breakCircle gives up the wait that reaches furthest ahead, of those from a
// goal on. A wrong clock then spoils its own key, not those held up behind it.
// A tie goes before any: its order was only a choice.
func (w *walker) breakCircle(from int) error {
	distance := func(i int) int64 {
		next := w.waits[w.goals[i].partition].Head
		if next.gap == 0 {
			return math.MaxInt64
		}
		return next.older.offset - w.released[next.older.partition]
	}
	furthest := from
	for i := from; i < len(w.goals); i++ {
		if distance(i) > distance(furthest) {
			furthest = i
		}
	}
	waits := w.waits[w.goals[furthest].partition]
	w.keep(furthest + 1)
	if err := w.broken(*waits.Head); err != nil {
		return err
	}
	return waits.Advance()
}
