package migrate

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// originHeader ends each copied record's headers, as source:partition:offset.
// Those of earlier migrations stay before it, like any other header.
const originHeader = "keyplace.origin"

// An originMark starts the header's value: the start of the source's topic id.
type originMark []byte

func newOriginMark(sourceID [16]byte) originMark {
	return append(hex.AppendEncode(nil, sourceID[:4]), ':')
}

func (m originMark) append(dst []byte, r *topic.Record) []byte {
	dst = strconv.AppendInt(append(dst, m...), int64(r.Partition), 10)
	return strconv.AppendInt(append(dst, ':'), r.Offset, 10)
}

// An origin is a record's place in the source.
type origin struct {
	partition int
	offset    int64
}

func (o origin) compare(other origin) int {
	if o.partition != other.partition {
		return cmp.Compare(o.partition, other.partition)
	}
	return cmp.Compare(o.offset, other.offset)
}

// originOf reports false for a target record that no copy of the source wrote.
func (m *migration) originOf(r *topic.Record) (origin, bool) {
	var name, value []byte
	for name, value = range r.Headers() {
		continue
	}
	place, marked := bytes.CutPrefix(value, m.mark)
	before, after, _ := bytes.Cut(place, []byte(":"))
	if !marked || string(name) != originHeader {
		return origin{}, false
	}
	partition, partitionErr := strconv.ParseUint(string(before), 10, 31)
	offset, offsetErr := strconv.ParseUint(string(after), 10, 63)
	return origin{int(partition), int64(offset)}, partitionErr == nil && offsetErr == nil && int(partition) < m.source.Partitions
}

// digest stands for a record's value, timestamp and headers. For a copy it
// leaves out the last header, so that the two are equal.
func digest(r *topic.Record, isCopy bool) uint64 {
	add := func(sum uint64, field []byte) uint64 {
		if field == nil {
			sum = ^sum
		}
		return xxh3.HashSeed(field, sum)
	}
	sum := add(uint64(r.Timestamp), r.Value)
	beforeLast := sum
	for name, value := range r.Headers() {
		beforeLast, sum = sum, add(add(sum, name), value)
	}
	if isCopy {
		return beforeLast
	}
	return sum
}
