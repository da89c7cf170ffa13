package groups

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// An ActiveError is for a group that has members, and so cannot be given offsets.
type ActiveError struct{ Group string }

func (e ActiveError) Error() string {
	return fmt.Sprintf("group %s is active: stop its consumers first", e.Group)
}

// A Move is where a group, or a Spark query, starts on each target.
type Move struct {
	Group, ToGroup string
	Offsets        map[string]topic.Offsets
	Unread         int64 // copied records that it had not read
	Replayed       int64 // records that it had read, and will see again
}

// Targets returns their names, in order.
func (m Move) Targets() []string { return slices.Sorted(maps.Keys(m.Offsets)) }

func (m *Move) add(target string, t translation) {
	if m.Offsets == nil {
		m.Offsets = map[string]topic.Offsets{}
	}
	m.Offsets[target] = t.offsets
	m.Unread += t.unread
	m.Replayed += t.replayed
}

// Check says why the group cannot be moved now, if it cannot.
func (s *Standing) Check() error {
	switch {
	case s.Problem != nil:
		return s.Problem
	case s.onSource.active:
		return ActiveError{s.Group}
	case s.onTarget.active:
		return ActiveError{s.name}
	}
	return nil
}

// Move gives a stopped group the latest offsets on the targets from which it
// misses nothing. It commits them all at once, or in a dry run not at all.
func (mv *Mover) Move(ctx context.Context, s Standing, dryRun bool) (Move, error) {
	move := Move{Group: s.Group, ToGroup: s.name}
	if err := s.Check(); err != nil {
		return move, err
	}
	err := mv.from.Retry(ctx, func() error { // again, now waiting for any transaction that commits offsets
		return s.onSource.setOffsets(mv.from.Admin().FetchOffsets(kadm.RequireStable(ctx), s.Group))
	})
	if err != nil {
		return move, fmt.Errorf("group %s: %w", s.Group, err)
	}
	if err := mv.awaitCopies(ctx); err != nil {
		return move, err
	}
	var offsets kadm.Offsets
	for _, t := range mv.toMove(&s) {
		translated, err := t.translate(ctx, s.onSource.offsets[t.From.Name], s.onTarget.offsets[t.Into.Name])
		if err != nil {
			return move, fmt.Errorf("group %s: %w", s.Group, err)
		}
		move.add(t.Into.Name, translated)
		for p, at := range translated.offsets {
			offsets.Add(kadm.Offset{Topic: t.Into.Name, Partition: int32(p), At: at, LeaderEpoch: -1})
		}
	}
	if dryRun {
		return move, nil
	}

	// The first note lets a run that comes after a crash trust the offsets that it finds.
	if err := mv.note(ctx, &s, func(*movingTopic) string { return "" }); err != nil {
		return move, err
	}
	err = mv.into.Retry(ctx, func() error { return mv.into.Admin().CommitAllOffsets(ctx, s.name, offsets) })
	switch {
	case errors.Is(err, kerr.UnknownMemberID):
		return move, ActiveError{s.name}
	case err != nil:
		return move, fmt.Errorf("group %s: %w", s.name, err)
	}
	return move, mv.note(ctx, &s, s.note)
}

func (mv *Mover) note(ctx context.Context, s *Standing, text func(*movingTopic) string) error {
	for _, t := range mv.toMove(s) {
		if err := t.Note(ctx, t.stored, journal.Notes{Groups: map[string]string{s.Group: text(t)}}); err != nil {
			return err
		}
	}
	return nil
}

// Translate is Move for a reader that keeps its own offsets, by source topic.
// With none at all, it has read all that has been copied.
func (mv *Mover) Translate(ctx context.Context, offsets map[string]Offsets) (move Move, err error) {
	if err := mv.awaitCopies(ctx); err != nil {
		return move, err
	}
	for _, t := range mv.topics {
		next := offsets[t.From.Name]
		if offsets == nil {
			next = Offsets{}
			for p, offset := range t.stored.Checkpoint.Done.Source {
				next[int32(p)] = offset
			}
		}
		translated, err := t.translate(ctx, next, nil)
		if err != nil {
			return move, err
		}
		move.add(t.Into.Name, translated)
	}
	return move, nil
}

// awaitCopies fails unless every topic is ready, whether a group reads it or not.
func (mv *Mover) awaitCopies(ctx context.Context) error {
	for _, t := range mv.topics {
		if err := t.awaitCopy(ctx); err != nil {
			return err
		}
	}
	return nil
}
