package rekey

import (
	"math"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/spill"
	"github.com/keyplace/keyplace/internal/keytable"
)

// Collisions finds different keys that are rewritten alike. That can happen only
// once some key has been narrowed, and then any key of the source may be the other.
// An Origin tells the caller which record a key is from, and holds no pointers.
type Collisions[Origin any] struct {
	keys spill.Buckets[newKey[Origin]]
}

type newKey[Origin any] struct {
	key, was uint64
	origin   Origin
}

// NewCollisions needs a file once it has used about that much memory.
func NewCollisions[Origin any](memory int) *Collisions[Origin] {
	return &Collisions[Origin]{spill.Buckets[newKey[Origin]]{Memory: memory}}
}

// Add takes a key as it was rewritten.
func (c *Collisions[Origin]) Add(key []byte, r Rewritten, origin Origin) error {
	f := keytable.Of(key)
	return c.keys.Add(f.Shard(), newKey[Origin]{f.Rank(), r.Was, origin})
}

// Each visits once every key that would become the same as an earlier one, until visit fails.
func (c *Collisions[Origin]) Each(visit func(earlier, later Origin) error) (failure error) {
	firsts, visited := map[uint64]newKey[Origin]{}, map[[2]uint64]bool{}
	for bucket := 0; bucket <= math.MaxUint8 && failure == nil; bucket++ {
		clear(firsts)
		clear(visited)
		err := c.keys.Each(uint8(bucket), func(k *newKey[Origin]) {
			if first, known := firsts[k.key]; !known {
				firsts[k.key] = *k
			} else if first.was != k.was && !visited[[2]uint64{k.key, k.was}] && failure == nil {
				visited[[2]uint64{k.key, k.was}] = true
				failure = visit(first.origin, k.origin)
			}
		})
		if err != nil {
			return err
		}
	}
	return failure
}

// Close frees the file.
func (c *Collisions[Origin]) Close() { c.keys.Close() }
