package core

import (
	"slices"
	"sync"
)

// Scratch is reused memory for the values of one key, so that a [Decoder] need
// not allocate. Its slices start empty, and a decoder may append to them.
type Scratch struct {
	Values []Value
	Text   []byte

	json jsonReader
}

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// Reserve returns n null values, for the columns of a key or the fields of a struct.
func (s *Scratch) Reserve(n int) []Value {
	start := len(s.Values)
	s.Values = slices.Grow(s.Values, n)[:start+n]
	reserved := s.Values[start : start+n : start+n]
	clear(reserved)
	return reserved
}

func (s *Scratch) release() {
	s.Values, s.Text = s.Values[:0], s.Text[:0]
	scratches.Put(s)
}

// copyOf returns values that share no memory with the given ones.
func (s *Scratch) copyOf(values []Value) []Value {
	copies := s.Reserve(len(values))
	for i := range values {
		start := len(s.Text)
		s.Text = append(s.Text, values[i].text...)
		copies[i] = Value{scalar: scalar{kind: values[i].kind, num: values[i].num, text: asString(s.Text[start:])}}
		copies[i].items = s.copyOf(values[i].items)
	}
	return copies
}
