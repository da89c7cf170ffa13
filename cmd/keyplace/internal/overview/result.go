package overview

import (
	"cmp"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/rules"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
)

// An Overview is what Run found.
type Overview struct {
	Rows      []Row // worst first
	Joins     []Join
	Unmatched []rules.Rule // patterns that are for no topic
	Internal  []string     // topics that were left out
	Window    source.Window
}

// A Row is one topic's audit.
type Row struct {
	audit.Outcome
	Impossible error // why no producer could keep the topic's rule
}

// A State sums a row up.
type State string

// The states, worst first.
const (
	Broken    State = "broken"
	Unchecked State = "not-checked"
	Undecided State = "undecided" // no damage was found, but no placement either, or some keys may be one
	Fine      State = "fine"      // as far as it was read
	Idle      State = "idle"      // no keyed record was read
)

// States lists them worst first.
var States = []State{Broken, Unchecked, Undecided, Fine, Idle}

// State is Broken where the topic's own audit would fail, except that a rule with no record to check is kept.
func (r Row) State() State {
	findings := r.Result
	findings.Expect = nil
	checked := r.Expect != nil && r.Expect.Checked > 0
	switch {
	case r.Err != nil:
		return Unchecked
	case findings.Failed() || r.BreaksRule():
		return Broken
	case r.Doubts != nil || r.LacksKeys():
		return Undecided
	case checked || r.Verdict == audit.Consistent:
		return Fine
	case r.Keyed() == 0:
		return Idle
	}
	return Undecided
}

// BreaksRule is false for a topic that has none.
func (r Row) BreaksRule() bool { return r.Impossible != nil || r.Expect != nil && r.Expect.Broken > 0 }

// LacksKeys reports a topic that has a rule and records, but no key to check: its producers may have dropped them.
func (r Row) LacksKeys() bool { return r.Expect != nil && r.Expect.Checked == 0 && r.Records > 0 }

// Skewed reports a load that is uneven, and not just because there are few records.
func (r Row) Skewed() bool {
	const notableSkew, enoughPerPartition = 1.5, 50
	return r.Skew >= notableSkew && r.Records >= int64(enoughPerPartition*len(r.Load))
}

func worstFirst(a, b Row) int {
	return cmp.Or(cmp.Compare(slices.Index(States, a.State()), slices.Index(States, b.State())), slices.Compare(b.harm(), a.harm()))
}

// harm lists what is wrong with a topic, the gravest first.
func (r Row) harm() []float64 {
	var misplaced int64
	if r.Expect != nil {
		misplaced = r.Expect.Broken
	}
	var skew float64
	if r.Skewed() {
		skew = r.Skew
	}
	return []float64{float64(r.MissedTombstones.Value), float64(r.SplitKeys.Value + r.RespelledKeys.Value), float64(misplaced), skew}
}

// A Join is how a set of joined topics compares.
type Join struct {
	rules.Join
	Found    audit.Join // from their records
	Conflict error      // between their counts or their rules, where the records do not already say no
	Sampled  bool
}

// Broken is false if the data cannot tell.
func (j Join) Broken() bool { return j.Found.No() || j.Conflict != nil }

// newJoin takes the rows in the selection's order.
func newJoin(rule rules.Join, selection rules.Selection, rows []Row) Join {
	j := Join{Join: rule}
	var outcomes []audit.Outcome
	for _, name := range rule.Topics {
		row := rows[selection.Index(name)]
		outcomes = append(outcomes, row.Outcome)
		j.Sampled = j.Sampled || row.Err == nil && row.Sampled()
	}
	j.Found = audit.CoPartitioned(outcomes)
	if !j.Found.No() {
		j.Conflict = selection.CheckJoin(rule)
	}
	return j
}

// Names returns those of the topics that match, worst first.
func (o Overview) Names(matches func(Row) bool) (names []string) {
	for _, r := range o.Rows {
		if matches(r) {
			names = append(names, r.Source.Name)
		}
	}
	return names
}

// Failed reports a broken topic or join.
func (o Overview) Failed() bool {
	return slices.ContainsFunc(o.Rows, func(r Row) bool { return r.State() == Broken }) || slices.ContainsFunc(o.Joins, Join.Broken)
}

// Errors returns why each topic or rule that was not checked was not.
func (o Overview) Errors() (errs []error) {
	for _, r := range o.Rows {
		if r.Err != nil {
			errs = append(errs, r.Err)
		}
	}
	for _, r := range o.Unmatched {
		errs = append(errs, r.NoMatch())
	}
	return errs
}
