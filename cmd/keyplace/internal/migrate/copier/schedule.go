package copier

import (
	"cmp"
	"context"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/spill"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// A schedule holds a range's waits, in a temporary file if they are many.
// Its zero value has none.
type schedule struct {
	tape    spill.Tape[ordering.Wait] // in the order of their newer records
	bounds  []int64                   // where each partition's begin, and then their end
	readers []*spill.Reader[ordering.Wait]
}

func (p *schedule) close() { p.tape.Close() }

func (p *schedule) rewind(memory int) (err error) {
	p.readers, err = p.tape.Readers(p.bounds, memory)
	return err
}

// Next implements [ordering.Waits].
func (p *schedule) Next(partition int) *ordering.Wait {
	if p.readers == nil {
		return nil
	}
	return p.readers[partition].Head
}

// Advance implements [ordering.Waits].
func (p *schedule) Advance(partition int) error { return p.readers[partition].Advance() }

// fillSchedule fills plan for a range with split keys, and reports the keys that it leaves out of order.
func (s *Session) fillSchedule(ctx context.Context, ranges sourceRanges, found *survey, plan *schedule) error {
	memory := s.m.Memory.ForSpill()
	waits := spill.Sorter[ordering.Wait]{Memory: memory, Compare: func(a, b ordering.Wait) int { return a.Newer.Compare(b.Newer) }}
	defer waits.Close()
	broken := spill.Sorter[ordering.Wait]{Memory: memory, Compare: func(a, b ordering.Wait) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), a.Older.Compare(b.Older))
	}}
	defer broken.Close()
	if err := s.followSplitKeys(ctx, ranges, found, &ordering.Timeline{Keep: waits.Add, Conflict: broken.Add}); err != nil {
		return err
	}

	plan.bounds = make([]int64, len(ranges.to)+1)
	err := waits.Each(func(w *ordering.Wait) error {
		plan.bounds[w.Newer.Partition+1]++
		return plan.tape.Add(*w)
	})
	for p := range ranges.to {
		plan.bounds[p+1] += plan.bounds[p]
	}
	if err := cmp.Or(err, plan.rewind(memory)); err != nil {
		return err
	}
	err = ordering.BreakCycles(len(ranges.to), plan, func(partition int) error {
		wait := plan.Next(partition)
		wait.Broken = true
		return cmp.Or(broken.Add(*wait), plan.readers[partition].Save(), context.Cause(ctx))
	})
	if err := cmp.Or(err, plan.rewind(memory)); err != nil {
		return err
	}
	return s.nameConflicts(ctx, ranges, &broken)
}

// followSplitKeys gives the timeline the records of each split key, those that are already copied too.
func (s *Session) followSplitKeys(ctx context.Context, ranges sourceRanges, found *survey, timeline *ordering.Timeline) error {
	events := spill.Sorter[ordering.Event]{Memory: s.m.Memory.ForSpill(), Compare: ordering.ByKeyAndTime}
	defer events.Close()
	placer := s.m.NewPlacer()
	add := func(r *record.Record, place migrate.Place, original *migrate.Original) error {
		for _, key := range placer.OrderKeys(r, place) {
			if !found.split.has(key.Rank()) {
				continue
			}
			event := ordering.Event{Key: key.Rank(), MayTie: key.Routing}
			if original == nil {
				event.Stamp, event.Offset = migrate.StampOf(r), r.Offset
			} else {
				event.Stamp, event.Offset, event.Copied = original.Stamp(r), original.Offset, true
			}
			if err := events.Add(event); err != nil {
				return err
			}
		}
		return nil
	}
	ignore := func(*record.Record, *topic.BatchHeader) error { return nil }
	err := s.readTargetSince(ctx, found.oldestKeyed, ignore, func(r *record.Record, original migrate.Original) error {
		return add(r, migrate.Place{Partition: r.Partition, Hashed: true}, &original)
	})
	if err != nil {
		return err
	}
	err = s.read(ctx, "checking the order", ranges, ranges.cursors(), func(r *record.Record, place migrate.Place) error { return add(r, place, nil) })
	if err != nil {
		return err
	}
	return cmp.Or(events.Each(timeline.Add), timeline.Flush())
}

// nameConflicts reports the keys of the broken waits.
func (s *Session) nameConflicts(ctx context.Context, ranges sourceRanges, broken *spill.Sorter[ordering.Wait]) error {
	var conflicts []Conflict
	var lastKey uint64
	unnamed := map[ordering.Origin]int{} // only fingerprints were kept
	err := broken.Each(func(w *ordering.Wait) error {
		if w.Optional || w.Key == lastKey {
			return nil
		}
		lastKey = w.Key
		if _, named := unnamed[w.Older]; named { // once for its key, and now for its routing key
			return nil
		}
		listed := s.result.addConflict(w.Key)
		if listed {
			unnamed[w.Older] = len(conflicts)
			conflicts = append(conflicts, Conflict{Origin: w.Older, OtherPartition: w.Newer.Partition, OlderBy: w.Gap})
		}
		return nil
	})
	if err != nil || conflicts == nil {
		return err
	}
	err = s.m.Read(ctx, "naming keys", s.m.Source, ranges.cursors(), func(r *record.Record) error {
		if i, wanted := unnamed[ordering.Origin{Partition: r.Partition, Offset: r.Offset}]; wanted {
			conflicts[i].Key = append([]byte{}, r.Key...)
		}
		return nil
	})
	return cmp.Or(err, s.report(conflicts))
}
