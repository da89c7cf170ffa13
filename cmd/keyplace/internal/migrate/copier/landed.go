package copier

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// readTail reads the target up to its high watermarks. To be certain that a
// batch is absent, they must first have settled at the logs' very ends.
func (s *Session) readTail(ctx context.Context, certain bool) error {
	list := s.m.Target.Ends
	if certain {
		list = s.m.Target.SettledEnds
	}
	ends, err := list(ctx)
	if err != nil {
		return err
	}
	return s.tail.ReadTo(ctx, ends)
}

// markTailRead moves the state's end in the target up to the tail. No round may be in flight.
func (s *Session) markTailRead() {
	if s.state.FirstDirect == nil && s.tail.FirstDirect != nil {
		s.state.DirectSinceMs = s.state.SinceMs
	}
	s.state.Done.Target, s.state.FirstDirect = slices.Clone(s.tail.Next), slices.Clone(s.tail.FirstDirect)
}

// expected returns how many records the round in flight has for a target partition.
func (s *Session) expected(partition int) int64 {
	return s.state.Round.Sequence.At(partition) - s.state.Done.Sequence.At(partition)
}

// hasLanded reports whether the tail has passed the round's batch for a partition.
//
// Retention takes old timestamps at once, so the batch may have come and gone.
// Compaction can take all of it only in favour of direct writes, and then its
// records are late, and are left out when they come again.
func (s *Session) hasLanded(partition int) (bool, error) {
	switch expected, deleted := s.expected(partition), s.tail.Deleted[partition]; {
	case s.tail.Landed[partition] >= 0:
		return true, nil
	case expected == 0 || deleted < expected:
		return false, nil
	case deleted == expected:
		return true, nil
	}
	return false, s.tail.StartAgain(fmt.Errorf(
		"topic %s, partition %d: retention has deleted the offsets that would tell whether the last batch arrived", s.m.Into.Name, partition))
}

// newEpoch makes the broker refuse any batch that is still to arrive from before,
// and start each partition's sequence numbers afresh.
func (s *Session) newEpoch(ctx context.Context) (err error) {
	producer := s.producer()
	producer.Epoch++
	if producer.Epoch == math.MaxInt16 {
		if producer, err = s.m.Target.Cluster.NewProducer(ctx); err != nil {
			return err
		}
	}
	if round := s.state.Round; round != nil {
		counts := make(topic.Offsets, len(round.Sequence))
		for p := range counts {
			counts[p] = s.expected(p)
		}
		s.state.Round = &journal.Position{Source: round.Source, Sequence: counts}
	}
	s.state.ProducerID, s.state.ProducerEpoch, s.state.Done.Sequence = producer.ID, producer.Epoch, nil
	return s.save(ctx)
}
