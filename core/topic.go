package core

import (
	"errors"
	"fmt"
	"math"
)

// A Topic routes one topic's records for an adapter, which asks [Topic.Route]
// about each record, and [Topic.Partition] once it has the partition count.
// It is safe for concurrent use. Other callers want [Router.Partition].
type Topic struct {
	*settings
	name string
	log  *errorLog

	// The fast path is for a scheme that only hashes a key's bytes and takes that modulo n,
	// with no option that sees the record. It halves an adapter's time on short keys.
	fastHash func(key []byte) uint32 // nil if the topic has no fast path
	fastSign signRule
}

// Topic returns the named topic; "" is one whose name is not known.
func (r *Router) Topic(name string) Topic {
	t := Topic{settings: r.settingsFor(name), name: name, log: &r.log}
	hashThenModulo := !t.canRefuse() && t.scheme.hashesBytes() && t.scheme.reducer.choose == nil
	if hashThenModulo && t.shadow == nil && t.onPlace == nil {
		t.fastHash, t.fastSign = t.scheme.hash.bytes, t.scheme.reducer.sign
	}
	return t
}

// ReadsMessage reports whether Route may need more of a record than its key.
func (t *Topic) ReadsMessage() bool { return t.fastHash == nil }

// Sticky reports whether keyless records go in runs rather than round-robin.
func (t *Topic) Sticky() bool { return !t.roundRobin }

// Route overwrites route with that of a record. It reports and counts nothing.
func (t *Topic) Route(route *Route, key []byte, rest Message) {
	if t.fastHash != nil && len(key) > 0 {
		route.fast, route.live.hash = true, t.fastHash(key)
		return
	}
	t.routeSlow(route, key, rest)
}

// Partition returns a routed record's partition among n, or [ErrKeyless] if it
// is to be spread. Any other error fails the record, and has been reported.
func (t *Topic) Partition(route *Route, n int) (int, error) {
	if route.fast && n > 0 && n <= math.MaxInt32 {
		return t.fastSign.modulo(route.live.hash, n), nil
	}
	return t.partitionSlow(route, n)
}

func (t *Topic) partitionSlow(route *Route, n int) (int, error) {
	if route.fast { // n is out of range; drop what an earlier record left
		*route = Route{live: outcome{Digest: route.live.Digest}}
	}
	partition, err := route.live.partition(t.scheme, n)
	if n < 1 {
		err = fmt.Errorf("the topic has %d partitions", n)
	}
	if err != nil && !errors.Is(err, ErrKeyless) {
		t.reportError(route.key, err)
		return -1, err
	}
	if t.shadow != nil {
		t.shadow.count(route.shadow, partition, n)
	}
	if t.onPlace != nil {
		t.callSafely("OnPlace", func() { t.onPlace(t.name, partition) })
	}
	return partition, err
}

// reportError tells the user why a record failed, which two of the three clients cannot.
func (t *Topic) reportError(key []byte, err error) {
	if t.onError == nil {
		t.log.add(t.name, err)
		return
	}
	t.callSafely("OnError", func() { t.onError(t.name, key, err) })
}

// callSafely keeps a callback's panic from the client, where it would leave a lock held.
func (t *Topic) callSafely(name string, callback func()) {
	defer func() {
		if cause := recover(); cause != nil {
			t.log.add(t.name, fmt.Errorf("in the %s callback: %w", name, panicError(cause)))
		}
	}()
	callback()
}
