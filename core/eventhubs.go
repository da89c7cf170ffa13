package core

import (
	"encoding/binary"
	"math/bits"
)

// eventHubsHash is the PartitionResolver of Azure's Java SDK: the two halves of
// Jenkins's lookup3, XORed and cut to a signed 16 bits.
var eventHubsHash = hashFunction{
	name:       "Event Hubs lookup3",
	types:      kinds(kindString),
	oneColumn:  true,
	needsUTF8:  true,
	errAllNull: errNullHasNoHash,
	next: func(_ uint32, _ *dataType, v scalar) (uint32, error) {
		b, c := lookup3(asBytes(v.text))
		return uint32(int16(b ^ c)), checkJavaString(v.text)
	},
}

// lookup3 is hashlittle2 with seeds of 0, but for the Java SDK's one slip: the
// bytes after the last whole word are sign-extended.
func lookup3(data []byte) (b, c uint32) {
	a := 0xdeadbeef + uint32(len(data))
	b, c = a, a
	for len(data) > 0 {
		block := data[:min(len(data), 12)]
		data = data[len(block):]
		a, b, c = a+lookup3Word(block, 0), b+lookup3Word(block, 4), c+lookup3Word(block, 8)
		if len(data) == 0 {
			return lookup3Finish(a, b, c)
		}
		a, b, c = lookup3Mix(a, b, c)
	}
	return b, c
}

func lookup3Word(block []byte, start int) (word uint32) {
	if start+4 <= len(block) {
		return binary.LittleEndian.Uint32(block[start:])
	}
	for i := start; i < len(block); i++ {
		word += uint32(int8(block[i])) << (i % 4 * 8)
	}
	return word
}

// In both of these, each step moves the three words on by one place.

func lookup3Mix(a, b, c uint32) (uint32, uint32, uint32) {
	for _, rotation := range [...]int{4, 6, 8, 16, 19, 4} {
		a, b, c = b, c+b, (a-c)^bits.RotateLeft32(c, rotation)
	}
	return a, b, c
}

func lookup3Finish(a, b, c uint32) (uint32, uint32) {
	for _, rotation := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		a, b, c = b, (c^b)-bits.RotateLeft32(b, rotation), a
	}
	return a, b
}
