package core

import (
	"math/rand/v2"
	"sync"
	"time"
)

// A Run is how long keyless records stay on one partition: about a batch.
type Run struct {
	Size int           // in the unit that the adapter gives [Topic.Spread]
	Age  time.Duration // if set, a run also ends this long after it began
}

// spreader visits the partitions in turn, which keeps their load even. It
// starts at random, so that short-lived producers do not all fill the first.
type spreader struct {
	run Run

	mu      sync.Mutex
	index   int
	left    int
	began   time.Time
	started bool
}

func (s *spreader) next(size, n int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.started {
		s.index, s.started = rand.IntN(n), true
	}
	if s.left <= 0 || s.index >= n || s.run.Age > 0 && time.Since(s.began) >= s.run.Age {
		s.index, s.left = (s.index+1)%n, s.run.Size
		if s.run.Age > 0 {
			s.began = time.Now()
		}
	}
	s.left -= size
	return s.index
}
