package spill

import (
	"bytes"
	"testing"
)

func TestAStoreReusesItsSpace(t *testing.T) {
	var s Store
	defer s.Close()
	for round := range 10 {
		short, long := []byte{byte(round)}, bytes.Repeat([]byte{1, 2, byte(round)}, chunkBytes)
		first, firstErr := s.Put(long)
		second, secondErr := s.Put(short)
		gotLong, _ := s.Take(first, nil)
		gotShort, _ := s.Take(second, nil)
		if firstErr != nil || secondErr != nil || !bytes.Equal(gotLong, long) || !bytes.Equal(gotShort, short) {
			t.Fatalf("round %d: got %d and %d bytes, %v, %v", round, len(gotLong), len(gotShort), firstErr, secondErr)
		}
	}
	if s.size != 4*chunkBytes {
		t.Errorf("the file grew to %d bytes", s.size)
	}
}

func TestAReaderSavesItsHead(t *testing.T) {
	var tape Tape[int64]
	defer tape.Close()
	const entries = chunkBytes/8 + 10 // some in the file, and some not yet
	for i := range int64(entries) {
		if err := tape.Add(i); err != nil {
			t.Fatal(err)
		}
	}
	for _, sign := range []int64{1, -1} {
		readers, err := tape.Readers([]int64{0, entries}, 1000)
		for i, r := int64(0), readers[0]; i < entries && err == nil; i++ {
			if *r.Head != sign*i {
				t.Fatalf("entry %d is %d", i, *r.Head)
			}
			*r.Head = -i
			if err = r.Save(); err == nil {
				err = r.Advance()
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
