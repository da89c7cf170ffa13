package core

import (
	"fmt"
	"math"
)

// springReducer is Spring Cloud Stream's DefaultPartitionSelector. It differs
// from absolute for one hash: the one whose absolute value is no Java int.
var springReducer = reducer{
	choose: func(hash uint32, n int) int { return int(absOrZero(hash) % uint32(n)) },
	explain: func(hash int32, n int) string {
		if hash == math.MinInt32 {
			return fmt.Sprintf("Integer.MIN_VALUE counts as 0, and 0 %% %d", n)
		}
		return fmt.Sprintf("abs(%d) %% %d", hash, n)
	},
}

// absOrZero is the absolute value of a Java int, and 0 for math.MinInt32.
func absOrZero(hash uint32) uint32 { return min(hash, -hash) & math.MaxInt32 }
