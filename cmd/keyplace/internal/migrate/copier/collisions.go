package copier

import (
	"context"
	"fmt"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/rekey"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// checkCollisions fails if a new key schema would make two keys one.
func (s *Session) checkCollisions(ctx context.Context, ranges sourceRanges, found *survey) error {
	s.checkpoint.KeysNarrowed = s.checkpoint.KeysNarrowed || found.narrowsKeys
	if !s.checkpoint.KeysNarrowed || found.records == 0 {
		return nil
	}
	collisions := rekey.NewCollisions[ordering.Origin](s.m.Memory.ForSpill())
	defer collisions.Close()
	err := s.m.ReadOriginals(ctx, "checking the new keys", topic.Cursors(nil, ranges.to), func(r *record.Record, place migrate.Place) error {
		return collisions.Add(r.Key, place.Rewritten, ordering.Origin{Partition: r.Partition, Offset: r.Offset})
	})
	if err != nil {
		return err
	}
	return collisions.Each(func(one, other ordering.Origin) error { return s.collision(ctx, one, other) })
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
