package journal

import (
	"cmp"
	"maps"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// These types are a stored format, which docs/migration-protocol.md describes.

const version = 2

// An entry is a record in the progress topic.
type entry struct {
	Version int `json:"version"`
	// At is the offset at which its writer expected it. An entry counts only if it
	// is there, which makes appending one a compare-and-swap. A note has -1.
	At         int64       `json:"at"`
	Owner      string      `json:"owner,omitempty"`
	LeaseMs    int64       `json:"lease_ms"` // how long the owner may be silent; 0 once it has finished
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	Notes      Notes       `json:"notes,omitzero"`
}

const noteAt = -1

// A Checkpoint says how far the copy has come.
type Checkpoint struct {
	SourceID      string `json:"source_id"`
	TargetID      string `json:"target_id"`
	Placement     string `json:"placement"`
	ProducerID    int64  `json:"producer_id"`
	ProducerEpoch int16  `json:"producer_epoch,omitempty"`
	// SinceMs is when the copy last set out for the source's end and reached it, or else when it first began.
	SinceMs int64 `json:"since_ms"`

	KeySchema         int  `json:"key_schema,omitempty"`
	KeySchemaInHeader bool `json:"key_schema_in_header,omitempty"`
	KeysNarrowed      bool `json:"keys_narrowed,omitempty"` // the schema has dropped some key's value

	Start *Position `json:"start,omitempty"` // where a copy back began; a copy begins at 0
	Done  Position  `json:"done"`
	Round *Position `json:"round,omitempty"` // where the round that may be in flight leads

	// FirstDirect is, by target partition, the first record below Done that was
	// written straight to the target, or -1. It is empty if there is none at all.
	FirstDirect topic.Offsets `json:"first_direct,omitempty"`
	// DirectSinceMs is a time before the first of those was written.
	DirectSinceMs int64 `json:"direct_since_ms,omitempty"`
}

// A Position divides both topics: every record below it in the source has been
// dealt with, and all their copies, and no others, are below it in the target.
type Position struct {
	Source topic.Offsets `json:"source"`
	Target topic.Offsets `json:"target,omitempty"` // a round does not know it yet
	// Sequence is the producer's next sequence number in each target partition.
	Sequence topic.Offsets `json:"sequence,omitempty"`
}

// Notes are what commands other than the copy have done.
type Notes struct {
	TargetID string `json:"target_id"`
	// Verified is how far the last verify passed. It is empty after one that failed.
	Verified *Pass `json:"verified,omitempty"`
	// Groups maps each group whose move has begun to "", and once it is done, to a
	// digest of the offsets on the source from which it was moved.
	Groups map[string]string `json:"groups,omitempty"`
}

// A Pass is how far a verify found the topics to agree.
type Pass struct {
	Position
	TargetStart topic.Offsets `json:"target_start,omitempty"` // the target's first offsets at that time
}

// add takes in a later note, if it is about the same target.
func (e *entry) add(note Notes) {
	if e.Checkpoint == nil || note.TargetID != e.Checkpoint.TargetID {
		return
	}
	groups := map[string]string{}
	maps.Copy(groups, e.Notes.Groups)
	maps.Copy(groups, note.Groups)
	e.Notes = Notes{note.TargetID, cmp.Or(note.Verified, e.Notes.Verified), groups}
}

// upgrade reads version 1, in which the copy was the target's only writer, and
// so a batch's sequence number was its offset.
func (e *entry) upgrade() {
	if c := e.Checkpoint; e.Version == 1 && c != nil {
		c.Done.Sequence = c.Done.Target
		if c.Round != nil {
			c.Round.Sequence, c.Round.Target = c.Round.Target, nil
		}
	}
	e.Version = version
}

// DirectFrom returns, by target partition, an offset below which nothing was written straight to it.
func (c *Checkpoint) DirectFrom() topic.Offsets {
	from := c.Done.Target.Padded(len(c.FirstDirect))
	for p, first := range c.FirstDirect {
		if first >= 0 {
			from[p] = first
		}
	}
	return from
}
