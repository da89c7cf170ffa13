package report

import (
	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/record"
)

// outcomeJSON has an error or the findings.
type outcomeJSON struct {
	Source source.Info `json:"source"`
	Error  string      `json:"error,omitempty"`
	*findingsJSON
}

// comparedJSON is one of several topics.
type comparedJSON struct {
	outcomeJSON
	Reason        audit.JoinReason `json:"co_partitioned_reason"`
	CoPartitioned *bool            `json:"co_partitioned"`
}

type findingsJSON struct {
	Verdict audit.Verdict `json:"verdict"`
	Failed  bool          `json:"failed"`
	Records int64         `json:"records"`
	Sampled bool          `json:"sampled"`

	Keyless   int64 `json:"keyless"`
	NullKeys  int64 `json:"null_keys"`
	EmptyKeys int64 `json:"empty_keys"`

	Placements       []writerJSON  `json:"placements"`
	Unexplained      int64         `json:"unexplained"`
	UnusedPartitions int           `json:"unused_partitions"`
	Candidates       []core.Scheme `json:"candidates,omitzero"`
	SharedPart       string        `json:"shared_part,omitempty"`

	Keys             int64            `json:"keys"`
	KeysExact        bool             `json:"keys_exact"`
	SplitKeys        int64            `json:"split_keys"`
	SplitExamples    []keyExampleJSON `json:"split_examples"`
	MissedTombstones int64            `json:"missed_tombstones"`
	MissedExamples   []keyExampleJSON `json:"missed_examples"`
	RespelledKeys    int64            `json:"respelled_keys"`
	KeyForms         []keyFormJSON    `json:"key_forms"`
	Doubts           []doubtJSON      `json:"doubts,omitempty"`
	Margins          *marginsJSON     `json:"margins,omitempty"`

	Load      []int64        `json:"load"`
	Skew      float64        `json:"skew"`
	SkewCause *skewCauseJSON `json:"skew_cause,omitempty"`
	HotKeys   []hotKeyJSON   `json:"hot_keys"`
	Expect    *expectJSON    `json:"expect,omitempty"`
}

type writerJSON struct {
	Placement core.Scheme   `json:"placement"`
	Records   int64         `json:"records"`
	SameAs    []core.Scheme `json:"same_as"`
	FirstSeen string        `json:"first_seen,omitempty"`
	LastSeen  string        `json:"last_seen,omitempty"`
	Current   *bool         `json:"current,omitempty"`

	Alternatives []core.Scheme `json:"alternatives"`
}

type keyFormJSON struct {
	Form      string `json:"form"`
	Records   int64  `json:"records"`
	FirstSeen string `json:"first_seen,omitempty"`
	LastSeen  string `json:"last_seen,omitempty"`
}

type doubtJSON struct {
	Forms [2]string `json:"forms"`
	Keys  int64     `json:"keys"`
}

type keyExampleJSON struct {
	keyJSON
	Partitions []int `json:"partitions"`
}

type marginsJSON struct {
	Keys             int64 `json:"keys"`
	SplitKeys        int64 `json:"split_keys"`
	MissedTombstones int64 `json:"missed_tombstones"`
	RespelledKeys    int64 `json:"respelled_keys"`
}

type hotKeyJSON struct {
	keyJSON
	Records int64 `json:"records"`
}

type skewCauseJSON struct {
	hotKeyJSON
	Partition int `json:"partition"`
}

type expectJSON struct {
	Placement   core.Scheme     `json:"placement"`
	Checked     int64           `json:"checked"`
	Broken      int64           `json:"broken"`
	Undecodable int64           `json:"undecodable"`
	Examples    []misplacedJSON `json:"examples"`
}

type misplacedJSON struct {
	keyJSON
	Partition int  `json:"partition"`
	Want      *int `json:"want"`
}

func newOutcomeJSON(o audit.Outcome) outcomeJSON {
	if o.Err != nil {
		return outcomeJSON{Source: o.Source, Error: o.Err.Error()}
	}
	return outcomeJSON{Source: o.Source, findingsJSON: newFindingsJSON(o.Result)}
}

func newFindingsJSON(r audit.Result) *findingsJSON {
	example := func(e audit.KeyExample) keyExampleJSON { return keyExampleJSON{newKeyJSON(e.Key), e.Partitions} }
	f := &findingsJSON{
		Verdict: r.Overall(), Failed: r.Failed(), Records: r.Records, Sampled: r.Sampled(),
		Keyless: r.Keyless, NullKeys: r.NullKeys, EmptyKeys: r.EmptyKeys,
		Placements: each(r.Writers, newWriterJSON), Unexplained: r.Unexplained, UnusedPartitions: r.Unused(),
		Keys: r.Keys.Value, KeysExact: r.KeysExact,
		SplitKeys: r.SplitKeys.Value, SplitExamples: each(r.SplitExamples, example),
		MissedTombstones: r.MissedTombstones.Value, MissedExamples: each(r.MissedExamples, example),
		RespelledKeys: r.RespelledKeys.Value, KeyForms: each(r.KeyForms, newKeyFormJSON), SharedPart: r.SharedPart,
		Doubts: each(r.Doubts, func(d audit.Doubt) doubtJSON { return doubtJSON{d.Forms, d.Keys} }),
		Load:   r.Load, Skew: r.Skew,
		HotKeys: each(r.HotKeys, func(hot keytable.HotKey) hotKeyJSON { return hotKeyJSON{newKeyJSON(hot.Key), hot.Records} }),
	}
	if r.Verdict == audit.Inconclusive {
		f.Candidates = append([]core.Scheme{}, r.Candidates...)
	}
	if !r.KeysExact {
		f.Margins = &marginsJSON{r.Keys.Margin, r.SplitKeys.Margin, r.MissedTombstones.Margin, r.RespelledKeys.Margin}
	}
	if cause := r.SkewCause; cause != nil {
		f.SkewCause = &skewCauseJSON{hotKeyJSON{newKeyJSON(cause.Key), cause.Records}, cause.Partition}
	}
	if e := r.Expect; e != nil {
		f.Expect = &expectJSON{e.Placement, e.Checked, e.Broken, e.Undecodable, each(e.Examples, func(m audit.Misplaced) misplacedJSON {
			return misplacedJSON{newKeyJSON(m.Key), m.Partition, known(m.Want)}
		})}
	}
	return f
}

func newKeyFormJSON(form audit.KeyForm) keyFormJSON {
	object := keyFormJSON{Form: form.Name, Records: form.Records}
	if form.From != record.Unknown {
		object.FirstSeen, object.LastSeen = moment(form.From), moment(form.Until)
	}
	return object
}

func newWriterJSON(w audit.Writer) writerJSON {
	object := writerJSON{Placement: w.Placement, Records: w.Records, SameAs: append([]core.Scheme{}, w.SameAs...)}
	object.Alternatives = append([]core.Scheme{}, w.Alternatives...)
	if w.Until != record.Unknown {
		object.FirstSeen, object.LastSeen, object.Current = moment(w.From), moment(w.Until), new(!w.Past)
	}
	return object
}
