package core

import (
	"errors"
	"sync"
)

// ErrTombstone fails a record that has no value but is routed by its value: a
// deletion sent to another partition than its key's values deletes nothing.
var ErrTombstone = errors.New("routing reads the record's value, so it cannot place a tombstone")

// A Message is a client's record, as its adapter shows it to a [Topic].
type Message interface {
	// Key and Value return the bytes that go on the wire; nil is null.
	Key() ([]byte, error)
	Value() ([]byte, error)
	// Header returns the value of the last header with this name, or nil.
	Header(name string) []byte
}

// A Record is what a [KeyFrom] or [ValuesFrom] function sees. It is read-only,
// and valid until that function returns.
type Record struct {
	Topic string
	Key   []byte

	message Message
	err     error
	values  []Value
}

var records = sync.Pool{New: func() any { return new(Record) }}

// Value returns the record's value. On a tombstone it returns nil, and the
// record fails with [ErrTombstone] whatever the caller goes on to return.
func (r *Record) Value() []byte {
	value, err := r.message.Value()
	if err == nil && value == nil {
		err = ErrTombstone
	}
	if err != nil {
		r.err = err
	}
	return value
}

// Header returns the value of the last header with this name, or nil.
func (r *Record) Header(name string) []byte { return r.message.Header(name) }

// release drops the references to the client's memory, and pools r.
func (r *Record) release() {
	clear(r.values)
	*r = Record{values: r.values[:0]}
	records.Put(r)
}
