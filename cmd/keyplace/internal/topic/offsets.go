package topic

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Offsets hold one for each partition.
type Offsets []int64

// At returns 0 for a partition that was added since.
func (o Offsets) At(partition int) int64 {
	if partition < len(o) {
		return o[partition]
	}
	return 0
}

// Padded returns a copy with at least this many partitions, for a topic that has grown.
func (o Offsets) Padded(partitions int) Offsets {
	padded := make(Offsets, max(partitions, len(o)))
	copy(padded, o)
	return padded
}

// AtLeast returns, for each partition, the greater of its two offsets.
func (o Offsets) AtLeast(other Offsets) Offsets {
	greater := o.Padded(len(other))
	for p, offset := range other {
		greater[p] = max(greater[p], offset)
	}
	return greater
}

// Reaches reports whether no partition is below its offset in other.
func (o Offsets) Reaches(other Offsets) bool {
	return slices.Equal(o.AtLeast(other), o.Padded(len(other)))
}

// AllZero reports whether no partition has an offset above 0.
func (o Offsets) AllZero() bool { return Offsets{}.Reaches(o) }

// Bounds are the offsets that a topic has.
type Bounds struct {
	Start  Offsets
	Stable Offsets // the end of what is committed: an open transaction holds it below End
	End    Offsets // the high watermarks
}

// What ListOffsets takes in place of a timestamp.
const (
	latest   = -1
	earliest = -2
)

// Bounds returns the topic's current offsets.
func (t *Topic) Bounds(ctx context.Context) (Bounds, error) {
	alone := &Entry{Topic: t}
	t.Cluster.ReadBounds(ctx, []*Entry{alone})
	return alone.Bounds, alone.Err
}

// Held returns the partitions that an open transaction holds back.
func (b Bounds) Held() (partitions []int) {
	for p := range b.End {
		if b.Stable[p] < b.End[p] {
			partitions = append(partitions, p)
		}
	}
	return partitions
}

// Ends returns the high watermarks.
func (t *Topic) Ends(ctx context.Context) (Offsets, error) {
	return t.list(ctx, latest, readUncommitted)
}

// OffsetsAt returns where each partition first reaches a time in Unix
// milliseconds, or its offset in orElse if it does not.
func (t *Topic) OffsetsAt(ctx context.Context, millis int64, orElse Offsets) (Offsets, error) {
	if millis <= 0 { // a search by time misses records that have no timestamp
		return t.list(ctx, earliest, readUncommitted)
	}
	offsets, err := t.list(ctx, millis, readUncommitted)
	for p, offset := range offsets {
		if offset < 0 {
			offsets[p] = orElse.At(p)
		}
	}
	return offsets, err
}

func (t *Topic) list(ctx context.Context, timestamp int64, isolation int8) (Offsets, error) {
	offsets := make(Offsets, t.Partitions)
	return offsets, t.OnLeaders(ctx, func() error { return t.listOnce(ctx, timestamp, isolation, offsets) })
}

func (t *Topic) listOnce(ctx context.Context, timestamp int64, isolation int8, into Offsets) error {
	query := &offsetQuery{topic: t, offsets: into}
	t.Cluster.listOffsets(ctx, timestamp, isolation, []*offsetQuery{query})
	return query.err
}

// askLeaders calls ask for each leader, all at once.
func (t *Topic) askLeaders(ask func(leader int32, partitions []int) error) error {
	all := make([]int, t.Partitions)
	for p := range all {
		all[p] = p
	}
	var asking errgroup.Group
	for leader, partitions := range byLeader(t, all, func(p int) int { return p }) {
		asking.Go(func() error { return ask(leader, partitions) })
	}
	return asking.Wait()
}
