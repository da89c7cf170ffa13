package keytable

import (
	"bytes"
	"cmp"
	"math"
	"slices"
)

const (
	hotCount = 10
	ballots  = 1 << 14
)

// A HotKey is one of the keys with the most records.
type HotKey struct {
	Key     []byte
	Records int64 // a lower bound if the table is not exact
}

// Hot returns the keys with the most records, most first.
func (t *Table[V]) Hot() []HotKey { return t.hot.top }

type hotKeys struct {
	top   []HotKey
	least int64 // the records that it takes to enter top

	// Keys outside the sample are counted by Misra and Gries's method. A count
	// falls short by at most a fifth of the records that share its ballot.
	votes [ballots][4]candidate
}

type candidate struct {
	sum   uint64
	votes int64
}

func (h *hotKeys) offer(key []byte, records int64) {
	offered := HotKey{key, records}
	if records < h.least || len(h.top) == hotCount && hotter(offered, h.top[hotCount-1]) >= 0 {
		return
	}
	i := slices.IndexFunc(h.top, func(k HotKey) bool { return bytes.Equal(k.Key, key) })
	if i < 0 {
		h.top = append(h.top[:min(len(h.top), hotCount-1)], HotKey{Key: bytes.Clone(key)})
		i = len(h.top) - 1
	}
	h.top[i].Records = max(h.top[i].Records, records)
	for ; i > 0 && hotter(h.top[i], h.top[i-1]) < 0; i-- {
		h.top[i], h.top[i-1] = h.top[i-1], h.top[i]
	}
	if len(h.top) == hotCount {
		h.least = h.top[hotCount-1].Records
	}
}

func hotter(a, b HotKey) int {
	if byRecords := cmp.Compare(b.Records, a.Records); byRecords != 0 {
		return byRecords
	}
	return bytes.Compare(a.Key, b.Key)
}

func (h *hotKeys) ballot(sum uint64) *[4]candidate { return &h.votes[home(sum, ballots)] }

// vote returns a lower bound on the key's records so far.
func (h *hotKeys) vote(sum uint64, records int64) int64 {
	ballot := h.ballot(sum)
	weakest := int64(math.MaxInt64) // its votes and then its index, so that finding it takes no branch
	for i := range ballot {
		c := &ballot[i]
		if c.sum == sum {
			c.votes += records
			return c.votes
		}
		weakest = min(weakest, min(c.votes, math.MaxInt64>>2)<<2|int64(i))
	}
	cancelled := min(records, weakest>>2)
	for i := range ballot {
		ballot[i].votes -= cancelled
	}
	if records > cancelled {
		ballot[weakest&3] = candidate{sum, records - cancelled}
	}
	return records
}
