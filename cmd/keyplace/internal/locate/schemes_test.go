package locate

import (
	"strings"
	"testing"

	"github.com/keyplace/keyplace/core"
)

// The error for an unknown encoding lists all that core has.
func TestEveryPartAndEncodingIsListed(t *testing.T) {
	notations := func(terms []Term) string {
		var all []string
		for _, term := range terms {
			all = append(all, term.Notation)
		}
		return strings.Join(all, ", ")
	}
	want := "choose from " + notations(Encodings) + "; or a part: " + notations(Parts)
	if _, err := core.Parse("spark/none"); err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got %v, want it to end in %s", err, want)
	}
}
