package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// A Tail reads the target on from a checkpoint. Each record there is one of three things:
// part of the round in flight, a direct write by a producer, or a stray copy.
type Tail struct {
	Next        topic.Offsets
	FirstDirect topic.Offsets // as in a checkpoint
	// OnDirect, if set, is shown direct writes and their transactions' markers.
	OnDirect func(*record.Record, *topic.BatchHeader) error

	// Since the round began, by partition:
	Landed  []int64 // the offset of the round's batch, or -1
	Deleted []int64 // the offsets that retention took before they were read

	Vacant int64 // the offsets that compaction took before they were read

	m            *Migration
	done, ending topic.Offsets // the round's range of the source
	sent         topic.Offsets // its records, by target partition
}

// NewTail starts where the checkpoint's Done ends.
func (m *Migration) NewTail(c *journal.Checkpoint) *Tail {
	t := &Tail{m: m, Next: c.Done.Target.Padded(m.Target.Partitions), FirstDirect: slices.Clone(c.FirstDirect)}
	t.Expect(c)
	return t
}

// Expect forgets the last round, and looks out for the checkpoint's, if it has one.
func (t *Tail) Expect(c *journal.Checkpoint) {
	t.Landed, t.Deleted = slices.Repeat([]int64{-1}, len(t.Next)), make([]int64, len(t.Next))
	t.done, t.ending, t.sent = c.Done.Source, nil, make(topic.Offsets, len(t.Next))
	if c.Round != nil {
		t.ending = c.Round.Source
		for p := range t.sent {
			t.sent[p] = c.Round.Sequence.At(p) - c.Done.Sequence.At(p)
		}
	}
}

// A Stray is copies that the progress does not account for. A copy that stalled
// for longer than its lease can leave them.
type Stray struct {
	Topic     string
	Partition int
	Offset    int64 // of the first
	Records   int64
	Key       []byte
}

func (s *Stray) Error() string {
	return fmt.Sprintf("topic %s has a stray batch at partition %d, offset %d: copies that were written out of turn and may be doubled, %d in all",
		s.Topic, s.Partition, s.Offset, s.Records)
}

// ReadTo reads up to the ends. It stops at a [*Stray], or if the target is shorter than it was.
func (t *Tail) ReadTo(ctx context.Context, ends topic.Offsets) error {
	cursors, mark := topic.Cursors(t.Next, ends), MarkOf(t.m.Source)
	var stray *Stray
	err := t.m.Target.Uncommitted().Each(ctx, cursors, func(r *record.Record, batch *topic.BatchHeader) error {
		original, isCopy := mark.Read(r)
		landed := t.Landed[r.Partition]
		switch {
		case !isCopy:
			return t.direct(r, batch)
		case t.inRound(original) && (landed < 0 || landed == batch.FirstOffset): // a second batch of the round is a stray
			t.Landed[r.Partition] = batch.FirstOffset
		case stray == nil:
			stray = &Stray{t.m.Into.Name, r.Partition, r.Offset, 1, r.Key}
		default:
			stray.Records++
		}
		return nil
	})
	if err != nil {
		return err
	}
	if stray != nil {
		return t.StartAgain(stray)
	}
	for p, c := range cursors {
		if c.Vacant+c.Deleted > t.sent[p] { // a direct write is gone, and it may have been a tombstone
			t.directAt(p, t.Next[p])
		}
		t.Next[p] = c.Next
		t.Deleted[p] += c.Deleted
		t.Vacant += c.Vacant
	}
	return t.checkNoneLost(ctx, ends)
}

func (t *Tail) inRound(c Original) bool {
	return c.Offset >= t.done.At(c.Partition) && c.Offset < t.ending.At(c.Partition)
}

func (t *Tail) direct(r *record.Record, batch *topic.BatchHeader) error {
	t.directAt(r.Partition, r.Offset)
	if t.OnDirect == nil {
		return nil
	}
	return t.OnDirect(r, batch)
}

func (t *Tail) directAt(partition int, offset int64) {
	for len(t.FirstDirect) < len(t.Next) {
		t.FirstDirect = append(t.FirstDirect, -1)
	}
	if first := t.FirstDirect[partition]; first < 0 || offset < first {
		t.FirstDirect[partition] = offset
	}
}

// checkNoneLost fails if the target has been cut below what was read of it. A
// new leader's high watermark may lag, so the log's own end decides.
func (t *Tail) checkNoneLost(ctx context.Context, ends topic.Offsets) (err error) {
	if ends.Reaches(t.Next) {
		return nil
	}
	ends, err = t.m.Target.SettledEnds(ctx)
	for p := 0; p < len(t.Next) && err == nil; p++ {
		if ends[p] < t.Next[p] {
			err = t.StartAgain(fmt.Errorf("topic %s has lost records: partition %d ends at %d, not %d", t.m.Into.Name, p, ends[p], t.Next[p]))
		}
	}
	return err
}

// StartAgain returns a Stop for a target that cannot be mended.
func (t *Tail) StartAgain(why error) error {
	switch {
	case t.m.Back: // the old topic is not ours to delete
		return Stop{why, CopyElsewhere}
	case t.FirstDirect != nil:
		return Stop{why, ComeBackFirst}
	}
	return Stop{why, StartAgain}
}

// Inspect reads the progress, and then the target beyond it. It is for commands
// that do not hold the lease. The Tail is nil if there is no checkpoint.
func (m *Migration) Inspect(ctx context.Context) (Stored, *Tail, error) {
	if m.Target == nil {
		stored, err := m.Stored(ctx)
		return stored, nil, err
	}
	// The ends come first: the journal learns of every round before the target does.
	ends, err := m.Target.Ends(ctx)
	if err != nil {
		return Stored{}, nil, err
	}
	stored, err := m.Stored(ctx)
	if err != nil || stored.Checkpoint == nil {
		return stored, nil, err
	}
	tail := m.NewTail(stored.Checkpoint)
	return stored, tail, tail.ReadTo(ctx, ends)
}
