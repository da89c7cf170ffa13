package migrate

import (
	"bytes"
	"encoding/hex"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// originHeader ends each copied record's headers, as topic:partition:offset.
// Those of earlier migrations stay before it, like any other header.
const originHeader = "keyplace.origin"

// A Mark tells the copies of one topic's records from all others. It is the start
// of the topic's id, with which their origin headers begin.
type Mark []byte

// MarkOf returns nil, which no record has, for a topic that does not exist.
func MarkOf(t *topic.Topic) Mark {
	if t == nil {
		return nil
	}
	return append(hex.AppendEncode(nil, t.ID[:4]), ':')
}

// AppendHeader appends the origin header for a copy of r. If the target will
// overwrite the timestamp, the header keeps that too.
func (m Mark) AppendHeader(dst record.Headers, r *record.Record, withTimestamp bool) record.Headers {
	value := strconv.AppendInt(append(make([]byte, 0, 64), m...), int64(r.Partition), 10)
	value = strconv.AppendInt(append(value, ':'), r.Offset, 10)
	if withTimestamp {
		value = strconv.AppendInt(append(value, ':'), r.Timestamp, 10)
	}
	return dst.Append(originHeader, value)
}

// An Original is a source record, as the origin header of its copy tells of it.
type Original struct {
	ordering.Origin
	Timestamp int64
}

// Read reports false unless r is a copy of a record of the marked topic.
func (m Mark) Read(r *record.Record) (original Original, isCopy bool) {
	var name, value []byte
	for n, v := range r.Headers.All {
		name, value = n, v // only the last counts
	}
	numbers, marked := bytes.CutPrefix(value, m)
	if m == nil || !marked || string(name) != originHeader {
		return original, false
	}
	partitionText, numbers, _ := bytes.Cut(numbers, []byte(":"))
	offsetText, timestampText, hasTimestamp := bytes.Cut(numbers, []byte(":"))
	partition, partitionErr := strconv.ParseUint(string(partitionText), 10, 31)
	offset, offsetErr := strconv.ParseUint(string(offsetText), 10, 63)
	original = Original{ordering.Origin{Partition: int(partition), Offset: int64(offset)}, r.Timestamp}
	var timestampErr error
	if hasTimestamp {
		original.Timestamp, timestampErr = strconv.ParseInt(string(timestampText), 10, 64)
	}
	return original, partitionErr == nil && offsetErr == nil && timestampErr == nil && partition < record.MaxPartitions
}

// StampOf returns the stamp of an original.
func StampOf(r *record.Record) ordering.Stamp {
	_, all := digests(r, r.Timestamp)
	return ordering.Stamp{Timestamp: r.Timestamp, Digest: all, Partition: r.Partition}
}

// DirectStamp returns the stamp of a record that was written straight to the target.
func DirectStamp(r *record.Record) ordering.Stamp {
	stamp := StampOf(r)
	stamp.Partition = ordering.Direct
	return stamp
}

// Stamp returns what a faithful copy r has in common with its original.
func (c Original) Stamp(r *record.Record) ordering.Stamp {
	beforeOrigin, _ := digests(r, c.Timestamp)
	return ordering.Stamp{Timestamp: c.Timestamp, Digest: beforeOrigin, Partition: c.Partition}
}

// digests stand for a record's timestamp, value and headers: without the last header, and with it.
func digests(r *record.Record, timestamp int64) (beforeLast, all uint64) {
	add := func(sum uint64, field []byte) uint64 {
		if field == nil {
			sum = ^sum
		}
		return xxh3.HashSeed(field, sum)
	}
	all = add(uint64(timestamp), r.Value)
	beforeLast = all
	for name, value := range r.Headers.All {
		beforeLast, all = all, add(add(all, name), value)
	}
	return beforeLast, all
}
