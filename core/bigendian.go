package core

import (
	"fmt"
	"math"
)

// bigEndianWidths are the sizes that Kafka's number serializers write.
var bigEndianWidths = [len(kindFacts)]int{kindSmallint: 2, kindInt: 4, kindBigint: 8, kindFloat: 4, kindDouble: 8}

func decodeBigEndian(key []byte, t *dataType) (scalar, error) {
	if width := bigEndianWidths[t.kind]; len(key) != width {
		return scalar{}, fmt.Errorf("%s has %d bytes, but a big-endian %s has %d", quote(asString(key)), len(key), t, width)
	}
	bits := int64(int8(key[0]))
	for _, b := range key[1:] {
		bits = bits<<8 | int64(b)
	}
	switch t.kind {
	case kindFloat:
		return Float(float64(math.Float32frombits(uint32(bits)))).scalar, nil
	case kindDouble:
		return Float(math.Float64frombits(uint64(bits))).scalar, nil
	default:
		return Int(bits).scalar, nil
	}
}
