package core

import (
	"bytes"
	"fmt"
	"strings"
)

// A part picks the bytes to hash, from the key or from the part before it.
type part struct {
	name        string
	placeholder string // such as SEP, which stands for its parameter in messages; empty if it takes none
	pick        func(key []byte, headers Headers, parameter string) ([]byte, error)

	parameter string // as one scheme gives it
}

var parts = []part{
	// Kafka Streams puts times and numbers round a key, and places it by the key alone.
	{name: "windowed", pick: trimming(0, 8)},      // key, start
	{name: "window-store", pick: trimming(0, 12)}, // key, start, sequence
	{name: "session", pick: trimming(0, 16)},      // key, end, start
	{name: "join-store", pick: trimming(9, 0)},    // time, side, key

	{name: "unframed", pick: func(key []byte, headers Headers, _ string) ([]byte, error) { return unframed(key, headers) }},
	{name: "before", placeholder: "SEP", pick: before},
	{name: "field", placeholder: "NAME", pick: func(key []byte, _ Headers, name string) ([]byte, error) { return jsonField(key, name) }},
	{name: "header", placeholder: "NAME", pick: header},
}

func partNames() string {
	names := make([]string, len(parts))
	for i, p := range parts {
		names[i] = segment{p.name, p.placeholder}.String()
	}
	return strings.Join(names, ", ")
}

// pick returns the bytes to hash. A null key has no parts, and stays null.
func (s *steps) pick(key []byte, headers Headers) (_ []byte, err error) {
	for i := range s.parts {
		p := &s.parts[i]
		if key == nil && p.name != "header" {
			continue
		}
		if key, err = p.pick(key, headers, p.parameter); err != nil {
			return nil, err
		}
	}
	return key, nil
}

// Parts returns the scheme's parts as the notation has them, such as "before(/)".
func (s Scheme) Parts() (notations []string) {
	if s.steps == nil {
		return nil
	}
	for _, p := range s.parts {
		notations = append(notations, segment{p.name, p.parameter}.String())
	}
	return notations
}

// trimming returns a part that drops so many bytes from each end of a key.
func trimming(prefix, suffix int) func([]byte, Headers, string) ([]byte, error) {
	return func(key []byte, _ Headers, _ string) ([]byte, error) {
		if len(key) < prefix+suffix {
			return nil, fmt.Errorf("key %s is shorter than the %d bytes that Kafka Streams adds", quote(asString(key)), prefix+suffix)
		}
		return key[prefix : len(key)-suffix], nil
	}
}

func before(key []byte, _ Headers, separator string) ([]byte, error) {
	at := bytes.Index(key, asBytes(separator))
	if at < 0 {
		return nil, fmt.Errorf("key %s has no %q", quote(asString(key)), separator)
	}
	return key[:at], nil
}

func header(_ []byte, headers Headers, name string) ([]byte, error) {
	if headers != nil {
		if value := headers.Header(name); value != nil {
			return value, nil
		}
	}
	return nil, fmt.Errorf("the record has no header %q", name)
}
