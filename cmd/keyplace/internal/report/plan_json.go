package report

import (
	"bufio"
	"io"

	"github.com/go-faster/jx"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/advice"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/plan"
)

type changeJSON struct {
	Source source.Info  `json:"source"`
	From   *core.Scheme `json:"from"`
	To     core.Scheme  `json:"to"`

	Busiest     int64    `json:"busiest"`
	Recommended bool     `json:"recommended"`
	Reasons     []string `json:"reasons,omitempty"`

	Records *shareJSON `json:"records"`
	Keys    keysJSON   `json:"keys"`
	Bytes   *shareJSON `json:"bytes"`

	Keyless             int64         `json:"keyless"`
	Undecodable         int64         `json:"undecodable"`
	UndecodableExamples []refusalJSON `json:"undecodable_examples"`
	ContradictsFrom     int64         `json:"contradicts_from"`

	KeySchema *keySchemaJSON `json:"key_schema,omitempty"`

	Flows   []flowJSON         `json:"flows"`
	Load    loadJSON           `json:"load"`
	HotKeys []placedHotKeyJSON `json:"hot_keys"`
	Hottest *routingKeyJSON    `json:"hottest_routing_key"`
	advice.Advice
}

type keySchemaJSON struct {
	ID             int         `json:"id"`
	Rewritten      int64       `json:"rewritten"`
	Unfit          int64       `json:"unfit"`
	Merged         int64       `json:"merged"`
	MergedExamples [][]keyJSON `json:"merged_examples"`
}

type routingKeyJSON struct {
	hotKeyJSON
	IsExample bool `json:"is_example"`
}

type shareJSON struct {
	Total int64 `json:"total"`
	Moved int64 `json:"moved"`
}

type keysJSON struct {
	shareJSON
	Exact  bool       `json:"exact"`
	Margin *shareJSON `json:"margin,omitempty"`
}

type refusalJSON struct {
	keyJSON
	Error string `json:"error"`
}

type flowJSON struct {
	From    int    `json:"from"`
	To      int    `json:"to"`
	Records int64  `json:"records"`
	Keys    int64  `json:"keys"`
	Bytes   *int64 `json:"bytes"`
}

type loadJSON struct {
	Before []int64 `json:"before"`
	After  []int64 `json:"after"`
}

type placedHotKeyJSON struct {
	hotKeyJSON
	From *int `json:"from"`
	To   *int `json:"to"`
}

func newShareJSON(s plan.Share) *shareJSON {
	if s.Total == plan.Unknown {
		return nil
	}
	return new(shareJSON(s))
}

// JSON writes an object a line, one for each change.
func (pl Plan) JSON(w io.Writer) error {
	for i, c := range pl.Changes {
		object := pl.changeJSON(c)
		if pl.recommends() && i == pl.Ranking.Recommended {
			object.Recommended, object.Reasons = true, pl.reasons()
		}
		if err := writeLine(w, object); err != nil {
			return err
		}
	}
	return nil
}

func (pl Plan) changeJSON(c Change) changeJSON {
	keys := keysJSON{shareJSON: shareJSON(c.Keys), Exact: c.KeysExact}
	if !c.KeysExact {
		keys.Margin = newShareJSON(c.KeysMargin)
	}
	object := changeJSON{
		Source: pl.Source, From: c.From, To: c.To, Busiest: c.busiest(),
		Records: newShareJSON(c.Records), Keys: keys, Bytes: newShareJSON(c.Bytes),
		Keyless: c.Keyless, Undecodable: c.Undecodable, ContradictsFrom: c.Check.Elsewhere,
		UndecodableExamples: each(c.Refusals, func(r plan.Refusal) refusalJSON { return refusalJSON{newKeyJSON(r.Key), r.Err.Error()} }),
		Load:                loadJSON{c.Before, c.After},
		HotKeys: each(c.HotKeys, func(hot plan.HotKey) placedHotKeyJSON {
			return placedHotKeyJSON{hotKeyJSON{newKeyJSON(hot.Key), hot.Records}, known(hot.From), known(hot.To)}
		}),
		Advice: c.Advice,
	}
	if c.Flows != nil {
		object.Flows = each(c.Flows, func(f plan.Flow) flowJSON { return flowJSON{f.From, f.To, f.Records, f.Keys, known(f.Bytes)} })
	}
	if hot := c.Hottest; hot.Records > 0 {
		object.Hottest = &routingKeyJSON{hotKeyJSON{newKeyJSON(hot.Key), hot.Records}, hot.IsExample}
	}
	if k := pl.KeySchema; k != nil {
		examples := each(k.Merges, func(keys [2][]byte) []keyJSON { return each(keys[:], newKeyJSON) })
		object.KeySchema = &keySchemaJSON{k.Schema, k.Rewritten, k.Unfit, k.Merged, examples}
	}
	return object
}

// Moves returns a plan.Config.OnMove that writes a JSON line for each move.
func Moves(out *bufio.Writer) func(plan.Move) error {
	var w jx.Writer
	return func(m plan.Move) error {
		w.Reset()
		w.ObjStart()
		writeKey(&w, m.Key)
		w.RawStr(`,"from":`)
		writePartition(&w, m.From)
		w.RawStr(`,"to":`)
		writePartition(&w, m.To)
		w.RawStr(`,"placement":`)
		w.Str(m.Placement.String())
		w.RawStr("}\n")
		_, err := out.Write(w.Buf)
		return err
	}
}

func writePartition(w *jx.Writer, partition int) {
	if partition == plan.Unknown {
		w.Null()
	} else {
		w.Int(partition)
	}
}
