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

// HashKeys sets each of hashes to [Scheme.Hash] of the key with its index, if the scheme
// hashes keys as they are. Otherwise it does nothing, and returns false. It does not
// tell which keys the scheme spreads: only a null or empty one can be.
func (s Scheme) HashKeys(hashes []int32, keys [][]byte) bool {
	if s.steps == nil || s.custom != nil || s.parts != nil || s.columns != nil {
		return false
	}
	done := 0
	for ; s.hash.four != nil && done+4 <= len(keys); done += 4 {
		s.hash.four((*[4]int32)(hashes[done:]), (*[4][]byte)(keys[done:]))
	}
	for i := done; i < len(keys); i++ {
		hashes[i] = int32(s.hash.bytes(keys[i]))
	}
	return true
}

// PartitionHashes sets each of partitions to [Scheme.PartitionHash] of the hash
// with its index. Calling that for each makes a plan of 37 counts take 80% longer.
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
	// Kurz, "Faster Remainder by Direct Computation". That plan takes 15% longer with a division.
	sign, inverse := s.reducer.sign, math.MaxUint64/uint64(n)+1
	for i, hash := range hashes {
		remainder, _ := bits.Mul64(inverse*uint64(sign.apply(uint32(hash))), uint64(n))
		partitions[i] = int32(remainder)
	}
	return nil
}
