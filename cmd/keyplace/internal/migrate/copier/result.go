package copier

import (
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// maxNamed bounds the conflicts that are listed. All are counted.
const maxNamed = 100_000

// A Result is what a session did, or in a dry run would do.
type Result struct {
	DryRun         bool
	Created        bool  // the target
	FewerReplicas  int   // its replication factor, if its cluster is too small for the source's
	RetentionBytes int64 // the target's, if it was created with more than the source has

	// These tell whether retention may overtake the copy.
	SourceSettings   topic.Settings
	Oldest           int64 // timestamp, or record.Unknown
	LargestPartition int64 // in bytes

	Records, Bytes int64
	SplitKeys      int64 // merged by timestamp
	LeftOut        int64 // of a compacted target, because a newer record of their key was written straight to it
	Held           []int // source partitions that an open transaction holds back
	Deferred       int64 // offsets left for later, because older ones of their keys are still to come

	// Conflicts counts the keys whose order cannot be kept or decided. Unless any
	// order is accepted, they have Stopped the copy.
	Conflicts int64
	Examples  []Conflict
	Stopped   bool

	Next       topic.Offsets // in the source: all before them has been copied; nil until they are known
	CaughtUpTo time.Time     // all that was committed by then has been copied; zero until the first catch-up

	Interrupted bool // it was told to stop following before it had caught up

	named map[uint64]bool
}

// A Conflict is a record that follows, or would follow, one of its key's from
// another partition, though it is not newer.
type Conflict struct {
	Key []byte
	ordering.Origin
	OtherPartition int   // or ordering.Direct
	OlderBy        int64 // milliseconds, or 0 for a tie
	Written        bool  // it lost a race with a direct write, which was seen only afterwards
}

// addConflict counts a key once. It reports whether the key is to be listed.
func (r *Result) addConflict(key uint64) (listed bool) {
	if r.named[key] {
		return false
	}
	r.Conflicts++
	if len(r.named) == maxNamed {
		return false
	}
	if r.named == nil {
		r.named = map[uint64]bool{}
	}
	r.named[key] = true
	return true
}

// report passes on conflicts that have just been found.
func (s *Session) report(found []Conflict) error {
	s.result.Examples = append(s.result.Examples, found...)
	mustTell := len(found) > 0 && (s.m.AnyOrder || found[0].Written)
	if mustTell && !s.DryRun && s.OnConflicts != nil {
		return s.OnConflicts(found)
	}
	return nil
}

// stopOnConflict ends the catch-up, unless any order will do.
func (s *Session) stopOnConflict() error {
	if s.result.Conflicts > 0 && !s.m.AnyOrder {
		return errConflict
	}
	return nil
}

// Plus returns the sum of two sessions, of which later came last.
func (r Result) Plus(later Result) Result {
	later.Created, later.RetentionBytes = r.Created || later.Created, max(r.RetentionBytes, later.RetentionBytes)
	later.FewerReplicas = max(r.FewerReplicas, later.FewerReplicas)
	later.Records += r.Records
	later.Bytes += r.Bytes
	later.SplitKeys += r.SplitKeys
	later.LeftOut += r.LeftOut
	later.Conflicts += r.Conflicts
	later.Examples = append(r.Examples, later.Examples...)
	return later
}
