// Package spill sorts a stream into 256 buckets in a temporary file, so that a
// job over all keys needs memory for only a 256th of them at a time.
package spill

import (
	"fmt"
	"os"
	"unsafe"
)

const chunkBytes = 64 << 10

// Buckets holds entries, which must have no pointers, in the order added.
// Until a bucket outgrows a chunk it needs no file. The zero value is ready.
type Buckets[T any] struct {
	recent [256][]T
	chunks [256][]int64 // where each bucket's full chunks are in the file
	file   *os.File
	size   int64
}

func chunkLen[T any]() int { return chunkBytes / int(unsafe.Sizeof(*new(T))) }

func asBytes[T any](entries []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&entries[0])), len(entries)*int(unsafe.Sizeof(entries[0])))
}

// Add appends an entry to a bucket.
func (b *Buckets[T]) Add(bucket uint8, entry T) error {
	if b.recent[bucket] = append(b.recent[bucket], entry); len(b.recent[bucket]) < chunkLen[T]() {
		return nil
	}
	if err := b.flush(bucket); err != nil {
		return fmt.Errorf("using temporary disk space, which TMPDIR chooses: %w", err)
	}
	return nil
}

func (b *Buckets[T]) flush(bucket uint8) (err error) {
	if b.file == nil {
		if b.file, err = os.CreateTemp("", "keyplace"); err != nil {
			return err
		}
		_ = os.Remove(b.file.Name()) // so that a kill leaves nothing; Windows has to wait for Close
	}
	n, err := b.file.Write(asBytes(b.recent[bucket]))
	b.chunks[bucket], b.recent[bucket] = append(b.chunks[bucket], b.size), b.recent[bucket][:0]
	b.size += int64(n)
	return err
}

// Each visits a bucket's entries in the order added.
func (b *Buckets[T]) Each(bucket uint8, visit func(*T)) error {
	var chunk []T
	for _, at := range b.chunks[bucket] {
		if chunk == nil {
			chunk = make([]T, chunkLen[T]())
		}
		if _, err := b.file.ReadAt(asBytes(chunk), at); err != nil {
			return err
		}
		for i := range chunk {
			visit(&chunk[i])
		}
	}
	for i := range b.recent[bucket] {
		visit(&b.recent[bucket][i])
	}
	return nil
}

// Close frees the file.
func (b *Buckets[T]) Close() {
	if b.file != nil {
		_ = b.file.Close()
		_ = os.Remove(b.file.Name())
	}
}
