package main

import (
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/overview"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/rules"
)

func (a auditAdvice) forOverview(found overview.Overview, set rules.Set, f *overviewFlags) report.Overview {
	out := report.Overview{Overview: found, Next: a.afterOverview(found, set, f), FullFlag: "--full", MemoryFlag: "--memory"}
	if connection := a.from.connection.Flags(); len(connection) > 0 && connection[0] == "-b" {
		out.Cluster = connection[1]
	}
	for _, row := range found.Rows {
		out.Commands = append(out.Commands, a.commandForRow(row))
	}
	return out
}

// commandForRow returns "" for a topic that needs nothing. Mostly it is the topic's
// own audit, which reads all of it, names the writers and the keys, and says how to mend it.
func (a auditAdvice) commandForRow(row overview.Row) string {
	switch state := row.State(); {
	case row.Impossible != nil:
		return a.command(row.Result, "plan", "--to", row.Expect.Placement.String())
	case row.BreaksRule(), row.LacksKeys():
		return a.command(row.Result, "audit", "--expect", row.Expect.Placement.String())
	case state == overview.Broken, state == overview.Undecided, state == overview.Fine && (row.Skewed() || row.Unused() > 0):
		return a.command(row.Result, "audit")
	}
	return ""
}

func (a auditAdvice) afterOverview(found overview.Overview, set rules.Set, f *overviewFlags) string {
	brokenJoin := slices.IndexFunc(found.Joins, overview.Join.Broken)
	anyWriter := slices.ContainsFunc(found.Rows, func(r overview.Row) bool { return len(r.CurrentWriters()) > 0 })
	switch {
	case f.rulesToWrite != "" && !anyWriter:
		return "no topic showed a placement, so write the rules in " + f.rulesToWrite + " yourself."
	case f.rulesToWrite != "":
		return "read " + f.rulesToWrite + " and add the joins, then check it: " + a.onCluster("audit", "--rules", f.rulesToWrite)
	case len(found.Rows) > 0 && found.Rows[0].State() == overview.Broken:
		return "start with the worst: " + a.commandForRow(found.Rows[0])
	case brokenJoin >= 0 && found.Joins[brokenJoin].Found.No():
		return a.afterJoin(found.Joins[brokenJoin].Found)
	case brokenJoin >= 0:
		return "give the joined topics one partition count and one placement. keyplace plan weighs the move."
	case found.Errors() != nil:
		return "see to what was not checked, and run this again."
	case set.RequireRulesForJoins() != nil:
		return "give each joined topic a rule, and then check new records as they come: " + a.onCluster("watch", "--rules", f.rules)
	case f.rules != "":
		return "check new records as they come: " + a.onCluster("watch", "--rules", f.rules)
	}
	return "to be told if this changes, add --write-rules rules.yaml, and give that file to audit --rules or watch."
}

// onCluster is command for one that is not about one topic.
func (a auditAdvice) onCluster(verb string, flags ...string) string {
	return a.command(audit.Result{}, verb, flags...)
}
