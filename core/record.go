package core

import (
	"errors"
	"slices"
	"sync"
)

// ErrTombstone fails a record that has no value but is routed by its value: a
// deletion sent to another partition than its key's values deletes nothing.
var ErrTombstone = errors.New("routing reads the record's value, so it cannot place a tombstone")

// A Message is the rest of a client's record, beside its key.
type Message interface {
	Headers
	// Value returns the bytes that go on the wire; nil is null.
	Value() ([]byte, error)
}

// A Record is what a [KeyFrom] or [ValuesFrom] function sees. It is read-only,
// and valid until that function returns. One that is written as a literal has
// no value and no headers: [NewRecord] gives it those.
type Record struct {
	Topic string
	Key   []byte

	message Message
	err     error
	values  []Value
}

// A Header is one of a record's headers.
type Header struct {
	Name  string
	Value []byte
}

// NewRecord returns a record for [Router.Partition], or for a test of a
// [KeyFrom] or [ValuesFrom] function.
func NewRecord(topic string, key, value []byte, headers ...Header) *Record {
	return &Record{Topic: topic, Key: key, message: plainMessage{value, headers}}
}

type plainMessage struct {
	value   []byte
	headers []Header
}

func (m plainMessage) Value() ([]byte, error) { return m.value, nil }

func (m plainMessage) Header(name string) []byte {
	for _, h := range slices.Backward(m.headers) {
		if h.Name == name {
			return h.Value
		}
	}
	return nil
}

// Value returns the record's value. On a tombstone it returns nil, and the
// record fails with [ErrTombstone] whatever the caller goes on to return.
func (r *Record) Value() (value []byte) {
	var err error
	if r.message != nil {
		value, err = r.message.Value()
	}
	switch {
	case err != nil:
		r.err = err
	case value == nil:
		r.err = ErrTombstone
	}
	return value
}

// Header returns the value of the last header with this name, or nil.
func (r *Record) Header(name string) []byte {
	if r.message == nil {
		return nil
	}
	return r.message.Header(name)
}

var records = sync.Pool{New: func() any { return new(Record) }}

// release drops the references to the client's memory, and pools r.
func (r *Record) release() {
	clear(r.values)
	*r = Record{values: r.values[:0]}
	records.Put(r)
}
