package copier

import (
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// directWrites holds the newest record of each key that producers have written straight to the target.
type directWrites struct {
	watched   keySet // the keys that matter, or nil for all
	committed newestByKey
	open      map[int64]newestByKey // by producer, those of its open transaction
	maxKeys   int
}

type newestByKey map[uint64]ordering.Stamp

func (n newestByKey) add(key uint64, stamp ordering.Stamp) {
	if newest, known := n[key]; !known || stamp.Timestamp >= newest.Timestamp {
		n[key] = stamp
	}
}

// newDirectWrites watches only a range's keys, if others are known to write to the target.
func (s *Session) newDirectWrites(span int64) *directWrites {
	d := &directWrites{committed: newestByKey{}, open: map[int64]newestByKey{}, maxKeys: 2 * s.m.Memory.MaxKeys()}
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
			for key, stamp := range d.open[batch.ProducerID] {
				d.committed.add(key, stamp)
			}
		}
		delete(d.open, batch.ProducerID)
		return nil
	}
	key := migrate.KeyIn(r.Partition, r.Key).Rank()
	if r.Key == nil || d.watched != nil && !d.watched.has(key) {
		return nil
	}
	into := d.committed
	if batch.Transactional {
		if d.open[batch.ProducerID] == nil {
			d.open[batch.ProducerID] = newestByKey{}
		}
		into = d.open[batch.ProducerID]
	}
	into.add(key, migrate.DirectStamp(r))
	if len(into) > d.maxKeys {
		return migrate.Stopf(migrate.RaiseMemory, "more than %d keys have both records to copy and direct writes", d.maxKeys)
	}
	return nil
}
