package migrate

import (
	"cmp"
	"context"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/spill"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// maxNamed bounds the conflicts that are listed. All are counted.
const maxNamed = 100_000

// A Conflict is a record that would follow one of its key's from another
// partition, though it is not newer.
type Conflict struct {
	Key                       []byte
	Partition, OtherPartition int
	Offset                    int64
	OlderBy                   int64 // milliseconds, or 0 for a tie
}

func byKey(a, b wait) int { return cmp.Or(cmp.Compare(a.key, b.key), a.older.compare(b.older)) }

// noteConflicts adds the keys of the broken waits to the result.
func (c *copier) noteConflicts(ctx context.Context, l leg, broken *spill.Sorter[wait]) error {
	var lastKey uint64
	before := len(c.result.Examples)
	unnamed := map[origin]int{} // only fingerprints were kept
	err := broken.Each(func(w *wait) error {
		if w.key == lastKey {
			return nil
		}
		lastKey = w.key
		if c.result.Conflicts++; c.result.Conflicts <= maxNamed {
			unnamed[w.older] = len(c.result.Examples)
			c.result.Examples = append(c.result.Examples, Conflict{nil, w.older.partition, w.newer.partition, w.older.offset, w.gap})
		}
		return nil
	})
	if err != nil || len(unnamed) == 0 {
		return err
	}
	err = c.read(ctx, "naming keys", c.source, l.cursors(), func(r *topic.Record) error {
		if i, wanted := unnamed[origin{r.Partition, r.Offset}]; wanted {
			c.result.Examples[i].Key = append([]byte{}, r.Key...)
		}
		return nil
	})
	if err == nil && c.AnyOrder && !c.DryRun && c.Reordering != nil {
		err = c.Reordering(c.result.Examples[before:])
	}
	return err
}
