package copier

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// checkTarget checks a target that exists, as far as that needs no records.
func (s *Session) checkTarget(ctx context.Context, stored migrate.Stored) error {
	m := s.m
	if stored.Checkpoint == nil {
		if err := m.CheckUnused(ctx, stored); err != nil {
			return err
		}
	}
	if !m.Target.MayWrite(ctx) {
		return fmt.Errorf("topic %s: a copy needs the Write permission", m.Into.Name)
	}
	return m.CheckRetention()
}

// prepareTarget checks that the target can take a range. For a migration's
// first, it also creates what is missing, and stores the first checkpoint.
func (s *Session) prepareTarget(ctx context.Context, ranges sourceRanges, found *survey) (sourceRanges, error) {
	if found.needs.oldest <= found.needs.newest && s.result.Oldest < 0 {
		s.result.Oldest, s.result.LargestPartition = found.needs.oldest, found.fullestSource()
	}
	if s.m.Target != nil {
		if err := s.checkNeeds(s.m.Target.Settings, found); err != nil {
			return ranges, err
		}
	}
	if s.begun {
		return ranges, nil
	}
	progress, err := s.createTopics(ctx, found)
	if err != nil || s.DryRun {
		return ranges, err
	}
	return s.begin(ctx, ranges, found, progress)
}

func (s *Session) checkNeeds(target topic.Settings, found *survey) error {
	needs, now := &found.needs, time.Now().UnixMilli()
	raise := func(setting string, least int64, why string) error {
		return fmt.Errorf("topic %s %s: raise the target's %s from %s to at least %d", s.m.Into.Name, why, setting, target[setting], least)
	}
	for _, setting := range []string{"max.message.bytes", "segment.bytes"} {
		if needs.largest > target.Limit(setting) {
			return raise(setting, needs.largest, "would reject the largest record, with its origin header")
		}
	}
	if bytes := found.fullestTarget(); bytes > target.Retention("retention.bytes") {
		return raise("retention.bytes", bytes, "keeps too little to hold its fullest partition")
	}
	if needs.nullKeys > 0 && target.Compacted() {
		return fmt.Errorf("topic %s is compacted, and would reject the null keys of %d records: set its cleanup.policy to delete and its retention.ms to -1 for the copy",
			s.m.Into.Name, needs.nullKeys)
	}
	if needs.oldest > needs.newest || target[migrate.TimestampType] == "LogAppendTime" {
		return nil
	}
	const anHour = 3600_000 // for the copy to take
	behind, ahead := now-needs.oldest, needs.newest-now
	for i, off := range []int64{max(behind, ahead), behind, ahead} {
		if setting := migrate.TimestampLimits[i]; off > target.Limit(setting) {
			return raise(setting, off+anHour, "would reject the copied timestamps")
		}
	}
	return nil
}

// createTopics returns the progress topic. It asks about both topics before it
// creates either, and in a dry run it only asks.
func (s *Session) createTopics(ctx context.Context, found *survey) (progress *topic.Topic, err error) {
	m, at := s.m, s.m.Journal()
	var targetSpec topic.Spec
	switch {
	case m.Target == nil:
		targetSpec, err = s.targetSpec(ctx, found)
	case m.Back:
		targetSpec.Replicas = m.Source.Replicas(ctx)
	default:
		targetSpec.Replicas = m.Target.Replicas(ctx)
	}
	if err != nil {
		return nil, err
	}
	if progress, err = at.Open(ctx); err != nil {
		return nil, err
	}
	progressSpec := topic.Spec{Name: at.Name, Partitions: 1, Replicas: targetSpec.Replicas, Settings: journal.Settings(m.Source.Partitions + m.Placement.Count())}
	switch {
	case progress == nil:
		_, err = at.Cluster.Validate(ctx, progressSpec)
	case !progress.MayWrite(ctx):
		err = fmt.Errorf("topic %s: a copy needs the Write permission", at.Name)
	case progress.Settings.Compacted() || progress.Settings.Retention("retention.ms") != topic.Unlimited:
		err = fmt.Errorf("topic %s would lose the copy's progress: set its cleanup.policy to delete and its retention.ms to -1", at.Name)
	}
	if err != nil {
		return nil, err
	}
	producer, err := m.Into.Cluster.NewProducer(ctx) // which needs a permission too
	s.checkpoint.ProducerID, s.checkpoint.ProducerEpoch, s.result.Created = producer.ID, producer.Epoch, m.Target == nil
	if err != nil || s.DryRun {
		return nil, err
	}

	if m.Target == nil {
		target, err := m.Into.Cluster.Create(ctx, targetSpec)
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(m.SetTarget(target), m.CheckRetention()); err != nil { // someone else may just have created it
			return nil, err
		}
	}
	if progress == nil {
		return at.Cluster.Create(ctx, progressSpec)
	}
	return progress, nil
}

// begin takes the lease of a new migration, and stores its first checkpoint.
func (s *Session) begin(ctx context.Context, ranges sourceRanges, found *survey, progress *topic.Topic) (sourceRanges, error) {
	inherited, err := s.claim(ctx, progress)
	if err != nil {
		return ranges, err
	}
	s.checkpoint.TargetID = migrate.TopicID(s.m.Target)
	// A way back may find the progress of an earlier one, from a topic that has been deleted since.
	if inherited != nil && inherited.TargetID == s.checkpoint.TargetID && (!s.m.Back || inherited.SourceID == s.checkpoint.SourceID) {
		// The target was empty at the start, but another copy may have written to it since.
		ends, err := s.m.Target.SettledEnds(ctx)
		if err != nil {
			return ranges, err
		}
		if !s.checkpoint.Done.Target.Reaches(ends) || s.m.CheckOwn(inherited) == nil {
			return ranges, migrate.Stopf(migrate.RunCopy, "another copy has begun meanwhile")
		}
	}
	// What retention took during the survey was gone before the copy began.
	source, err := s.m.Source.Bounds(ctx)
	if err != nil {
		return ranges, err
	}
	found.shrunk = found.shrunk || !ranges.from.Reaches(source.Start)
	ranges.from = ranges.from.AtLeast(source.Start)
	ranges.to = ranges.to.AtLeast(ranges.from)
	s.checkpoint.Done.Source, s.begun = ranges.from, true
	if s.tail == nil {
		s.tail = s.m.NewTail(&s.checkpoint)
	}
	return ranges, s.saveCheckpoint(ctx)
}
