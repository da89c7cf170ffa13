package spill

import "testing"

func TestBucketsKeepOrderAcrossChunks(t *testing.T) {
	const entries = 100_001
	b := Buckets[[3]int]{Memory: 1 << 20}
	defer b.Close()
	for i := range entries {
		if err := b.Add(uint8(i%3), [3]int{i, 0, -i}); err != nil {
			t.Fatal(err)
		}
	}
	for bucket := range 3 {
		next := bucket
		err := b.Each(uint8(bucket), func(entry *[3]int) {
			if *entry != [3]int{next, 0, -next} {
				t.Fatalf("got %v, want %d", *entry, next)
			}
			next += 3
		})
		if err != nil || next < entries {
			t.Errorf("bucket %d ended at %d: %v", bucket, next, err)
		}
	}
}
