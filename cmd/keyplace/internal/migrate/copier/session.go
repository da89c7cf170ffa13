// Package copier brings a migration's target up to its source.
//
// A [Session] holds the lease, and catches up as often as it is asked. Each time,
// it takes the stretch of the source that is new through these steps:
//
//	survey.go    reads it, and finds the keys that are in several partitions
//	horizon.go   shortens it, if it would overtake records that are still to come
//	schedule.go  works out what must follow what, and names the keys for which nothing would do
//	late.go      does the same for keys that producers have written straight to the target
//	target.go    checks that the target can hold it, or creates one that can
//	queues.go    reads it again, and rounds.go merges it into rounds
//	send.go      writes each round exactly once
package copier

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// Options tune a Session.
type Options struct {
	DryRun bool
	Rate   int           // records a second, or 0
	Lease  time.Duration // how long this copy may be silent before another takes over

	// BeforeFirstCopy may refuse a migration that has not begun.
	BeforeFirstCopy func(context.Context, *migrate.Migration) error
	// OnConflicts is told of keys that are out of order before the progress moves
	// past them, since a run that resumes after a crash cannot know of them.
	OnConflicts func([]Conflict) error
}

// A Session is one copy's turn at a migration. It is not safe for concurrent use.
type Session struct {
	Options
	m      *migrate.Migration
	result Result
	notify func(Result) // or nil

	begun   bool               // a checkpoint has been stored
	state   journal.Checkpoint // its slices are replaced, never changed
	journal *journal.Journal   // nil in a dry run, and until the first write
	tail    *migrate.Tail      // nil until there is a target
	saved   time.Time
	inDoubt bool // a write may still be on its way

	splitLately time.Time // when keys were last found in several partitions, or the source grew
}

// Open takes the lease of a migration that has begun. For a new one that waits
// until the first write, so that a refusal leaves no topic behind.
func Open(ctx context.Context, config migrate.Config, options Options) (*Session, error) {
	m, err := migrate.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &Session{Options: options, m: m, result: Result{DryRun: options.DryRun, SourceSettings: m.Source.Settings, Oldest: record.Unknown}}
	var stored migrate.Stored
	if s.DryRun {
		stored, s.tail, err = m.Inspect(ctx)
	} else {
		stored, err = m.Stored(ctx)
	}
	if err == nil && m.Target != nil {
		err = s.checkTarget(ctx, stored)
	}
	if err == nil && stored.Checkpoint == nil && s.BeforeFirstCopy != nil {
		err = s.BeforeFirstCopy(ctx, m)
	}
	switch {
	case err != nil:
		return nil, err
	case stored.Checkpoint == nil:
		return s, nil
	case s.DryRun:
		s.state, s.begun = *stored.Checkpoint, true
		return s, nil
	}

	inherited, err := s.claim(ctx, stored.Topic)
	if err != nil {
		return nil, err
	}
	if err := m.Owns(inherited); err != nil {
		s.Close(ctx)
		return nil, fmt.Errorf("topic %s: %w", m.Into.Name, err)
	}
	s.state, s.begun, s.tail = *inherited, true, m.NewTail(inherited)
	return s, nil
}

func (s *Session) claim(ctx context.Context, progress *topic.Topic) (inherited *journal.Checkpoint, err error) {
	s.journal, inherited, err = journal.Claim(ctx, progress, s.Lease, func() { s.m.Progress("waiting for the last copy's lease", 0, -1) })
	return inherited, err
}

// Close gives up the lease.
func (s *Session) Close(ctx context.Context) {
	if s.journal != nil {
		s.journal.Close(ctx, !s.inDoubt)
		s.journal = nil
	}
}

// Result returns what the session has done so far.
func (s *Session) Result() Result { return s.result }

// notifyProgress is called whenever the Result or the position in the source may have changed.
func (s *Session) notifyProgress() {
	s.result.Next = s.state.Done.Source
	if s.notify != nil {
		s.notify(s.result)
	}
}

// errConflict ends a catch-up that has put its reason in the Result.
var errConflict = errors.New("some keys are out of order")

