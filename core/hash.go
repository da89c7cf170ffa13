package core

import (
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"unsafe"
)

// A hashFunction is how a system hashes a key: as bytes, or as typed columns.
type hashFunction struct {
	name string

	// bytes hashes a key as it is. A system with columns may have it too, as the
	// short way to the hash of one string.
	bytes func(key []byte) uint32
	// four, if set, gives the same for four keys in less time.
	four func(hashes *[4]int32, keys *[4][]byte)

	types      kindSet         // the column types that it takes, if any
	refusals   map[kind]string // why it does not take some others
	oneColumn  bool
	needsUTF8  bool  // a string that is not UTF-8 is an error
	errAllNull error // if set, a key whose columns are all null has no hash

	// Columns are hashed one after another, starting from seed. next adds a value,
	// which may be null, to the hash so far.
	seed uint32
	next func(hash uint32, t *dataType, v scalar) (uint32, error)
	// nest is for arrays and structs. Given the hash so far, it returns the one that
	// their items start from, and what to add once they are done.
	nest func(hash uint32) (start, outer uint32)

	// withParameter is set if the notation may have one, as in murmur3-abs(7).
	withParameter func(n int64) (hashFunction, error)
}

var (
	crc32Hash = hashFunction{name: "CRC-32", bytes: crc32.ChecksumIEEE}
	fnv1aHash = hashFunction{name: "FNV-1a", bytes: fnv1a, four: fnv1aOfFour}
)

const fnvBasis, fnvPrime = 2166136261, 16777619

// fnv1a is written out because hash/fnv costs two interface calls per key.
func fnv1a(key []byte) uint32 { return fnv1aFrom(fnvBasis, key) }

func fnv1aFrom(hash uint32, rest []byte) uint32 {
	for _, b := range rest {
		hash = (hash ^ uint32(b)) * fnvPrime
	}
	return hash
}

// fnv1aOfFour takes the keys in step, because each byte has to wait for the
// multiplication before it.
func fnv1aOfFour(hashes *[4]int32, keys *[4][]byte) {
	n := min(len(keys[0]), len(keys[1]), len(keys[2]), len(keys[3]))
	k0, k1, k2, k3 := keys[0][:n], keys[1][:n], keys[2][:n], keys[3][:n]
	var h0, h1, h2, h3 uint32 = fnvBasis, fnvBasis, fnvBasis, fnvBasis
	for i := range n {
		h0, h1 = (h0^uint32(k0[i]))*fnvPrime, (h1^uint32(k1[i]))*fnvPrime
		h2, h3 = (h2^uint32(k2[i]))*fnvPrime, (h3^uint32(k3[i]))*fnvPrime
	}
	for j, hash := range [4]uint32{h0, h1, h2, h3} {
		hashes[j] = int32(fnv1aFrom(hash, keys[j][n:]))
	}
}

// seeded returns a hash of bytes whose seed the notation may give, signed or unsigned.
func seeded(name string, defaultSeed uint32, withSeed func(seed uint32) func(key []byte) uint32) hashFunction {
	return hashFunction{
		name:  name,
		bytes: withSeed(defaultSeed),
		withParameter: func(seed int64) (hashFunction, error) {
			if seed < math.MinInt32 || seed > math.MaxUint32 {
				return hashFunction{}, fmt.Errorf("the seed %d does not fit in 32 bits", seed)
			}
			return hashFunction{name: fmt.Sprintf("%s with seed %d", name, seed), bytes: withSeed(uint32(seed))}, nil
		},
	}
}

func (f *hashFunction) ofColumns(columns []column, values []Value) (hash uint32, err error) {
	if len(values) != len(columns) {
		return 0, fmt.Errorf("got %d values for %d columns", len(values), len(columns))
	}
	if f.errAllNull != nil && !slices.ContainsFunc(values, func(v Value) bool { return v.kind != kindNull }) {
		return 0, f.errAllNull
	}
	hash = f.seed
	for i := range values {
		if hash, err = f.add(hash, &columns[i].typ, &values[i]); err != nil {
			return 0, columns[i].blame(err)
		}
	}
	return hash, nil
}

// add checks that v is of its type, and adds it to the hash so far.
func (f *hashFunction) add(hash uint32, t *dataType, v *Value) (_ uint32, err error) {
	if v.kind != kindNull && !t.holds(v) {
		return 0, t.mismatch(v)
	}
	if v.kind == kindNull || t.fields == nil {
		return f.next(hash, t, v.scalar)
	}
	start, outer := f.nest(hash)
	hash = start
	for i := 0; i < len(v.items) && err == nil; i++ {
		hash, err = f.add(hash, t.item(i), &v.items[i])
	}
	return outer + hash, err
}

// Keys are only read, and only during a call, so these views need no copy.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
func asBytes(s string) []byte  { return unsafe.Slice(unsafe.StringData(s), len(s)) }
