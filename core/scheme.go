package core

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

// ErrKeyless reports a key that the named system does not hash: it spreads
// such records over the partitions.
var ErrKeyless = errors.New("record has no key to place it by")

var errNoScheme = errors.New("no scheme: use core.Parse or a value such as core.Java")

// A Scheme maps keys to partitions. It is immutable and safe for concurrent
// use. The zero Scheme refuses every key.
type Scheme struct {
	*steps
	count int // the n of @n, or 0
}

// steps take a key to its partition. They are chosen once, by Parse or Custom.
type steps struct {
	system
	notation string // without @n
	parts    []part
	columns  []column // nil if the system hashes bytes
	decoder  decoder

	// custom stands in for the hash and the reducer of a Custom scheme.
	custom func(key []byte, n int) (int, error)
}

// Headers give a record's headers to the schemes that read one.
type Headers interface {
	// Header returns the value of the last header with this name, or nil.
	Header(name string) []byte
}

// A Digest is all that a scheme makes of a record before it knows the partition
// count. It may refer to the record's bytes.
type Digest struct {
	hash uint32
	key  []byte // in place of a hash, for a Custom scheme
}

// Hash returns the hash as the JVM prints it, or 0 under a [Custom] scheme.
func (d Digest) Hash() int32 { return int32(d.hash) }

// Count returns the n of the scheme's @n, or 0 if it has none.
func (s Scheme) Count() int { return s.count }

// At returns the scheme with @n. At(0) removes the count; a negative one
// makes every key an error.
func (s Scheme) At(n int) Scheme {
	s.count = n
	return s
}

// Check returns an error if the scheme can place no key at all.
func (s Scheme) Check() error {
	if err := s.checkCount(); err != nil {
		return err
	}
	if s.decoder.err != nil {
		return s.blame(s.decoder.err)
	}
	return nil
}

func (s Scheme) checkCount() error {
	n := max(s.count, 1)
	if _, ok := s.effectiveCount(n); !ok {
		return s.countError(n)
	}
	return nil
}

// Partition returns the partition of key in a topic of n partitions. A nil
// key is null, which is not the same as empty.
func (s Scheme) Partition(key []byte, n int) (int, error) { return s.PartitionRecord(key, nil, n) }

// PartitionRecord is like Partition for a scheme that may read a header.
func (s Scheme) PartitionRecord(key []byte, headers Headers, n int) (int, error) {
	digest, err := s.Digest(key, headers)
	if err != nil {
		return -1, err
	}
	return s.Reduce(digest, n)
}

// Digest picks a record's part, decodes it and hashes it. Headers may be nil.
func (s Scheme) Digest(key []byte, headers Headers) (Digest, error) {
	if s.steps == nil {
		return Digest{}, errNoScheme
	}
	// A registry's encoding may hash a key as it reads it. Any key that it declines goes on below.
	if s.decoder.shortcut != nil && len(key) > 0 && len(key) <= maxDecodedKey {
		if hash, ok := s.decoder.shortcut(key, headers, &s.decoder.hasher); ok {
			return Digest{hash: hash}, nil
		}
	}
	key, err := s.pick(key, headers)
	switch {
	case err != nil:
		return Digest{}, s.blame(err)
	case s.keyless.spreads(key):
		return Digest{}, ErrKeyless
	case s.custom != nil:
		return s.digestCustom(key)
	case s.hashesBytes() && (key != nil || s.columns == nil): // a null column is not an empty string
		return Digest{hash: s.hash.bytes(key)}, nil
	}
	hash, err := s.hashDecoded(key, headers)
	if err != nil {
		return Digest{}, s.blame(err)
	}
	return Digest{hash: hash}, nil
}

// Reduce returns the partition, in a topic of n, of a record that this scheme
// has digested. One digest serves for any number of counts.
func (s Scheme) Reduce(digest Digest, n int) (int, error) {
	n, ok := s.effectiveCount(n)
	switch {
	case !ok:
		return -1, s.countError(n)
	case s.custom != nil:
		return s.askCustom(digest.key, n)
	}
	return s.reducer.reduce(digest.hash, n), nil
}

// effectiveCount returns how many of a topic's n partitions keys are hashed over: the
// scheme's @n if it has one, or else all. If that cannot be done, it returns n and false.
func (s Scheme) effectiveCount(n int) (int, bool) {
	over := n
	if s.count != 0 {
		over = s.count
	}
	if s.steps == nil || over < 1 || over > n || n > math.MaxInt32 || s.reducer.maxCount > 0 && over > s.reducer.maxCount {
		return n, false
	}
	return over, true
}

func (s Scheme) countError(n int) error {
	switch {
	case s.steps == nil:
		return errNoScheme
	case n < 1 || n > math.MaxInt32:
		return fmt.Errorf("partition count %d is not from 1 to %d", n, math.MaxInt32)
	case s.count < 0:
		return fmt.Errorf("%s: the count must be at least 1", s)
	case s.count > n:
		return fmt.Errorf("%s needs %d partitions, but the topic has %d", s, s.count, n)
	}
	return fmt.Errorf("%s cannot choose among more than %d partitions", s, s.reducer.maxCount)
}

// blame puts the scheme's notation before an error.
func (s Scheme) blame(err error) error { return fmt.Errorf("%s: %w", s, err) }

// quote shows the start of untrusted text. It copies, so that error paths do
// not move the caller's values to the heap.
func quote(text string) string {
	const most = 64
	if len(text) > most {
		return fmt.Sprintf("%q...", strings.Clone(text[:most]))
	}
	return fmt.Sprintf("%q", strings.Clone(text))
}
