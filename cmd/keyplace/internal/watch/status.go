package watch

import (
	"time"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
)

// A Status is what a watcher knows at one moment.
type Status struct {
	Topics []TopicStatus
	// RuleTopics says how many topics each rule is for, by its topic or pattern.
	RuleTopics map[string]int
	// BrokenJoins has every join, by its list of topics.
	BrokenJoins map[string]bool
	// Listed is when the cluster last told its topics and offsets.
	Listed time.Time
}

// A TopicStatus counts from the start of the watch.
type TopicStatus struct {
	Name       string
	Partitions int
	Up         bool // the last try to check it went well

	InPlace, Misplaced, Undecodable, Keyless int64 // records
	LastViolation                            time.Time

	Behind   int64     // offsets
	Skipped  int64     // offsets that retention deleted before they were checked
	CaughtUp time.Time // all that was written by then has been checked
}

// A Kind is a sort of Event.
type Kind string

// The kinds of event.
const (
	Started   Kind = "started"
	Violation Kind = "violation"
	Problem   Kind = "problem"  // something cannot be checked, or a join is broken
	Resolved  Kind = "resolved" // a Problem has ended
	Changed   Kind = "changed"  // a topic has come, gone or grown
)

// An Event is worth a line in the log.
type Event struct {
	Time  time.Time
	Kind  Kind
	Topic string // if it is about one
	Text  string // or, for a Violation, Record
	*Offender
}

// An Offender is a record that breaks its rule.
type Offender struct {
	Record    record.Record // without its value and headers
	Placement core.Scheme
	Want      int
	Err       error // if the key does not decode
}
