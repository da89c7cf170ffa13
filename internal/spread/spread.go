// Package spread chooses partitions for keyless records.
package spread

import (
	"math/rand/v2"
	"sync"
	"time"
)

// A Run is how long keyless records stay on one partition: about a batch.
type Run struct {
	Size int           // in the unit that the adapter gives [Spreader.Next]
	Age  time.Duration // if set, a run also ends this long after it began
}

// A Spreader visits the partitions in turn, which keeps their load even. It
// starts at random, so that short-lived producers do not all fill the first.
type Spreader struct {
	run Run

	mu      sync.Mutex
	index   int
	left    int
	began   time.Time
	started bool
}

// New returns a Spreader that is safe for concurrent use. Unless it is sticky,
// each record goes to the next partition.
func New(run Run, sticky bool) *Spreader {
	if !sticky {
		run = Run{}
	}
	return &Spreader{run: run}
}

// Next returns an index below n for a record that adds size to its run.
func (s *Spreader) Next(size, n int) int {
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
