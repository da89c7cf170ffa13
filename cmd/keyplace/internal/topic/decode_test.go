package topic

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/record"
)

// BenchmarkDecode reads one fetch of 8 MiB.
func BenchmarkDecode(b *testing.B) {
	const batches, records = 64, 1000
	var data []byte
	for i := range batches {
		var batch Batch
		for j := range records {
			batch.Add(AppendBody(nil, &record.Record{Key: fmt.Appendf(nil, "%036d", j), Value: make([]byte, 88)}, nil, 0), int64(j), 0)
		}
		sealed := batch.Seal(NoProducer, 0)
		binary.BigEndian.PutUint64(sealed, uint64(i*records))
		data = append(data, sealed...)
	}
	perRecord := func(b *testing.B, read func() int) {
		for b.Loop() {
			if got := read(); got != batches*records {
				b.Fatalf("read %d records", got)
			}
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*batches*records), "ns/record")
	}
	b.Run("by=peer", func(b *testing.B) {
		perRecord(b, func() int {
			partition, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, &kmsg.FetchResponseTopicPartition{RecordBatches: data}, decompressor, nil)
			return len(partition.Records)
		})
	})
	b.Run("by=keyplace", func(b *testing.B) {
		perRecord(b, func() (read int) {
			_ = readBatches(data, nil, false, &Cursor{End: batches * records}, func(*record.Record, *BatchHeader) { read++ })
			return read
		})
	})
}
