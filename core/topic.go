package core

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math"
)

// A Topic routes one topic's records for an adapter.
type Topic struct {
	settings
	direct bool   // a key with bytes in it needs only the scheme
	usual  hasher // if the scheme is in usualSigns
	name   string
	router *Router

	// What Pins learned, kept for the call to Partition that follows it.
	asked  Message
	answer route

	spreader spreader
}

// usualSigns are the clients' own schemes, as Direct spells them out.
var usualSigns = map[hasher]signRule{hashMurmur2: signMask, hashFNV1a: signAbs, hashCRC32: signUnsigned}

// Topic returns new state for the named topic; "" is one whose name is not
// known. Keyless records stay on a partition for one run.
func (r *Router) Topic(name string, run Run) *Topic {
	s := r.settingsFor(name)
	if s.roundRobin {
		run = Run{}
	}
	direct := !s.derives() && s.shadow == nil && s.scheme.recipe != nil && s.scheme.wire != hashCustom
	t := &Topic{settings: s, direct: direct, name: name, router: r, spreader: spreader{run: run}}
	if sign, usual := usualSigns[s.scheme.wire]; usual && direct && s.scheme.sign == sign && s.scheme.count == 0 {
		t.usual = s.scheme.wire
	}
	return t
}

// IsDirect reports whether key alone places its record, as it does for most.
// Such a record is pinned, and Direct is the quick way to its partition.
func (t *Topic) IsDirect(key []byte) bool { return t.direct && len(key) > 0 }

// IsKeyless reports whether key alone shows that its record is to be spread.
func (t *Topic) IsKeyless(key []byte) bool { return t.direct && t.scheme.keyless.spreads(key) }

// Direct returns the partition of key among n, or -1 if Partition must decide.
func (t *Topic) Direct(key []byte, n int) int {
	if len(key) > 0 && uint(n-1) < math.MaxInt32 {
		if t.usual == hashMurmur2 {
			return signMask.reduce(murmur2(key), n)
		}
		if t.usual == hashFNV1a {
			return signAbs.reduce(fnv1a(key), n)
		}
		if t.usual == hashCRC32 {
			return signUnsigned.reduce(crc32.ChecksumIEEE(key), n)
		}
	}
	if !t.IsDirect(key) {
		return -1
	}
	if n = t.scheme.over(n); n > 0 {
		if hash, err := t.scheme.hash(key); err == nil {
			return t.scheme.sign.reduce(hash, n)
		}
	}
	if t.asked != nil { // Pins was not asked about this key, so its answer is stale
		t.asked = nil
	}
	return -1
}

// Pins reports whether m belongs on one partition. The client must then count
// all partitions, leaderless ones too, or an index would not be an id. Unlike
// the other methods, it is only for clients that route one record at a time.
func (t *Topic) Pins(m Message) bool {
	t.asked, t.answer = m, t.route(t.name, m)
	return !errors.Is(t.answer.live.err, ErrKeyless)
}

// Partition returns the partition of m among n, or [ErrKeyless] if it is to be
// spread. Any other error fails the record, and has been reported.
func (t *Topic) Partition(m Message, n int) (int, error) {
	var r route
	if t.asked == m {
		r, t.asked, t.answer = t.answer, nil, route{}
	} else {
		r = t.route(t.name, m)
	}
	partition, err := r.live.partition(&t.scheme, n)
	if n < 1 {
		err = fmt.Errorf("the topic has %d partitions", n)
	}
	if err != nil && !errors.Is(err, ErrKeyless) {
		t.router.report(&t.settings, t.name, r.key, err)
		return -1, err
	}
	if t.shadow != nil {
		t.shadow.count(r.shadow, partition, n)
	}
	return partition, err
}

// Sticky reports whether keyless records go in runs rather than round-robin.
func (t *Topic) Sticky() bool { return !t.roundRobin }

// Spread returns an index below n for a keyless record that adds size to its run.
func (t *Topic) Spread(size, n int) int { return t.spreader.next(size, n) }
