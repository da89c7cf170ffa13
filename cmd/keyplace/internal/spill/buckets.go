package spill

// Buckets splits a stream 256 ways, so that a job over all keys needs memory
// for only a 256th of them at a time.
type Buckets[T any] struct {
	Memory int // about what it may hold before it needs a file

	recent [256][]T
	chunks [256][]int64 // where each bucket's full chunks are on the tape
	tape   Tape[T]
}

func (b *Buckets[T]) chunkLen() int { return min(b.Memory/256, chunkBytes)/sizeOf[T]() + 1 }

// Add appends an entry to a bucket.
func (b *Buckets[T]) Add(bucket uint8, entry T) error {
	b.recent[bucket] = append(b.recent[bucket], entry)
	if len(b.recent[bucket]) < b.chunkLen() {
		return nil
	}
	chunk := b.recent[bucket]
	b.chunks[bucket], b.recent[bucket] = append(b.chunks[bucket], b.tape.Len()), chunk[:0]
	return b.tape.Add(chunk...)
}

// Each visits a bucket's entries in the order added.
func (b *Buckets[T]) Each(bucket uint8, visit func(*T)) error {
	var chunk []T
	for _, at := range b.chunks[bucket] {
		if chunk == nil {
			chunk = make([]T, b.chunkLen())
		}
		if err := b.tape.Get(chunk, at); err != nil {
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
func (b *Buckets[T]) Close() { b.tape.Close() }
