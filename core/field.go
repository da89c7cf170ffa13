package core

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

var errNoField = errors.New("the field is missing")

// jsonField is the part field(name). It looks inside Connect's envelope too.
func jsonField(key []byte, name string) ([]byte, error) {
	if len(key) > maxDecodedKey {
		return nil, errTooLong(key)
	}
	object, err := jsonText(key)
	if err != nil {
		return nil, err
	}
	scratch := scratches.Get().(*Scratch)
	defer scratch.release()
	d := &scratch.json.decoder
	text, err := jsonMemberText(d, object, name)
	if err != nil || name == "schema" || name == "payload" {
		if _, payload := openEnvelope(d, object); payload != nil {
			text, err = jsonMemberText(d, payload, name)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("key %s: %w", quote(asString(key)), err)
	}
	return text, nil
}

// jsonMember returns a field of an object as it is written.
func jsonMember(d *jx.Decoder, object []byte, name string) (found []byte, err error) {
	d.ResetBytes(object)
	if d.Next() != jx.Object {
		return nil, errors.New("not a JSON object")
	}
	err = d.ObjBytes(func(d *jx.Decoder, field []byte) (err error) {
		switch {
		case string(field) != name:
			return d.Skip()
		case found != nil:
			return errors.New("the field is repeated")
		}
		d.Next() // skips white space
		found, err = d.Raw()
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case !atEnd(d):
		return nil, errors.New("text follows the JSON object")
	case found == nil:
		return nil, errNoField
	}
	return found, nil
}

// jsonMemberText returns a string without its quotes and escapes, and a number
// or a boolean as it is written.
func jsonMemberText(d *jx.Decoder, object []byte, name string) ([]byte, error) {
	raw, err := jsonMember(d, object, name)
	if err != nil {
		return nil, err
	}
	switch token := jx.Raw(raw).Type(); {
	case token == jx.Number || token == jx.Bool:
		return raw, nil
	case token != jx.String:
		return nil, fmt.Errorf("the field is JSON %s, which has no text", token)
	case !utf8.Valid(raw):
		return nil, errors.New("not UTF-8")
	case bytes.IndexByte(raw, '\\') < 0:
		return raw[1 : len(raw)-1], nil
	}
	return appendUnescaped(make([]byte, 0, len(raw)), raw)
}
