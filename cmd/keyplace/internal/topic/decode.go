package topic

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/record"
)

// kgo.ProcessFetchPartition would do this too, but it allocates each record and takes
// 140 ns for one against 30 (BenchmarkDecode), which would about double the processor
// time of an audit. Nor does it tell a record's batch, or which offsets have no record.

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

// A BatchHeader is what a record's batch says of it.
type BatchHeader struct {
	FirstOffset   int64
	ProducerID    int64
	Transactional bool
	Control       bool // the record is the marker that ends a transaction: see Commits
}

// Commits reports whether a transaction's marker commits it, or else aborts it.
func Commits(marker *record.Record) bool { return len(marker.Key) >= 4 && marker.Key[3] == 1 }

// readBatches moves the cursor over the batches in data. A broker may cut the last one short.
func readBatches(data []byte, aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction, withMarkers bool, c *Cursor, visit Visitor) error {
	abortedFrom := map[int64][]int64{} // by producer, where its aborted transactions begin
	for _, a := range aborted {
		abortedFrom[a.ProducerID] = append(abortedFrom[a.ProducerID], a.FirstOffset)
	}
	for _, offsets := range abortedFrom {
		slices.Sort(offsets)
	}
	for len(data) > magicAt && !c.Done() {
		if data[magicAt] != 2 {
			return errors.New("the records have a format from before Kafka 0.11")
		}
		size := lengthEnd + int64(binary.BigEndian.Uint32(data[lengthEnd-4:]))
		c.batchBytes = max(c.batchBytes, int(min(size, maxFetchBytes)))
		if size > int64(len(data)) {
			break
		}
		var batch kmsg.RecordBatch
		if size < headerSize || batch.ReadFrom(data[:size]) != nil || uint32(batch.CRC) != crc32.Checksum(data[checkedFrom:size], castagnoli) {
			return errCorrupt
		}
		data = data[size:]

		header := BatchHeader{batch.FirstOffset, batch.ProducerID, batch.Attributes&transactionalBit != 0, batch.Attributes&controlBit != 0}
		starts := abortedFrom[batch.ProducerID]
		isAborted := header.Transactional && len(starts) > 0 && starts[0] <= batch.FirstOffset
		if isAborted && header.Control {
			abortedFrom[batch.ProducerID] = starts[1:]
		}
		after, records := batch.FirstOffset+int64(batch.LastOffsetDelta)+1, int64(batch.NumRecords)
		if after <= c.Next {
			continue
		}
		if !isAborted && (withMarkers || !header.Control) {
			var err error
			if records, err = readRecords(&batch, &header, c, visit); err != nil {
				return err
			}
		} else if batch.FirstOffset >= c.End {
			records = 0
		}
		c.Stored += size * records / int64(max(batch.NumRecords, 1))
		c.moveTo(after, records)
	}
	return nil
}

// readRecords visits those of a batch's records that are under the cursor, and counts them.
func readRecords(batch *kmsg.RecordBatch, header *BatchHeader, c *Cursor, visit Visitor) (visited int64, err error) {
	r := record.Record{Partition: c.Partition, Count: 1, Codec: uint8(batch.Attributes & codecBits)}
	data := batch.Records
	if r.Codec != 0 && batch.NumRecords > 0 {
		if data, err = decompressor.Decompress(data, kgo.CompressionCodecType(r.Codec)); err != nil {
			return 0, err
		}
	}
	records := kbin.Reader{Src: data}
	for range batch.NumRecords {
		in := kbin.Reader{Src: records.VarintBytes()}
		in.Int8() // attributes, unused
		r.Timestamp, r.Offset = batch.FirstTimestamp+in.Varlong(), batch.FirstOffset+int64(in.Varint())
		r.Key, r.Value = in.VarintBytes(), in.VarintBytes()
		in.Varint() // the count of headers
		r.Headers, r.Bytes, r.Tombstone = in.Src, int64(len(r.Key)+len(r.Value)), r.Value == nil
		if batch.Attributes&appendTimeBit != 0 {
			r.Timestamp = batch.MaxTimestamp
		}
		switch {
		case !in.Ok():
			return visited, errCorrupt
		case r.Offset >= c.End:
			return visited, nil
		case r.Offset >= c.Next:
			visit(&r, header)
			visited++
		}
	}
	return visited, nil
}
