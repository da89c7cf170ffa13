package copier

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// A source record is late if a record of its key that is no older has been
// written straight to the target, unless a [migrate.Return] shows that it came first.
// A late record is looked for three times: before a range is written, just
// before its round is sent, and afterwards, if a direct write got in between.

// A candidate is a record on its way to a target partition.
type candidate struct {
	key    []byte
	id     uint64 // of the key in that partition
	origin ordering.Origin
	stamp  func() ordering.Stamp
}

func asOriginal(r *record.Record, target int) candidate {
	origin := ordering.Origin{Partition: r.Partition, Offset: r.Offset}
	return candidate{r.Key, migrate.KeyIn(target, r.Key).Rank(), origin, func() ordering.Stamp { return migrate.StampOf(r) }}
}

func asCopy(r *record.Record, original migrate.Original, target int) candidate {
	return candidate{r.Key, migrate.KeyIn(target, r.Key).Rank(), original.Origin, func() ordering.Stamp { return original.Stamp(r) }}
}

// lateBy returns by how many milliseconds c is older than a direct write, if it is late.
func (all writesByKey) lateBy(c candidate) (millis int64, late bool) {
	direct, known := all[c.id]
	if !known || direct.returned.Precedes(c.origin) {
		return 0, false
	}
	stamp := c.stamp()
	return direct.newest.Timestamp - stamp.Timestamp, !stamp.Follows(direct.newest)
}

// mayBeLate reports whether c is not late yet, but will be if some open transaction commits.
func (d *directWrites) mayBeLate(c candidate) bool {
	if _, late := d.committed.lateBy(c); late {
		return false
	}
	for _, open := range d.open {
		if _, late := open.lateBy(c); late {
			return true
		}
	}
	return false
}

// leavesOut reports whether c is late, and a compacted target does as well without it.
func (s *Session) leavesOut(direct *directWrites, c candidate) bool {
	millis, late := direct.committed.lateBy(c)
	return late && millis > 0 && s.m.Source.Settings.Compacted()
}

// addIfLate makes a conflict of a record that is going to be written.
func (s *Session) addIfLate(conflicts *[]Conflict, direct *directWrites, c candidate) {
	if millis, late := direct.committed.lateBy(c); late {
		s.addLate(conflicts, c, millis, false)
	}
}

func (s *Session) addLate(conflicts *[]Conflict, c candidate, millis int64, written bool) {
	listed := s.result.addConflict(c.id)
	if listed {
		*conflicts = append(*conflicts, Conflict{bytes.Clone(c.key), c.origin, ordering.Direct, millis, written})
	}
}

// findLateRecords reads a range once more, if any of its keys has a direct write.
func (s *Session) findLateRecords(ctx context.Context, ranges sourceRanges, found *survey) error {
	if found.direct.empty() {
		return nil
	}
	if err := s.findReturns(ctx, ranges, found.direct.committed); err != nil {
		return err
	}
	var conflicts []Conflict
	err := s.read(ctx, "checking for late records", ranges, ranges.cursors(), func(r *record.Record, place migrate.Place) error {
		c := asOriginal(r, place.Partition)
		if s.leavesOut(found.direct, c) {
			found.leftOut++
		} else {
			s.addIfLate(&conflicts, found.direct, c)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.report(conflicts)
}

// leaveOutLate takes late records out of a round. It waits for any open
// transaction that has a newer record of one of the round's keys.
func (s *Session) leaveOutLate(ctx context.Context, r *round, direct *directWrites) error {
	for s.hasOtherWriters() {
		err := s.readTail(ctx)
		if err != nil || direct.empty() {
			return err
		}
		var conflicts []Conflict
		undecided := false
		for p := range r.batches {
			waits := s.filterBatch(r, p, direct, &conflicts)
			undecided = undecided || waits
		}
		if err := s.report(conflicts); err != nil {
			return err
		}
		if err := s.stopOnConflict(); err != nil || !undecided {
			return err
		}
		s.m.Progress("waiting for a transaction in the target", 0, -1)
		if err := topic.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// filterBatch rewrites the round's batch for one partition without the records that are
// left out. It reports whether an open transaction has yet to decide if some are late.
func (s *Session) filterBatch(r *round, partition int, direct *directWrites, conflicts *[]Conflict) (undecided bool) {
	var kept topic.Batch
	var body topic.Body
	mark := migrate.MarkOf(s.m.Source)
	for copied := range r.batches[partition].Records {
		original, _ := mark.Read(copied)
		c := asCopy(copied, original, partition)
		if s.leavesOut(direct, c) {
			s.result.LeftOut++
			r.payload -= copied.Bytes
			continue
		}
		s.addIfLate(conflicts, direct, c)
		undecided = undecided || direct.mayBeLate(c)
		body = topic.AppendBody(body[:0], copied, nil, 0)
		kept.Add(body, copied.Timestamp, copied.Codec)
	}
	r.batches[partition] = kept
	return undecided
}

// findLostRaces returns the round's records that landed just after a newer direct write.
// It reads only the partitions in which something came between the checkpoint and the batch.
func (s *Session) findLostRaces(ctx context.Context) ([]Conflict, error) {
	var between, batches []*topic.Cursor
	for p, landed := range s.tail.Landed {
		if checked := s.checkpoint.Done.Target.At(p); landed > checked {
			between = append(between, &topic.Cursor{Partition: p, Next: checked, End: landed})
			batches = append(batches, &topic.Cursor{Partition: p, Next: landed, End: min(landed+s.expected(p), s.tail.Next[p])})
		}
	}
	target, direct, mark := s.m.Target.Uncommitted(), s.newDirectWrites(0), migrate.MarkOf(s.m.Source)
	if err := target.Each(ctx, between, direct.add); err != nil {
		return nil, err
	}
	var conflicts []Conflict
	err := target.Each(ctx, batches, func(r *record.Record, _ *topic.BatchHeader) error {
		original, isCopy := mark.Read(r)
		if !isCopy {
			return nil
		}
		c := asCopy(r, original, r.Partition)
		millis, late := direct.committed.lateBy(c)
		// After a crash, compaction may have removed a direct write in favour of this very record.
		unseen := slices.ContainsFunc(between, func(gap *topic.Cursor) bool { return gap.Partition == r.Partition && gap.Vacant > 0 })
		if late || unseen || direct.mayBeLate(c) {
			s.addLate(&conflicts, c, max(millis, 0), true)
		}
		return nil
	})
	return conflicts, err
}
