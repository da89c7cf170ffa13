package spill

import (
	"errors"
	"math/rand/v2"
	"testing"
)

func TestSorterMergesItsRuns(t *testing.T) {
	type entry [128]int64
	const memory = 1 << 20
	perRun := memory / sizeOf[entry]()
	for _, count := range []int{0, 3, perRun, 2*perRun + 70} {
		s := Sorter[entry]{Memory: memory, Compare: func(a, b entry) int { return int(a[0] - b[0]) }}
		for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(count) {
			if err := s.Add(entry{0: int64(n), 127: int64(-n)}); err != nil {
				t.Fatal(err)
			}
		}
		var next int64
		err := s.Each(func(e *entry) error {
			if *e != (entry{0: next, 127: -next}) {
				return errors.New("out of order")
			}
			next++
			return nil
		})
		s.Close()
		if err != nil || next != int64(count) {
			t.Errorf("%d entries ended at %d: %v", count, next, err)
		}
	}
}
