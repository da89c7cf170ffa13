package topic

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/record"
)

func open(t *testing.T, c *kafkatest.Cluster) (*Topic, Bounds) {
	t.Helper()
	cluster, err := NewCluster(c.Client(), 5*time.Second)
	kafkatest.Check(t, err)
	t.Cleanup(cluster.Close)
	topic, err := cluster.Open(t.Context(), "t")
	kafkatest.Check(t, err)
	bounds, err := topic.Bounds(t.Context())
	kafkatest.Check(t, err)
	return topic, bounds
}

func values(t *testing.T, topic *Topic, b Bounds) string {
	t.Helper()
	var all []string
	kafkatest.Check(t, topic.Scan(t.Context(), Cursors(b.Start, b.Stable), func(records []record.Record) error {
		for _, r := range records {
			all = append(all, string(r.Value))
		}
		return nil
	}))
	return strings.Join(all, " ")
}

func TestScanReadsWhatAConsumerReads(t *testing.T) {
	c := kafkatest.Fake(t, kfake.NumBrokers(3))
	c.Create("t", 7)
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		var records []*kgo.Record
		for i := range 300 {
			records = append(records, &kgo.Record{
				Topic: "t", Key: [][]byte{nil, {}, fmt.Append(nil, i)}[min(i%9, 2)], Value: [][]byte{nil, {}, bytes.Repeat([]byte("v"), i)}[i%3],
				Headers: []kgo.RecordHeader{{Key: "a"}, {Key: "b", Value: []byte{}}}[:i%3], Timestamp: time.UnixMilli(int64(1000 - i)),
			})
		}
		kafkatest.Check(t, c.Client(kgo.ProducerBatchCompression(codec)).ProduceSync(t.Context(), records...).FirstErr())
	}
	var got, want []string
	const format = "%d %04d %d %#v %#v %#v"
	for _, r := range c.Read("t") {
		want = append(want, fmt.Sprintf(format, r.Partition, r.Offset, r.Timestamp.UnixMilli(), r.Key, r.Value, append([]kgo.RecordHeader{}, r.Headers...)))
	}
	topic, bounds := open(t, c)
	c.Fake.ShufflePartitionLeaders()
	c.Write("t", &kgo.Record{Value: []byte("too late")})
	kafkatest.Check(t, topic.Scan(t.Context(), Cursors(bounds.Start, bounds.Stable), func(records []record.Record) error {
		for _, r := range records {
			headers := []kgo.RecordHeader{}
			for name, value := range r.Headers.All {
				headers = append(headers, kgo.RecordHeader{Key: string(name), Value: value})
			}
			got = append(got, fmt.Sprintf(format, r.Partition, r.Offset, r.Timestamp, r.Key, r.Value, headers))
		}
		return nil
	}))
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got %d records, want %d, or they differ", len(got), len(want))
	}
}

func TestScanEndsAmongTransactions(t *testing.T) {
	c := kafkatest.Fake(t)
	c.Create("t", 1)
	one, other := c.Transactor("t"), c.Transactor("t")
	one.Write(&kgo.Record{Value: []byte("aborted")}).End(kgo.TryAbort)
	one.Write(&kgo.Record{Value: []byte("committed")}).End(kgo.TryCommit)
	one.Write(&kgo.Record{Value: []byte("aborted, with its marker past the stable offset")})
	other.Write(&kgo.Record{Value: []byte("open")})
	one.End(kgo.TryAbort)
	topic, bounds := open(t, c)
	if got := values(t, topic, bounds); got != "committed" || len(bounds.Held()) != 1 {
		t.Errorf("got %q, with partitions %v held back", got, bounds.Held())
	}
}

func TestScanEndsWhenCompactionTookTheLastRecords(t *testing.T) {
	c := kafkatest.Fake(t)
	c.Create("t", 1, "cleanup.policy=compact")
	for _, pair := range []string{"a1", "b1", "b2"} {
		c.Write("t", &kgo.Record{Key: []byte(pair[:1]), Value: []byte(pair)})
	}
	topic, bounds := open(t, c)
	c.Write("t", &kgo.Record{Key: []byte("b"), Value: []byte("b3")})
	c.Write("t", &kgo.Record{Key: []byte("c")})
	c.Fake.Compact()
	if got := values(t, topic, bounds); got != "a1" {
		t.Errorf("got %q", got)
	}
}

func TestScanCountsWhatRetentionTookFirst(t *testing.T) {
	c := kafkatest.Fake(t)
	c.Create("t", 1)
	c.Write("t", &kgo.Record{}, &kgo.Record{}, &kgo.Record{Value: []byte("kept")})
	topic, bounds := open(t, c)
	kafkatest.Check(t, c.Fake.DeleteRecords("t", 0, 2))
	cursors, read := Cursors(bounds.Start, bounds.Stable), 0
	err := topic.Scan(t.Context(), cursors, func(records []record.Record) error { read += len(records); return nil })
	if err != nil || read != 1 || Deleted(cursors) != 2 {
		t.Errorf("read %d, with %d deleted: %v", read, Deleted(cursors), err)
	}
}

// emptyAnswer says that each partition has no more than its cursor has read.
func emptyAnswer(request kmsg.Request) *kmsg.FetchResponse {
	asked, response := request.(*kmsg.FetchRequest).Topics[0], request.ResponseKind().(*kmsg.FetchResponse)
	response.Topics = []kmsg.FetchResponseTopic{{TopicID: asked.TopicID}}
	for _, p := range asked.Partitions {
		empty := kmsg.NewFetchResponseTopicPartition()
		empty.Partition, empty.HighWatermark, empty.LastStableOffset = p.Partition, 1, 1
		response.Topics[0].Partitions = append(response.Topics[0].Partitions, empty)
	}
	return response
}

