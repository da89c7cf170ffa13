package core

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"unsafe"
)

// hasher names a hash function. A switch on it lets the compiler see each
// call, which a function variable would not: typed values stay on the stack.
type hasher uint8

const (
	hashNone hasher = iota
	hashMurmur2
	hashFNV1a
	hashCRC32
	hashKafkaJS
	hashSpark
	hashRDD
	hashHive1
	hashHive2
	hashIceberg
	hashCustom

	hashDecoded     // decode the key into columns first
	hashSparkLong   // hashDecoded, with a shortcut for Spark's big-endian bigint
	hashSparkDigits // and for its bigint as text
)

var hasherNames = map[hasher]string{
	hashMurmur2: "murmur2",
	hashFNV1a:   "FNV-1a",
	hashCRC32:   "CRC-32",
	hashKafkaJS: "KafkaJS 1 murmur2",
	hashSpark:   "Spark Murmur3",
	hashRDD:     "Java hashCode",
	hashHive1:   "Hive hashCode",
	hashHive2:   "Hive Murmur3",
	hashIceberg: "Murmur3",
}

// Hash returns the hash of key before the sign rule, as the JVM prints it.
func (s Scheme) Hash(key []byte) (int32, error) {
	if s.wire == hashSpark && key != nil {
		return int32(sparkBytes(sparkSeed, key)), nil
	}
	if s.wire == hashSparkLong && len(key) == 8 {
		return int32(murmur3Long(sparkSeed, binary.BigEndian.Uint64(key))), nil
	}
	if s.keyless.spreads(key) {
		return 0, ErrKeyless
	}
	hash, err := s.hash(key)
	return int32(hash), err
}

func (s Scheme) hash(key []byte) (uint32, error) {
	switch s.wire {
	case hashMurmur2:
		return murmur2(key), nil
	case hashFNV1a:
		return fnv1a(key), nil
	case hashCRC32:
		return crc32.ChecksumIEEE(key), nil
	case hashKafkaJS:
		return kafkaJSMurmur2(key), nil
	case hashSpark:
		if key == nil {
			return sparkSeed, nil
		}
		return sparkBytes(sparkSeed, key), nil
	case hashSparkLong:
		if len(key) == 8 {
			return murmur3Long(sparkSeed, binary.BigEndian.Uint64(key)), nil
		}
	case hashSparkDigits:
		if n, ok := parseInteger(asString(key)); ok {
			return murmur3Long(sparkSeed, uint64(n)), nil
		}
	case hashCustom:
		return 0, fmt.Errorf("%s is a custom scheme: it has no hash", s)
	case hashNone:
		return 0, errNoScheme
	}
	hash, err := s.hashKey(key)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", s, err)
	}
	return hash, nil
}

// HashValues is like Hash for a typed key.
func (s Scheme) HashValues(values ...Value) (int32, error) {
	if s.recipe == nil {
		return 0, errNoScheme
	}
	hash, err := s.hashColumns(values)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", s, err)
	}
	return int32(hash), nil
}

func (r *recipe) hashColumns(values []Value) (hash uint32, err error) {
	if r.columns == nil {
		return 0, errors.New("this scheme hashes bytes, not typed values")
	}
	if len(values) != len(r.columns) {
		return 0, fmt.Errorf("got %d values for %d columns", len(values), len(r.columns))
	}
	hash = r.hasher.seed()
	for i := range values {
		if hash, err = r.hasher.chain(hash, &r.columns[i].typ, &values[i]); err != nil {
			return 0, r.columns[i].blame(err)
		}
	}
	return hash, nil
}

func (f hasher) seed() uint32 {
	if f == hashSpark {
		return sparkSeed
	}
	return 0
}

// chain adds a value to the hash of those before it. Spark seeds each value's
// hash with the last; the others hash each alone and combine them times 31.
func (f hasher) chain(before uint32, t *dataType, v *Value) (hash uint32, err error) {
	if f == hashSpark {
		hash = before
	}
	switch {
	case v.kind == kindNull:
		if f == hashIceberg {
			return 0, errors.New("null has no Iceberg bucket")
		}
	case !t.holds(v):
		return 0, t.mismatch(v)
	case t.fields != nil:
		for i := 0; i < len(v.items) && err == nil; i++ {
			hash, err = f.chain(hash, t.item(i), &v.items[i])
		}
	case f == hashSpark:
		hash, err = sparkScalar(hash, t, v)
	case f == hashRDD:
		hash, err = javaHashCode(t, v)
	case f == hashHive1:
		hash, err = hive1Scalar(t, v)
	case f == hashHive2:
		hash = hive2Scalar(t, v)
	default:
		hash, err = icebergScalar(t, v)
	}
	if f == hashSpark {
		return hash, err
	}
	return 31*before + hash, err
}

// fnv1a is written out because hash/fnv costs two interface calls per key.
func fnv1a(key []byte) uint32 {
	hash := uint32(2166136261)
	for _, b := range key {
		hash = (hash ^ uint32(b)) * 16777619
	}
	return hash
}

// Keys are only read, and only during a call, so these views need no copy.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
func asBytes(s string) []byte  { return unsafe.Slice(unsafe.StringData(s), len(s)) }
