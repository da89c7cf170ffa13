package report

import (
	"io"
	"strconv"
	"strings"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/groups"
)

// A GroupOutcome is what migrate groups did.
type GroupOutcome struct {
	DryRun bool
	Moves  []groups.Move
	Others []groups.Standing // that were moved before, or cannot be now
	Next   string
}

type moveJSON struct {
	Group           string                      `json:"group"`
	ToGroup         string                      `json:"to_group"`
	DryRun          bool                        `json:"dry_run"`
	Unread          int64                       `json:"unread"`
	Replayed        int64                       `json:"replayed"`
	StartingOffsets map[string]map[string]int64 `json:"startingOffsets"`
}

func newMoveJSON(m groups.Move, dryRun bool) moveJSON {
	starting := map[string]map[string]int64{}
	for target, offsets := range m.Offsets {
		starting[target] = map[string]int64{}
		for partition, offset := range offsets {
			starting[target][strconv.Itoa(partition)] = offset
		}
	}
	return moveJSON{m.Group, m.ToGroup, dryRun, m.Unread, m.Replayed, starting}
}

type standingJSON struct {
	Group   string `json:"group"`
	State   string `json:"state"`
	Lag     int64  `json:"lag"`
	Moved   bool   `json:"moved"`
	Pattern bool   `json:"pattern"`
	Error   string `json:"error,omitempty"`
}

func newStandingJSON(s groups.Standing) standingJSON {
	return standingJSON{s.Group, s.State, s.Lag, s.Moved, s.Pattern, errorText(s.Problem)}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// Groups writes where each group starts on the targets, or why it was not moved.
func Groups(w io.Writer, o GroupOutcome, json bool) error {
	if json {
		for _, m := range o.Moves {
			if err := writeLine(w, newMoveJSON(m, o.DryRun)); err != nil {
				return err
			}
		}
		for _, s := range o.Others {
			if err := writeLine(w, newStandingJSON(s)); err != nil {
				return err
			}
		}
		return nil
	}
	var p page
	for _, m := range o.Moves {
		p.moved(m, o.DryRun)
	}
	for _, s := range o.Others {
		p.line("Group %s: %s.", s.Group, standingText(s))
	}
	if o.Moves == nil && o.Others == nil && o.Next != "" {
		p.line("No group has offsets on the source.")
	}
	p.next(o.Next)
	return p.flush(w)
}

func (p *page) moved(m groups.Move, dryRun bool) {
	moved, as := "Moved", ""
	if dryRun {
		moved = "Would move"
	}
	if m.ToGroup != m.Group {
		as = ", as group " + m.ToGroup
	}
	p.line("%s group %s to %s%s. %s", moved, m.Group, strings.Join(m.Targets(), ", "), as, backlogText(m))
}

func backlogText(m groups.Move) string {
	return "It has " + counted(m.Unread, "copied record") + " still to read, and will see " + estimate(m.Replayed, 0) + " again."
}

func standingText(s groups.Standing) string {
	switch {
	case s.Problem != nil:
		return s.Problem.Error()
	case s.Stayed:
		return "it keeps its old offsets, since it found the new topic by itself and may have skipped records there"
	case s.Moved:
		return "moved"
	case s.Switched:
		return "it is reading the target already"
	case s.Elsewhere:
		return "not moved; it is active on other topics: stop it, or if it has left the source for good, delete its offsets there"
	case s.Reading:
		return "not moved; it is active"
	}
	return "not moved"
}

// SparkOffsets writes where a Spark query starts on the targets.
func SparkOffsets(w io.Writer, m groups.Move, fromOffsets, json bool) error {
	object := newMoveJSON(m, false)
	if json {
		return writeLine(w, object)
	}
	var p page
	if fromOffsets {
		p.line("For a Spark query at the given offsets:")
	} else {
		p.line("For a Spark query that has read all of the source:")
	}
	var text strings.Builder
	if err := writeLine(&text, object.StartingOffsets); err != nil {
		return err
	}
	p.line("%s", backlogText(m))
	p.line("startingOffsets: %s", strings.TrimSpace(text.String()))
	p.next("restart the query from these, with a new checkpoint.")
	return p.flush(w)
}
