// Package groups moves consumer groups from a migration's sources to its targets.
package groups

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// A Mover serves topics that move together, on one pair of clusters.
type Mover struct {
	topics     []*movingTopic
	from, into *topic.Cluster
}

// Open reads the migrations' progress. Their targets need not exist yet.
func Open(ctx context.Context, configs []migrate.Config) (*Mover, error) {
	mover := &Mover{from: configs[0].From.Cluster, into: configs[0].Into.Cluster}
	for _, config := range configs {
		m, err := migrate.Open(ctx, config)
		if err != nil {
			return nil, err
		}
		t := &movingTopic{Migration: m}
		if t.stored, err = m.Stored(ctx); err != nil {
			return nil, err
		}
		if t.opposite, err = m.Opposite(ctx); err != nil {
			return nil, err
		}
		mover.topics = append(mover.topics, t)
	}
	return mover, nil
}

// A Standing is where a group is in a migration.
type Standing struct {
	Group   string
	State   string   // as Kafka names it
	Topics  []string // the sources that it has offsets on, or is reading
	Lag     int64    // on those, or on their targets once it has moved
	Moved   bool
	Reading bool // it is active on a source
	Pattern bool // it subscribes by pattern, and so may read a target or its progress topic unasked
	// Switched is set for a group that is reading the targets, though it is not known to have been Moved.
	Switched bool
	// Elsewhere is set for a group that is active on other topics alone. The source's
	// consumers may only have been stopped, so it has to be moved like any other.
	Elsewhere bool
	// Stayed is set on the way back for a group that counts as Moved because it keeps its old offsets.
	Stayed bool
	// Problem says why it cannot be moved, even once it has stopped.
	Problem error

	onSource, onTarget *group
	name               string // on the target
}

// Done reports whether the group needs no move.
func (s *Standing) Done() bool { return s.Moved || s.Switched }

// Standings returns those of the named groups, or with no names of all that use
// a source. If rename is set, it is the one group's name on the target.
func (mv *Mover) Standings(ctx context.Context, names []string, rename string) ([]Standing, error) {
	onSource, err := describe(ctx, mv.from, names)
	if err != nil {
		return nil, err
	}
	var standings []Standing
	var targetNames []string
	for _, name := range slices.Sorted(maps.Keys(onSource)) {
		s := Standing{Group: name, State: onSource[name].state, onSource: onSource[name], name: rename}
		for _, t := range mv.topics {
			if s.onSource.offsets[t.From.Name] != nil || s.onSource.topics[t.From.Name] {
				s.Topics, s.name = append(s.Topics, t.From.Name), cmp.Or(s.name, movedAs(t.stored.Notes, name))
			}
		}
		s.name = cmp.Or(s.name, name)
		if s.Topics != nil || names != nil {
			standings, targetNames = append(standings, s), append(targetNames, s.name)
		}
	}
	if standings == nil {
		return nil, nil
	}
	onTarget, err := describe(ctx, mv.into, targetNames)
	if err != nil {
		return nil, err
	}
	for _, t := range mv.topics {
		if err := t.readBounds(ctx); err != nil {
			return nil, err
		}
	}
	for i := range standings {
		standings[i].onTarget = onTarget[standings[i].name]
		mv.assess(&standings[i])
	}
	return standings, nil
}

// uses returns the topics that a group has to do with.
func (mv *Mover) uses(s *Standing) []*movingTopic {
	return slices.DeleteFunc(slices.Clone(mv.topics), func(t *movingTopic) bool { return !slices.Contains(s.Topics, t.From.Name) })
}

// toMove returns those of them on which it needs new offsets.
func (mv *Mover) toMove(s *Standing) []*movingTopic {
	return slices.DeleteFunc(mv.uses(s), func(t *movingTopic) bool { return t.keepsOldOffsets(s) })
}

func (mv *Mover) assess(s *Standing) {
	if s.Topics == nil {
		s.Problem = fmt.Errorf("group %s has no offsets on topic %s", s.Group, mv.topics[0].From.Name)
		return
	}
	s.Moved, s.Switched = true, true
	for _, t := range mv.uses(s) {
		source, target := t.From.Name, t.Into.Name
		hasOffsets := s.onTarget.offsets[target] != nil // those of a group that stays stopped expire
		moved := t.stored.Notes.Groups[s.Group] == s.note(t) && hasOffsets && !s.onSource.topics[source]
		moved = moved || t.keepsOldOffsets(s) && !s.onSource.subscribes(source)
		s.Moved = s.Moved && moved
		s.Switched = s.Switched && (moved || s.onTarget.topics[target])
		s.Reading = s.Reading || !moved && s.onSource.subscribes(source)
		if moved {
			s.Lag += lag(s.onTarget.offsets[target], t.targetBounds)
		} else {
			s.Lag += lag(s.onSource.offsets[source], t.sourceBounds)
		}
		subscribed := s.onSource.topics
		s.Pattern = s.Pattern || s.onSource.pattern || subscribed[t.Journal().Name] || mv.from == mv.into && subscribed[source] && subscribed[target]

		if (hasOffsets || s.onTarget.topics[target]) && !t.trustsTargetOffsets(s) {
			s.Problem = fmt.Errorf("group %s already has offsets on topic %s, which this migration did not give it, so it may have skipped records", s.name, target)
		}
	}
	s.Switched = s.Switched && !s.Moved && !s.Reading && s.Problem == nil
	s.Stayed = s.Moved && len(mv.toMove(s)) == 0
	s.Elsewhere = s.onSource.active && !s.Reading && !s.Done()
	if s.Moved {
		s.State = s.onTarget.state
	}
}

// note is what the progress holds of a group once it has been moved. It no
// longer matches if the group has read on in the source since.
func (s *Standing) note(t *movingTopic) string {
	digest := fnv.New64a()
	fmt.Fprint(digest, s.onSource.offsets[t.From.Name]) // a map is printed in the order of its keys
	return fmt.Sprintf("%016x %s", digest.Sum64(), s.name)
}

// movedAs returns the name on the target of a group that has been moved.
func movedAs(notes journal.Notes, group string) string {
	_, name, _ := strings.Cut(notes.Groups[group], " ")
	return name
}

// trustsTargetOffsets reports whether the group has read all that is before any offsets which it has on the target.
func (t *movingTopic) trustsTargetOffsets(s *Standing) bool {
	cameFromThere := t.Back || movedAs(t.opposite.Notes, s.name) == s.Group
	return moveBegun(t.stored.Notes, s.Group, s.name) || cameFromThere
}

// keepsOldOffsets is for the way back of a group that has offsets on the old topic, but found the
// new one by itself. It may have skipped records there, so only its old offsets show what it has read.
func (t *movingTopic) keepsOldOffsets(s *Standing) bool {
	everMoved := moveBegun(t.opposite.Notes, s.name, s.Group) || moveBegun(t.stored.Notes, s.Group, s.name)
	return t.Back && s.onTarget.offsets[t.Into.Name] != nil && !everMoved
}

// moveBegun reports whether a migration may have given a group offsets under a name.
func moveBegun(notes journal.Notes, group, name string) bool {
	note, begun := notes.Groups[group]
	return begun && (note == "" || movedAs(notes, group) == name)
}

func lag(offsets Offsets, bounds topic.Bounds) (lag int64) {
	for p, end := range bounds.Stable {
		lag += max(end-max(offsets[int32(p)], bounds.Start[p]), 0)
	}
	return lag
}
