package report

import (
	"encoding/hex"
	"encoding/json"
	"io"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// keyJSON holds a key as text if it is UTF-8, and as hex if not.
type keyJSON struct {
	Key    any    `json:"key,omitempty"`
	KeyHex string `json:"key_hex,omitempty"`
}

func newKeyJSON(key []byte) keyJSON {
	switch {
	case key == nil:
		return keyJSON{Key: json.RawMessage("null")}
	case utf8.Valid(key):
		return keyJSON{Key: string(key)}
	}
	return keyJSON{KeyHex: hex.EncodeToString(key)}
}

// writeKey is keyJSON for output of a line per key. Marshalling a struct for each
// line makes locate take over twice as long on a million keys.
func writeKey(w *jx.Writer, key []byte) {
	switch {
	case key == nil:
		w.RawStr(`"key":null`)
	case utf8.Valid(key):
		w.RawStr(`"key":`)
		w.ByteStr(key)
	default:
		w.RawStr(`"key_hex":"`)
		w.Buf = append(hex.AppendEncode(w.Buf, key), '"')
	}
}

// known turns a negative number, which stands for none, into null.
func known[T int | int64](n T) *T {
	if n < 0 {
		return nil
	}
	return &n
}

// each maps a slice to one that is never null in JSON.
func each[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = convert(item)
	}
	return to
}

func writeLine(w io.Writer, object any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}

func writeLines[T any](w io.Writer, objects []T) error {
	for _, object := range objects {
		if err := writeLine(w, object); err != nil {
			return err
		}
	}
	return nil
}
