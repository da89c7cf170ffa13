// Package copier brings a migration's target up to its source.
//
// A [Session] holds the lease, and catches up as often as it is asked. Each time,
// it takes the range of offsets that is new in the source through these steps:
//
//	start.go     finds where it begins, and first finishes any round that a crash left
//	survey.go    reads it, and finds the split keys: those that are in several partitions
//	deferral.go  shortens it, if it would overtake older records that are still to come
//	schedule.go  works out what must follow what, and names the keys for which no order would do
//	late.go      does the same for keys that producers have written straight to the target
//	target.go    checks that the target can hold it, or creates one that can
//	queues.go    reads it again, and rounds.go merges it into rounds
//	send.go      writes each round exactly once, and says why that is safe
//
// Package migrate explains the words that these share.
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
	Rehash bool          // copy even if that scatters records which belong together
	Rate   int           // records a second, or 0
	Lease  time.Duration // how long this copy may be silent before another takes over

	// RefuseScattering is asked before a migration's first copy, unless Rehash is set.
	RefuseScattering func(context.Context, *migrate.Migration) error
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

	begun           bool               // a checkpoint has been stored
	checkpoint      journal.Checkpoint // may be ahead of the stored one, whose slices it shares: replace them, never change them
	journal         *journal.Journal   // nil in a dry run, and until the first write
	tail            *migrate.Tail      // nil until there is a target
	saved           time.Time
	unansweredWrite bool // it may yet arrive, so the lease must run out and not be released

	inheritedDirect bool      // an earlier session has passed direct writes
	lastSplit       time.Time // when keys were last found in several partitions, or the source grew
}

// Open takes the lease of a migration that has begun. A new one takes its lease
// just before its first write, so that a refusal leaves no topic behind.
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
	if err == nil && stored.Checkpoint == nil && !s.Rehash && s.RefuseScattering != nil {
		err = s.RefuseScattering(ctx, m)
	}
	switch {
	case err != nil:
		return nil, err
	case stored.Checkpoint == nil:
		return s, nil
	case s.DryRun:
		s.inherit(stored.Checkpoint)
		return s, nil
	}

	inherited, err := s.claim(ctx, stored.Topic)
	if err != nil {
		return nil, err
	}
	if err := m.CheckOwn(inherited); err != nil {
		s.Close(ctx)
		return nil, fmt.Errorf("topic %s: %w", m.Into.Name, err)
	}
	s.inherit(inherited)
	s.tail = m.NewTail(inherited)
	return s, nil
}

func (s *Session) inherit(c *journal.Checkpoint) {
	s.checkpoint, s.begun, s.inheritedDirect = *c, true, c.FirstDirect != nil
}

func (s *Session) claim(ctx context.Context, progress *topic.Topic) (inherited *journal.Checkpoint, err error) {
	s.journal, inherited, err = journal.Claim(ctx, progress, s.Lease, func() { s.m.Progress("waiting for the last copy's lease", 0, -1) })
	return inherited, err
}

// Close gives up the lease.
func (s *Session) Close(ctx context.Context) {
	if s.journal != nil {
		s.journal.Close(ctx, !s.unansweredWrite)
		s.journal = nil
	}
}

// Result returns what the session has done so far.
func (s *Session) Result() Result { return s.result }

// notifyProgress is called whenever the Result or the position in the source may have changed.
func (s *Session) notifyProgress() {
	s.result.Next = s.checkpoint.Done.Source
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
		s.lastSplit = began
	}
	s.result.Held, s.result.Deferred = source.Held(), 0
	if s.begun {
		err = s.resume(ctx, source)
	} else {
		err = s.startNew(ctx, source, began)
	}
	if err != nil {
		return err
	}

	s.notifyProgress()
	before := s.checkpoint.Done.Source
	from := before.AtLeast(source.Start)
	err = s.copyRanges(ctx, sourceRanges{from: from, to: from.AtLeast(source.Stable)})
	if err != nil || s.DryRun {
		return err
	}
	s.tail.Vacant = 0
	if s.result.Deferred == 0 {
		s.checkpoint.SinceMs, s.result.CaughtUpTo = began.UnixMilli(), began
	}
	idle := before.Reaches(s.checkpoint.Done.Source)
	if idle && time.Since(s.saved) < time.Second {
		return nil
	}
	return s.saveCheckpoint(ctx)
}

func (s *Session) saveCheckpoint(ctx context.Context) error {
	s.saved = time.Now()
	return s.journal.Save(ctx, s.checkpoint)
}
