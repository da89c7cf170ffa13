package copier

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/spill"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// checkCollisions fails if a new key schema would make two keys one. That can
// happen only once it has dropped some key's value, and then any key of the
// source may be the other.
func (s *Session) checkCollisions(ctx context.Context, st stretch, found *survey) error {
	s.state.KeysNarrowed = s.state.KeysNarrowed || found.narrowsKeys
	if !s.state.KeysNarrowed || found.records == 0 {
		return nil
	}
	type rewritten struct {
		key, was uint64
		origin   ordering.Origin
	}
	keys := spill.Buckets[rewritten]{Memory: s.m.Memory.ForSpill()}
	defer keys.Close()
	err := s.m.ReadOriginals(ctx, "checking the new keys", topic.Cursors(nil, st.to), func(r *record.Record, place migrate.Place) error {
		key := migrate.KeyIn(0, r.Key)
		return keys.Add(key.Shard(), rewritten{key.Rank(), place.Was, ordering.Origin{Partition: r.Partition, Offset: r.Offset}})
	})
	var collision error
	firsts := map[uint64]rewritten{}
	for bucket := 0; bucket <= math.MaxUint8 && err == nil && collision == nil; bucket++ {
		clear(firsts)
		err = keys.Each(uint8(bucket), func(k *rewritten) {
			if first, known := firsts[k.key]; !known {
				firsts[k.key] = *k
			} else if first.was != k.was && collision == nil {
				collision = s.collision(ctx, first.origin, k.origin)
			}
		})
	}
	return cmp.Or(err, collision)
}

func (s *Session) collision(ctx context.Context, one, other ordering.Origin) error {
	describe := func(o ordering.Origin) string {
		place := fmt.Sprintf("partition %d, offset %d", o.Partition, o.Offset)
		if r, _ := s.m.Source.At(ctx, o.Partition, o.Offset); r != nil {
			return fmt.Sprintf("%.60q (%s)", r.Key, place)
		}
		return place
	}
	return fmt.Errorf("topic %s: two keys would become one under schema %d, which lacks a field that tells them apart: %s and %s",
		s.m.From.Name, s.m.KeySchema, describe(one), describe(other))
}
