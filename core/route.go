package core

import (
	"cmp"
	"errors"
	"fmt"
)

// A Route is all that can be known of a record before the partition count is.
// It refers to the record's bytes.
type Route struct {
	// fast is set on a Topic's fast path, which writes live.hash alone. The other
	// fields may then be left over from an earlier record.
	fast         bool
	live, shadow outcome // of the scheme that places the record, and of WithShadow's
	key          []byte  // the record's own, for OnError
}

// An outcome is what one scheme made of a record.
type outcome struct {
	Digest
	err error
}

func outcomeOf(digest Digest, err error) outcome { return outcome{digest, err} }

func (o outcome) partition(s Scheme, n int) (int, error) {
	if o.err != nil {
		return -1, o.err
	}
	return s.Reduce(o.Digest, n)
}

// Keyless reports whether the record is to be spread. If it is not, the client
// must count all partitions, leaderless ones too, or an index would not be an id.
func (r *Route) Keyless() bool { return !r.fast && r.keyless() }

func (r *Route) keyless() bool { return r.live.err != nil && errors.Is(r.live.err, ErrKeyless) }

// Err returns the error that will fail the record. It cannot foresee those that
// depend on the partition count: a topic smaller than @n, and a [Custom] scheme's.
func (r *Route) Err() error {
	if r.fast || r.keyless() {
		return nil
	}
	return r.live.err
}

// Refuse makes it the route of a record that the adapter could not read.
func (r *Route) Refuse(err error) { *r = Route{live: outcome{err: err}} }

// routeSlow is Route for any scheme and options. It runs the user's code, so it
// turns a panic into the record's error.
func (t *Topic) routeSlow(route *Route, key []byte, rest Message) {
	*route = Route{key: key}
	defer func() {
		if cause := recover(); cause != nil {
			route.live.err = routingError(panicError(cause))
		}
	}()
	var values []Value
	if t.derives() {
		record := records.Get().(*Record)
		defer record.release()
		record.Topic, record.Key, record.message = t.name, key, rest
		var err error
		key, values, err = t.derive(record)
		if err != nil {
			route.live.err, route.shadow.err = routingError(err), err
			return
		}
	}

	if t.valuesFrom != nil {
		route.live = outcomeOf(t.scheme.digestValues(values))
	} else {
		route.live = outcomeOf(t.scheme.Digest(key, rest))
	}
	switch {
	case t.shadow == nil:
	case t.valuesFrom != nil && t.shadow.scheme.columns != nil:
		route.shadow = outcomeOf(t.shadow.scheme.digestValues(values))
	default:
		route.shadow = outcomeOf(t.shadow.scheme.Digest(key, rest))
	}
}

// derive returns what the user's function makes of a record.
func (s *settings) derive(record *Record) (key []byte, values []Value, err error) {
	defer func() {
		// Record.Value sets record.err on a tombstone. That is then the cause, even if
		// the function went on to panic on the nil value.
		if record.err != nil {
			_ = recover()
		}
		err = cmp.Or(record.err, err)
	}()
	if s.keyFrom != nil {
		key, err = s.keyFrom(record)
		return key, nil, err
	}
	values, err = s.valuesFrom(record, record.values)
	record.values = append(record.values, values...) // so that the pooled slice grows to fit
	return record.Key, values, err
}

func routingError(err error) error { return fmt.Errorf("deriving the routing key: %w", err) }
