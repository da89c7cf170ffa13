package report

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
)

// CoPartitioned returns the answer and its reason, as in "NO, a has 6 partitions and b has 12".
// It holds text from outside.
func CoPartitioned(j audit.Join) string {
	switch {
	case j.Yes():
		return "yes, the keys that the topics have in common are in the same partitions"
	case j.No():
		return "NO, " + whyNot(j)
	}
	return "cannot tell, " + whyUnknown(j)
}

func whyNot(j audit.Join) string {
	a, b := j.Topics[0], j.Topics[len(j.Topics)-1]
	apart := fmt.Sprintf("%s of the %s that were compared are in different partitions", humanize.Comma(int64(j.Apart)), counted(int64(j.Common), "key"))
	switch {
	case j.Reason == audit.CountsDiffer:
		return fmt.Sprintf("the counts differ: %s has %s and %s has %d", a.Source.Name, counted(int64(a.Source.Partitions), "partition"), b.Source.Name, b.Source.Partitions)
	case j.Reason == audit.NoOnePlacement && a.Verdict == audit.Mixed:
		return a.Source.Name + " has more than one placement"
	case j.Reason == audit.NoOnePlacement && a.Verdict == audit.KeysIgnored:
		return a.Source.Name + " ignores its keys"
	case j.Reason == audit.NoOnePlacement:
		return a.Source.Name + " has keys that are split over partitions"
	case j.Reason == audit.SpellingsDiffer:
		return fmt.Sprintf("the keys are alike but spelled differently: %s has %s and %s has %s; %s", a.Source.Name, mainForm(a), b.Source.Name, mainForm(b), apart)
	case j.Apart == 0:
		return fmt.Sprintf("the hashes differ: %s follows %s and %s follows %s", a.Source.Name, placementOf(a), b.Source.Name, placementOf(b))
	}
	return fmt.Sprintf("the hashes differ: %s follows %s and %s follows %s; %s", a.Source.Name, placementOf(a), b.Source.Name, placementOf(b), apart)
}

func whyUnknown(j audit.Join) string {
	a, b := j.Topics[0].Source.Name, j.Topics[len(j.Topics)-1].Source.Name
	switch {
	case j.Reason == audit.NotRead:
		return "since " + a + " was not read"
	case j.Reason == audit.TypesInDoubt:
		return fmt.Sprintf("since keys of different schemas or shapes in %s and %s may be one key, or of different types", a, b)
	case j.Reason == audit.Unproven:
		return fmt.Sprintf("since %s and %s have too few keys in common to show one placement", a, b)
	case j.Common > 0:
		return fmt.Sprintf("since %s and %s have only %s in common, which may be a coincidence", a, b, counted(int64(j.Common), "key"))
	}
	return fmt.Sprintf("since the data shows no key that %s and %s have in common: check that both serialize keys in the same way", a, b)
}

func placementOf(o audit.Outcome) string {
	if len(o.Writers) == 0 {
		return "no known scheme"
	}
	return o.Writers[0].Placement.String()
}

// mainForm names the newest form of a topic's keys.
func mainForm(o audit.Outcome) string {
	if len(o.KeyForms) == 0 {
		return "no keys"
	}
	return "(" + o.KeyForms[len(o.KeyForms)-1].Name + ")"
}
