package copier

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// readTail reads the target up to its high watermarks.
func (s *Session) readTail(ctx context.Context) error {
	ends, err := s.m.Target.Ends(ctx)
	if err != nil {
		return err
	}
	return s.tail.ReadTo(ctx, ends)
}

// readSettledTail first waits for the high watermarks to reach the logs' very
// ends. A batch that it does not find was not appended.
func (s *Session) readSettledTail(ctx context.Context) error {
	ends, err := s.m.Target.SettledEnds(ctx)
	if err != nil {
		return err
	}
	return s.tail.ReadTo(ctx, ends)
}

// checkpointTail moves the checkpoint's end in the target up to the tail. No round may be in flight.
func (s *Session) checkpointTail() {
	if s.checkpoint.FirstDirect == nil && s.tail.FirstDirect != nil {
		s.checkpoint.DirectSinceMs = s.checkpoint.SinceMs
	}
	s.checkpoint.Done.Target, s.checkpoint.FirstDirect = slices.Clone(s.tail.Next), slices.Clone(s.tail.FirstDirect)
}

// expected returns how many records the round in flight has for a target partition.
func (s *Session) expected(partition int) int64 {
	return s.checkpoint.Round.Sequence.At(partition) - s.checkpoint.Done.Sequence.At(partition)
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
	case deleted == expected && !s.hasOtherWriters(): // or else the deleted records may have been theirs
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
	if round := s.checkpoint.Round; round != nil {
		counts := make(topic.Offsets, len(round.Sequence))
		for p := range counts {
			counts[p] = s.expected(p)
		}
		s.checkpoint.Round = &journal.Position{Source: round.Source, Sequence: counts}
	}
	s.checkpoint.ProducerID, s.checkpoint.ProducerEpoch, s.checkpoint.Done.Sequence = producer.ID, producer.Epoch, nil
	return s.saveCheckpoint(ctx)
}
