package cutover

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/groups"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

const (
	watchFor   = time.Second      // to see whether a source is written
	recently   = 10 * time.Second // a source with a record as new as this is written too
	maxCounted = 1 << 20          // offsets; more are not read to see how many are records
)

// A Step is what a migration needs next.
type Step int

// The steps, in their order.
const (
	Mend     Step = iota // the Problem of a topic or a group
	StayBack             // the last copy went the other way
	Copy
	StopProducers
	Verify
	StopGroups
	MoveGroups
	RestoreTimestamps
	Switch
)

// A Status is where one migration stands.
type Status struct {
	Begun    bool
	Owner    string // the copy that is running, if one is
	Behind   int64  // records
	Held     []int  // source partitions that an open transaction holds back
	Written  bool   // the source still is
	Direct   bool   // producers have written straight to the target
	Verified bool   // all that has been copied is
	Groups   []groups.Standing
	Problem  error
	Next     Step

	otherTimestamps, wentBack bool
}

// Statuses changes nothing. Topics that move together all have the same next step.
func Statuses(ctx context.Context, configs []migrate.Config) ([]Status, error) {
	sources, err := openSources(ctx, configs)
	if err != nil {
		return nil, err
	}
	before := slices.Clone(sources.ends)
	mover, err := groups.Open(ctx, configs)
	if err != nil {
		return nil, err
	}
	standings, err := mover.Standings(ctx, nil, "")
	if err != nil {
		return nil, err
	}
	if err := topic.Sleep(ctx, watchFor-time.Since(sources.looked)); err != nil {
		return nil, err
	}

	statuses, next := make([]Status, len(configs)), Switch
	for i, m := range sources.migrations {
		s := &statuses[i]
		s.Groups = slices.DeleteFunc(slices.Clone(standings), func(g groups.Standing) bool { return !slices.Contains(g.Topics, m.From.Name) })
		if err := s.read(ctx, m, before[i]); err != nil {
			return nil, err
		}
		next = min(next, s.next())
	}
	for i := range statuses {
		statuses[i].Next = next
	}
	return statuses, nil
}

func (s *Status) read(ctx context.Context, m *migrate.Migration, endsBefore topic.Offsets) error {
	source, err := m.SourceBounds(ctx)
	if err != nil {
		return err
	}
	recent, err := m.Source.OffsetsAt(ctx, time.Now().Add(-recently).UnixMilli(), source.End)
	if err != nil {
		return err
	}
	s.Held, s.Written = source.Held(), !endsBefore.Reaches(source.End)
	for p := 0; p < len(recent) && !s.Written; p++ { // a timestamp from the future is no sign
		if recent[p] < source.Stable[p] {
			r, err := m.Source.At(ctx, p, source.Stable[p]-1)
			if err != nil {
				return err
			}
			s.Written = r != nil && time.Since(time.UnixMilli(r.Timestamp)).Abs() < recently
		}
	}

	stored, tail, err := m.Inspect(ctx)
	if _, stopped := errors.AsType[migrate.Stop](err); stopped {
		s.Problem = err
	} else if err != nil {
		return err
	} else if m.Target != nil {
		s.Problem, s.otherTimestamps = m.Obstacle(ctx, stored, tail, source), len(timestampChanges(m)) > 0
	}
	copied := source.Start
	if c := stored.Checkpoint; c != nil {
		copied = c.Done.Source.AtLeast(copied)
		s.Begun, s.Direct = true, tail.FirstDirect != nil
		switch last := stored.Notes.Verified; {
		case last == nil:
		case last.Source != nil:
			s.Verified = last.Source.Reaches(c.Done.Source)
		case s.Problem == nil:
			s.Problem = migrate.Stopf(migrate.RunVerify, "the last verify found that topic %s differs from %s", m.Into.Name, m.From.Name)
		}
		if time.Since(stored.Written) < stored.Lease() {
			s.Owner = stored.Owner
		}
	}
	opposite, err := m.Opposite(ctx)
	if err != nil {
		return err
	}
	s.wentBack = opposite.Written.After(stored.Written)
	s.Behind, err = countRecords(ctx, m, topic.Cursors(copied, source.Stable))
	return err
}

func countRecords(ctx context.Context, m *migrate.Migration, cursors []*topic.Cursor) (records int64, err error) {
	if offsets := topic.Span(cursors); offsets > maxCounted {
		return offsets, nil
	}
	targetMark := migrate.MarkOf(m.Target)
	err = m.Read(ctx, "counting", m.Source, cursors, func(r *record.Record) error {
		if _, fromTarget := targetMark.Read(r); !fromTarget {
			records++
		}
		return nil
	})
	return records, err
}

func (s *Status) next() Step {
	anyGroup := func(is func(groups.Standing) bool) bool { return slices.ContainsFunc(s.Groups, is) }
	switch {
	case s.Problem != nil || anyGroup(func(g groups.Standing) bool { return g.Problem != nil }):
		return Mend
	case s.wentBack:
		return StayBack
	case !s.Begun || s.Behind > 0 && s.Owner == "":
		return Copy
	case s.Written || s.Held != nil:
		return StopProducers
	case !s.Verified || s.Behind > 0:
		return Verify
	case anyGroup(func(g groups.Standing) bool { return g.Reading || g.Elsewhere }):
		return StopGroups
	case anyGroup(func(g groups.Standing) bool { return !g.Done() }):
		return MoveGroups
	case s.otherTimestamps:
		return RestoreTimestamps
	}
	return Switch
}
