package migrate

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// Opposite returns the progress of the migration that runs the other way
// between the same two topics. It has no Checkpoint if there is none.
func (m *Migration) Opposite(ctx context.Context) (journal.State, error) {
	s, err := storedAt(ctx, m.Reversed(m.Placement).Journal())
	if !m.Back && errors.Is(err, kerr.TopicAuthorizationFailed) { // a user who never goes back needs no permission for it
		return journal.State{}, nil
	}
	if m.Target == nil || !between(s.Checkpoint, m.Target, m.Source) {
		return journal.State{}, err
	}
	return s.State, err
}

// ReadReturned shows visit the direct writes that the opposite migration, if there is one, has
// returned to the source at these offsets or later. An open transaction hides none of them.
func (m *Migration) ReadReturned(ctx context.Context, opposite *journal.Checkpoint, from topic.Offsets, visit func(r *record.Record, direct Original) error) error {
	if opposite == nil {
		return nil
	}
	if opposite.Start != nil {
		from = from.AtLeast(opposite.Start.Target)
	}
	cursors, mark := topic.Cursors(from, opposite.Done.Target), MarkOf(m.Target)
	cursors = cursors[:min(len(cursors), m.Source.Partitions)]
	return m.Read(ctx, "reading the source", m.Source.Uncommitted(), cursors, func(r *record.Record) error {
		direct, returned := mark.Read(r)
		if !returned {
			return nil
		}
		return visit(r, direct)
	})
}

// A Return is what the opposite migration has made of a direct write. The zero Return is nothing yet.
//
// An original that follows the direct write's copy in the source was written after it.
// Offsets prove that, so it is not late whatever its timestamp says.
type Return struct {
	made  bool
	found bool // or else the copy is before all that ReadReturned showed, or compaction has taken it
	at    ordering.Origin
}

// ReturnOf is for the direct write at a place in the target, as long as its copy has not been found.
func ReturnOf(opposite *journal.Checkpoint, direct ordering.Origin) Return {
	return Return{made: opposite != nil && direct.Offset < opposite.Done.Source.At(direct.Partition)}
}

// ReturnAt is for a direct write whose copy is at this place in the source.
func ReturnAt(at ordering.Origin) Return { return Return{true, true, at} }

// Precedes reports whether the copy is before an original of the same key.
func (r Return) Precedes(original ordering.Origin) bool {
	return r.made && (!r.found || r.at.Partition == original.Partition && r.at.Offset < original.Offset)
}
