package report

import (
	"errors"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/advice"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/rekey"
	"github.com/keyplace/keyplace/plan"
)

func TestKeysInAPlansAdviceStayText(t *testing.T) {
	for _, ranking := range []*advice.Ranking{nil, {Order: []int{0}, Multiple: advice.None}} {
		pl, key := aPlan(), []byte(hostile)
		pl.Source.Name, pl.Ranking = "orders", ranking
		pl.KeySchema = &rekey.Outcome{Merged: 1, Merges: [][2][]byte{{key, key}}}
		c := &pl.Changes[0]
		c.Refusals, c.Hottest = nil, plan.RoutingKey{Key: key, Records: 9}
		c.Advice = advice.Advice{Heat: advice.Heat{Keys: c.HotKeys, Dominates: true}}

		var text, html strings.Builder
		if err := errors.Join(pl.Text(&text), pl.HTML(&html)); err != nil {
			t.Fatal(err)
		}
		const places = 4 // two that merge, the hottest, and the table of hot keys
		if out := text.String(); strings.ContainsAny(out, "\x1b\t") || strings.Count(out, "<script>") != places {
			t.Errorf("the text is:\n%s", out)
		}
		if out := html.String(); strings.Contains(out, "<script") || strings.Contains(out, "\x1b") || strings.Count(out, "&lt;script") != places {
			t.Errorf("the page is:\n%s", out)
		}
	}
}
