package verify

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/spill"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
	"github.com/keyplace/keyplace/registry"
)

// A trace is what is compared of a record in either topic.
type trace struct {
	key, digest  uint64
	timestamp    int64
	offset       int64 // in the source
	targetOffset int64

	partition         int32  // in the source, or ordering.Direct
	targetPartition   uint16 // where a copy is, or where an original belongs
	tombstone, hashed bool
}

func (t *trace) stamp() ordering.Stamp {
	return ordering.Stamp{Timestamp: t.timestamp, Digest: t.digest, Partition: int(t.partition)}
}

func (t *trace) origin() ordering.Origin {
	return ordering.Origin{Partition: int(t.partition), Offset: t.offset}
}

func (t *trace) inTarget() ordering.Origin {
	return ordering.Origin{Partition: int(t.targetPartition), Offset: t.targetOffset}
}

func (t *trace) isDirect() bool { return t.partition == ordering.Direct }

func newTrace(r *record.Record, stamp ordering.Stamp, place migrate.Place) (bucket uint8, t trace) {
	key := migrate.KeyIn(place.Partition, r.Key)
	return key.Shard(), trace{
		key: key.Rank(), digest: stamp.Digest, timestamp: stamp.Timestamp, partition: int32(stamp.Partition),
		targetPartition: uint16(place.Partition), tombstone: r.Tombstone, hashed: place.Hashed && r.Key != nil,
	}
}

// read returns the source's bounds. The target comes first, so that all it
// holds is within what is read of the source.
func (v *verifier) read(ctx context.Context) (source topic.Bounds, err error) {
	if err := v.readTarget(ctx); err != nil {
		return source, err
	}
	if err := v.readReturned(ctx); err != nil {
		return source, err
	}
	if source, err = v.readSource(ctx); err != nil {
		return source, err
	}
	if v.from.Target.AllZero() || v.oldest == math.MaxInt64 {
		return source, nil
	}
	since, err := v.Target.OffsetsAt(ctx, v.oldest, v.from.Target)
	if err != nil {
		return source, err
	}
	return source, v.readTraces(ctx, topic.Cursors(since, v.from.Target), &v.earlier)
}

// reads is how often a topic is read on to its new end. Compaction may remove a
// record, before the read gets to it, in favour of one that was written meanwhile.
func (v *verifier) reads() int {
	if v.result.Compacted {
		return 2
	}
	return 1
}

func (v *verifier) readTarget(ctx context.Context) error {
	bounds, err := v.committedTarget(ctx)
	if err != nil {
		return err
	}
	cursors := topic.Cursors(bounds.Start.AtLeast(v.from.Target), bounds.Stable)
	v.retention = newRetention(v.Source.Settings, cursors)
	for read := range v.reads() {
		if read > 0 {
			if bounds, err = v.Target.Bounds(ctx); err != nil {
				return err
			}
			extend(cursors, bounds.Stable)
		}
		if err := v.readTraces(ctx, cursors, &v.copies); err != nil {
			return err
		}
	}
	v.retention.targetRead(v.from.Target)
	v.targetHasGaps = v.retention.tookAny() || topic.Sum(cursors, func(c *topic.Cursor) int64 { return c.Vacant }) > 0
	return nil
}

func extend(cursors []*topic.Cursor, ends topic.Offsets) {
	for p, c := range cursors {
		c.End = max(c.End, ends[p])
	}
}

// committedTarget waits until no open transaction hides what the target holds now.
func (v *verifier) committedTarget(ctx context.Context) (bounds topic.Bounds, err error) {
	ends, err := v.Target.Ends(ctx)
	if err != nil {
		return bounds, err
	}
	err = v.Target.Cluster.Retry(ctx, func() error {
		bounds, err = v.Target.Bounds(ctx)
		if err == nil && !bounds.Stable.Reaches(ends) {
			v.Progress("waiting for a transaction in the target", 0, -1)
			return topic.TryAgain(fmt.Errorf("topic %s: an open transaction holds back partitions %v", v.Into.Name, bounds.Held()))
		}
		return err
	})
	return bounds, err
}

