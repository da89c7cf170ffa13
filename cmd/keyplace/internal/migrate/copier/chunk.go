package copier

import (
	"encoding/binary"
	"sync"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/record"
)

// A chunk is some of one source partition's records, encoded for the target.
// Each is a fixed header and then its body. It has no pointers, so it can go to a file.
type chunk []byte

const queuedHeaderBytes = 8 + 8 + 4 + 4 + 2 + 1 + 1

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// A queued record is one of a chunk.
type queued struct {
	offset, timestamp int64
	payload           int64 // the bytes of its key and value
	target            int
	codec             uint8
	tombstone         bool
	body              topic.Body
}

func (c chunk) append(r *record.Record, origin record.Headers, target int) chunk {
	start := len(c)
	c = chunk(topic.AppendBody(append(c, make([]byte, queuedHeaderBytes)...), r, origin, 1))
	header := c[start : start+queuedHeaderBytes]
	binary.LittleEndian.PutUint64(header, uint64(r.Offset))
	binary.LittleEndian.PutUint64(header[8:], uint64(r.Timestamp))
	binary.LittleEndian.PutUint32(header[16:], uint32(len(c)-start))
	binary.LittleEndian.PutUint32(header[20:], uint32(r.Bytes))
	binary.LittleEndian.PutUint16(header[24:], uint16(target))
	header[26] = r.Codec
	if r.Tombstone {
		header[27] = 1
	}
	return c
}

// cut reads the first record, and returns the rest.
func (c chunk) cut(first *queued) chunk {
	header := c[:queuedHeaderBytes]
	end := binary.LittleEndian.Uint32(header[16:])
	first.offset, first.timestamp = int64(binary.LittleEndian.Uint64(header)), int64(binary.LittleEndian.Uint64(header[8:]))
	first.payload, first.target = int64(binary.LittleEndian.Uint32(header[20:])), int(binary.LittleEndian.Uint16(header[24:]))
	first.codec, first.tombstone, first.body = header[26], header[27] == 1, topic.Body(c[queuedHeaderBytes:end])
	return c[end:]
}
