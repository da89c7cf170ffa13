package copier

import (
	"context"
	"fmt"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// resume reads what has happened in the target since the checkpoint, and
// finishes a round that was in flight.
func (s *Session) resume(ctx context.Context, source topic.Bounds) error {
	round := s.checkpoint.Round
	var err error
	switch {
	case s.DryRun: // Open has read the tail
	case round != nil:
		err = s.readSettledTail(ctx)
	default:
		err = s.readTail(ctx)
	}
	if err != nil {
		return err
	}
	if err := s.m.SourceLoss(&s.checkpoint, source); err != nil {
		return s.tail.StartAgain(err)
	}
	if round == nil {
		s.checkpointTail()
		return nil
	}

	landed := make([]bool, s.m.Target.Partitions)
	for p := range landed {
		landed[p], err = s.hasLanded(p)
		if err != nil {
			return err
		}
	}
	from := s.checkpoint.Done.Source.Padded(len(round.Source))
	err = s.copyRanges(ctx, sourceRanges{from: from, to: from.AtLeast(round.Source), landed: landed})
	if err != nil || s.DryRun {
		return err
	}
	// Compaction may have left this round shorter than the last copy's, which may yet
	// wake and send its own. A new epoch keeps their sequence numbers from meeting ours.
	return s.newEpoch(ctx)
}

// startNew makes the first checkpoint. It is stored just before the first write.
func (s *Session) startNew(ctx context.Context, source topic.Bounds, now time.Time) error {
	m := s.m
	s.checkpoint = journal.Checkpoint{SourceID: migrate.TopicID(m.Source), Placement: m.Placement.String(), SinceMs: now.UnixMilli()}
	s.checkpoint.KeySchema, s.checkpoint.KeySchemaInHeader = m.KeySchema, m.IDInHeader
	s.checkpoint.Done = journal.Position{Source: source.Start, Target: make(topic.Offsets, m.Placement.Count())}
	if m.Back {
		if err := s.startBack(ctx); err != nil {
			return err
		}
	}
	if m.Target != nil {
		s.tail = m.NewTail(&s.checkpoint)
	}
	return nil
}

// startBack begins at the first record that only the new topic has, and at the old one's end.
func (s *Session) startBack(ctx context.Context) error {
	opposite, err := s.m.Opposite(ctx)
	if err != nil {
		return err
	}
	forward := opposite.Checkpoint
	if forward == nil {
		return fmt.Errorf("topic %s is not a copy of %s, so there is no way back to take", s.m.From.Name, s.m.Into.Name)
	}
	ends, err := s.m.Target.Ends(ctx)
	s.checkpoint.Start = &journal.Position{Source: forward.DirectFrom(), Target: ends}
	s.checkpoint.Done = *s.checkpoint.Start
	s.checkpoint.SinceMs = forward.SinceMs
	if forward.FirstDirect != nil {
		s.checkpoint.SinceMs = forward.DirectSinceMs
	}
	return err
}
