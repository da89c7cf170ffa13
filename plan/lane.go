package plan

import (
	"sync"

	"github.com/keyplace/keyplace/internal/keytable"
)

const (
	laneCount  = 2 // a power of two; fixed, so that estimates are the same on any machine
	maxWaiting = 4
)

// A lane counts its own share of the keys in the background, and so shares no
// memory with the others.
type lane struct {
	*counter
	filling *batch

	mu      sync.Mutex
	waiting []*batch // the first is being counted, by a goroutine that ends when none is left
	free    chan *batch
}

func newLane(c *counter) *lane {
	l := &lane{counter: c, filling: new(batch), free: make(chan *batch, maxWaiting)}
	for range maxWaiting - 1 {
		l.free <- new(batch)
	}
	return l
}

func (p *Planner) laneOf(f keytable.Fingerprint) *lane {
	return p.lanes[int(f.Rank()>>31)&(len(p.lanes)-1)]
}

// dispatch queues the batch that was filling, and returns an earlier one's error.
func (l *lane) dispatch() error {
	l.mu.Lock()
	if l.waiting = append(l.waiting, l.filling); len(l.waiting) == 1 {
		go l.work(l.filling)
	}
	l.mu.Unlock()
	l.filling = <-l.free
	return l.filling.err
}

func (l *lane) work(b *batch) {
	for b != nil {
		done := b
		done.err = l.count(done)
		done.rows, done.keys, done.prints = done.rows[:0], done.keys[:0], done.prints[:0]
		l.mu.Lock()
		if l.waiting, b = l.waiting[1:], nil; len(l.waiting) > 0 {
			b = l.waiting[0]
		}
		l.mu.Unlock()
		l.free <- done
	}
}

// finish counts what is left, and returns once the lane is idle.
func (l *lane) finish() error {
	_ = l.dispatch() // the counter keeps its failure
	idle := make([]*batch, maxWaiting-1)
	for i := range idle {
		idle[i] = <-l.free
	}
	for _, b := range idle {
		l.free <- b
	}
	return l.failure
}
