package spill

import (
	"container/heap"
	"slices"
)

// A Sorter sorts runs of entries in memory, and merges them from a tape.
type Sorter[T any] struct {
	Compare func(a, b T) int
	Memory  int

	run    []T
	tape   Tape[T]
	starts []int64 // of the runs on the tape
}

// Add adds an entry.
func (s *Sorter[T]) Add(entry T) error {
	s.run = append(s.run, entry)
	if len(s.run) < s.Memory/sizeOf[T]() {
		return nil
	}
	return s.endRun()
}

func (s *Sorter[T]) endRun() error {
	slices.SortFunc(s.run, s.Compare)
	s.starts = append(s.starts, s.tape.Len())
	for chunk := range slices.Chunk(s.run, chunkBytes/sizeOf[T]()) {
		if err := s.tape.Add(chunk...); err != nil {
			return err
		}
	}
	s.run = s.run[:0]
	return nil
}

// Each visits the entries in order. Nothing may be added afterwards.
func (s *Sorter[T]) Each(visit func(*T) error) error {
	if err := s.endRun(); err != nil {
		return err
	}
	s.run = nil
	readers, err := s.tape.Readers(append(s.starts, s.tape.Len()), s.Memory/2)
	runs := &byHead[T]{slices.DeleteFunc(readers, func(r *Reader[T]) bool { return r.Head == nil }), s.Compare}
	heap.Init(runs)
	for err == nil && runs.Len() > 0 {
		first := runs.readers[0]
		err = visit(first.Head)
		if err == nil {
			err = first.Advance()
		}
		if first.Head == nil {
			heap.Pop(runs)
		} else {
			heap.Fix(runs, 0)
		}
	}
	return err
}

// Close frees the file.
func (s *Sorter[T]) Close() { s.tape.Close() }

type byHead[T any] struct {
	readers []*Reader[T]
	compare func(a, b T) int
}

func (h *byHead[T]) Len() int           { return len(h.readers) }
func (h *byHead[T]) Less(i, j int) bool { return h.compare(*h.readers[i].Head, *h.readers[j].Head) < 0 }
func (h *byHead[T]) Swap(i, j int)      { h.readers[i], h.readers[j] = h.readers[j], h.readers[i] }
func (h *byHead[T]) Push(r any)         { h.readers = append(h.readers, r.(*Reader[T])) }

func (h *byHead[T]) Pop() any {
	last := h.readers[len(h.readers)-1]
	h.readers = h.readers[:len(h.readers)-1]
	return last
}
