package copier

import (
	"context"
	"fmt"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// checkReturning refuses what the opposite migration, if there is one, has made unsafe to copy.
func (s *Session) checkReturning(ctx context.Context, ranges sourceRanges, found *survey) error {
	skipsSome := found.records < topic.Span(ranges.cursors())
	if ranges.finishesRound() || !s.m.Back && !skipsSome {
		return nil
	}
	opposite, err := s.m.Opposite(ctx)
	if err != nil || opposite.Checkpoint == nil {
		return err
	}
	// To Kafka, a key with other bytes is another key.
	if schema := opposite.Checkpoint.KeySchema; schema != 0 && found.records > 0 && !s.Rehash {
		return migrate.Stopf(migrate.Rehash, "records of topic %s would go back with their keys under schema %d, and in %s would neither replace nor delete those under another",
			s.m.From.Name, schema, s.m.Into.Name)
	}
	if !skipsSome {
		return nil
	}
	return s.checkNoneRepublished(ctx, ranges, opposite.Checkpoint)
}

// checkNoneRepublished fails if an application has written a record with the origin header of one
// that it read, since it would be skipped as a copy. The opposite migration has checked all below its Done.
func (s *Session) checkNoneRepublished(ctx context.Context, ranges sourceRanges, opposite *journal.Checkpoint) error {
	mark := migrate.MarkOf(s.m.Target)
	checkedBatch := slices.Repeat([]int64{-1}, len(ranges.to)) // a batch has one writer, so one record speaks for it
	cursors := topic.Cursors(ranges.from.AtLeast(opposite.Done.Target), ranges.to)
	return s.m.Source.Each(ctx, cursors, func(r *record.Record, batch *topic.BatchHeader) error {
		claimed, marked := mark.Read(r)
		inFlight := claimed.Offset >= opposite.Done.Source.At(claimed.Partition)
		if !marked || inFlight || checkedBatch[r.Partition] == batch.FirstOffset {
			return nil
		}
		checkedBatch[r.Partition] = batch.FirstOffset
		original, err := s.m.Target.At(ctx, claimed.Partition, claimed.Offset)
		if err != nil || original != nil && migrate.StampOf(original) == claimed.Stamp(r) { // a stray copy, and no loss
			return err
		}
		return s.tail.StartAgain(fmt.Errorf("topic %s, partition %d, offset %d has the origin header of a copy, but %s has no such record: it would be left behind",
			s.m.From.Name, r.Partition, r.Offset, s.m.Into.Name))
	})
}
