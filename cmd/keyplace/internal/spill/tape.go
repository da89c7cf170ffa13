// Package spill keeps more entries than fit in memory, in temporary files.
// Entries must have no pointers. Small jobs need no file.
package spill

import (
	"fmt"
	"os"
	"unsafe"
)

const chunkBytes = 64 << 10

// A Tape is a list that grows at its end. The zero value is ready.
type Tape[T any] struct {
	file   *os.File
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
	if t.recent = append(t.recent, entries...); len(t.recent) < chunkBytes/sizeOf[T]() {
		return nil
	}
	if err := t.flush(); err != nil {
		return fmt.Errorf("using temporary disk space, which TMPDIR chooses: %w", err)
	}
	return nil
}

func (t *Tape[T]) flush() (err error) {
	if t.file == nil {
		if t.file, err = os.CreateTemp("", "keyplace"); err != nil {
			return err
		}
		_ = os.Remove(t.file.Name()) // so that a kill leaves nothing; Windows has to wait for Close
	}
	_, err = t.file.Write(asBytes(t.recent))
	t.stored, t.recent = t.Len(), t.recent[:0]
	return err
}

// read returns entries from an index on: as many as buffer holds, or fewer.
func (t *Tape[T]) read(buffer []T, from int64) ([]T, error) {
	if from >= t.stored {
		return buffer[:copy(buffer, t.recent[from-t.stored:])], nil
	}
	buffer = buffer[:min(int64(len(buffer)), t.stored-from)]
	_, err := t.file.ReadAt(asBytes(buffer), from*int64(sizeOf[T]()))
	return buffer, err
}

// Close frees the file.
func (t *Tape[T]) Close() {
	if t.file != nil {
		_ = t.file.Close()
		_ = os.Remove(t.file.Name())
	}
}

// A Reader goes through a stretch of a tape.
type Reader[T any] struct {
	Head *T // after Advance, the next entry, or nil at the end

	tape           *Tape[T]
	next, end      int64
	buffer, unread []T
}

// Readers returns a Reader for the stretch between each two neighbouring
// indexes, with its first entry as its Head.
func (t *Tape[T]) Readers(bounds []int64) ([]*Reader[T], error) {
	const sharedBytes = 16 << 20
	readers := make([]*Reader[T], len(bounds)-1)
	bufferLen := int64(min(sharedBytes/len(bounds), chunkBytes)/sizeOf[T]() + 1)
	for i := range readers {
		readers[i] = &Reader[T]{tape: t, next: bounds[i], end: bounds[i+1], buffer: make([]T, min(bufferLen, bounds[i+1]-bounds[i]))}
		if err := readers[i].Advance(); err != nil {
			return nil, err
		}
	}
	return readers, nil
}

// Advance moves Head on, and ends the life of the last one.
func (r *Reader[T]) Advance() (err error) {
	if r.Head = nil; len(r.unread) == 0 && r.next < r.end {
		if r.unread, err = r.tape.read(r.buffer[:min(int64(len(r.buffer)), r.end-r.next)], r.next); err != nil {
			return err
		}
		r.next += int64(len(r.unread))
	}
	if len(r.unread) > 0 {
		r.Head, r.unread = &r.unread[0], r.unread[1:]
	}
	return nil
}
