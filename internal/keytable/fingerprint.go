package keytable

import "github.com/zeebo/xxh3"

// A Fingerprint stands for a key. It has 72 bits: among ten million keys, the
// chance that any two share one is about 1 in 100 million.
type Fingerprint struct {
	sum   uint64 // never 0; the high bits pick a slot, and the low bits decide sampling
	shard uint8
}

// Of returns a key's fingerprint. The null key's is not the empty key's.
func Of(key []byte) Fingerprint {
	hash := xxh3.Hash128(key)
	if key == nil {
		hash.Lo = ^hash.Lo
	}
	return Fingerprint{max(hash.Lo, 1), uint8(hash.Hi)}
}

// With returns the fingerprint of the key paired with a number. Only the high
// bits change, so the pair is in a table's sample whenever the key is.
func (f Fingerprint) With(n int) Fingerprint {
	f.sum = max(f.sum^uint64(n+1)*0x9e3779b97f4a7c15<<32, 1)
	return f
}

// WithThree is like With for three numbers. It changes the shard too, so that the
// many fingerprints made from one key do not fill its shard.
func (f Fingerprint) WithThree(a, b, c uint16) Fingerprint {
	numbers := [...]byte{byte(a), byte(a >> 8), byte(b), byte(b >> 8), byte(c), byte(c >> 8)}
	hash := xxh3.Hash(numbers[:])
	return Fingerprint{max(f.sum^hash<<32, 1), f.shard ^ uint8(hash>>32)}
}

// Rank returns a number that is uniform over all keys, and stable for each.
func (f Fingerprint) Rank() uint64 { return f.sum }

// Shard returns the eight bits of the fingerprint that are not in Rank.
func (f Fingerprint) Shard() uint8 { return f.shard }
