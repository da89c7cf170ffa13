package core

import "errors"

var errNoColumns = errors.New("this scheme hashes bytes, not typed values")

// PartitionValues is like Partition for a typed key, with a value for each of
// the scheme's columns.
func (s Scheme) PartitionValues(n int, values ...Value) (int, error) {
	hash, err := s.HashValues(values...)
	if err != nil {
		return -1, err
	}
	return s.PartitionHash(hash, n)
}

// HashValues is like Hash for a typed key.
func (s Scheme) HashValues(values ...Value) (int32, error) {
	// The hash is a function variable, so what it sees must be on the heap. It sees
	// a pooled copy, and the caller's values need no allocation.
	scratch := scratches.Get().(*Scratch)
	defer scratch.release()
	digest, err := s.digestValues(scratch.copyOf(values))
	return digest.Hash(), err
}

func (s Scheme) digestValues(values []Value) (Digest, error) {
	switch {
	case s.steps == nil:
		return Digest{}, errNoScheme
	case s.columns == nil:
		return Digest{}, s.blame(errNoColumns)
	}
	hash, err := s.hash.ofColumns(s.columns, values)
	if err != nil {
		return Digest{}, s.blame(err)
	}
	return Digest{hash: hash}, nil
}
