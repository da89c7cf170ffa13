package core

import (
	"encoding/binary"
	"math/bits"
)

var seededMurmur3 = seeded("Murmur3", 0, func(seed uint32) func([]byte) uint32 {
	return func(key []byte) uint32 { return standardMurmur3(seed, key) }
})

func standardMurmur3(seed uint32, data []byte) uint32 {
	return murmur3Finish(murmur3Blocks(seed, data)^murmur3Scramble(tail(data)), len(data))
}

// The rounds of Murmur3 x86_32. Spark and Hive share them with the standard one,
// and each treats the bytes after the last whole block in its own way.

func murmur3Scramble(block uint32) uint32 {
	return bits.RotateLeft32(block*0xcc9e2d51, 15) * 0x1b873593
}

func murmur3Round(hash, block uint32) uint32 {
	return bits.RotateLeft32(hash^murmur3Scramble(block), 13)*5 + 0xe6546b64
}

func murmur3Blocks(hash uint32, data []byte) uint32 {
	for i, end := 0, len(data)-3; i < end; i += 4 {
		hash = murmur3Round(hash, binary.LittleEndian.Uint32(data[i:i+4:i+4]))
	}
	return hash
}

func murmur3Finish(hash uint32, length int) uint32 {
	hash ^= uint32(length)
	hash = (hash ^ hash>>16) * 0x85ebca6b
	hash = (hash ^ hash>>13) * 0xc2b2ae35
	return hash ^ hash>>16
}

// murmur3Int and murmur3Long hash 4 and 8 little-endian bytes. With no tail,
// all three agree on them.
func murmur3Int(seed, x uint32) uint32 { return murmur3Finish(murmur3Round(seed, x), 4) }

func murmur3Long(seed uint32, x uint64) uint32 {
	return murmur3Finish(murmur3Round(murmur3Round(seed, uint32(x)), uint32(x>>32)), 8)
}