// CatchUp copies up to the source's present committed end, unless the Result says that it Stopped.
func (s *Session) CatchUp(ctx context.Context) error {
	defer s.notifyProgress()
	err := s.catchUp(ctx)
	if errors.Is(err, errConflict) {
		s.result.Stopped = true
		return nil
	}
	return err
}

func (s *Session) catchUp(ctx context.Context) error {
	began, partitions := time.Now(), s.m.Source.Partitions
	source, err := s.m.SourceBounds(ctx)
	if err != nil {
		return err
	}
	if s.m.Source.Partitions > partitions {
		s.splitLately = began
	}
	s.result.Held, s.result.Deferred = source.Held(), 0
	if s.begun {
		err = s.resume(ctx, source)
	} else {
		err = s.startAfresh(ctx, source, began)
	}
	if err != nil {
		return err
	}

	s.notifyProgress()
	before := s.state.Done.Source
	from := before.AtLeast(source.Start)
	if err := s.copy(ctx, stretch{from: from, to: from.AtLeast(source.Stable)}); err != nil || s.DryRun {
		return err
	}
	s.tail.Vacant = 0
	if s.result.Deferred == 0 {
		s.state.SinceMs, s.result.CaughtUpTo = began.UnixMilli(), began
	}
	if before.Reaches(s.state.Done.Source) && time.Since(s.saved) < time.Second { // an idle copy need not say so often
		return nil
	}
	return s.save(ctx)
}

func (s *Session) save(ctx context.Context) error {
	s.saved = time.Now()
	return s.journal.Save(ctx, s.state)
}

// resume reads what has happened in the target since the checkpoint, and
// finishes a round that was in flight.
func (s *Session) resume(ctx context.Context, source topic.Bounds) error {
	round := s.state.Round
	if !s.DryRun { // which has read the tail already
		if err := s.readTail(ctx, round != nil); err != nil {
			return err
		}
	}
	if err := s.m.SourceLoss(&s.state, source); err != nil {
		return s.tail.StartAgain(err)
	}
	if round == nil {
		s.markTailRead()
		return nil
	}

	landed := make([]bool, s.m.Target.Partitions)
	for p := range landed {
		var err error
		if landed[p], err = s.hasLanded(p); err != nil {
			return err
		}
	}
	from := s.state.Done.Source.Padded(len(round.Source))
	if err := s.copy(ctx, stretch{from: from, to: from.AtLeast(round.Source), landed: landed}); err != nil || s.DryRun {
		return err
	}
	// The last copy may wake, and send a batch of that round that had no need to be
	// sent again. Under a new epoch the broker will not take it for one of ours.
	return s.newEpoch(ctx)
}

// startAfresh makes the first checkpoint. It is stored just before the first write.
func (s *Session) startAfresh(ctx context.Context, source topic.Bounds, now time.Time) error {
	m := s.m
	s.state = journal.Checkpoint{SourceID: migrate.TopicID(m.Source), Placement: m.Placement.String(), SinceMs: now.UnixMilli()}
	s.state.KeySchema, s.state.KeySchemaInHeader = m.KeySchema, m.IDInHeader
	s.state.Done = journal.Position{Source: source.Start, Target: make(topic.Offsets, m.Placement.Count())}
	if m.Back {
		if err := s.startBack(ctx); err != nil {
			return err
		}
	}
	if m.Target != nil {
		s.tail = m.NewTail(&s.state)
	}
	return nil
}

// startBack begins at the first record that only the new topic has, and at the old one's end.
func (s *Session) startBack(ctx context.Context) error {
	forward, err := s.m.Opposite(ctx)
	if err != nil {
		return err
	}
	if forward == nil {
		return fmt.Errorf("topic %s is not a copy of %s, so there is no way back to take", s.m.From.Name, s.m.Into.Name)
	}
	ends, err := s.m.Target.Ends(ctx)
	s.state.Start = &journal.Position{Source: forward.DirectFrom(), Target: ends}
	s.state.Done = *s.state.Start
	s.state.SinceMs = forward.SinceMs
	if forward.FirstDirect != nil {
		s.state.SinceMs = forward.DirectSinceMs
	}
	return err
}
