package migrate

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// targetSettings are the source's own, except those that would overwrite or
// reject copied timestamps, and those that name its replicas.
func (m *migration) targetSettings() map[string]string {
	settings := maps.Clone(m.source.Overrides)
	delete(settings, "leader.replication.throttled.replicas")
	delete(settings, "follower.replication.throttled.replicas")
	settings["message.timestamp.type"] = "CreateTime"
	for _, limit := range []string{"message.timestamp.difference.max.ms", "message.timestamp.before.max.ms", "message.timestamp.after.max.ms"} {
		if _, known := m.source.Settings[limit]; known {
			settings[limit] = strconv.FormatInt(math.MaxInt64, 10)
		}
	}
	return settings
}

// topicID is spelled as Kafka's tools print it.
func topicID(t *topic.Topic) string { return base64.RawURLEncoding.EncodeToString(t.ID[:]) }

// stored returns the last checkpoint without claiming the journal, or nil.
func (m *migration) stored(ctx context.Context) (*checkpoint, error) {
	progress, err := openIfExists(ctx, m.Cluster, journalName(m.Target))
	if progress == nil || err != nil {
		return nil, err
	}
	last, _, err := latest(ctx, progress)
	return last.Checkpoint, err
}

// owns says why a checkpoint is not this migration's, if it is not.
func (m *migration) owns(c *checkpoint) error {
	switch {
	case c == nil || m.target == nil || c.TargetID != topicID(m.target):
		return fmt.Errorf("topic %s holds no progress for it", journalName(m.Target))
	case c.SourceID != topicID(m.source):
		return errors.New("it is a copy of another topic, or of an earlier one with the source's name")
	case c.Placement != m.To.String():
		return fmt.Errorf("it was copied with --to %s", c.Placement)
	case len(c.Done.Target) != m.To.Count() || c.Round != nil && len(c.Round.Target) != m.To.Count():
		return fmt.Errorf("the progress in topic %s is damaged", journalName(m.Target))
	}
	return nil
}

// resumable returns c if the copy can go on from it, or nil if the target is
// still unwritten and the copy starts afresh. It also returns the target's ends.
func (m *migration) resumable(ctx context.Context, c *checkpoint) (*checkpoint, []int64, error) {
	if m.target == nil {
		return nil, make([]int64, m.To.Count()), nil
	}
	if m.target.Settings["message.timestamp.type"] == "LogAppendTime" {
		return nil, nil, fmt.Errorf("topic %s would overwrite the copied timestamps: set its message.timestamp.type to CreateTime", m.Target)
	}
	bounds, err := m.target.Bounds(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := m.owns(c); err != nil {
		if slices.Max(bounds.End) > 0 {
			return nil, nil, m.foreign(err)
		}
		return nil, bounds.End, nil
	}

	if err := m.checkNoneLost(bounds.End, c.Done.Target); err != nil {
		return nil, nil, err
	}
	round := cmp.Or(c.Round, &c.Done)
	for p, end := range bounds.End {
		if end > round.Target[p] {
			return nil, nil, m.foreign(fmt.Errorf("partition %d ends at %d, not %d", p, end, round.Target[p]))
		}
	}
	return c, bounds.End, m.checkRound(ctx, c.Done, position{round.Source, bounds.End})
}

func (m *migration) checkNoneLost(ends, copied []int64) error {
	for p, end := range ends {
		if end < copied[p] {
			return fmt.Errorf("topic %s has lost copied records: partition %d ends at %d, not %d", m.Target, p, end, copied[p])
		}
	}
	return nil
}

func (m *migration) foreign(why error) error {
	return fmt.Errorf("topic %s holds records that this migration did not write: %w", m.Target, why)
}

// checkRound fails unless what the target holds between two positions are
// copies of what the source holds between them.
func (m *migration) checkRound(ctx context.Context, from, to position) (err error) {
	first, end := padded(from.Source, m.source.Partitions), padded(to.Source, m.source.Partitions)
	check := func(records []topic.Record) error {
		for i := range records {
			r := &records[i]
			if o, ours := m.originOf(r); !ours || o.offset < first[o.partition] || o.offset >= end[o.partition] {
				return m.foreign(fmt.Errorf("partition %d, offset %d", r.Partition, r.Offset))
			}
		}
		return nil
	}
	// Retention takes old timestamps at once, even while they are read.
	for cursors, tries := topic.Cursors(from.Target, to.Target), 0; tries < 5; tries++ {
		if err = m.target.Scan(ctx, cursors, check); !errors.Is(err, topic.ErrDeleted) {
			break
		}
		bounds, err := m.target.Bounds(ctx)
		if err != nil {
			return err
		}
		for p, c := range cursors {
			c.Next = max(from.Target[p], bounds.Start[p])
		}
	}
	return err
}
