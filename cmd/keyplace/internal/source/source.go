// Package source streams records from a topic, a dump or a list of keys.
package source

import (
	"context"
	"fmt"

	"github.com/keyplace/keyplace/plan"
)

// Unknown stands for a number that the source does not give.
const Unknown = plan.Unknown

// MaxPartitions is the most partitions that a source may have.
const MaxPartitions = plan.MaxPartitions

// A Record is one record, or with Count above 1 a group that shares a key.
type Record struct {
	Key       []byte // nil is null
	Partition int
	Count     int64
	Bytes     int64 // keys and values, of the whole group
	Timestamp int64 // Unix milliseconds
	Tombstone bool
}

// A Sink takes a batch, and may not keep it or its keys. Each partition's
// records come in order.
type Sink func([]Record) error

// A Source can be read once.
type Source struct {
	Info
	Read func(context.Context, Sink) error
}

// Info is what is known of a source before it is read.
type Info struct {
	Name          string `json:"name"`
	Topic         bool   `json:"topic"`
	Synthetic     bool   `json:"synthetic,omitempty"`
	Partitions    int    `json:"partitions,omitempty"`
	CleanupPolicy string `json:"cleanup_policy,omitempty"`
	Sample        string `json:"sample,omitempty"` // which part was read, if not all
	Held          []int  `json:"held_by_open_transaction,omitempty"`
}

// Progress is told how much has been read of a total, which may be Unknown.
type Progress func(done, total int64)

// Synthetic returns keys that every scheme for text or integers can read.
func Synthetic() Source {
	const keys = 200_000
	return Source{Info{Name: "synthetic keys", Synthetic: true}, func(_ context.Context, sink Sink) error {
		records := make([]Record, keys)
		for i := range records {
			// Multiplying by an odd number scatters the ids, and keeps them distinct.
			records[i] = keyOnly(fmt.Append(nil, uint32(i)*2654435761%(1<<31)))
		}
		return sink(records)
	}}
}

func keyOnly(key []byte) Record {
	return Record{Key: key, Partition: Unknown, Count: 1, Bytes: Unknown, Timestamp: Unknown}
}
