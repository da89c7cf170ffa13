// Package source streams records from a topic, a dump or a list of keys.
package source

import (
	"cmp"
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/keyplace/keyplace/record"
)

// A Sink takes a batch, and may not keep it or its keys. Each partition's
// records come in order.
type Sink func([]record.Record) error

// A Source can be read once.
type Source struct {
	Info
	Read func(context.Context, Sink) error

	// Deleted returns, once Read has, how many offsets retention deleted before
	// the read reached them. It is nil where that cannot happen, as for a file.
	Deleted func() int64
	// LostKeys is the same for the rows of a dump that were left out for lack of their keys.
	LostKeys func() int64
}

// ReadAll reads the source, and returns what is then known of it.
func (s Source) ReadAll(ctx context.Context, sink Sink) (Info, error) {
	info := s.Info
	if err := s.Read(ctx, sink); err != nil {
		return info, err
	}
	if s.Deleted != nil {
		info.DeletedOffsets = s.Deleted()
	}
	if info.DeletedOffsets > 0 {
		info.Sample = fmt.Sprintf("%s, except %s offsets that retention deleted during the read", cmp.Or(info.Sample, "all records"), humanize.Comma(info.DeletedOffsets))
	}
	if s.LostKeys != nil && s.LostKeys() > 0 {
		info.Sample = fmt.Sprintf("%s, except %s whose key the dump could not read", cmp.Or(info.Sample, "all records"), humanize.Comma(s.LostKeys()))
	}
	return info, nil
}

// Info describes a source.
type Info struct {
	Name           string `json:"name"`
	Topic          bool   `json:"topic"`
	Synthetic      bool   `json:"synthetic,omitempty"`
	Partitions     int    `json:"partitions,omitempty"`
	CleanupPolicy  string `json:"cleanup_policy,omitempty"`
	Sample         string `json:"sample,omitempty"`              // which part was read, if not all
	DeletedOffsets int64  `json:"deleted_during_read,omitempty"` // set by ReadAll
	Held           []int  `json:"held_by_open_transaction,omitempty"`

	// Offsets counts each partition's, if only the newest are read: as many records
	// from each would always look even.
	Offsets  []int64           `json:"-"`
	Settings map[string]string `json:"-"` // a topic's, by Kafka's names; empty if the broker does not tell
}

// Progress is told how much has been read of a total, which may be record.Unknown.
type Progress func(done, total int64)

// Synthetic returns keys that every scheme for text or integers can read.
func Synthetic() Source {
	const keys = 200_000
	return Source{Info: Info{Name: "synthetic keys", Synthetic: true}, Read: func(_ context.Context, sink Sink) error {
		records := make([]record.Record, keys)
		for i := range records {
			// Multiplying by an odd number scatters the ids, and keeps them distinct.
			records[i] = keyOnly(fmt.Append(nil, uint32(i)*2654435761%(1<<31)))
		}
		return sink(records)
	}}
}

func keyOnly(key []byte) record.Record {
	return record.Record{Key: key, Partition: record.Unknown, Count: 1, Bytes: record.Unknown, Timestamp: record.Unknown}
}
