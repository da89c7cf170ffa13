package groups

import (
	"cmp"
	"context"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// A movingTopic is one migration, as the groups see it.
type movingTopic struct {
	*migrate.Migration
	stored                     migrate.Stored
	opposite                   journal.State
	sourceBounds, targetBounds topic.Bounds

	tail *migrate.Tail // set once the copy is ready
}

func (t *movingTopic) readBounds(ctx context.Context) (err error) {
	t.sourceBounds, err = t.SourceBounds(ctx)
	if err == nil && t.Target != nil {
		t.targetBounds, err = t.Target.Bounds(ctx)
	}
	return err
}

// CheckTargets fails if one holds records but no progress of this migration,
// since the groups that have been moved would then seem to have found it by themselves.
func (mv *Mover) CheckTargets(ctx context.Context) error {
	for _, t := range mv.topics {
		if t.Target == nil || t.stored.Checkpoint != nil {
			continue
		}
		if err := t.CheckUnused(ctx, t.stored); err != nil {
			return err
		}
	}
	return nil
}

// awaitCopy returns once the copy has all that the source had when it was
// called. It waits for a copy that is running, and fails if there is none.
func (t *movingTopic) awaitCopy(ctx context.Context) error {
	switch {
	case t.tail != nil:
		return nil
	case t.Target == nil:
		return migrate.Stopf(migrate.RunCopy, "topic %s does not exist", t.Into.Name)
	}
	if err := t.readBounds(ctx); err != nil {
		return err
	}
	wanted := t.sourceBounds.Stable
	if t.stored.Checkpoint != nil {
		_, err := journal.Watch(ctx, t.stored.Topic, func(s journal.State) bool {
			t.Progress("waiting for the copy", 0, -1)
			return s.Checkpoint == nil || s.Checkpoint.Done.Source.Reaches(wanted)
		})
		if err != nil {
			return err
		}
	}

	stored, tail, err := t.Inspect(ctx)
	if err != nil {
		return err
	}
	if err := t.checkCaughtUp(ctx, stored); err != nil {
		return cmp.Or(t.Obstacle(ctx, stored, tail, t.sourceBounds), err) // a copy is the way out only if it would run
	}
	t.stored, t.tail = stored, tail
	t.opposite, err = t.Opposite(ctx)
	return cmp.Or(err, t.readBounds(ctx))
}

func (t *movingTopic) checkCaughtUp(ctx context.Context, stored migrate.Stored) error {
	c := stored.Checkpoint
	if c == nil {
		return migrate.Stopf(migrate.RunCopy, "topic %s is not a copy yet: %w", t.Into.Name, stored.NotOurs)
	}
	if stored.Lease() == 0 && t.sourceBounds.Held() != nil {
		return migrate.Stopf(migrate.CatchUp, "the copy is behind topic %s, in which a transaction is open", t.From.Name)
	}
	rest := topic.Cursors(c.Done.Source, t.sourceBounds.Stable)
	behind := migrate.Stopf(migrate.CatchUp, "the copy is behind topic %s", t.From.Name)
	err := t.ReadOriginals(ctx, "checking", rest, func(*record.Record, migrate.Place) error { return behind })
	if err == nil && t.CheckNoneDeleted(rest) != nil {
		return behind
	}
	return err
}
