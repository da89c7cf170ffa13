package ordering

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestOrderAgreesWithComparingEveryPair(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		var o Order
		var earlier []Stamp
		for i := range 6 {
			s := Stamp{int64(i + random.IntN(4) - 1), uint64(i), random.IntN(3)}
			want := !slices.ContainsFunc(earlier, func(e Stamp) bool { return e.Partition != s.Partition && e.Timestamp >= s.Timestamp })
			if _, got := o.Add(s); got != want {
				t.Fatalf("after %v, %v was judged %v", earlier, s, got)
			}
			earlier = append(earlier, s)
		}
	}
}
