package plan

import (
	"bytes"

	"github.com/keyplace/keyplace/core"
)

// A RoutingKey stands for records that a scheme hashes alike, so that they share a
// partition at any count.
type RoutingKey struct {
	// Key is what is hashed: a whole key, or its part. If the scheme hashes decoded
	// columns, it is one of the keys that hold them, and IsExample is set.
	Key       []byte
	IsExample bool
	Records   int64 // a lower bound, which is close if it is a large share
}

// hottest finds the hash with the most records, by a majority vote in each of many buckets.
type hottest struct {
	buckets [1 << 12]struct {
		hash           int32
		votes, records int64 // since the hash took the bucket
	}
	hash int32
	top  RoutingKey
}

func (h *hottest) add(b *batch, to *placed, scheme core.Scheme, keys *keyColumn) {
	for i, hash := range to.hashes {
		if to.partitions[0][i] < 0 {
			continue
		}
		records, bucket := b.rows[i].count, &h.buckets[uint32(hash)*0x9e3779b1>>20]
		switch {
		case bucket.hash == hash:
			bucket.votes += records
			bucket.records += records
		case bucket.votes >= records:
			bucket.votes -= records
			continue
		default:
			bucket.hash, bucket.votes, bucket.records = hash, records-bucket.votes, records
		}
		if bucket.records <= h.top.Records {
			continue
		}
		if hash != h.hash || h.top.Records == 0 {
			h.hash, h.top = hash, routingKeyOf(scheme, &Record{Key: keys.key(i), Headers: keys.headersOf(i)})
		}
		h.top.Records = bucket.records
	}
}

func routingKeyOf(scheme core.Scheme, r *Record) RoutingKey {
	part, err := scheme.AppendRoutingKey([]byte{}, r.Key, r)
	switch {
	case r.Key == nil && len(part) == 0:
		return RoutingKey{}
	case err == nil && (bytes.Contains(r.Key, part) || bytes.Contains(r.Headers, part)): // decoded columns are in neither
		return RoutingKey{Key: part}
	}
	return RoutingKey{Key: bytes.Clone(r.Key), IsExample: true}
}

func hashesWholeKey(scheme core.Scheme) bool {
	const key = "key"
	hashed, err := scheme.AppendRoutingKey(nil, []byte(key), nil)
	return err == nil && string(hashed) == key && scheme.Parts() == nil
}
