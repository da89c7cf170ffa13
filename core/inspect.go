package core

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// These methods show the steps between a key and its partition.

var errNoHash = errors.New("a custom scheme has no hash")

// Hash returns the hash of key before it is reduced, as the JVM prints it.
func (s Scheme) Hash(key []byte) (int32, error) {
	digest, err := s.Digest(key, nil)
	if err == nil && s.custom != nil {
		return 0, s.blame(errNoHash)
	}
	return digest.Hash(), err
}

// PartitionHash is like Partition for a key that is already hashed.
func (s Scheme) PartitionHash(hash int32, n int) (int, error) {
	if s.steps != nil && s.custom != nil {
		return -1, s.blame(errNoHash)
	}
	return s.Reduce(Digest{hash: uint32(hash)}, n)
}

// Explain spells out the arithmetic that takes hash to its partition.
func (s Scheme) Explain(hash int32, n int) (string, error) {
	partition, err := s.PartitionHash(hash, n)
	if err != nil {
		return "", err
	}
	n, _ = s.effectiveCount(n)
	return fmt.Sprintf("%s = %d; %s = %d", s.hash.name, hash, s.reducer.explain(hash, n), partition), nil
}

// AppendRoutingKey appends bytes that are equal for two records if the scheme
// hashes the same thing of both: the same part, or the same values in its columns.
func (s Scheme) AppendRoutingKey(dst, key []byte, headers Headers) ([]byte, error) {
	if s.steps == nil {
		return dst, errNoScheme
	}
	key, err := s.pick(key, headers)
	if err != nil {
		return dst, s.blame(err)
	}
	if s.columns == nil || s.isOneString() {
		return append(dst, key...), nil
	}
	scratch := scratches.Get().(*Scratch)
	defer scratch.release()
	values, err := s.decode(key, headers, scratch)
	if err != nil {
		return dst, s.blame(err)
	}
	return appendValues(dst, &dataType{fields: s.columns}, values), nil
}

func appendValues(dst []byte, parent *dataType, values []Value) []byte {
	for i, v := range values {
		dst = append(dst, byte(v.kind))
		switch v.kind {
		case kindDecimal: // 1.5 is 1.50
			d, _ := parseDecimal(v.text, parent.item(i))
			high, low := d.twosComplement()
			dst = binary.AppendUvarint(binary.AppendUvarint(dst, high), low)
		case kindString:
			dst = append(binary.AppendUvarint(dst, uint64(len(v.text))), v.text...)
		case kindArray, kindStruct:
			dst = appendValues(binary.AppendUvarint(dst, uint64(len(v.items))), parent.item(i), v.items)
		default:
			dst = binary.AppendVarint(dst, v.num)
		}
	}
	return dst
}
