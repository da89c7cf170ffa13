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

// A stretch is a range of offsets in each source partition.
type stretch struct {
	from, to topic.Offsets
	// landed is set if the stretch is that of an unfinished round: it has the
	// target partitions that hold their part already.
	landed []bool
}

func (st stretch) cursors() []*topic.Cursor { return topic.Cursors(st.from, st.to) }

func (st stretch) finishesRound() bool { return st.landed != nil }

func (st stretch) skips(target int) bool { return st.finishesRound() && st.landed[target] }

// read shows visit the records under the cursors that the stretch has to write.
func (s *Session) read(ctx context.Context, stage string, st stretch, cursors []*topic.Cursor, visit func(*record.Record, migrate.Place) error) error {
	return s.m.ReadOriginals(ctx, stage, cursors, func(r *record.Record, place migrate.Place) error {
		if st.skips(place.Partition) {
			return nil
		}
		return visit(r, place)
	})
}

// copy checks a stretch, writes it, and moves the state to its end.
func (s *Session) copy(ctx context.Context, st stretch) error {
	st, found, err := s.surveySafely(ctx, st)
	if err != nil {
		return err
	}
	if err := s.checkNothingLost(found); err != nil {
		return err
	}
	if err := s.checkCollisions(ctx, st, found); err != nil {
		return err
	}
	var plan schedule
	defer plan.close()
	if err := s.checkOrder(ctx, st, found, &plan); err != nil {
		return err
	}
	if st, err = s.prepareTarget(ctx, st, found); err != nil {
		return err
	}

	if s.DryRun {
		s.result.Records += found.records - found.leftOut
		s.result.LeftOut += found.leftOut
		s.result.Bytes += found.bytes
	} else if found.records > 0 || st.finishesRound() {
		if err := s.write(ctx, st, found, &plan); err != nil {
			return err
		}
	}
	s.state.Done.Source, s.state.Round = st.to, nil
	return s.stopOnConflict()
}

// surveySafely surveys a stretch, or as much of it as can be copied now.
func (s *Session) surveySafely(ctx context.Context, st stretch) (stretch, *survey, error) {
	found, err := s.survey(ctx, st)
	if err != nil || st.finishesRound() || found.records == 0 {
		return st, found, err
	}
	if found.split != nil {
		s.splitLately = time.Now()
	}
	end, err := s.safeEnd(ctx, st, found)
	if err != nil || slices.Equal(end, st.to) {
		return st, found, err
	}
	st.to, s.result.Deferred = end, topic.Span(topic.Cursors(end, st.to))
	found, err = s.survey(ctx, st)
	return st, found, err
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
		if err := migrate.TombstoneLoss(s.m.Source, &s.state); err != nil {
			return s.tail.StartAgain(err)
		}
	}
	// Only a record older than the vanished tombstone could bring its key back.
	age := time.Now().UnixMilli() - found.oldestKeyed
	if s.tail.Vacant > 0 && found.oldestKeyed <= found.newestKeyed && age > s.m.Target.Settings.Limit("delete.retention.ms") && !s.m.AnyOrder {
		if err := migrate.TombstoneLoss(s.m.Target, &s.state); err != nil {
			return migrate.Stopf(migrate.AcceptAnyOrder, "%w, and a late record would bring its key back", err)
		}
	}
	return nil
}

// checkWritten compares the second read of a stretch with the first.
func (s *Session) checkWritten(found *survey, again tally) error {
	if again.records != found.records && !found.shrunk && !s.m.Source.Settings.Compacted() {
		return fmt.Errorf("topic %s gave %d records, and then %d for the same offsets", s.m.From.Name, found.records, again.records)
	}
	if again.tombstones < found.tombstones && s.m.Source.Settings.Compacted() {
		if err := migrate.TombstoneLoss(s.m.Source, &s.state); err != nil {
			return s.tail.StartAgain(err)
		}
	}
	return nil
}

// checkOrder fills the schedule, and stops before anything is written if some keys cannot be in order.
func (s *Session) checkOrder(ctx context.Context, st stretch, found *survey, plan *schedule) error {
	if found.split != nil {
		s.result.SplitKeys += found.splitKeys
		if err := s.schedule(ctx, st, found, plan); err != nil {
			return err
		}
	}
	if err := s.findLateRecords(ctx, st, found); err != nil {
		return err
	}
	return s.stopOnConflict()
}
