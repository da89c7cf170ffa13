// Package spill keeps more entries than fit in memory, in temporary files.
// Entries must have no pointers. Small jobs need no file.
package spill

import "unsafe"

const chunkBytes = 64 << 10

// A Tape is a list that grows at its end. The zero value is ready.
type Tape[T any] struct {
	file   tempFile
	stored int64 // entries in the file
	recent []T   // those after them
}

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

func asBytes[T any](entries []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(entries))), len(entries)*sizeOf[T]())
}

// Len returns the number of entries.
func (t *Tape[T]) Len() int64 { return t.stored + int64(len(t.recent)) }

// Add appends entries.
func (t *Tape[T]) Add(entries ...T) error {
	t.recent = append(t.recent, entries...)
	if len(t.recent) < chunkBytes/sizeOf[T]() {
		return nil
	}
	err := t.file.writeAt(asBytes(t.recent), t.stored*int64(sizeOf[T]()))
	t.stored, t.recent = t.Len(), t.recent[:0]
	return err
}

// Get fills buffer with the entries from an index on.
func (t *Tape[T]) Get(buffer []T, from int64) error {
	inFile := min(max(t.stored-from, 0), int64(len(buffer)))
	if inFile < int64(len(buffer)) {
		copy(buffer[inFile:], t.recent[from+inFile-t.stored:])
	}
	return t.file.readAt(asBytes(buffer[:inFile]), from*int64(sizeOf[T]()))
}

// Close frees the file.
func (t *Tape[T]) Close() { t.file.close() }

// A Reader goes through a stretch of a tape.
type Reader[T any] struct {
	Head *T // after Advance, the next entry, or nil at the end

	tape           *Tape[T]
	next, end      int64
	buffer, unread []T
}

// Readers returns a Reader for the stretch between each two neighbouring
// indexes, with its first entry as its Head. They share about memory bytes.
func (t *Tape[T]) Readers(bounds []int64, memory int) ([]*Reader[T], error) {
	readers := make([]*Reader[T], len(bounds)-1)
	bufferLen := int64(min(memory/len(bounds), chunkBytes)/sizeOf[T]() + 1)
	for i := range readers {
		readers[i] = &Reader[T]{tape: t, next: bounds[i], end: bounds[i+1], buffer: make([]T, min(bufferLen, bounds[i+1]-bounds[i]))}
		if err := readers[i].Advance(); err != nil {
			return nil, err
		}
	}
	return readers, nil
}

// Advance moves Head on, and ends the life of the last one.
func (r *Reader[T]) Advance() error {
	r.Head = nil
	if len(r.unread) == 0 && r.next < r.end {
		r.unread = r.buffer[:min(int64(len(r.buffer)), r.end-r.next)]
		if err := r.tape.Get(r.unread, r.next); err != nil {
			return err
		}
		r.next += int64(len(r.unread))
	}
	if len(r.unread) > 0 {
		r.Head, r.unread = &r.unread[0], r.unread[1:]
	}
	return nil
}

// Save writes a changed Head back to the tape.
func (r *Reader[T]) Save() error {
	t, index := r.tape, r.next-int64(len(r.unread))-1
	if index >= t.stored {
		t.recent[index-t.stored] = *r.Head
		return nil
	}
	return t.file.writeAt(asBytes([]T{*r.Head}), index*int64(sizeOf[T]()))
}
