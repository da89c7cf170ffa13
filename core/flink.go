package core

import (
	"fmt"
	"math/bits"
)

// Flink puts a key in one of a fixed number of key groups, its "max parallelism",
// and gives each of n subtasks a range of them. See KeyGroupRangeAssignment.

// The bounds of the number of key groups that Flink chooses for a job that sets none.
const fewestKeyGroups, mostKeyGroups = 128, 32768

var flinkReducer = reducer{
	choose:        func(hash uint32, n int) int { return flinkSubtask(hash, defaultKeyGroups(n), n) },
	explain:       func(hash int32, n int) string { return explainFlink(hash, defaultKeyGroups(n), n) },
	maxCount:      mostKeyGroups,
	withParameter: flinkWithMaxParallelism,
}

func flinkWithMaxParallelism(parameter int64) (reducer, error) {
	if parameter < 1 || parameter > mostKeyGroups {
		return reducer{}, fmt.Errorf("the max parallelism is from 1 to %d, not %d", mostKeyGroups, parameter)
	}
	groups := int(parameter)
	return reducer{
		choose:   func(hash uint32, n int) int { return flinkSubtask(hash, groups, n) },
		explain:  func(hash int32, n int) string { return explainFlink(hash, groups, n) },
		maxCount: groups,
	}, nil
}

// defaultKeyGroups is one and a half times n, rounded up to a power of two.
func defaultKeyGroups(n int) int {
	roundedUp := 1 << bits.Len(uint(n+n/2-1))
	return min(max(roundedUp, fewestKeyGroups), mostKeyGroups)
}

func keyGroup(hashCode uint32, groups int) int {
	return int(absOrZero(murmur3Int(0, hashCode)) % uint32(groups))
}

func flinkSubtask(hashCode uint32, groups, n int) int { return keyGroup(hashCode, groups) * n / groups }

func explainFlink(hashCode int32, groups, n int) string {
	return fmt.Sprintf("its Murmur3 is in key group %[1]d of %[2]d; %[1]d * %[3]d / %[2]d", keyGroup(uint32(hashCode), groups), groups, n)
}
