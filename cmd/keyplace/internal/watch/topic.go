package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/rules"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

const (
	// A topic with a backlog gives way to the others after this long, and a
	// partition to its neighbours after this many bytes.
	timeSlice      = 5 * time.Second
	partitionBytes = 1 << 20
)

// A watched topic is all that is kept from pass to pass.
type watched struct {
	TopicStatus
	log    func(Event)
	listed time.Time // when the pass that last found it began

	id        [16]byte
	next      topic.Offsets // nil until the topic has been opened
	fromStart bool          // it is newer than the watch, so all its records are new

	// It has caught up with goalTime once next reaches the ends that it had then.
	goal     topic.Offsets
	goalTime time.Time

	// Under a rule with no count, records from before the topic grew follow an earlier one.
	earlierCounts []int
	grew          time.Time
}

func newWatched(t rules.Topic, firstPass bool, log func(Event)) *watched {
	return &watched{TopicStatus: TopicStatus{Name: t.Name}, log: log, fromStart: !firstPass || errors.Is(t.Err, topic.ErrMissing)}
}

func (w *watched) logChange(format string, args ...any) {
	w.log(Event{Kind: Changed, Topic: w.Name, Text: "topic " + w.Name + " " + fmt.Sprintf(format, args...)})
}

// check reads what is new, and updates the status.
func (w *watched) check(ctx context.Context, t rules.Topic) error {
	w.Up = false
	if t.Err != nil {
		return t.Err
	}
	w.follow(t)
	if err := t.CheckCount(); err != nil {
		return fmt.Errorf("topic %s: %w", t.Name, err)
	}
	if w.goal == nil {
		w.goal, w.goalTime = t.Bounds.End, w.listed
	}
	err := w.read(ctx, t)
	w.Up, w.Behind = err == nil, topic.Span(topic.Cursors(w.next, t.Bounds.End))
	switch {
	case w.Behind == 0 && t.Partitions == w.Partitions:
		w.CaughtUp, w.goal = w.listed, nil
	case w.next.Reaches(w.goal):
		w.CaughtUp, w.goal, w.goalTime = w.goalTime, t.Bounds.End, w.listed
	}
	if w.CaughtUp.After(w.grew) {
		w.earlierCounts = nil
	}
	return err
}

// follow keeps the offsets in step with a topic that is new, created again, grown or truncated.
func (w *watched) follow(t rules.Topic) {
	switch {
	case w.next == nil && !w.fromStart:
		w.startAt(t, t.Bounds.Stable)
	case w.next == nil:
		w.logChange("is new, and is checked from its start against %s", t.Expect())
		w.startAt(t, t.Bounds.Start)
	case t.ID != w.id:
		w.logChange("has been created again, and is checked from its start against %s", t.Expect())
		w.startAt(t, t.Bounds.Start)
	}
	w.growTo(t.Partitions)
	for p, end := range t.Bounds.End {
		if end < w.next[p] {
			w.logChange("has been truncated: partition %d now ends at offset %d, not %d", p, end, w.next[p])
			w.next[p], w.goal = end, nil
		}
	}
}

func (w *watched) startAt(t rules.Topic, offsets topic.Offsets) {
	w.id, w.Partitions, w.next = t.ID, t.Partitions, offsets.Padded(0)
	w.goal, w.earlierCounts = nil, nil
}

func (w *watched) growTo(partitions int) {
	if partitions > w.Partitions {
		w.logChange("has grown from %d to %d partitions, which moves the keys of any producer that follows its count", w.Partitions, partitions)
		w.earlierCounts, w.grew = append(w.earlierCounts, w.Partitions), time.Now()
		w.Partitions, w.next = partitions, w.next.Padded(partitions)
	}
}

// read moves next past the records that it has judged, and no further.
func (w *watched) read(ctx context.Context, t rules.Topic) (err error) {
	cursors := topic.Cursors(w.next, t.Bounds.Stable)
	for _, c := range cursors {
		c.FetchBytes = partitionBytes
	}
	j := &judge{watched: w, ctx: ctx, topic: t, placement: *t.Expect()}
	for began := time.Now(); err == nil && topic.Span(cursors) > 0 && time.Since(began) < timeSlice; {
		var undecided error
		firstUndecided := map[int]int64{} // by partition
		err = t.Fetch(ctx, cursors, func(r *record.Record, _ *topic.BatchHeader) {
			if undecided == nil {
				undecided = j.count(r)
			}
			if _, noted := firstUndecided[r.Partition]; undecided != nil && !noted {
				firstUndecided[r.Partition] = r.Offset
			}
		})
		for p, offset := range firstUndecided {
			cursors[p].Next = offset
		}
		err = cmp.Or(undecided, err)
	}
	for p, c := range cursors {
		w.next[p] = c.Next
	}
	w.Skipped += topic.Deleted(cursors)
	return err
}
