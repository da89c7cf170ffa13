package migrate

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestOrderAgreesWithComparingEveryPair(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		var o order
		var earlier []stamp
		for i := range 6 {
			s := stamp{int64(i + random.IntN(4) - 1), uint64(i), random.IntN(3)}
			want := !slices.ContainsFunc(earlier, func(e stamp) bool { return e.partition != s.partition && e.timestamp >= s.timestamp })
			if _, got := o.admit(s); got != want {
				t.Fatalf("after %v, %v was judged %v", earlier, s, got)
			}
			earlier = append(earlier, s)
		}
	}
}
