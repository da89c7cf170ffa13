package report

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/overview"
)

// Rules writes a first rules file. A topic with no known placement is there only as a comment.
func (o Overview) Rules(w io.Writer) error {
	var p page
	p.line("# What an audit found, which may not be what you intend: read it before you rely on it.")
	p.line("rules:")
	for _, r := range slices.SortedFunc(slices.Values(o.Rows), func(a, b overview.Row) int { return cmp.Compare(a.Source.Name, b.Source.Name) }) {
		switch current := r.CurrentWriters(); {
		case r.Err != nil:
			p.line("  # %s has no rule: it was not checked.", r.Source.Name)
		case len(current) == 0:
			p.line("  # %s has no rule: %s, %s.", r.Source.Name, r.Overall(), placementCell(r))
		default:
			if r.Overall() != audit.Consistent {
				p.line("  # %s is %s: %s. The rule is for its busiest current writer.", r.Source.Name, r.Overall(), placementCell(r))
			} else if len(current[0].Alternatives) > 0 && current[0].Placement.Count() > 1 {
				p.line("  # The keys of %s also fit %s.", r.Source.Name, firstFew(current[0].Alternatives))
			}
			p.line("  - topic: %s", yamlText(r.Source.Name))
			p.line("    expect: %s", yamlText(current[0].Placement.String()))
		}
	}
	p.line("\n# Topics that are joined, and so must be co-partitioned:\n# joins:\n#   - [orders, payments]")
	return p.flush(w)
}

// yamlText quotes a line of text if YAML needs that.
func yamlText(text string) string {
	quoted, _ := yaml.Marshal(text) // a string cannot fail
	return strings.TrimSuffix(string(quoted), "\n")
}
