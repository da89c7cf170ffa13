package copier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// send writes a round exactly once. Four things make that so:
//
//  1. The journal learns of the round first, and only from the copy that holds the
//     lease. Whoever comes next knows which source offsets may be in the target.
//  2. A batch leaves only while the lease has time left by the clock.
//  3. A batch is sent again only once the target's log, read to its very end, does not have it.
//  4. All copies use one producer id and the journal's sequence numbers, so the
//     broker drops one that arrives late all the same. If it has forgotten the id,
//     the next read of the target finds a stray batch, and every command says so.
func (s *Session) send(ctx context.Context, r *round, direct *directWrites) error {
	if err := s.leaveOutLate(ctx, r, direct); err != nil {
		return err
	}
	if s.checkpoint.Round == nil { // or else this finishes the one that the journal has
		if err := s.announce(ctx, r); err != nil {
			return err
		}
	}
	producer := s.producer()
	if err := s.deliver(ctx, r); err != nil {
		return err
	}
	lostRaces, err := s.findLostRaces(ctx)
	if err := cmp.Or(err, s.report(lostRaces)); err != nil {
		return err
	}
	s.complete(r)

	// As a rule the journal learns that this round is done when the next is announced.
	// Until then a successor finds its batches in the target.
	switch {
	case s.producer() != producer: // the round's batches have two epochs
		err = s.newEpoch(ctx)
	case lostRaces != nil: // so that a successor does not name them again
		err = s.saveCheckpoint(ctx)
	}
	return cmp.Or(err, s.stopOnConflict())
}

// announce stores the round in the journal, before any of it is sent.
func (s *Session) announce(ctx context.Context, r *round) error {
	s.checkpointTail()
	sequence := s.checkpoint.Done.Sequence.Padded(len(r.batches))
	for p := range r.batches {
		sequence[p] += r.batches[p].Len()
	}
	s.checkpoint.Round = &journal.Position{Source: r.source, Sequence: sequence}
	s.tail.Expect(&s.checkpoint)
	return s.saveCheckpoint(ctx)
}

// complete moves the checkpoint, in memory, past a round that is in the target.
func (s *Session) complete(r *round) {
	for p := range r.batches {
		s.result.Records += r.batches[p].Len()
	}
	s.result.Bytes += r.payload
	c := &s.checkpoint
	c.Done.Source, c.Done.Sequence, c.Round = c.Round.Source, c.Round.Sequence, nil
	s.checkpointTail()
	s.tail.Expect(c)
	s.notifyProgress()
}

func (s *Session) producer() topic.Producer {
	return topic.Producer{ID: s.checkpoint.ProducerID, Epoch: s.checkpoint.ProducerEpoch}
}

// deliver returns once each of the round's batches is in the target, and the tail is past them.
func (s *Session) deliver(ctx context.Context, r *round) error {
	var writes []*topic.Write
	for p := range r.batches {
		if r.batches[p].Len() > 0 && s.tail.Landed[p] < 0 {
			writes = append(writes, &topic.Write{Partition: p})
		}
	}
	s.seal(r, writes)
	pending := writes
	err := s.m.Target.Cluster.Retry(ctx, func() error {
		if slices.ContainsFunc(pending, failed) { // on any try but the first
			absent, err := s.stillAbsent(ctx, r, pending)
			if err != nil {
				return err
			}
			pending = absent
		}
		if !s.journal.HasTimeLeft() {
			if err := s.journal.Renew(ctx); err != nil {
				return err
			}
		}
		s.m.Target.Produce(ctx, pending, s.journal.HasTimeLeft)
		s.unansweredWrite = slices.ContainsFunc(pending, unanswered)
		return s.worstFailure(pending)
	})
	if err != nil {
		return err
	}
	return s.advanceTail(ctx, r, writes)
}

// stillAbsent returns the failed writes that are certainly not in the target, ready to be sent again.
func (s *Session) stillAbsent(ctx context.Context, r *round, writes []*topic.Write) (absent []*topic.Write, err error) {
	if _, err := s.m.Target.Refreshed(ctx); err != nil { // for its leaders
		return nil, err
	}
	if s.unansweredWrite { // a broker that has just come back may still have the request to work through
		if _, err := s.m.Target.SettledEnds(ctx); err != nil {
			return nil, err
		}
		if err := topic.Sleep(ctx, s.Lease/10); err != nil {
			return nil, err
		}
	}
	if err := s.readSettledTail(ctx); err != nil {
		return nil, err
	}
	for _, w := range writes {
		landed, err := s.hasLanded(w.Partition)
		if err != nil {
			return nil, err
		}
		if failed(w) && !landed {
			absent = append(absent, w)
		}
	}
	if slices.ContainsFunc(absent, refusedProducer) {
		err = s.newEpoch(ctx)
		s.seal(r, absent)
	}
	return absent, err
}

func failed(w *topic.Write) bool     { return w.Err != nil }
func unanswered(w *topic.Write) bool { return topic.Unanswered(w.Err) }

// refusedProducer reports that the broker holds other state for the producer id than the journal does.
func refusedProducer(w *topic.Write) bool {
	return errors.Is(w.Err, kerr.OutOfOrderSequenceNumber) || errors.Is(w.Err, kerr.UnknownProducerID)
}

func (s *Session) seal(r *round, writes []*topic.Write) {
	var sealing errgroup.Group
	sealing.SetLimit(runtime.GOMAXPROCS(0))
	for _, w := range writes {
		sealing.Go(func() error {
			w.Batch = r.batches[w.Partition].Seal(s.producer(), s.checkpoint.Done.Sequence.At(w.Partition))
			return nil
		})
	}
	_ = sealing.Wait()
}

// advanceTail moves the tail past the batches that the broker took. It
// reads only where something came before one.
func (s *Session) advanceTail(ctx context.Context, r *round, writes []*topic.Write) error {
	ends := slices.Clone(s.tail.Next)
	for _, w := range writes {
		p := w.Partition
		switch end := w.Offset + r.batches[p].Len(); {
		case failed(w): // stillAbsent has found it in the target, and so passed it
		case w.Offset == s.tail.Next[p]:
			s.tail.Landed[p], s.tail.Next[p], ends[p] = w.Offset, end, end
		case w.Offset >= s.checkpoint.Done.Target.At(p):
			ends[p] = max(ends[p], end)
		default:
			return s.tail.StartAgain(fmt.Errorf("topic %s, partition %d: a batch was given offset %d, which was in use", s.m.Into.Name, p, w.Offset))
		}
	}
	return s.tail.ReadTo(ctx, ends)
}

// worstFailure prefers an error that another try would not mend.
func (s *Session) worstFailure(writes []*topic.Write) (worst error) {
	for _, w := range writes {
		if !failed(w) {
			continue
		}
		err := fmt.Errorf("topic %s, partition %d, a batch of %d bytes: %w", s.m.Into.Name, w.Partition, len(w.Batch), w.Err)
		switch {
		case refusedProducer(w):
			worst = topic.TryAgain(err)
		case !topic.Retriable(w.Err):
			return err
		default:
			worst = err
		}
	}
	return worst
}
