package watch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/rules"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
	"github.com/keyplace/keyplace/registry"
)

// logAgainAfter is how long a topic must keep its rule for its next violation to count as a first.
const logAgainAfter = time.Hour

// A judge compares one pass's records with their rule.
type judge struct {
	*watched
	ctx       context.Context
	topic     rules.Topic
	placement core.Scheme
	recounted bool // the topic's partitions, in this pass
}

// count fails if it cannot tell yet, and the record must be read again.
func (j *judge) count(r *record.Record) error {
	want := -1
	digest, err := j.placement.Digest(r.Key, r)
	if err == nil {
		want, err = j.placement.Reduce(digest, j.placement.Count())
	}
	switch {
	case want == r.Partition:
		j.InPlace++
	case errors.Is(err, core.ErrKeyless):
		j.Keyless++
	case errors.Is(err, registry.ErrUnavailable):
		return fmt.Errorf("topic %s: %w", j.Name, err)
	case err != nil:
		j.Undecodable++
		j.offend(r, want, err)
	default:
		fits, err := j.fitsAnotherCount(digest, r.Partition)
		if err != nil {
			return err
		}
		if fits {
			j.InPlace++
		} else {
			j.Misplaced++
			j.offend(r, want, nil)
		}
	}
	return nil
}

// fitsAnotherCount covers a rule with no count, on a topic that grew after the
// record was written, or just after this pass had listed it.
func (j *judge) fitsAnotherCount(digest core.Digest, partition int) (bool, error) {
	if !j.topic.FollowsCount() {
		return false, nil
	}
	if !j.recounted {
		now, err := j.topic.Refreshed(j.ctx)
		if err != nil {
			return false, err
		}
		j.growTo(now.Partitions)
		j.recounted = true
	}
	fits := func(n int) bool {
		want, _ := j.placement.At(n).Reduce(digest, n)
		return want == partition
	}
	return fits(j.Partitions) || slices.ContainsFunc(j.earlierCounts, fits), nil
}

func (j *judge) offend(r *record.Record, want int, err error) {
	now := time.Now()
	if now.Sub(j.LastViolation) > logAgainAfter {
		kept := record.Record{Key: bytes.Clone(r.Key), Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp}
		j.log(Event{Kind: Violation, Topic: j.Name, Offender: &Offender{kept, j.placement, want, err}})
	}
	j.LastViolation = now
}
