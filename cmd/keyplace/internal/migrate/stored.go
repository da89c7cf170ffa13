package migrate

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/journal"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// TopicID is spelled as Kafka's tools print it.
func TopicID(t *topic.Topic) string { return base64.RawURLEncoding.EncodeToString(t.ID[:]) }

// Stored is what a migration's progress topic holds.
type Stored struct {
	journal.State
	Topic *topic.Topic // nil if it does not exist

	// NotOurs says why Checkpoint is nil, if it is.
	NotOurs error
	// SameTopics is set if there is progress between these two topics, under any placement.
	SameTopics bool
}

// Stored reads the progress without claiming it.
func (m *Migration) Stored(ctx context.Context) (s Stored, err error) {
	s, err = storedAt(ctx, m.Journal())
	s.SameTopics = m.Target != nil && between(s.Checkpoint, m.Source, m.Target)
	s.NotOurs = m.CheckOwn(s.Checkpoint)
	if s.NotOurs != nil {
		s.Checkpoint, s.Notes = nil, journal.Notes{}
	}
	return s, err
}

func between(c *journal.Checkpoint, source, target *topic.Topic) bool {
	return c != nil && c.SourceID == TopicID(source) && c.TargetID == TopicID(target)
}

// StoredPlacement returns the placement under which a copy into the target has begun, or "".
func (c Config) StoredPlacement(ctx context.Context, target *topic.Topic) (string, error) {
	s, err := storedAt(ctx, c.Journal())
	if s.Checkpoint == nil || s.Checkpoint.TargetID != TopicID(target) {
		return "", err
	}
	return s.Checkpoint.Placement, err
}

func storedAt(ctx context.Context, at Address) (s Stored, err error) {
	s.Topic, err = at.Open(ctx)
	if err == nil && s.Topic != nil {
		s.State, err = journal.Read(ctx, s.Topic)
	}
	return s, err
}

// CheckOwn says why a checkpoint is not this migration's, if it is not.
func (m *Migration) CheckOwn(c *journal.Checkpoint) error {
	switch {
	case c == nil || m.Target == nil || c.TargetID != TopicID(m.Target):
		return fmt.Errorf("topic %s holds no progress for it", m.Journal().Name)
	case c.SourceID != TopicID(m.Source):
		return fmt.Errorf("it is a copy of another topic, or of an earlier one named %s", m.From.Name)
	case c.Placement != m.Placement.String():
		return fmt.Errorf("it was copied under %s", c.Placement)
	case c.KeySchema != m.KeySchema && c.KeySchema == 0:
		return errors.New("it was copied with its keys as they are")
	case c.KeySchema != m.KeySchema:
		return fmt.Errorf("it was copied with its keys under schema %d", c.KeySchema)
	case len(c.Done.Target) > m.Target.Partitions || len(c.Done.Target) < m.Placement.Count():
		return fmt.Errorf("the progress in topic %s is damaged", m.Journal().Name)
	}
	return nil
}

// Note tells later commands what this one has done.
func (m *Migration) Note(ctx context.Context, s Stored, note journal.Notes) error {
	note.TargetID = s.Checkpoint.TargetID
	return journal.AddNote(ctx, s.Topic, note)
}

// CheckUnused fails unless a migration with no checkpoint can begin on its target, which exists.
func (m *Migration) CheckUnused(ctx context.Context, stored Stored) error {
	switch {
	case m.Back && stored.SameTopics:
		return fmt.Errorf("topic %s: %w", m.Into.Name, stored.NotOurs)
	case m.Back:
		return nil
	}
	ends, err := m.Target.Ends(ctx)
	switch {
	case err != nil:
		return err
	case slices.Max(ends) > 0:
		return Stopf(OtherTarget, "topic %s holds records that this migration did not write: %w", m.Into.Name, stored.NotOurs)
	case m.OverwritesTimestamps():
		return fmt.Errorf("topic %s would overwrite the copied timestamps: set its %s to CreateTime", m.Into.Name, TimestampType)
	}
	return nil
}
