package core

import (
	"cmp"
	"errors"
	"fmt"
)

// A route is all that can be known of a record before the partition count is.
type route struct {
	key          []byte // the record's own, for the error callback
	live, shadow verdict
}

// A verdict is one scheme's reading of a record.
type verdict struct {
	hash int32
	key  []byte // a custom scheme has no hash, and reads the key once it has n
	err  error
}

func (s *Scheme) judge(key []byte) (v verdict) {
	if s.wire != hashCustom {
		v.hash, v.err = s.Hash(key)
		return v
	}
	if len(key) == 0 {
		if _, err := s.At(0).Partition(key, 1); errors.Is(err, ErrKeyless) {
			return verdict{err: ErrKeyless}
		}
	}
	return verdict{key: key}
}

func (s *Scheme) judgeValues(values []Value) (v verdict) {
	v.hash, v.err = s.HashValues(values...)
	return v
}

func (v verdict) partition(s *Scheme, n int) (int, error) {
	switch {
	case v.err != nil:
		return -1, v.err
	case s.wire == hashCustom:
		return s.Partition(v.key, n)
	default:
		return s.PartitionHash(v.hash, n)
	}
}

// route runs the user's code, so it turns a panic into the record's error.
func (s *settings) route(topic string, m Message) (r route) {
	defer func() {
		if cause := recover(); cause != nil {
			r.live.err = routingError(panicError(cause))
		}
	}()
	key, err := m.Key()
	if err != nil {
		return route{live: verdict{err: fmt.Errorf("encoding the key: %w", err)}}
	}
	r.key = key
	var values []Value
	if s.derives() {
		record := records.Get().(*Record)
		defer record.release()
		record.Topic, record.Key, record.message = topic, key, m
		defer func() {
			if record.err != nil { // it outranks whatever the function made of a nil value
				_ = recover()
				r.live.err = routingError(record.err)
			}
		}()
		if s.keyFrom != nil {
			key, err = s.keyFrom(record)
		} else {
			values, err = s.valuesFrom(record, record.values)
			record.values = append(record.values, values...)
		}
		if err = cmp.Or(record.err, err); err != nil {
			r.live.err, r.shadow.err = routingError(err), err
			return r
		}
	}

	if s.valuesFrom != nil {
		r.live = s.scheme.judgeValues(values)
	} else {
		r.live = s.scheme.judge(key)
	}
	switch shadow := s.shadow; {
	case shadow == nil:
	case s.valuesFrom != nil && shadow.scheme.recipe != nil && shadow.scheme.columns != nil:
		r.shadow = shadow.scheme.judgeValues(values)
	default:
		r.shadow = shadow.scheme.judge(key)
	}
	return r
}

func routingError(err error) error { return fmt.Errorf("deriving the routing key: %w", err) }
