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

	"github.com/keyplace/keyplace/record"
)

// recordOverhead is the most that a record's length, attributes and deltas can take.
const recordOverhead = 5 + 1 + 10 + 5

// A Body is a record's key, value and headers as they are in a batch.
type Body []byte

// AppendBody encodes r, with some more headers after its own.
func AppendBody(dst []byte, r *record.Record, more record.Headers, moreCount int32) Body {
	count := moreCount
	for range r.Headers.All {
		count++
	}
	dst = kbin.AppendVarintBytes(kbin.AppendVarintBytes(dst, r.Key), r.Value)
	return append(append(kbin.AppendVarint(dst, count), r.Headers...), more...)
}

// A Batch is records that a broker appends all together or not at all.
type Batch struct {
	data          []byte // room for the header, then the records
	count         int32
	bound         int // a size that it stays under in any order of its records
	first, newest int64
	codec         uint8
}

// Len returns the number of records.
func (b *Batch) Len() int64 { return int64(b.count) }

// Reset empties the batch, and keeps up to keep bytes of its memory.
func (b *Batch) Reset(keep int) {
	if cap(b.data) > keep {
		b.data = nil
	}
	*b = Batch{data: b.data[:0]}
}

// Fits reports whether Add would leave the batch within limit, or it is empty.
func (b *Batch) Fits(body Body, limit int) bool {
	return b.count == 0 || headerSize+b.bound+len(body)+recordOverhead <= limit
}

// Add appends a record. The batch is compressed as its records were.
func (b *Batch) Add(body Body, timestamp int64, codec uint8) {
	if b.count == 0 {
		b.data, b.first, b.newest = append(b.data, make([]byte, headerSize)...), timestamp, timestamp
	}
	delta := timestamp - b.first
	length := 1 + kbin.VarlongLen(delta) + kbin.VarintLen(b.count) + len(body)
	data := append(kbin.AppendVarint(b.data, int32(length)), 0)
	data = kbin.AppendVarint(kbin.AppendVarlong(data, delta), b.count)
	data = append(data, body...)
	b.data, b.count, b.bound = data, b.count+1, b.bound+len(body)+recordOverhead
	b.newest, b.codec = max(b.newest, timestamp), max(b.codec, codec)
}

// Records yields the batch's records, with their indexes as offsets.
func (b *Batch) Records(yield func(*record.Record) bool) {
	if b.count == 0 {
		return
	}
	more := true
	batch := kmsg.RecordBatch{FirstTimestamp: b.first, NumRecords: b.count, Records: b.data[headerSize:]}
	_, _ = readRecords(&batch, nil, &Cursor{End: b.Len()}, func(r *record.Record, _ *BatchHeader) { // Add wrote them, so they decode
		r.Codec = b.codec
		more = more && yield(r)
	})
}

var compressors = sync.OnceValue(func() (byCodec [kgo.CodecZstd + 1]kgo.Compressor) {
	for i, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		byCodec[i+1], _ = kgo.DefaultCompressor(codec) // it fails only on an unknown codec
	}
	return byCodec
})

// Seal returns the batch as it goes on the wire, which is valid until the batch changes.
func (b *Batch) Seal(producer Producer, sequence int64) []byte {
	sealed, codec := b.data, kgo.CodecNone
	if b.codec != 0 {
		smaller, used := compressors()[b.codec].Compress(new(bytes.Buffer), b.data[headerSize:])
		if smaller != nil && len(smaller) < len(b.data)-headerSize {
			sealed, codec = append(make([]byte, headerSize, headerSize+len(smaller)), smaller...), used
		}
	}
	header := kmsg.RecordBatch{
		Length: int32(len(sealed) - lengthEnd), PartitionLeaderEpoch: -1, Magic: 2, Attributes: int16(codec),
		LastOffsetDelta: b.count - 1, FirstTimestamp: b.first, MaxTimestamp: b.newest,
		ProducerID: producer.ID, ProducerEpoch: producer.Epoch, FirstSequence: int32(sequence & math.MaxInt32), NumRecords: b.count,
	}
	if producer == NoProducer {
		header.FirstSequence = -1
	}
	header.AppendTo(sealed[:0])
	binary.BigEndian.PutUint32(sealed[checkedFrom-4:], crc32.Checksum(sealed[checkedFrom:], castagnoli))
	return sealed
}
