package report

import (
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/verify"
)

type verifiedJSON struct {
	OK            bool                   `json:"ok"`
	Incremental   bool                   `json:"incremental"`
	SourceRecords int64                  `json:"source_records"`
	TargetRecords int64                  `json:"target_records"`
	Direct        int64                  `json:"direct"`
	Compacted     bool                   `json:"compacted"`
	Uncopied      int64                  `json:"uncopied"`
	Expired       int64                  `json:"expired"`
	Held          []int                  `json:"held_by_open_transaction"`
	Faults        map[verify.Fault]int64 `json:"faults"`
	Examples      []differenceJSON       `json:"examples"`
}

type differenceJSON struct {
	keyJSON
	Fault     verify.Fault `json:"fault"`
	Topic     string       `json:"topic"`
	Partition int          `json:"partition"`
	Offset    int64        `json:"offset"`
}

func topicOf(m migrate.Config, d verify.Difference) string {
	if d.InTarget {
		return m.Into.Name
	}
	return m.From.Name
}

func newVerifiedJSON(m migrate.Config, v verify.Result) verifiedJSON {
	examples := each(v.Examples, func(d verify.Difference) differenceJSON {
		return differenceJSON{newKeyJSON(d.Key), d.Fault, topicOf(m, d), d.Partition, d.Offset}
	})
	return verifiedJSON{v.OK(), v.OnlyNew, v.SourceRecords, v.TargetRecords, v.Direct, v.Compacted, v.Uncopied, v.Expired, append([]int{}, v.Held...), v.Faults, examples}
}

// Verified writes what migrate verify found.
func Verified(w io.Writer, m migrate.Config, v verify.Result, next string, json bool) error {
	if json {
		return writeLine(w, struct {
			topicsJSON
			verifiedJSON
			Next string `json:"next"`
		}{newTopicsJSON(m), newVerifiedJSON(m, v), next})
	}
	var p page
	since := ""
	if v.OnlyNew {
		since = ", new since the last pass"
	}
	p.line("Read %s of %s and %s of %s%s.", counted(v.SourceRecords, "record"), m.From.Name, v.TargetRecords, m.Into.Name, since)
	if v.Direct > 0 {
		p.line("Producers wrote %s straight to %s.", counted(v.Direct, "record"), m.Into.Name)
	}
	if v.Expired > 0 {
		p.line("Retention has left %s in only one of them.", counted(v.Expired, "record"))
	}
	p.verdict(m, v)
	p.next(next)
	return p.flush(w)
}

func (p *page) verdict(m migrate.Config, v verify.Result) {
	for _, fault := range slices.Sorted(maps.Keys(v.Faults)) {
		text := faultTexts[fault]
		p.line("DIFFERS: %s%s", counted(v.Faults[fault], text.noun), text.rest)
		for _, d := range v.Examples {
			if d.Fault == fault {
				p.line("  %s\tsee %s, partition %s, offset %s", d.Key, topicOf(m, d), d.Partition, strconv.FormatInt(d.Offset, 10))
			}
		}
	}
	if v.Uncopied > 0 {
		p.line("BEHIND: %s not copied yet.", counted(v.Uncopied, "record"))
	}
	if v.Held != nil {
		p.line("BEHIND: an open transaction holds back partitions %s.", v.Held)
	}
	same := "history"
	if v.Compacted {
		same = "latest value or deletion"
	}
	if v.OK() {
		except := either(m.AnyOrder, " Order between partitions, or against direct writes, was not checked.", "")
		p.line("Verified: every key is in its partition of %s under %s, with the same %s.%s", m.Into.Name, m.Placement, same, except)
	}
}

var faultTexts = map[verify.Fault]struct{ noun, rest string }{
	verify.Stray:     {"record", " in a stray batch, copied out of turn"},
	verify.Foreign:   {"foreign record", ", marked as a copy of one that the source never had"},
	verify.Misplaced: {"misplaced record", ""},
	verify.KeySchema: {"record", " whose key is not under the new key schema"},
	verify.Dropped:   {"key", " with dropped records"},
	verify.Doubled:   {"key", " with doubled records"},
	verify.Reordered: {"key", " with reordered records"},
	verify.Changed:   {"key", " with a changed value, timestamp or headers"},
	verify.Stale:     {"key", " with another latest value or deletion"},
}
