package topic

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// recordOverhead is the most that a record's lengths and deltas can take.
const recordOverhead = 5 + 1 + 10 + 5 + 5 + 5 + 5 + 2*5

// A Batch is records that a broker appends all together or not at all.
type Batch struct {
	data          []byte // room for the header, then the records
	count         int32
	bound         int // a size that it stays under in any order of its records
	first, newest int64
	codec         kgo.CompressionCodecType
}

// Len returns the number of records.
func (b *Batch) Len() int64 { return int64(b.count) }

// Size returns the bytes that it holds.
func (b *Batch) Size() int { return len(b.data) }

// Reset empties the batch, and keeps up to keep bytes of its memory.
func (b *Batch) Reset(keep int) {
	if cap(b.data) > keep {
		b.data = nil
	}
	*b = Batch{data: b.data[:0]}
}

// Fits reports whether Add would leave the batch within limit, or it is empty.
func (b *Batch) Fits(r *Record, name string, value []byte, limit int) bool {
	return b.count == 0 || headerSize+b.bound+r.Size()+len(name)+len(value)+recordOverhead <= limit
}

// Add appends r with one more header, or with none if name is "". The batch is
// compressed as its records were.
func (b *Batch) Add(r *Record, name string, value []byte) {
	if b.count == 0 {
		b.data, b.first, b.newest = append(b.data, make([]byte, headerSize)...), r.Timestamp, r.Timestamp
	}
	varBytesLen := func(n int) int { return kbin.VarintLen(int32(n)) + n }
	delta, headers, extra := r.Timestamp-b.first, r.headerCount, 0
	if name != "" {
		headers, extra = headers+1, varBytesLen(len(name))+varBytesLen(len(value))
	}
	length := 1 + kbin.VarlongLen(delta) + kbin.VarintLen(b.count) + varBytesLen(len(r.Key)) + varBytesLen(len(r.Value)) +
		kbin.VarintLen(headers) + len(r.headers) + extra

	data := append(kbin.AppendVarint(b.data, int32(length)), 0)
	data = kbin.AppendVarint(kbin.AppendVarlong(data, delta), b.count)
	data = kbin.AppendVarintBytes(kbin.AppendVarintBytes(data, r.Key), r.Value)
	if data = append(kbin.AppendVarint(data, headers), r.headers...); name != "" {
		data = kbin.AppendVarintBytes(kbin.AppendVarintString(data, name), value)
	}
	b.data, b.count, b.bound = data, b.count+1, b.bound+r.Size()+len(name)+len(value)+recordOverhead
	b.newest, b.codec = max(b.newest, r.Timestamp), max(b.codec, r.Codec)
}

var compressors = sync.OnceValue(func() (byCodec [kgo.CodecZstd + 1]kgo.Compressor) {
	for i, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		byCodec[i+1], _ = kgo.DefaultCompressor(codec) // it fails only on an unknown codec
	}
	return byCodec
})

// seal returns the batch as it goes on the wire.
func (b *Batch) seal(producerID, sequence int64) []byte {
	sealed, codec := b.data, kgo.CodecNone
	if b.codec != kgo.CodecNone {
		if smaller, used := compressors()[b.codec].Compress(new(bytes.Buffer), b.data[headerSize:]); smaller != nil && len(smaller) < len(b.data)-headerSize {
			sealed, codec = append(make([]byte, headerSize, headerSize+len(smaller)), smaller...), used
		}
	}
	header := kmsg.RecordBatch{
		Length: int32(len(sealed) - lengthEnd), PartitionLeaderEpoch: -1, Magic: 2, Attributes: int16(codec),
		LastOffsetDelta: b.count - 1, FirstTimestamp: b.first, MaxTimestamp: b.newest,
		ProducerID: producerID, FirstSequence: int32(sequence & math.MaxInt32), NumRecords: b.count,
	}
	if producerID == NoProducer {
		header.ProducerEpoch, header.FirstSequence = -1, -1
	}
	header.AppendTo(sealed[:0])
	binary.BigEndian.PutUint32(sealed[checkedFrom-4:], crc32.Checksum(sealed[checkedFrom:], castagnoli))
	return sealed
}
