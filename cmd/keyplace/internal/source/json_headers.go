package source

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/keyplace/keyplace/record"
)

// A jsonHeaders reads a row's headers. kcat lists names and values by turns, and
// rpk lists objects with a key and a value.
type jsonHeaders struct {
	all         record.Headers
	name, value []byte
	hasName     bool
}

// read returns headers that are valid until the next call, and none for any other shape.
func (h *jsonHeaders) read(d *jx.Decoder) (record.Headers, error) {
	if d.Next() != jx.Array {
		return nil, d.Skip()
	}
	h.all, h.hasName = h.all[:0], false
	err := d.Arr(func(d *jx.Decoder) error {
		switch {
		case d.Next() == jx.Object:
			return d.ObjBytes(h.readMember)
		case h.hasName:
			return h.readValue(d)
		}
		return h.readName(d)
	})
	return h.all, err
}

func (h *jsonHeaders) readMember(d *jx.Decoder, member []byte) error {
	switch {
	case string(member) == "key":
		return h.readName(d)
	case string(member) == "value" && h.hasName:
		return h.readValue(d)
	}
	return d.Skip()
}

func (h *jsonHeaders) readName(d *jx.Decoder) (err error) {
	h.hasName = d.Next() == jx.String
	if !h.hasName {
		return d.Skip()
	}
	h.name, err = d.StrAppend(h.name[:0])
	return err
}

// readValue takes as null a value that is no string, or whose bytes the dump has lost.
func (h *jsonHeaders) readValue(d *jx.Decoder) (err error) {
	var value []byte
	if d.Next() == jx.String {
		h.value, err = d.StrAppend(append(h.value, 0)[:0]) // not nil, even if empty
		if !bytes.Contains(h.value, []byte(string(utf8.RuneError))) {
			value = h.value
		}
	} else {
		err = d.Skip()
	}
	h.all, h.hasName = h.all.Append(string(h.name), value), false
	return err
}
