package core

import "encoding/binary"

const (
	murmur2Seed = 0x9747b28c
	murmur2M    = 0x5bd1e995
)

var (
	murmur2Hash   = hashFunction{name: "murmur2", bytes: murmur2(murmur2Seed)}
	seededMurmur2 = seeded("murmur2", murmur2Seed, murmur2)
	kafkaJSHash   = hashFunction{name: "KafkaJS 1 murmur2", bytes: kafkaJSMurmur2}
)

// murmur2 returns the hash with a seed; with murmur2Seed it is Kafka's Utils.murmur2.
// On keys of mixed lengths a wrong branch costs more than the hashing, so only
// the loop branches on the length, and keys under 12 bytes never enter it.
//
// It is not inlined, because in a copy of the closure each round would be a call.
//
//go:noinline
func murmur2(seed uint32) func(key []byte) uint32 {
	return func(key []byte) uint32 {
		n := len(key)
		hash := seed ^ uint32(n)
		if n >= 4 {
			hash = murmur2Round(hash, binary.LittleEndian.Uint32(key))
			for i, end := 4, n-7; i < end; i += 8 {
				pair := key[i : i+8 : i+8]
				hash = murmur2Round(murmur2Round(hash, binary.LittleEndian.Uint32(pair)), binary.LittleEndian.Uint32(pair[4:]))
			}
			if withLast := murmur2Round(hash, binary.LittleEndian.Uint32(key[n&^3-4:n&^3:n&^3])); n&4 == 0 {
				hash = withLast
			}
		}
		if withTail := (hash ^ tail(key)) * murmur2M; n&3 != 0 {
			hash = withTail
		}
		hash = (hash ^ hash>>13) * murmur2M
		return hash ^ hash>>15
	}
}

func murmur2Round(hash, block uint32) uint32 {
	block *= murmur2M
	return hash*murmur2M ^ (block^block>>24)*murmur2M
}

// tail returns the bytes after key's last whole block, little-endian. Keys of
// four bytes or more take no branch on how many there are.
func tail(key []byte) (word uint32) {
	if n := len(key); n >= 4 {
		return uint32(uint64(binary.LittleEndian.Uint32(key[n-4:n:n])) << (8 * (n & 3)) >> 32)
	}
	for i, b := range key {
		word |= uint32(b) << (8 * i)
	}
	return word
}

// kafkaJSMurmur2 keeps the two slips of KafkaJS 1: products lose their low
// bits in a float64, and a tail is first mixed as one more zero-padded block.
func kafkaJSMurmur2(key []byte) uint32 {
	times := func(x uint32) uint32 { return uint32(int64(float64(int32(x)) * murmur2M)) }
	round := func(hash, block uint32) uint32 {
		block = times(block)
		return times(hash) ^ times(block^block>>24)
	}
	hash := murmur2Seed ^ uint32(len(key))
	for rest := key; len(rest) >= 4; rest = rest[4:] {
		hash = round(hash, binary.LittleEndian.Uint32(rest))
	}
	if len(key)%4 != 0 {
		hash = times(round(hash, tail(key)) ^ tail(key))
	}
	hash = times(hash ^ hash>>13)
	return hash ^ hash>>15
}
