package report

import (
	"io"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/watch"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
)

type eventJSON struct {
	Time   string        `json:"time"`
	Event  watch.Kind    `json:"event"`
	Topic  string        `json:"topic,omitempty"`
	Text   string        `json:"text,omitempty"`
	Record *offenderJSON `json:"record,omitempty"`
	Next   string        `json:"next,omitempty"`
}

type offenderJSON struct {
	keyJSON
	Partition int         `json:"partition"`
	Offset    int64       `json:"offset"`
	Timestamp string      `json:"timestamp,omitempty"`
	Placement core.Scheme `json:"placement"`
	Want      *int        `json:"want"`
	Error     string      `json:"error,omitempty"`
}

// WatchEvent writes one line of a watcher's log. Next is the command to run about a violation.
func WatchEvent(w io.Writer, e watch.Event, next string, asJSON bool) error {
	at, o := e.Time.UTC().Format(time.RFC3339), e.Offender
	if asJSON {
		return writeLine(w, eventJSON{at, e.Kind, e.Topic, e.Text, newOffenderJSON(o), next})
	}
	var p page
	switch {
	case o == nil:
		p.line("%s %s: %s", at, e.Kind, e.Text)
	case o.Err != nil:
		p.line("%s %s: topic %s, partition %s, offset %s: %s cannot be placed: %s. Next: %s",
			at, e.Kind, e.Topic, o.Record.Partition, offset(o.Record), o.Record.Key, o.Err, next)
	default:
		p.line("%s %s: topic %s, partition %s, offset %s: %s belongs in partition %s under %s. Next: %s",
			at, e.Kind, e.Topic, o.Record.Partition, offset(o.Record), o.Record.Key, o.Want, o.Placement, next)
	}
	return p.flush(w)
}

// offset has no separators, so that it can be pasted into a consumer's flags.
func offset(r record.Record) uint64 { return uint64(r.Offset) }

func newOffenderJSON(o *watch.Offender) *offenderJSON {
	if o == nil {
		return nil
	}
	object := &offenderJSON{keyJSON: newKeyJSON(o.Record.Key), Partition: o.Record.Partition, Offset: o.Record.Offset, Placement: o.Placement, Want: known(o.Want)}
	if o.Record.Timestamp != record.Unknown {
		object.Timestamp = moment(o.Record.Timestamp)
	}
	if o.Err != nil {
		object.Error = o.Err.Error()
	}
	return object
}
