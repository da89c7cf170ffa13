//go:build !race

// The race detector empties sync.Pools at random, which allocates.

package core_test

import (
	"testing"
	"time"

	"github.com/keyplace/keyplace/core"
)

func TestTypedValuesDoNotAllocate(t *testing.T) {
	for _, name := range []string{"spark", "hive-bucket-v1", "hive-bucket-v2"} {
		scheme := core.MustParse(name + ":char(9),array<bigint>,struct<a:date,b:double>")
		allocs := testing.AllocsPerRun(100, func() {
			_, err := scheme.PartitionValues(12, core.String("a"), core.Array(core.Int(1), core.Null()),
				core.Struct(core.Date(time.Unix(0, 0)), core.Float(1.5)))
			if err != nil {
				t.Fatal(err)
			}
		})
		if allocs > 0 {
			t.Errorf("%s allocates %v times", name, allocs)
		}
	}
}
