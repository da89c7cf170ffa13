package verify

import (
	"context"
	"errors"
	"math"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// errEnough ends a read that has found what it was for.
var errEnough = errors.New("enough has been read")

// seemsToHaveLost reports whether the target may have lost records since a pass verified them,
// as its retention.bytes can cause. A partition loses records from its start, so the sign is an
// unexpired original that comes before the first record which is left. While retention goes by age,
// there is little or none of the source to read for that.
func (v *verifier) seemsToHaveLost(ctx context.Context, last *journal.Pass) (bool, error) {
	if !v.Target.Settings.Expires() {
		return false, nil
	}
	firsts, newest := map[int]migrate.Original{}, int64(math.MinInt64)
	for p, start := range v.targetStart {
		if before := max(last.TargetStart.At(p), v.from.Target.At(p)); start <= before || before >= last.Target.At(p) {
			continue
		}
		first, err := v.firstKept(ctx, &topic.Cursor{Partition: p, Next: start, End: last.Target.At(p), FetchBytes: 1})
		if err != nil {
			return false, err
		}
		firsts[p], newest = first, max(newest, first.Timestamp)
	}
	expired := expiredBefore(v.Source.Settings)
	if len(firsts) == 0 || newest < expired {
		return false, nil
	}

	from, err := v.Source.OffsetsAt(ctx, expired, last.Source)
	if err != nil {
		return false, err
	}
	to, err := v.Source.OffsetsAt(ctx, newest+1, last.Source)
	if err != nil {
		return false, err
	}
	for p := range to {
		to[p] = min(to[p], last.Source.At(p))
	}
	err = v.ReadOriginals(ctx, "reading the source", topic.Cursors(from.AtLeast(v.from.Source), to), func(r *record.Record, place migrate.Place) error {
		first, shortened := firsts[place.Partition]
		earlier := r.Timestamp < first.Timestamp || r.Partition == first.Partition && r.Offset < first.Offset
		if shortened && earlier && r.Timestamp >= expired {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return true, nil
	}
	return false, err
}

// firstKept describes the first record under a cursor of the target. If there is none, all originals come before it.
func (v *verifier) firstKept(ctx context.Context, cursor *topic.Cursor) (migrate.Original, error) {
	first := migrate.Original{Origin: ordering.Origin{Partition: ordering.Direct}, Timestamp: math.MaxInt64 - 1}
	err := v.Target.Uncommitted().Each(ctx, []*topic.Cursor{cursor}, func(r *record.Record, _ *topic.BatchHeader) error {
		first.Timestamp = r.Timestamp
		if original, isCopy := migrate.MarkOf(v.Source).Read(r); isCopy {
			first = original
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return first, err
}
