package copier

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// sourceRanges are the offsets to copy, from and to, in each source partition.
type sourceRanges struct {
	from, to topic.Offsets
	// landed is set if the range is that of an unfinished round: it has the
	// target partitions that hold their part already.
	landed []bool
}

func (ranges sourceRanges) cursors() []*topic.Cursor { return topic.Cursors(ranges.from, ranges.to) }

func (ranges sourceRanges) finishesRound() bool { return ranges.landed != nil }

func (ranges sourceRanges) skips(target int) bool {
	return ranges.finishesRound() && ranges.landed[target]
}

// read shows visit the records under the cursors that the range has to write.
func (s *Session) read(ctx context.Context, stage string, ranges sourceRanges, cursors []*topic.Cursor, visit func(*record.Record, migrate.Place) error) error {
	return s.m.ReadOriginals(ctx, stage, cursors, func(r *record.Record, place migrate.Place) error {
		if ranges.skips(place.Partition) {
			return nil
		}
		return visit(r, place)
	})
}

// copyRanges checks a range, writes it, and moves the checkpoint to its end.
func (s *Session) copyRanges(ctx context.Context, ranges sourceRanges) error {
	ranges, found, err := s.surveyCopyable(ctx, ranges)
	if err != nil {
		return err
	}
	if err := s.checkNothingLost(found); err != nil {
		return err
	}
	if err := s.checkCollisions(ctx, ranges, found); err != nil {
		return err
	}
	if err := s.checkReturning(ctx, ranges, found); err != nil {
		return err
	}
	var plan schedule
	defer plan.close()
	if err := s.checkOrder(ctx, ranges, found, &plan); err != nil {
		return err
	}
	ranges, err = s.prepareTarget(ctx, ranges, found)
	if err != nil {
		return err
	}

	if s.DryRun {
		s.result.Records += found.records - found.leftOut
		s.result.LeftOut += found.leftOut
		s.result.Bytes += found.bytes
	} else if found.records > 0 || ranges.finishesRound() {
		if err := s.write(ctx, ranges, found, &plan); err != nil {
			return err
		}
	}
	s.checkpoint.Done.Source, s.checkpoint.Round = ranges.to, nil
	return s.stopOnConflict()
}

// surveyCopyable surveys a range, or as much of it as can be copied now.
func (s *Session) surveyCopyable(ctx context.Context, ranges sourceRanges) (sourceRanges, *survey, error) {
	found, err := s.survey(ctx, ranges)
	if err != nil || ranges.finishesRound() || found.records == 0 {
		return ranges, found, err
	}
	if found.split != nil {
		s.lastSplit = time.Now()
	}
	end, err := s.safeEnd(ctx, ranges, found)
	if err != nil || slices.Equal(end, ranges.to) {
		return ranges, found, err
	}
	ranges.to, s.result.Deferred = end, topic.Span(topic.Cursors(end, ranges.to))
	found, err = s.survey(ctx, ranges)
	return ranges, found, err
}

// checkNothingLost fails if either topic may have dropped, unseen, a record that the copy needs.
func (s *Session) checkNothingLost(found *survey) error {
	if !s.begun && !s.m.Back { // the target has nothing that a missed tombstone should delete
		return nil
	}
	if s.begun {
		if err := s.m.CheckNoneDeleted(found.cursors); err != nil {
			return s.tail.StartAgain(err)
		}
	}
	if s.m.Source.Settings.Compacted() && found.hasGaps {
		if err := migrate.TombstoneLoss(s.m.Source, &s.checkpoint); err != nil {
			return s.tail.StartAgain(err)
		}
	}
	// A direct tombstone may have gone before this session read it, or since an earlier one did.
	// Only a record that is older than it could bring its key back.
	mayHaveGone := s.tail.Vacant > 0 || s.inheritedDirect && s.m.Target.Settings.Compacted()
	age := time.Now().UnixMilli() - found.oldestKeyed
	if mayHaveGone && found.oldestKeyed <= found.newestKeyed && age > s.m.Target.Settings.Limit("delete.retention.ms") && !s.m.AnyOrder {
		if err := migrate.TombstoneLoss(s.m.Target, &s.checkpoint); err != nil {
			return migrate.Stopf(migrate.AcceptAnyOrder, "%w, and a late record would bring its key back", err)
		}
	}
	return nil
}

// checkWritten compares the second read of a range with the first.
func (s *Session) checkWritten(found *survey, again tally) error {
	if again.records != found.records && !found.shrunk && !s.m.Source.Settings.Compacted() {
		return fmt.Errorf("topic %s gave %d records, and then %d for the same offsets", s.m.From.Name, found.records, again.records)
	}
	if again.tombstones < found.tombstones && s.m.Source.Settings.Compacted() {
		if err := migrate.TombstoneLoss(s.m.Source, &s.checkpoint); err != nil {
			return s.tail.StartAgain(err)
		}
	}
	return nil
}

// checkOrder fills the schedule, and stops before anything is written if some keys cannot be in order.
func (s *Session) checkOrder(ctx context.Context, ranges sourceRanges, found *survey, plan *schedule) error {
	if found.split != nil {
		s.result.SplitKeys += found.splitKeys
		if err := s.fillSchedule(ctx, ranges, found, plan); err != nil {
			return err
		}
	}
	if err := s.findLateRecords(ctx, ranges, found); err != nil {
		return err
	}
	return s.stopOnConflict()
}