// Redpanda spends an answer's bytes on the first partition, even if it then has nothing to send.
func TestEmptinessProvesNothingOfOtherPartitions(t *testing.T) {
	c := kafkatest.Fake(t)
	c.Create("t", 9, "cleanup.policy=compact")
	for p := range int32(9) {
		c.Write("t", &kgo.Record{Partition: p, Key: []byte("k"), Value: []byte("v")})
	}
	topic, bounds := open(t, c)
	c.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.Fake.KeepControl()
		return emptyAnswer(request), nil, request.(*kmsg.FetchRequest).Topics[0].Partitions[0].Partition == 0
	})
	if got := values(t, topic, bounds); strings.Count(got, "v") != 8 {
		t.Errorf("got %q, want the records of all but partition 0", got)
	}
}

func TestAQuotaMakesFetchesSmaller(t *testing.T) {
	c := kafkatest.Fake(t)
	c.Create("t", 1)
	c.Write("t", &kgo.Record{Value: []byte("v")})
	topic, bounds := open(t, c)
	c.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.Fake.KeepControl()
		withheld := emptyAnswer(request)
		withheld.ThrottleMillis = 1
		return withheld, nil, request.(*kmsg.FetchRequest).MaxBytes > 512<<10
	})
	if got := values(t, topic, bounds); got != "v" {
		t.Errorf("got %q", got)
	}
}

func TestAThrottleDoesNotUseUpPatience(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	c.Create("t", 1)
	c.Write("t", &kgo.Record{Value: []byte("v")})
	topic, bounds := open(t, c)
	topic.Cluster.patience = 500 * time.Millisecond
	fetches := 0
	c.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.Fake.KeepControl()
		fetches++
		if fetches > 1 {
			return nil, errors.New("no answer"), fetches <= 3
		}
		withheld := emptyAnswer(request)
		withheld.ThrottleMillis = 1000
		return withheld, nil, true
	})
	if got := values(t, topic, bounds); got != "v" {
		t.Errorf("got %q", got)
	}
}

func TestATopicIsReadWithoutItsSettings(t *testing.T) {
	c := kafkatest.Fake(t)
	c.Create("t", 1)
	c.Write("t", &kgo.Record{Value: []byte("v")})
	c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.UnsupportedVersion, Count: -1})
	if topic, bounds := open(t, c); values(t, topic, bounds) != "v" || topic.SettingsErr == nil {
		t.Errorf("the settings are %v, %v", topic.Settings, topic.SettingsErr)
	}
}

func TestALiveProducerIsNoOpenTransaction(t *testing.T) {
	c := kafkatest.Fake(t)
	c.Create("t", 1)
	topic, _ := open(t, c)
	c.Write("t", &kgo.Record{})
	c.Fake.ControlKey(int16(kmsg.ListOffsets), func(kmsg.Request) (kmsg.Response, error, bool) {
		c.Fake.KeepControl()
		c.Fake.SleepControl(func() { c.Write("t", &kgo.Record{}) }) // before each answer
		return nil, nil, false
	})
	if bounds, err := topic.Bounds(t.Context()); bounds.Held() != nil || err != nil {
		t.Errorf("got %+v, %v", bounds, err)
	}
}

func TestAnEmptyAnswerIsNotTheEnd(t *testing.T) {
	c := kafkatest.Fake(t)
	c.Create("t", 1)
	c.Write("t", &kgo.Record{Value: []byte("v")})
	topic, bounds := open(t, c)
	c.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		return emptyAnswer(request), nil, true
	})
	if got := values(t, topic, bounds); got != "v" {
		t.Errorf("got %q", got)
	}
}

func TestASlowReaderKeepsItsPatience(t *testing.T) {
	c := kafkatest.Fake(t, kfake.NumBrokers(2))
	c.Create("t", 2)
	kafkatest.Check(t, errors.Join(c.Fake.MoveTopicPartition("t", 0, 0), c.Fake.MoveTopicPartition("t", 1, 1)))
	c.Write("t", &kgo.Record{Partition: 0}, &kgo.Record{Partition: 1})
	topic, bounds := open(t, c)
	topic.Cluster.patience = 500 * time.Millisecond
	cursors, slow := Cursors(bounds.Start, bounds.Stable), sync.OnceFunc(func() {
		time.Sleep(topic.Cluster.patience)
		c.Fake.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, errors.New("hang up"), true })
	})
	if err := topic.Fetch(t.Context(), cursors, func(*record.Record, *BatchHeader) { slow() }); err != nil || Span(cursors) > 0 {
		t.Errorf("%d offsets are left: %v", Span(cursors), err)
	}
}

func FuzzReadBatches(f *testing.F) {
	f.Add(append(make([]byte, headerSize-checkedFrom-1), 1, 14, 0, 0, 0, 2, 'k', 1, 0))
	f.Fuzz(func(t *testing.T, checked []byte) {
		batch := binary.BigEndian.AppendUint32(make([]byte, 8), uint32(checkedFrom-lengthEnd+len(checked)))
		batch = append(binary.BigEndian.AppendUint32(append(batch, 0, 0, 0, 0, 2), crc32.Checksum(checked, castagnoli)), checked...)
		c := &Cursor{End: 10}
		_ = readBatches(batch, nil, true, c, func(r *record.Record, _ *BatchHeader) {
			for range r.Headers.All {
				continue
			}
			if r.Offset < 0 || r.Offset >= 10 {
				t.Errorf("visited offset %d", r.Offset)
			}
		})
	})
}
