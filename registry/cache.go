package registry

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/keyplace/keyplace/core"
)

const (
	maxFetches   = 8 // at once
	fetchTimeout = time.Minute
	retryAfter   = 2 * time.Second
	maxFailures  = 1024 // that are remembered
	waitWindow   = 10 * time.Second
)

// A cache holds what a registry says of each schema id. A fetch is shared by all
// who want it, and goes on after they give up.
type cache[V any] struct {
	fetch    func(context.Context, core.SchemaID) (V, error)
	patience *patience
	slots    chan struct{} // one for each fetch that is under way

	mu       sync.RWMutex
	entries  map[core.SchemaID]*entry[V]
	expiring int // how many entries have an expiry
}

type entry[V any] struct {
	done    chan struct{}
	value   V
	err     error
	expires time.Time // if it is not kept for ever
}

func newCache[V any](p *patience, fetch func(context.Context, core.SchemaID) (V, error)) *cache[V] {
	return &cache[V]{fetch: fetch, patience: p, slots: make(chan struct{}, maxFetches), entries: map[core.SchemaID]*entry[V]{}}
}

// current is called under the lock.
func (c *cache[V]) current(id core.SchemaID) *entry[V] {
	if e := c.entries[id]; e != nil && (e.expires.IsZero() || time.Now().Before(e.expires)) {
		return e
	}
	return nil
}

func (e *entry[V]) isDone() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

func (c *cache[V]) get(id core.SchemaID) (value V, err error) {
	c.mu.RLock()
	e := c.current(id)
	c.mu.RUnlock()
	if e != nil && e.isDone() {
		return e.value, e.err
	}

	start := time.Now()
	limit, cancel := context.WithTimeout(context.Background(), c.patience.left(start))
	defer cancel()
	if e == nil {
		e = c.start(limit, id)
	}
	if e != nil {
		select {
		case <-e.done:
		case <-limit.Done():
		}
	}
	if e != nil && e.isDone() {
		value, err = e.value, e.err
	} else {
		err = fmt.Errorf("%w: it has not answered, and records wait for it no more than %s", ErrUnavailable, c.patience.limit)
	}
	if err != nil {
		c.patience.waste(time.Since(start))
	}
	return value, err
}

// start returns nil if the most fetches stay under way until the limit.
func (c *cache[V]) start(limit context.Context, id core.SchemaID) *entry[V] {
	select {
	case c.slots <- struct{}{}: // even if there is no time to wait for the answer
	default:
		select {
		case c.slots <- struct{}{}:
		case <-limit.Done():
			return nil
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.current(id); e != nil {
		<-c.slots
		return e
	}
	e := &entry[V]{done: make(chan struct{})}
	c.entries[id] = e
	go c.fill(e, id)
	return e
}

func (c *cache[V]) fill(e *entry[V], id core.SchemaID) {
	defer func() {
		if cause := recover(); cause != nil { // no caller could, and a schema must not stop a producer
			e.err = fmt.Errorf("panic: %v", cause)
		}
		if e.err != nil {
			c.expire(e)
		}
		close(e.done)
		<-c.slots
	}()
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	e.value, e.err = c.fetch(ctx, id)
}

// put keeps a value that was fetched in another way, unless one is kept already.
func (c *cache[V]) put(id core.SchemaID, value V) {
	e := &entry[V]{done: make(chan struct{}), value: value}
	close(e.done)
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.entries[id]; old == nil || !old.isDone() || !old.expires.IsZero() {
		c.entries[id] = e
	}
}

// refresh has an id fetched again after a while.
func (c *cache[V]) refresh(id core.SchemaID) {
	c.mu.RLock()
	e := c.entries[id]
	c.mu.RUnlock()
	if e != nil && e.isDone() {
		c.expire(e)
	}
}

func (c *cache[V]) expire(e *entry[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !e.expires.IsZero() {
		return
	}
	if c.expiring == maxFailures {
		maps.DeleteFunc(c.entries, func(_ core.SchemaID, e *entry[V]) bool { return !e.expires.IsZero() })
		c.expiring = 0
	}
	e.expires = time.Now().Add(retryAfter)
	c.expiring++
}

// patience bounds the time that records spend waiting in vain. Without it, a
// registry that hangs, or a run of unknown ids, would cost each record a wait.
type patience struct {
	limit time.Duration // for one wait, and for all that fail within a window

	mu     sync.Mutex
	since  time.Time
	wasted time.Duration
}

func (p *patience) left(now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.Sub(p.since) > waitWindow {
		p.since, p.wasted = now, 0
	}
	if p.limit > waitWindow { // one wait would outlast the window
		return p.limit
	}
	return p.limit - p.wasted
}

func (p *patience) waste(waited time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wasted += waited
}
