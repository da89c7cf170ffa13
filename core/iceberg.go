package core

import "errors"

var icebergHash = hashFunction{
	name:       "Murmur3",
	types:      kinds(kindInt, kindBigint, kindDecimal, kindString, kindBinary, kindDate, kindTimestamp, kindTimestampNTZ, kindTime),
	oneColumn:  true,
	errAllNull: errors.New("null has no Iceberg bucket"),
	next:       icebergScalar,
}

// icebergScalar follows "32-bit Hash Requirements" in the Iceberg table spec.
func icebergScalar(_ uint32, t *dataType, v scalar) (uint32, error) {
	switch t.kind {
	case kindString, kindBinary:
		return standardMurmur3(0, asBytes(v.text)), nil
	case kindDecimal:
		d, err := parseDecimal(v.text, t)
		var buf [16]byte
		return standardMurmur3(0, d.shortestBytes(&buf)), err
	case kindTime:
		return murmur3Long(0, uint64(v.num/1000)), nil
	default:
		return murmur3Long(0, uint64(v.num)), nil
	}
}
