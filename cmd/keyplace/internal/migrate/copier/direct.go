package copier

import (
	"context"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// directWrites holds the newest record of each key that producers have written straight to the target.
type directWrites struct {
	watched   keySet // the keys that matter, or nil for all
	committed writesByKey
	open      map[int64]writesByKey // by producer, those of its open transaction
	maxKeys   int
	placer    *migrate.Placer
}

// keyWrites sums up the direct writes of one key.
type keyWrites struct {
	newest   ordering.Stamp
	last     ordering.Origin // in the target
	returned migrate.Return  // of the last
}

type writesByKey map[uint64]keyWrites

func (all writesByKey) add(key uint64, more keyWrites) {
	writes, known := all[key]
	if !known || more.newest.Timestamp >= writes.newest.Timestamp {
		writes.newest = more.newest
	}
	if !known || more.last.Offset > writes.last.Offset {
		writes.last, writes.returned = more.last, more.returned
	}
	all[key] = writes
}

// newDirectWrites watches only a range's keys, if others are known to write to the target.
func (s *Session) newDirectWrites(span int64) *directWrites {
	d := &directWrites{committed: writesByKey{}, open: map[int64]writesByKey{}, maxKeys: 2 * s.m.Memory.MaxKeys(), placer: s.m.NewPlacer()}
	if s.hasOtherWriters() && span > 0 {
		d.watched = newKeySet(span, s.m.Memory.ForSpill())
	}
	return d
}

func (s *Session) hasOtherWriters() bool {
	return s.m.Back || s.tail != nil && s.tail.FirstDirect != nil
}

func (d *directWrites) watch(key uint64) {
	if d.watched != nil {
		d.watched.add(key)
	}
}

func (d *directWrites) empty() bool { return len(d.committed) == 0 && len(d.open) == 0 }

// add takes a direct write, or the marker that ends a transaction of them.
func (d *directWrites) add(r *record.Record, batch *topic.BatchHeader) error {
	if batch.Control {
		if topic.Commits(r) {
			for key, writes := range d.open[batch.ProducerID] {
				d.committed.add(key, writes)
			}
		}
		delete(d.open, batch.ProducerID)
		return nil
	}
	key := migrate.KeyIn(r.Partition, r.Key).Rank()
	if r.Key == nil || d.watched != nil && !d.watched.has(key) {
		return nil
	}
	if place, err := d.placer.Place(r, 0); err == nil && !place.Hashed { // a key that is spread has no order
		return nil
	}
	into := d.committed
	if batch.Transactional {
		if d.open[batch.ProducerID] == nil {
			d.open[batch.ProducerID] = writesByKey{}
		}
		into = d.open[batch.ProducerID]
	}
	into.add(key, keyWrites{newest: migrate.DirectStamp(r), last: ordering.Origin{Partition: r.Partition, Offset: r.Offset}})
	if len(into) > d.maxKeys {
		return migrate.Stopf(migrate.RaiseMemory, "more than %d keys have both records to copy and direct writes", d.maxKeys)
	}
	return nil
}

// findReturns finds out what the opposite migration has made of each key's last direct write.
func (s *Session) findReturns(ctx context.Context, ranges sourceRanges, committed writesByKey) error {
	opposite, err := s.m.Opposite(ctx)
	if err != nil || opposite.Checkpoint == nil {
		return err
	}
	for key, writes := range committed {
		writes.returned = migrate.ReturnOf(opposite.Checkpoint, writes.last)
		committed[key] = writes
	}
	return s.m.ReadReturned(ctx, opposite.Checkpoint, ranges.from, func(r *record.Record, direct migrate.Original) error {
		key := migrate.KeyIn(direct.Partition, r.Key).Rank()
		if writes, known := committed[key]; known && writes.last == direct.Origin {
			writes.returned = migrate.ReturnAt(ordering.Origin{Partition: r.Partition, Offset: r.Offset})
			committed[key] = writes
		}
		return nil
	})
}
