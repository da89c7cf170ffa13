package core_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/keyplace/keyplace/core"
)

func TestPartitionHashesAgreesWithPartitionHash(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	hashes := []int32{0, 1, -1, math.MinInt32, math.MinInt32 + 1, math.MaxInt32}
	for range 200 {
		hashes = append(hashes, int32(random.Uint32()))
	}
	partitions := make([]int32, len(hashes))
	for _, info := range core.Catalog() {
		for _, n := range []int{0, 1, 2, 12, 37, 65_537, 1 + random.IntN(math.MaxInt32), math.MaxInt32} {
			for _, scheme := range []core.Scheme{core.MustParse(info.Name), core.MustParse(info.Name).At(7)} {
				err := scheme.PartitionHashes(partitions, hashes, n)
				for i, hash := range hashes {
					want, wantErr := scheme.PartitionHash(hash, n)
					if (err == nil) != (wantErr == nil) || err == nil && int(partitions[i]) != want {
						t.Fatalf("%s, hash %d, %d partitions: got %d, %v, want %d, %v", scheme, hash, n, partitions[i], err, want, wantErr)
					}
				}
			}
		}
	}
}

func TestHashKeysAgreesWithHash(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	keys, hashes := make([][]byte, 203), make([]int32, 203)
	for i := range keys {
		for range random.IntN(12) {
			keys[i] = append(keys[i], byte(random.Uint32()))
		}
	}
	for _, info := range core.Catalog() {
		scheme := core.MustParse(info.Name)
		if done := scheme.HashKeys(hashes, keys); done != (len(info.Types) == 0) {
			t.Errorf("%s: got %v", scheme, done)
		} else if !done {
			continue
		}
		for i, key := range keys {
			if want, err := scheme.Hash(key); hashes[i] != want && !errors.Is(err, core.ErrKeyless) {
				t.Errorf("%s, key %q: got %d, want %d, %v", scheme, key, hashes[i], want, err)
			}
		}
	}
	if core.MustParse("java/windowed").HashKeys(hashes, keys) {
		t.Error("a scheme with a part hashed whole keys")
	}
}

func TestReadsHeaders(t *testing.T) {
	avro := core.Encoding{Name: "avro", NewDecoder: func(string, []core.Column) (core.Decoder, error) { return nil, nil }}
	for notation, want := range map[string]bool{
		"java": false, "java/before(header)": false, "spark/json:id int": false,
		"java/header(a)/before(/)": true, "java/windowed/unframed": true, "spark/avro:id int": true,
	} {
		if got := core.MustParse(notation, avro).ReadsHeaders(); got != want {
			t.Errorf("%s: got %v", notation, got)
		}
	}
}
