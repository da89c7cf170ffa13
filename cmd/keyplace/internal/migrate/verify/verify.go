// Package verify compares a migration's two topics, key by key.
//
// It reads both into traces, which temporary files sort into buckets by key, and
// compares one bucket at a time.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/spill"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

type verifier struct {
	*migrate.Migration
	result Result

	from journal.Position // where this pass begins
	// copied is where the copy stands in the source. It only tells a record that is
	// still to be copied from one that was dropped: both fail.
	copied        topic.Offsets
	hasCheckpoint bool // or else there is no progress, and the copies themselves tell

	originals, copies spill.Buckets[trace]
	earlier           spill.Buckets[trace] // the target's from before this pass, which a new record must not overtake
	routed            spill.Buckets[trace] // by routing key
	oldest            int64                // of the originals and copies
	ahead             *trace               // one copy of a record that the progress has not reached

	opposite *journal.Checkpoint                // or nil
	returned spill.Buckets[trace]               // its copies of direct writes
	returns  map[ordering.Origin]migrate.Return // those of one bucket, by the direct write's place

	targetStart   topic.Offsets // before anything was read
	retention     retention
	targetHasGaps bool
}

// Run reads both topics whole or, with onlyNew, from where the last pass ended.
// It notes where this one ends, or that it failed.
func Run(ctx context.Context, config migrate.Config, onlyNew bool) (Result, error) {
	m, err := migrate.OpenBoth(ctx, config)
	if err != nil {
		return Result{}, err
	}
	v := &verifier{Migration: m, oldest: math.MaxInt64, result: Result{Faults: map[Fault]int64{}, Compacted: m.Source.Settings.Compacted()}}
	for _, traces := range []*spill.Buckets[trace]{&v.originals, &v.copies, &v.earlier, &v.routed, &v.returned} {
		traces.Memory = m.Memory.ForSpill()
		defer traces.Close()
	}
	stored, tail, err := m.Inspect(ctx)
	if stray, found := errors.AsType[*migrate.Stray](err); found {
		v.result.add(Difference{Stray, stray.Key, true, stray.Partition, stray.Offset})
		v.result.Faults[Stray], v.result.Obstacle = stray.Records, err
	} else if _, lost := errors.AsType[migrate.Stop](err); lost { // what is missing will show
		v.result.Obstacle = err
	} else if err != nil {
		return Result{}, err
	}
	if err := v.choosePass(ctx, stored, onlyNew); err != nil {
		return Result{}, err
	}

	source, err := v.read(ctx)
	if err == nil {
		err = v.compare()
	}
	if err == nil {
		err = v.nameExamples(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	switch {
	case v.result.Obstacle != nil && len(v.result.Faults) == 0: // the target has lost direct writes
		return Result{}, v.result.Obstacle
	case v.result.Obstacle == nil && v.result.Behind():
		v.result.Obstacle = v.Obstacle(ctx, stored, tail, source)
	case !v.result.OK() && stored.Checkpoint == nil && stored.SameTopics: // it was copied in another way than was compared
		v.result.Obstacle = v.CheckUnused(ctx, stored)
	case v.result.OK():
		if err := v.checkNoneMissed(ctx, stored, tail, source); err != nil {
			return Result{}, err
		}
	}
	v.result.HasDirect = v.result.Direct > 0 || tail != nil && tail.FirstDirect != nil
	return v.result, v.note(ctx, stored)
}

func (v *verifier) choosePass(ctx context.Context, stored migrate.Stored, onlyNew bool) error {
	c := stored.Checkpoint
	switch {
	case c == nil && v.Back:
		return fmt.Errorf("topic %s: %w", v.Into.Name, stored.NotOurs)
	case c == nil:
		return nil
	case c.Start != nil:
		v.from = *c.Start
	}
	v.copied, v.hasCheckpoint = c.Done.Source, true
	target, err := v.Target.Bounds(ctx)
	v.targetStart = target.Start
	last := stored.Notes.Verified
	if err != nil || !onlyNew || last == nil || last.Source == nil {
		return err
	}
	lost, err := v.seemsToHaveLost(ctx, last)
	if !lost {
		v.from, v.result.OnlyNew = last.Position, true
	}
	return err
}

// checkNoneMissed fails if the source has lost records that were never copied. They are in neither topic, so no comparison shows them.
func (v *verifier) checkNoneMissed(ctx context.Context, stored migrate.Stored, tail *migrate.Tail, source topic.Bounds) error {
	if stored.Checkpoint == nil || v.SourceLoss(stored.Checkpoint, source) == nil {
		return nil
	}
	stored, err := v.Stored(ctx) // a running copy may have taken them in time
	if err != nil || stored.Checkpoint == nil {
		return cmp.Or(err, stored.NotOurs)
	}
	source.End = source.End.AtLeast(stored.Checkpoint.Done.Source) // and gone on since the source was read
	if err := v.SourceLoss(stored.Checkpoint, source); err != nil {
		return tail.StartAgain(err)
	}
	return nil
}

func (v *verifier) compare() (err error) {
	histories, latest := newHistories(v), newLatest(v)
	for bucket := 0; bucket <= math.MaxUint8 && err == nil; bucket++ {
		if err := v.loadReturns(uint8(bucket)); err != nil {
			return err
		}
		if v.result.Compacted {
			err = latest.compare(uint8(bucket))
		} else {
			err = histories.compare(uint8(bucket))
		}
		err = cmp.Or(err, v.checkRoutingOrder(uint8(bucket)))
	}
	if v.ahead != nil && v.result.Uncopied == 0 && v.result.Faults[Stray] == 0 {
		v.result.blameCopy(Foreign, v.ahead)
	}
	return err
}

// nameExamples reads their keys, of which only fingerprints were kept.
func (v *verifier) nameExamples(ctx context.Context) error {
	for i := range v.result.Examples {
		d, in := &v.result.Examples[i], v.Source
		if d.InTarget {
			in = v.Target
		}
		r, err := in.Uncommitted().At(ctx, d.Partition, d.Offset)
		if err != nil {
			return err
		}
		if r != nil {
			d.Key = r.Key
		}
	}
	return nil
}

// note stores how far the topics are known to agree, if the user may.
func (v *verifier) note(ctx context.Context, stored migrate.Stored) error {
	if stored.Checkpoint == nil {
		return nil
	}
	passed := &journal.Pass{}
	if len(v.result.Faults) == 0 {
		passed.Source, passed.Target = stored.Checkpoint.Done.Source, stored.Checkpoint.Done.Target
		passed.TargetStart = v.targetStart
	}
	err := v.Note(ctx, stored, journal.Notes{Verified: passed})
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return nil
	}
	return err
}
