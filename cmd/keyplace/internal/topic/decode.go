package topic

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"iter"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The layout of a record batch, from "Message Format" in Kafka's documentation.
const (
	lengthEnd   = 12 // a batch's length counts from here
	magicAt     = 16
	checkedFrom = 21 // the checksum covers the rest
	headerSize  = 61

	codecBits        = 0x07
	appendTimeBit    = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	decompressor = kgo.DefaultDecompressor()
	errCorrupt   = errors.New("the record batch is corrupt")
)

// A Record points into the response that it came in.
type Record struct {
	Key, Value []byte // nil is null
	Offset     int64
	Timestamp  int64 // Unix milliseconds, or -1
	Partition  int
	Codec      kgo.CompressionCodecType

	headerCount int32
	headers     []byte // still encoded
}

// Size returns the bytes of the key, value and headers.
func (r *Record) Size() int { return len(r.Key) + len(r.Value) + len(r.headers) }

// Headers yields each header's name and value, in order.
func (r *Record) Headers() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		in := kbin.Reader{Src: r.headers}
		for i := int32(0); i < r.headerCount && in.Ok(); i++ {
			if !yield(in.VarintBytes(), in.VarintBytes()) {
				return
			}
		}
	}
}

// readBatches moves the cursor over the batches in data, and reports whether
// one of them was whole. A broker may cut the last one short.
func readBatches(data []byte, aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction, c *Cursor, visit func(*Record) bool) (whole bool, err error) {
	abortedFrom := map[int64][]int64{} // by producer, where its aborted transactions begin
	for _, a := range aborted {
		abortedFrom[a.ProducerID] = append(abortedFrom[a.ProducerID], a.FirstOffset)
	}
	for _, offsets := range abortedFrom {
		slices.Sort(offsets)
	}
	for len(data) > magicAt && !c.Done() {
		if data[magicAt] != 2 {
			return whole, errors.New("the records have a format from before Kafka 0.11")
		}
		size := lengthEnd + int64(binary.BigEndian.Uint32(data[lengthEnd-4:]))
		if c.batchSize = max(c.batchSize, int32(min(size, fetchBytes))); size > int64(len(data)) {
			break
		}
		var batch kmsg.RecordBatch
		if size < headerSize || batch.ReadFrom(data[:size]) != nil || uint32(batch.CRC) != crc32.Checksum(data[checkedFrom:size], castagnoli) {
			return whole, errCorrupt
		}
		data = data[size:]

		starts := abortedFrom[batch.ProducerID]
		isAborted := batch.Attributes&transactionalBit != 0 && len(starts) > 0 && starts[0] <= batch.FirstOffset
		isControl, after := batch.Attributes&controlBit != 0, batch.FirstOffset+int64(batch.LastOffsetDelta)+1
		if isAborted && isControl { // the marker that ends it
			abortedFrom[batch.ProducerID] = starts[1:]
		}
		if after <= c.Next {
			continue
		}
		whole = true
		if !isAborted && !isControl {
			if finished, err := readRecords(&batch, c, visit); !finished {
				return whole, err
			}
		}
		c.Next = min(after, c.End)
	}
	return whole, nil
}

func readRecords(batch *kmsg.RecordBatch, c *Cursor, visit func(*Record) bool) (finished bool, err error) {
	r := Record{Partition: c.Partition, Codec: kgo.CompressionCodecType(batch.Attributes & codecBits)}
	data := batch.Records
	if r.Codec != kgo.CodecNone && batch.NumRecords > 0 {
		if data, err = decompressor.Decompress(data, r.Codec); err != nil {
			return false, err
		}
	}
	records := kbin.Reader{Src: data}
	for range batch.NumRecords {
		in := kbin.Reader{Src: records.VarintBytes()}
		in.Int8() // attributes, unused
		r.Timestamp, r.Offset = batch.FirstTimestamp+in.Varlong(), batch.FirstOffset+int64(in.Varint())
		r.Key, r.Value = in.VarintBytes(), in.VarintBytes()
		r.headerCount, r.headers = in.Varint(), in.Src
		if batch.Attributes&appendTimeBit != 0 {
			r.Timestamp = batch.MaxTimestamp
		}
		switch {
		case !in.Ok():
			return false, errCorrupt
		case r.Offset >= c.End:
			return true, nil
		case r.Offset >= c.Next && !visit(&r):
			c.Next = r.Offset
			return false, nil
		}
	}
	return true, nil
}
