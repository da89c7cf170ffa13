package core

import "fmt"

// A reducer turns a hash into a partition.
type reducer struct {
	// Most systems take the hash modulo n, and differ in what they do with its sign.
	sign signRule
	// The others have a rule of their own.
	choose func(hash uint32, n int) int

	explain  func(hash int32, n int) string
	maxCount int // the most partitions that it can choose among, or 0 for any number

	// withParameter is set if the notation may have one, as in flink(256).
	withParameter func(n int64) (reducer, error)
}

// reduce needs n from 1 to math.MaxInt32.
func (r *reducer) reduce(hash uint32, n int) int {
	if r.choose != nil {
		return r.choose(hash, n)
	}
	return r.sign.modulo(hash, n)
}

type signRule uint8

const (
	signIgnored signRule = iota
	signMasked
	signNegated
)

func (r signRule) modulo(hash uint32, n int) int { return int(r.apply(hash) % uint32(n)) }

func (r signRule) apply(hash uint32) uint32 {
	switch r {
	case signMasked:
		hash &= 0x7fffffff
	case signNegated:
		hash = min(hash, -hash) // the absolute value; that of math.MinInt32 fits too
	}
	return hash
}

var (
	masked = reducer{
		sign:    signMasked,
		explain: func(hash int32, n int) string { return fmt.Sprintf("(%d & 0x7fffffff) %% %d", hash, n) },
	}
	absolute = reducer{
		sign:    signNegated,
		explain: func(hash int32, n int) string { return fmt.Sprintf("abs(%d %% %d)", hash, n) },
	}
	unsigned = reducer{
		sign:    signIgnored,
		explain: func(hash int32, n int) string { return fmt.Sprintf("unsigned %d %% %d", uint32(hash), n) },
	}
	floored = reducer{
		choose: func(hash uint32, n int) int {
			remainder := int32(hash) % int32(n)
			if remainder < 0 {
				remainder += int32(n)
			}
			return int(remainder)
		},
		explain: func(hash int32, n int) string { return fmt.Sprintf("pmod(%d, %d)", hash, n) },
	}
)
