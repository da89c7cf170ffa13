package core

import "fmt"

// signRule turns a hash that may be negative into a partition.
type signRule uint8

const (
	signMask signRule = iota
	signAbs
	signUnsigned
	signFloor
)

// reduce needs n from 1 to math.MaxInt32.
func (r signRule) reduce(hash uint32, n int) int {
	// A hash's sign is a coin toss, so no rule branches on it.
	negative := uint32(int32(hash) >> 31)
	switch r {
	case signMask:
		hash &= 0x7fffffff
	case signAbs:
		hash = (hash ^ negative) - negative
	case signFloor:
		return int((hash^negative)%uint32(n) ^ negative + uint32(n)&negative)
	}
	return int(hash % uint32(n))
}

func (r signRule) explain(hash int32, n int) string {
	switch r {
	case signMask:
		return fmt.Sprintf("(%d & 0x7fffffff) %% %d", hash, n)
	case signAbs:
		return fmt.Sprintf("abs(%d %% %d)", hash, n)
	case signUnsigned:
		return fmt.Sprintf("unsigned %d %% %d", uint32(hash), n)
	default:
		return fmt.Sprintf("pmod(%d, %d)", hash, n)
	}
}
