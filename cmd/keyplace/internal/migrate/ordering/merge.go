package ordering

import (
	"math"
	"slices"
)

// A Head is a partition's next record.
type Head struct{ Offset, Time int64 }

// End is the Head of a partition that has no more records.
var End = Head{Offset: math.MaxInt64}

// Records are the source's partitions, each in order.
type Records interface {
	First(partition int) (Head, error)
	// Take passes on the partition's head, and returns its next.
	Take(partition int) (Head, error)
}

// Waits hold each partition's waits, by the offsets of their newer records.
type Waits interface {
	// Next returns nil if the partition has no more.
	Next(partition int) *Wait
	Advance(partition int) error
}

// Merge takes the oldest head that waits for nothing, until none is left. The
// waits go by offsets alone, so they still hold if compaction has taken some of
// their records since. They must have no cycle that is not Broken.
func Merge(partitions int, records Records, waits Waits) error {
	m := newMerger(partitions, waits)
	for p := range partitions {
		var err error
		if m.heads[p], err = records.First(p); err != nil {
			return err
		}
	}
	err := m.start()
	for err == nil && len(m.ready.entries) > 0 {
		p := m.ready.pop()
		m.heads[p], err = records.Take(p)
		if err == nil {
			err = m.advance(p)
		}
	}
	if err == nil && slices.Min(m.reached) != End.Offset {
		panic("ordering: the waits have a cycle")
	}
	return err
}

// BreakCycles goes through the waits as Merge will. Whenever partitions wait for
// each other, it calls breakNext with one of them, which marks its next wait Broken.
func BreakCycles(partitions int, waits Waits, breakNext func(partition int) error) error {
	m := newMerger(partitions, waits)
	for p := range m.heads {
		m.heads[p] = End
	}
	err := m.start()
	for blocked := 0; blocked < partitions && err == nil; {
		if m.reached[blocked] == End.Offset {
			blocked++
			continue
		}
		p := m.weakestInCycle(blocked)
		awaited := waits.Next(p).Older.Partition
		m.waiters[awaited] = slices.DeleteFunc(m.waiters[awaited], func(w waiter) bool { return w.partition == p })
		err = breakNext(p)
		if err == nil {
			err = m.advance(p)
		}
	}
	return err
}

type merger struct {
	waits   Waits
	heads   []Head
	reached []int64    // by partition, the offset below which all has gone
	waiters [][]waiter // by the partition that they wait for
	woken   []int
	ready   byTime
}

// A waiter is a partition that waits for an offset of another to go.
type waiter struct {
	partition int
	offset    int64
}

func newMerger(partitions int, waits Waits) *merger {
	return &merger{waits: waits, heads: make([]Head, partitions), reached: make([]int64, partitions), waiters: make([][]waiter, partitions)}
}

func (m *merger) start() error {
	for p := range m.heads {
		if err := m.advance(p); err != nil {
			return err
		}
	}
	return nil
}

// advance moves a partition up to its head or to a wait that holds it back, and
// then those that were waiting for it.
func (m *merger) advance(p int) error {
	for {
		if err := m.passWaits(p); err != nil {
			return err
		}
		if len(m.waiters[p]) > 0 {
			m.wake(p)
		}
		if len(m.woken) == 0 {
			return nil
		}
		p, m.woken = m.woken[len(m.woken)-1], m.woken[:len(m.woken)-1]
	}
}

func (m *merger) passWaits(p int) error {
	head := m.heads[p]
	for w := m.waits.Next(p); w != nil && w.Newer.Offset <= head.Offset; w = m.waits.Next(p) {
		if older := w.Older; !w.Broken && m.reached[older.Partition] <= older.Offset {
			m.reached[p] = w.Newer.Offset
			m.waiters[older.Partition] = append(m.waiters[older.Partition], waiter{p, older.Offset})
			return nil
		}
		if err := m.waits.Advance(p); err != nil {
			return err
		}
	}
	m.reached[p] = head.Offset
	if head != End {
		m.ready.push(entry{head, p})
	}
	return nil
}

func (m *merger) wake(p int) {
	still := m.waiters[p][:0]
	for _, w := range m.waiters[p] {
		if w.offset < m.reached[p] {
			m.woken = append(m.woken, w.partition)
		} else {
			still = append(still, w)
		}
	}
	m.waiters[p] = still
}

// weakestInCycle follows the waits from a blocked partition round their cycle,
// and returns the partition whose wait reaches furthest ahead. A wrong clock
// then spoils its own key, not those held up behind it. A tie goes before any:
// its order was only a choice.
func (m *merger) weakestInCycle(p int) int {
	var path []int
	for !slices.Contains(path, p) {
		path, p = append(path, p), m.waits.Next(p).Older.Partition
	}
	distance := func(p int) int64 {
		w := m.waits.Next(p)
		switch {
		case w.Optional:
			return math.MaxInt64
		case w.Gap == 0:
			return math.MaxInt64 - 1
		}
		return w.Older.Offset - m.reached[w.Older.Partition]
	}
	weakest := p
	for _, other := range path[slices.Index(path, p):] {
		if distance(other) > distance(weakest) {
			weakest = other
		}
	}
	return weakest
}
