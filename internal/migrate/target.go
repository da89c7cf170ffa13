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

	"github.com/keyplace/keyplace/internal/topic"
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
	round, from := cmp.Or(c.Round, &c.Done), slices.Clone(c.Done.Target)
	for p, end := range bounds.End {
		if from[p] = max(from[p], bounds.Start[p]); end > round.Target[p] {
			return nil, nil, m.foreign(fmt.Errorf("partition %d ends at %d, not %d", p, end, round.Target[p]))
		}
	}
	return c, bounds.End, m.checkRound(ctx, topic.Cursors(from, bounds.End), c.Done.Source, round.Source)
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

// checkRound fails unless the target's records under the cursors are copies of
// the source's from first to end.
func (m *migration) checkRound(ctx context.Context, cursors []*topic.Cursor, first, end []int64) error {
	first, end = padded(first, m.source.Partitions), padded(end, m.source.Partitions)
	return m.target.Scan(ctx, cursors, func(records []topic.Record) error {
		for i := range records {
			r := &records[i]
			if from, ours := m.originOf(r); !ours || from.offset < first[from.partition] || from.offset >= end[from.partition] {
				return m.foreign(fmt.Errorf("partition %d, offset %d", r.Partition, r.Offset))
			}
		}
		return nil
	})
}
