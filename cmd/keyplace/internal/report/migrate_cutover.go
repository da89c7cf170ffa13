package report

import (
	"io"
	"maps"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/cutover"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/groups"
	"github.com/keyplace/keyplace/core"
)

// Cutover writes how far migrate cutover, or migrate back, came.
func Cutover(w io.Writer, configs []migrate.Config, r cutover.Result, next string, json bool) error {
	if json {
		return writeLine(w, newCutoverJSON(configs, r, next))
	}
	var p page
	for i, t := range r.Topics {
		p.copied(configs[i], t.Copied)
		if t.Verified.Faults != nil && !t.Copied.Stopped {
			p.verdict(configs[i], t.Verified)
		}
		for _, name := range slices.Sorted(maps.Keys(t.Settings)) {
			p.line("Set %s=%s on %s, as on %s.", name, t.Settings[name], configs[i].Into.Name, configs[i].From.Name)
		}
	}
	for _, m := range r.Moves {
		p.moved(m, false)
	}
	for _, s := range r.Groups {
		if !slices.ContainsFunc(r.Moves, func(m groups.Move) bool { return m.Group == s.Group }) {
			p.line("Group %s: %s.", s.Group, standingText(s))
		}
	}
	if r.Safe {
		p.line("It is safe to switch.")
	} else {
		p.line("It is NOT safe to switch.")
	}
	p.next(next)
	return p.flush(w)
}

type cutoverJSON struct {
	Safe   bool               `json:"safe"`
	Topics []cutoverTopicJSON `json:"topics"`
	Groups []standingJSON     `json:"groups"`
	Moves  []moveJSON         `json:"moves"`
	Next   string             `json:"next"`
}

type cutoverTopicJSON struct {
	topicsJSON
	Placement core.Scheme       `json:"placement"`
	Copied    copiedJSON        `json:"copied"`
	Verified  *verifiedJSON     `json:"verified"` // the last pass
	Settings  map[string]string `json:"settings,omitempty"`
}

func newCutoverJSON(configs []migrate.Config, r cutover.Result, next string) cutoverJSON {
	object := cutoverJSON{Safe: r.Safe, Groups: each(r.Groups, newStandingJSON), Next: next}
	object.Moves = each(r.Moves, func(m groups.Move) moveJSON { return newMoveJSON(m, false) })
	for i, t := range r.Topics {
		topic := cutoverTopicJSON{newTopicsJSON(configs[i]), configs[i].Placement, newCopiedJSON(t.Copied), nil, t.Settings}
		if t.Verified.Faults != nil {
			topic.Verified = new(newVerifiedJSON(configs[i], t.Verified))
		}
		object.Topics = append(object.Topics, topic)
	}
	return object
}

type statusJSON struct {
	topicsJSON
	Begun    bool           `json:"begun"`
	Running  bool           `json:"running"`
	Behind   int64          `json:"behind"`
	Held     []int          `json:"held_by_open_transaction"`
	Written  bool           `json:"source_written"`
	Direct   bool           `json:"target_written"`
	Verified bool           `json:"verified"`
	Groups   []standingJSON `json:"groups"`
	Error    string         `json:"error,omitempty"`
	Next     string         `json:"next"`
}

// Statuses writes where each migration stands.
func Statuses(w io.Writer, configs []migrate.Config, statuses []cutover.Status, next string, json bool) error {
	var p page
	for i, s := range statuses {
		if !json {
			p.status(configs[i], s)
			continue
		}
		err := writeLine(w, statusJSON{
			newTopicsJSON(configs[i]), s.Begun, s.Owner != "", s.Behind, append([]int{}, s.Held...), s.Written, s.Direct, s.Verified,
			each(s.Groups, newStandingJSON), errorText(s.Problem), next,
		})
		if err != nil {
			return err
		}
	}
	if !json {
		p.next(next)
	}
	return p.flush(w)
}

func either(condition bool, ifTrue, ifFalse string) string {
	if condition {
		return ifTrue
	}
	return ifFalse
}

func (p *page) status(m migrate.Config, s cutover.Status) {
	p.line("%s to %s under %s", m.From.Name, m.Into.Name, m.Placement)
	state := either(s.Owner != "", "running as "+s.Owner, either(s.Begun, "not running", "not begun"))
	p.line("  copy\t%s, %s behind%s", state, counted(s.Behind, "record"), either(s.Verified, ", verified so far", ""))
	p.line("  source\t%s%s", either(s.Written, "still written", "quiet"), either(s.Held != nil, ", with an open transaction", ""))
	if s.Direct {
		p.line("  target\twritten by producers too")
	}
	if len(s.Groups) == 0 {
		p.line("  groups\tnone has offsets on the source\n")
		return
	}
	p.line("\n  group\tstate\tlag\t")
	for _, g := range s.Groups {
		pattern := either(g.Pattern, "; it subscribes by pattern, and may read the target and its progress topic as well", "")
		p.line("  %s\t%s\t%s\t%s%s", g.Group, g.State, g.Lag, standingText(g), pattern)
	}
	p.line("")
}
