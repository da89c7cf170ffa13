package core

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
)

// Debezium's PartitionRouting adds up the hashes of the fields that are not null.
var (
	debeziumHash       = sumOfFields("sum of Java hashCodes", hashCode)
	debeziumMurmurHash = sumOfFields("sum of Debezium Murmur3s", debeziumMurmurField)

	debeziumReducer = reducer{
		choose: func(hash uint32, n int) int {
			if hash&math.MaxInt32 == math.MaxInt32 {
				return 0
			}
			return signMasked.modulo(hash, n)
		},
		explain: func(hash int32, n int) string {
			if hash&math.MaxInt32 == math.MaxInt32 {
				return fmt.Sprintf("%d & 0x7fffffff is Integer.MAX_VALUE, which counts as 0, and 0 %% %d", hash, n)
			}
			return masked.explain(hash, n)
		},
	}
)

func sumOfFields(name string, hashField func(*dataType, scalar) (uint32, error)) hashFunction {
	return hashFunction{
		name:       name,
		types:      javaTypes,
		needsUTF8:  true,
		errAllNull: errors.New("every column is null, and Debezium leaves such a record to the producer's partitioner"),
		next: func(sum uint32, t *dataType, v scalar) (uint32, error) {
			if v.kind == kindNull {
				return sum, nil
			}
			hash, err := hashField(t, v)
			return sum + hash, err
		},
	}
}

// debeziumMurmurField hashes a string's UTF-8, and a number's hashCode.
func debeziumMurmurField(t *dataType, v scalar) (uint32, error) {
	if t.kind == kindString {
		return debeziumMurmur(asBytes(v.text)), checkJavaString(v.text)
	}
	code, err := hashCode(t, v)
	var number [4]byte
	binary.LittleEndian.PutUint32(number[:], code)
	return debeziumMurmur(number[:]), err
}

// debeziumMurmur is the top 32 bits of an early draft of Murmur3 x64_128, which
// no Murmur3 library gives: its multipliers change from block to block, and
// tail bytes are sign-extended.
func debeziumMurmur(data []byte) uint32 {
	const seed = 9001
	h1, h2 := uint64(0x9368e53c2f6af274^seed), uint64(0x586dcd208f7cd3fd^seed)
	c1, c2 := uint64(0x87c37b91114253d5), uint64(0x4cf5ad432745937f)
	for start := 0; start < len(data); start += 16 {
		var block [2]uint64
		if rest := data[start:]; len(rest) >= 16 {
			block = [2]uint64{binary.LittleEndian.Uint64(rest), binary.LittleEndian.Uint64(rest[8:])}
		} else {
			for i, b := range rest {
				block[i/8] ^= uint64(int8(b)) << (i % 8 * 8)
			}
		}
		h1 = (h1 ^ bits.RotateLeft64(block[0]*c1, 23)*c2) + h2
		h2 = (bits.RotateLeft64(h2, 41) ^ bits.RotateLeft64(block[1]*c2, 23)*c1) + h1
		h1, h2 = h1*3+0x52dce729, h2*3+0x38495ab5
		c1, c2 = c1*5+0x7b7d159c, c2*5+0x6bce6396
	}
	h2 ^= uint64(len(data))
	h1 += h2
	h2 += h1
	return uint32((murmur3Finish64(h1) + murmur3Finish64(h2)) >> 32)
}

func murmur3Finish64(hash uint64) uint64 {
	hash = (hash ^ hash>>33) * 0xff51afd7ed558ccd
	hash = (hash ^ hash>>33) * 0xc4ceb9fe1a85ec53
	return hash ^ hash>>33
}
