package record_test

import (
	"fmt"
	"testing"

	"github.com/keyplace/keyplace/record"
)

func TestHeadersAreEncodedAsKafkaDoes(t *testing.T) {
	r := record.Record{Headers: record.Headers{}.Append("a", []byte("old")).Append("null", nil).Append("empty", []byte{}).Append("a", []byte("new"))}
	if want := "\x02a\x06old\x08null\x01\x0aempty\x00\x02a\x06new"; string(r.Headers) != want {
		t.Errorf("got %q, want %q", r.Headers, want)
	}
	got := fmt.Sprintf("%s %#v %#v %#v", r.Header("a"), r.Header("null"), r.Header("empty"), r.Header("absent"))
	if want := "new []byte(nil) []byte{} []byte(nil)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzHeaders(f *testing.F) {
	f.Add([]byte("\x02a\x06old\x08null\x01\x7e"))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		size := 0
		for name, value := range record.Headers(encoded).All {
			size += len(name) + len(value)
		}
		if size > len(encoded) {
			t.Errorf("%d bytes held %d", len(encoded), size)
		}
	})
}
