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
	wire    hasher // what Hash runs on a key's bytes
	sign    signRule
	keyless keylessRule
	count   int // the n of @n, or 0
	*recipe
}

// recipe is the part of a Scheme that untyped keys never touch.
type recipe struct {
	name     string
	hasher   hasher
	encoding encoding
	columns  []column
	implicit bool // columns were left out
	place    func(key []byte, n int) (int, error)
}

// keylessRule says which keys a system spreads rather than hashes.
type keylessRule uint8

const (
	hashAll keylessRule = iota
	spreadNull
	spreadNullAndEmpty
)

func (r keylessRule) spreads(key []byte) bool {
	return len(key) == 0 && (r == spreadNullAndEmpty || r == spreadNull && key == nil)
}

// Custom returns a scheme that asks place, which must be safe for concurrent
// use and leave key unchanged. Place sees null and empty keys too, and returns
// [ErrKeyless] to have one spread; to learn that before it knows the count, an
// adapter asks with n = 1. A panic, or a result outside [0, n), is an error.
func Custom(name string, place func(key []byte, n int) (int, error)) Scheme {
	return Scheme{wire: hashCustom, recipe: &recipe{name: name, hasher: hashCustom, place: place}}
}

// Count returns the n of the scheme's @n, or 0 if it has none.
func (s Scheme) Count() int { return s.count }

// At returns the scheme with @n. At(0) removes the count; a negative one
// makes every key an error.
func (s Scheme) At(n int) Scheme {
	s.count = n
	return s
}

// Partition returns the partition of key in a topic of n partitions. A nil
// key is null, which is not the same as empty.
func (s Scheme) Partition(key []byte, n int) (int, error) {
	if s.wire == hashCustom {
		return s.askCustom(key, n)
	}
	if s.keyless.spreads(key) {
		return -1, ErrKeyless
	}
	hash, err := s.hash(key)
	if err != nil {
		return -1, err
	}
	if over := s.over(n); over > 0 {
		return s.sign.reduce(hash, over), nil
	}
	return -1, s.countError(n)
}

// PartitionValues is like Partition for a typed key, with a value for each of
// the scheme's columns.
func (s Scheme) PartitionValues(n int, values ...Value) (int, error) {
	hash, err := s.HashValues(values...)
	if err != nil {
		return -1, err
	}
	return s.PartitionHash(hash, n)
}

// PartitionHash is like Partition for a key that is already hashed.
func (s Scheme) PartitionHash(hash int32, n int) (int, error) {
	if over := s.over(n); over > 0 && s.recipe != nil {
		return s.sign.reduce(uint32(hash), over), nil
	}
	return -1, s.countError(n)
}

// Explain spells out the arithmetic that takes hash to its partition.
func (s Scheme) Explain(hash int32, n int) (string, error) {
	partition, err := s.PartitionHash(hash, n)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s = %d; %s = %d", hasherNames[s.hasher], hash, s.sign.explain(hash, s.over(n)), partition), nil
}

// over returns how many of a topic's n partitions keys are hashed over, or
// less than 1 if countError has a reason why they cannot be.
func (s *Scheme) over(n int) int {
	switch {
	case n > math.MaxInt32 || n < s.count:
		return 0
	case s.count != 0:
		return s.count
	}
	return n
}

func (s Scheme) countError(n int) error {
	switch {
	case s.recipe == nil:
		return errNoScheme
	case n < 1 || n > math.MaxInt32:
		return fmt.Errorf("partition count %d is not from 1 to %d", n, math.MaxInt32)
	case s.count < 0:
		return fmt.Errorf("%s: the count must be at least 1", s)
	}
	return fmt.Errorf("%s needs %d partitions, but the topic has %d", s, s.count, n)
}

func (s Scheme) askCustom(key []byte, n int) (partition int, err error) {
	over := s.over(n)
	if over < 1 {
		return -1, s.countError(n)
	}
	defer func() {
		if cause := recover(); cause != nil {
			partition, err = -1, panicError(cause)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", s, err)
		}
	}()
	if partition, err = s.place(key, over); err != nil {
		return -1, err
	}
	if partition < 0 || partition >= over {
		return -1, fmt.Errorf("chose partition %d of %d", partition, over)
	}
	return partition, nil
}

func panicError(cause any) error { return fmt.Errorf("panic: %v", cause) }

// quote shows the start of untrusted text. It copies, so that error paths do
// not move the caller's values to the heap.
func quote(text string) string {
	const most = 64
	if len(text) > most {
		return fmt.Sprintf("%q...", strings.Clone(text[:most]))
	}
	return fmt.Sprintf("%q", strings.Clone(text))
}
