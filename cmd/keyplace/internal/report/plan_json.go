package report

import (
	"bufio"
	"io"

	"github.com/go-faster/jx"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/plan"
)

type flowJSON struct {
	From    int    `json:"from"`
	To      int    `json:"to"`
	Records int64  `json:"records"`
	Keys    int64  `json:"keys"`
	Bytes   *int64 `json:"bytes"`
}

func shareJSON(s plan.Share) map[string]any {
	if s.Total == plan.Unknown {
		return nil
	}
	return map[string]any{"total": s.Total, "moved": s.Moved}
}

// JSON writes an object a line, one for each change.
func (pl Plan) JSON(w io.Writer) error {
	for _, c := range pl.Changes {
		keys := shareJSON(c.Keys)
		if keys["exact"] = c.KeysExact; !c.KeysExact {
			keys["margin"] = shareJSON(c.KeysMargin)
		}
		err := writeLine(w, map[string]any{
			"source": pl.Source, "from": c.From, "to": c.To,
			"records": shareJSON(c.Records), "keys": keys, "bytes": shareJSON(c.Bytes),
			"keyless": c.Keyless, "undecodable": c.Undecodable, "contradicts_from": c.Check.Elsewhere,
			"undecodable_examples": each(c.Refusals, func(r plan.Refusal) any {
				return struct {
					keyJSON
					Error string `json:"error"`
				}{newKeyJSON(r.Key), r.Err.Error()}
			}),
			"flows": each(c.Flows, func(f plan.Flow) flowJSON { return flowJSON{f.From, f.To, f.Records, f.Keys, known(f.Bytes)} }),
			"load":  map[string]any{"before": c.Before, "after": c.After},
			"hot_keys": each(c.HotKeys, func(hot plan.HotKey) any {
				return struct {
					keyJSON
					Records int64 `json:"records"`
					From    *int  `json:"from"`
					To      *int  `json:"to"`
				}{newKeyJSON(hot.Key), hot.Records, known(hot.From), known(hot.To)}
			}),
			"warnings": c.Warnings, "hazards": c.Hazards, "steps": c.Steps,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Moves returns a plan.Config.OnMove that writes a JSON line for each move.
func Moves(out *bufio.Writer) func(plan.Move) error {
	var w jx.Writer
	names := map[core.Scheme]string{}
	return func(m plan.Move) error {
		if names[m.Placement] == "" {
			names[m.Placement] = m.Placement.String()
		}
		w.Reset()
		w.ObjStart()
		writeKey(&w, m.Key)
		w.RawStr(`,"from":`)
		w.Int(m.From)
		w.RawStr(`,"to":`)
		w.Int(m.To)
		w.RawStr(`,"placement":`)
		w.Str(names[m.Placement])
		w.RawStr("}\n")
		_, err := out.Write(w.Buf)
		return err
	}
}
