package report

import (
	"cmp"
	"io"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/overview"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/rules"
)

type rowJSON struct {
	State overview.State `json:"state"`
	outcomeJSON
	Next string `json:"next,omitempty"`
}

type joinJSON struct {
	Join          []string         `json:"join"`
	CoPartitioned *bool            `json:"co_partitioned"`
	Reason        audit.JoinReason `json:"co_partitioned_reason"`
	Sampled       bool             `json:"sampled"`
}

type unmatchedJSON struct {
	Regex string `json:"regex"`
	Error string `json:"error"`
}

// JSON writes a line for each topic, as its own audit would, then for each join and each pattern that matches nothing.
func (o Overview) JSON(w io.Writer) error {
	rows := make([]rowJSON, len(o.Rows))
	for i, r := range o.Rows {
		rows[i] = rowJSON{r.State(), newOutcomeJSON(r.Outcome), o.Commands[i]}
		if r.Err == nil {
			rows[i].Failed = r.State() == overview.Broken
		}
	}
	joins := each(o.Joins, func(j overview.Join) joinJSON {
		object := joinJSON{Join: j.Topics, Reason: j.Found.Reason, Sampled: j.Sampled}
		if j.Conflict != nil {
			object.Reason = "rules"
		}
		if j.Broken() || j.Found.Yes() {
			object.CoPartitioned = new(!j.Broken())
		}
		return object
	})
	unmatched := each(o.Unmatched, func(r rules.Rule) unmatchedJSON { return unmatchedJSON{r.String(), r.NoMatch().Error()} })
	return cmp.Or(writeLines(w, rows), writeLines(w, joins), writeLines(w, unmatched))
}
