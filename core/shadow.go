package core

import (
	"errors"
	"sync/atomic"
)

// A Shadow tries a scheme on live traffic without using it. See [WithShadow].
type Shadow struct {
	scheme                 Scheme
	stayed, moved, refused atomic.Int64
}

// NewShadow returns a Shadow of scheme. With @n it stands for a topic of n
// partitions, even if the live topic has fewer.
func NewShadow(scheme Scheme) *Shadow { return &Shadow{scheme: scheme} }

// ShadowCounts covers the records that were placed, except those that both
// schemes spread.
type ShadowCounts struct {
	Records int64
	Moved   int64 // would go to another partition, or are spread by one scheme only
	Refused int64 // would fail under the shadow scheme
}

// Counts returns the counts so far. It is safe to call while producing.
func (s *Shadow) Counts() ShadowCounts {
	moved, refused := s.moved.Load(), s.refused.Load()
	return ShadowCounts{s.stayed.Load() + moved + refused, moved, refused}
}

// count takes the live partition, or -1 for a record that was spread.
func (s *Shadow) count(o outcome, live, n int) {
	partition, err := o.partition(s.scheme, max(n, s.scheme.count))
	switch {
	case err != nil && !errors.Is(err, ErrKeyless):
		s.refused.Add(1)
	case partition != live:
		s.moved.Add(1)
	case live >= 0:
		s.stayed.Add(1)
	}
}
