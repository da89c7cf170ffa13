package topic

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A Queue holds copies of one partition's records, packed as tightly as they came.
type Queue struct {
	data     []byte
	at, next int // where the first record is, and the one after it once Head has read it
	head     Record
}

// Size returns the bytes that are queued.
func (q *Queue) Size() int { return len(q.data) - q.at }

// Push adds a copy of r, and ends the life of the last Head.
func (q *Queue) Push(r *Record) {
	if q.at > 0 {
		q.data, q.at = q.data[:copy(q.data, q.data[q.at:])], 0
	}
	data := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(q.data, uint64(r.Offset)), uint64(r.Timestamp))
	data = kbin.AppendVarintBytes(kbin.AppendVarintBytes(append(data, byte(r.Codec)), r.Key), r.Value)
	q.data = kbin.AppendVarintBytes(kbin.AppendVarint(data, r.headerCount), r.headers)
	q.head.Partition, q.next = r.Partition, 0
}

// Head returns the first record of a queue that is not empty.
func (q *Queue) Head() *Record {
	if r := &q.head; q.next <= q.at {
		in := kbin.Reader{Src: q.data[q.at:]}
		r.Offset, r.Timestamp, r.Codec = in.Int64(), in.Int64(), kgo.CompressionCodecType(in.Int8())
		r.Key, r.Value, r.headerCount, r.headers = in.VarintBytes(), in.VarintBytes(), in.Varint(), in.VarintBytes()
		q.next = len(q.data) - len(in.Src)
	}
	return &q.head
}

// Pop drops the first record. An empty queue keeps up to keep bytes of its memory.
func (q *Queue) Pop(keep int) {
	q.Head()
	if q.at = q.next; q.Size() == 0 && cap(q.data) > keep {
		*q = Queue{}
	}
}
