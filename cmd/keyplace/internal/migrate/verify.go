package migrate

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/spill"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/internal/keytable"
)

const examplesOfEach = 5

// A Fault is a way in which the target differs from the source.
type Fault string

// The faults. The first two count records, and the rest keys.
const (
	Foreign   Fault = "foreign"   // no copy of the source wrote it
	Misplaced Fault = "misplaced" // in another partition than its key's
	Dropped   Fault = "dropped"
	Doubled   Fault = "doubled"
	Reordered Fault = "reordered"
	Changed   Fault = "changed" // another value, timestamp or headers
	Stale     Fault = "stale"   // on a compacted topic: another latest value or deletion
)

// A Difference is an example of a fault, and a record to look at.
type Difference struct {
	Fault     Fault
	Key       []byte
	Topic     string
	Partition int
	Offset    int64
}

// Verified is how the two topics compare.
type Verified struct {
	SourceRecords, TargetRecords int64
	Compacted                    bool // so each key's latest record was compared, not its history

	Uncopied int64 // source records past the last that was copied; keys, if the target has been compacted
	Held     []int // source partitions that an open transaction holds back
	Expired  int64 // records that retention has left in only one of the topics

	Faults   map[Fault]int64
	Examples []Difference
}

// OK reports whether the target can take the source's place.
func (v Verified) OK() bool { return len(v.Faults) == 0 && v.Uncopied == 0 && len(v.Held) == 0 }

// A trace is what is compared of a record in either topic.
type trace struct {
	stamp              // with the partition in the source
	key                uint64
	offset             int64 // in the source
	copyOffset         int64
	copyPartition      int32 // where the copy is, or belongs
	tombstone, isKeyed bool
}

type verifier struct {
	*migration
	result            Verified
	from, to          topic.Bounds
	originals, copies spill.Buckets[trace]
	copiedEnd         []int64          // by source partition, past the last offset that the target has
	expiredBefore     int64            // the target's retention removes older timestamps
	firstKept         map[[2]int]int64 // by source and target partition, the first offset that it has left
	excuses           []int64          // by target partition, how many more records retention can have removed
	targetHasGaps     bool
}

// Verify reads both topics whole. It does not look at the copy's progress.
func Verify(ctx context.Context, config Config) (Verified, error) {
	m, err := openBoth(ctx, config)
	if err != nil {
		return Verified{}, err
	}
	v := &verifier{migration: m, copiedEnd: make([]int64, m.source.Partitions), expiredBefore: math.MinInt64, firstKept: map[[2]int]int64{}}
	defer v.originals.Close()
	defer v.copies.Close()
	v.result = Verified{Faults: map[Fault]int64{}, Compacted: m.source.Compacted() || m.target.Compacted()}
	if retention := m.target.Number("retention.ms", -1); retention >= 0 && m.target.Expires() {
		v.expiredBefore = time.Now().UnixMilli() - retention
	}

	// The target comes first, so that all it holds is within what is read of the source.
	if err = v.readTarget(ctx); err == nil {
		err = v.readSource(ctx)
	}
	for bucket := 0; bucket <= math.MaxUint8 && err == nil; bucket++ {
		if v.result.Compacted {
			err = v.compareLatest(uint8(bucket))
		} else {
			err = v.compareHistories(uint8(bucket))
		}
	}
	for i := 0; i < len(v.result.Examples) && err == nil; i++ {
		d, in := &v.result.Examples[i], m.target
		if d.Topic == m.Source {
			in = m.source
		}
		var r *topic.Record // only its key's fingerprint was kept
		if r, err = in.At(ctx, d.Partition, d.Offset); r != nil {
			d.Key = r.Key
		}
	}
	return v.result, err
}

func (v *verifier) report(fault Fault, in string, partition int, offset int64) {
	if v.result.Faults[fault]++; v.result.Faults[fault] <= examplesOfEach {
		v.result.Examples = append(v.result.Examples, Difference{fault, nil, in, partition, offset})
	}
}

func (v *verifier) blameCopy(fault Fault, t *trace) {
	v.report(fault, v.Target, int(t.copyPartition), t.copyOffset)
}

func (v *verifier) blameOriginal(fault Fault, t *trace) {
	v.report(fault, v.Source, t.partition, t.offset)
}

func fingerprint(key []byte) keytable.Fingerprint {
	if key == nil {
		return keytable.Of(nil).With(0) // null is not empty
	}
	return keytable.Of(key)
}

func (v *verifier) readTarget(ctx context.Context) (err error) {
	if v.to, err = v.target.Bounds(ctx); err != nil {
		return err
	}
	cursors := topic.Cursors(v.to.Start, v.to.Stable)
	for _, p := range v.to.Held() { // a copy writes no transactions
		v.report(Foreign, v.Target, p, v.to.Stable[p])
	}
	err = v.read(ctx, "reading the target", v.target, cursors, func(r *topic.Record) error {
		v.result.TargetRecords++
		from, ours := v.originOf(r)
		if !ours {
			v.report(Foreign, v.Target, r.Partition, r.Offset)
			return nil
		}
		partition, keyed, _ := v.place(r.Key, from.partition)
		if partition != r.Partition {
			v.report(Misplaced, v.Target, r.Partition, r.Offset)
		}
		v.copiedEnd[from.partition] = max(v.copiedEnd[from.partition], from.offset+1)
		if route := [2]int{from.partition, r.Partition}; v.to.Start[r.Partition] > 0 {
			if _, known := v.firstKept[route]; !known {
				v.firstKept[route] = from.offset
			}
		}
		f := fingerprint(r.Key)
		return v.copies.Add(f.Shard(), trace{
			stamp{r.Timestamp, digest(r, true), from.partition}, f.Rank(), from.offset, r.Offset, int32(r.Partition), r.Value == nil, keyed,
		})
	})
	var written int64
	for _, end := range v.to.Stable {
		written += end
	}
	v.targetHasGaps, v.excuses = v.result.TargetRecords < written, slices.Clone(v.to.Start)
	return err
}

func (v *verifier) readSource(ctx context.Context) (err error) {
	if v.from, err = v.source.Bounds(ctx); err != nil {
		return err
	}
	v.result.Held = v.from.Held()
	return v.read(ctx, "reading the source", v.source, topic.Cursors(v.from.Start, v.from.Stable), func(r *topic.Record) error {
		v.result.SourceRecords++
		partition, keyed, err := v.placeSource(r)
		if err != nil {
			return err
		}
		f := fingerprint(r.Key)
		return v.originals.Add(f.Shard(), trace{
			stamp{r.Timestamp, digest(r, false), r.Partition}, f.Rank(), r.Offset, -1, int32(partition), r.Value == nil, keyed,
		})
	})
}

// outlived reports a copy whose original the source's retention has removed.
func (v *verifier) outlived(copied *trace) bool {
	return v.source.Expires() && copied.offset < v.from.Start[copied.partition]
}

// excuse reports an original whose copy the target's retention may have
// removed, which takes only from the start of a partition.
func (v *verifier) excuse(original *trace) bool {
	p := int(original.copyPartition)
	if v.excuses[p] == 0 || original.timestamp >= v.expiredBefore {
		return false
	}
	if first, kept := v.firstKept[[2]int{original.partition, p}]; kept && original.offset >= first {
		return false
	}
	v.excuses[p]--
	return true
}

func (v *verifier) uncopied(original *trace) bool {
	return original.offset >= v.copiedEnd[original.partition]
}
