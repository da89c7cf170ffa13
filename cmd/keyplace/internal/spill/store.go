package spill

import (
	"slices"
	"sync"
)

// A Store holds byte strings until they are taken back, and then reuses their
// space. The zero value is ready, and safe for concurrent use.
type Store struct {
	mu   sync.Mutex
	file tempFile
	size int64
	free []int64 // the offsets of blocks that are not in use
}

// A Ticket stands for what was put in a Store.
type Ticket struct {
	blocks []int64
	length int
}

// Put stores a copy of data.
func (s *Store) Put(data []byte) (Ticket, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ticket := Ticket{length: len(data)}
	for part := range slices.Chunk(data, chunkBytes) {
		if len(s.free) == 0 {
			s.free, s.size = append(s.free, s.size), s.size+chunkBytes
		}
		block := s.free[len(s.free)-1]
		s.free, ticket.blocks = s.free[:len(s.free)-1], append(ticket.blocks, block)
		if err := s.file.writeAt(part, block); err != nil {
			return ticket, err
		}
	}
	return ticket, nil
}

// Take returns what the ticket stands for, in buffer if it fits. It works once.
func (s *Store) Take(ticket Ticket, buffer []byte) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	data := slices.Grow(buffer[:0], ticket.length)[:ticket.length]
	for i, block := range ticket.blocks {
		if err := s.file.readAt(data[i*chunkBytes:min((i+1)*chunkBytes, len(data))], block); err != nil {
			return nil, err
		}
	}
	s.free = append(s.free, ticket.blocks...)
	return data, nil
}

// Close frees the file.
func (s *Store) Close() { s.file.close() }
