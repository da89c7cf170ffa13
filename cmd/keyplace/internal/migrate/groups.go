package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// A Reader is what is being moved: a group, or else a Spark query, which is at
// Offsets by source partition or has drained the source.
type Reader struct {
	Group   string
	Offsets map[int32]int64
	DryRun  bool
}

// Moved is where a reader starts on the target.
type Moved struct {
	Offsets  []int64
	Unread   int64 // copied records that it had not read
	Replayed int64 // records that it had read, and will see again
}

// Move finds the latest offsets on the target from which a reader misses
// nothing, and commits them for a group.
func Move(ctx context.Context, config Config, reader Reader) (Moved, error) {
	m, err := openBoth(ctx, config)
	if err != nil {
		return Moved{}, err
	}
	if reader.Group != "" {
		if reader.Offsets, err = m.committed(ctx, reader.Group); err != nil {
			return Moved{}, err
		}
	}
	source, err := m.source.Bounds(ctx)
	if err != nil {
		return Moved{}, err
	}
	copied, err := m.caughtUp(ctx, source)
	if err != nil {
		return Moved{}, err
	}

	next := padded(copied.Source, m.source.Partitions)
	if reader.Offsets != nil {
		for p, offset := range reader.Offsets {
			if p < 0 || int(p) >= len(next) {
				return Moved{}, fmt.Errorf("topic %s has no partition %d", m.Source, p)
			} else if offset > source.End[p] {
				return Moved{}, fmt.Errorf("topic %s, partition %d ends at %d, so offset %d is from another topic", m.Source, p, source.End[p], offset)
			}
		}
		for p := range next {
			next[p] = min(next[p], max(reader.Offsets[int32(p)], 0)) // with no offset, it has read nothing
		}
	}
	moved, err := m.translate(ctx, next, source, copied)
	if err != nil || reader.Group == "" || reader.DryRun {
		return moved, err
	}
	return moved, m.commit(ctx, reader.Group, moved.Offsets)
}

// committed returns a group's offsets on the source, if the group can be moved.
func (m *migration) committed(ctx context.Context, group string) (map[int32]int64, error) {
	var (
		described kadm.DescribedGroups
		fetched   kadm.OffsetResponses
	)
	err := m.Cluster.Retry(ctx, func() (err error) {
		if described, err = m.Cluster.Admin().DescribeGroups(ctx, group); err != nil {
			return err
		}
		// A group on the new consumer protocol is not found here; the broker refuses its commit if it is active.
		if err := described.Error(); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return err
		}
		fetched, err = m.Cluster.Admin().FetchOffsets(kadm.RequireStable(ctx), group)
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		return cmp.Or(err, fetched.Error())
	})
	offsets := func(topic string) map[int32]int64 {
		byPartition := map[int32]int64{}
		for p, offset := range fetched[topic] {
			if offset.At >= 0 {
				byPartition[p] = offset.At
			}
		}
		return byPartition
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("group %s: %w", group, err)
	case len(described[group].Members) > 0:
		return nil, activeGroup(group)
	case len(offsets(m.Target)) > 0:
		return nil, fmt.Errorf("group %s already has offsets on topic %s", group, m.Target)
	case len(offsets(m.Source)) == 0:
		return nil, fmt.Errorf("group %s has no offsets on topic %s", group, m.Source)
	}
	return offsets(m.Source), nil
}

func activeGroup(group string) error {
	return fmt.Errorf("group %s is active: stop its consumers first", group)
}

// caughtUp returns where the copy ends, if it lacks nothing.
func (m *migration) caughtUp(ctx context.Context, source topic.Bounds) (position, error) {
	c, err := m.stored(ctx)
	if err != nil {
		return position{}, err
	}
	if err := m.owns(c); err != nil {
		return position{}, fmt.Errorf("topic %s is not a finished copy: %w", m.Target, err)
	}
	behind := fmt.Errorf("the copy is behind topic %s: stop the producers, end their transactions, and run migrate copy", m.Source)
	if c.Round != nil || source.Held() != nil {
		return position{}, behind
	}
	rest := topic.Cursors(padded(c.Done.Source, m.source.Partitions), source.Stable)
	return c.Done, m.read(ctx, "checking", m.source, rest, func(*topic.Record) error { return behind })
}

// translate finds in each target partition the first copy of a record at or
// past next, or else the end of the copies: producers may have written more.
func (m *migration) translate(ctx context.Context, next []int64, source topic.Bounds, copied position) (Moved, error) {
	moved := Moved{Offsets: slices.Clone(copied.Target)}
	target, err := m.target.Bounds(ctx)
	if err == nil {
		err = m.checkNoneLost(target.End, copied.Target)
	}
	if err != nil || slices.Equal(next, padded(copied.Source, len(next))) {
		return moved, err
	}
	var unreadInBoth int64
	err = m.read(ctx, "reading the target", m.target, topic.Cursors(target.Start, copied.Target), func(r *topic.Record) error {
		switch from, _ := m.originOf(r); {
		case from.offset >= next[from.partition]:
			moved.Offsets[r.Partition] = min(moved.Offsets[r.Partition], r.Offset)
			if moved.Unread++; from.offset >= source.Start[from.partition] {
				unreadInBoth++
			}
		case r.Offset > moved.Offsets[r.Partition]:
			moved.Replayed++
		}
		return nil
	})
	if err != nil || slices.Max(target.Start) == 0 || !m.target.Expires() {
		return moved, err
	}

	for p := range next {
		next[p] = max(next[p], source.Start[p])
	}
	return moved, m.read(ctx, "reading the source", m.source, topic.Cursors(next, source.Stable), func(*topic.Record) error {
		if unreadInBoth--; unreadInBoth < 0 {
			return fmt.Errorf("retention may have removed unread records from topic %s: let the reader drain topic %s first", m.Target, m.Source)
		}
		return nil
	})
}

func (m *migration) commit(ctx context.Context, group string, next []int64) error {
	var offsets kadm.Offsets
	for p, at := range next {
		offsets.Add(kadm.Offset{Topic: m.Target, Partition: int32(p), At: at, LeaderEpoch: -1})
	}
	err := m.Cluster.Retry(ctx, func() error { return m.Cluster.Admin().CommitAllOffsets(ctx, group, offsets) })
	if errors.Is(err, kerr.UnknownMemberID) {
		return activeGroup(group)
	}
	return err
}