// readTraces reads the target. What this pass covers is checked on the way.
func (v *verifier) readTraces(ctx context.Context, cursors []*topic.Cursor, into *spill.Buckets[trace]) error {
	placer, mark, inPass := v.NewPlacer(), migrate.MarkOf(v.Source), into == &v.copies
	return v.Read(ctx, "reading the target", v.Target, cursors, func(r *record.Record) error {
		original, isCopy := mark.Read(r)
		place, placeErr := placer.Place(r, original.Partition)
		var schemaErr error
		if inPass && !isCopy {
			schemaErr = placer.CheckKeySchema(*r)
		}
		if err := errors.Join(placeErr, schemaErr); errors.Is(err, registry.ErrUnavailable) {
			return err
		}
		misplaced := placeErr != nil || place.Partition != r.Partition && (isCopy || place.Hashed)
		stamp := migrate.DirectStamp
		if isCopy {
			stamp = original.Stamp
		}
		if !isCopy || placeErr != nil {
			place.Partition = r.Partition
		}
		bucket, t := newTrace(r, stamp(r), place)
		t.offset, t.targetPartition, t.targetOffset = original.Offset, uint16(r.Partition), r.Offset
		if !inPass {
			return into.Add(bucket, t)
		}

		v.result.TargetRecords++
		if misplaced && (isCopy || !v.Back) { // the old topic's own records are as they are
			v.result.blameCopy(Misplaced, &t)
		}
		if schemaErr != nil {
			v.result.blameCopy(KeySchema, &t)
		}
		if !isCopy {
			v.result.Direct++
			return into.Add(bucket, t)
		}
		v.noteCopy(&t)
		return v.addCopy(bucket, t, placer.OrderKeys(r, place))
	})
}

func (v *verifier) noteCopy(t *trace) {
	v.oldest = min(v.oldest, t.timestamp)
	v.retention.sawCopy(t)
	switch p := int(t.partition); {
	case !v.hasCheckpoint:
		if p >= len(v.copied) {
			v.copied = v.copied.Padded(p + 1)
		}
		v.copied[p] = max(v.copied[p], t.offset+1)
	case v.uncopied(t) && v.ahead == nil:
		v.ahead = new(*t)
	}
}

func (v *verifier) addCopy(bucket uint8, t trace, keys []migrate.OrderKey) error {
	if err := v.copies.Add(bucket, t); err != nil {
		return err
	}
	if len(keys) == 0 || !keys[len(keys)-1].Routing {
		return nil
	}
	routing := keys[len(keys)-1]
	t.key = routing.Rank()
	return v.routed.Add(routing.Shard(), t)
}

func (v *verifier) readSource(ctx context.Context) (bounds topic.Bounds, err error) {
	var cursors []*topic.Cursor
	for read := range v.reads() {
		if bounds, err = v.SourceBounds(ctx); err != nil {
			return bounds, err
		}
		if read == 0 {
			cursors = topic.Cursors(bounds.Start.AtLeast(v.from.Source), bounds.Stable)
		}
		cursors = append(cursors, topic.Cursors(nil, bounds.Stable)[len(cursors):]...) // it may have grown
		extend(cursors, bounds.Stable)
		err = v.ReadOriginals(ctx, "reading the source", cursors, func(r *record.Record, place migrate.Place) error {
			bucket, t := newTrace(r, migrate.StampOf(r), place)
			t.offset, v.oldest = r.Offset, min(v.oldest, r.Timestamp)
			v.result.SourceRecords++
			return v.originals.Add(bucket, t)
		})
		if err != nil {
			return bounds, err
		}
	}
	v.result.Held = bounds.Held()
	v.retention.sourceRead(bounds.Start, cursors)
	return bounds, nil
}

// uncopied reports an original that the copy has not reached, or a copy of one.
func (v *verifier) uncopied(t *trace) bool { return t.offset >= v.copied.At(int(t.partition)) }

// passed reports a copy whose original an earlier pass has matched with another.
func (v *verifier) passed(copied *trace) bool {
	return copied.offset < v.from.Source.At(int(copied.partition))
}
