package core

import (
	"math"
	"math/bits"
	"slices"
)

// These methods are for tools that place many records at a time.

// ReadsHeaders reports whether two records with the same key may go to different
// partitions, because of their headers.
func (s Scheme) ReadsHeaders() bool {
	readsHeader := func(p part) bool { return p.name == "header" || p.name == "unframed" }
	return s.steps != nil && (s.decoder.mayReadHeaders || slices.ContainsFunc(s.parts, readsHeader))
}

// PartitionHashes sets each of partitions to [Scheme.PartitionHash] of the hash
// with its index, in a third of the time.
func (s Scheme) PartitionHashes(partitions, hashes []int32, n int) error {
	if _, err := s.PartitionHash(0, n); err != nil {
		return err
	}
	n, _ = s.effectiveCount(n)
	partitions = partitions[:len(hashes)]
	if choose := s.reducer.choose; choose != nil {
		for i, hash := range hashes {
			partitions[i] = int32(choose(uint32(hash), n))
		}
		return nil
	}
	// Two multiplications give a 32-bit remainder exactly: see Lemire, Kaser and
	// Kurz, "Faster Remainder by Direct Computation".
	sign, inverse := s.reducer.sign, math.MaxUint64/uint64(n)+1
	for i, hash := range hashes {
		remainder, _ := bits.Mul64(inverse*uint64(sign.apply(uint32(hash))), uint64(n))
		partitions[i] = int32(remainder)
	}
	return nil
}
