//go:build !race

// The race detector empties sync.Pools at random, which allocates.

package adapters

import (
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/franz"
	"github.com/keyplace/keyplace/kafkago"
	kpsarama "github.com/keyplace/keyplace/sarama"
)

func TestNoAllocationPerRecord(t *testing.T) {
	typed := core.ValuesFrom(func(r *core.Record, dst []core.Value) ([]core.Value, error) {
		return append(dst, core.Bytes(r.Key), core.Null(), core.Decimal("1.005"), core.Timestamp(time.Unix(1, 0))), nil
	})
	type testCase struct {
		scheme  string
		key     []byte
		options []core.Option
	}
	cases := []testCase{
		{"java", nil, nil},
		{"java", []byte{}, nil},
		{"java", []byte("k"), []core.Option{core.WithShadow(core.NewShadow(core.Sarama))}},
		{"java", []byte("k"), []core.Option{core.KeyFrom(func(r *core.Record) ([]byte, error) { return r.Value(), nil })}},
		{"spark:string,int,decimal(10,2),timestamp", []byte("k"), []core.Option{typed}},
		{"spark:bigint", []byte("1234567890123"), nil},
		{"java/session/unframed/field(a)", []byte("\x00\x00\x00\x00\x01{\"a\":1}0123456789abcdef"), nil},
		{"java", []byte("k"), []core.Option{core.OnPlace(func(string, int) {})}},
		{"spark:double", []byte("1.5e3"), nil},
		{"spark:char(20)", []byte("short"), nil},
		{"spark:decimal(38,2)", []byte("1234567890123456789012.345"), nil},
		{"iceberg:timestamp", []byte("2024-02-29T12:00:00+01:00"), nil},
		{"hive-bucket-v2/bigendian:smallint", []byte{1, 2}, nil},
		{"spark/json:a string,b array<struct<c:bigint>>", []byte(`{"b":[{"c":1}],"x":[],"a":"\u00e9\n"}`), nil},
		{"spark/json:id bigint", []byte(`{"schema":{"type":"struct"},"payload":{"id":7}}`), nil},
	}
	for _, info := range core.Catalog() {
		cases = append(cases, testCase{info.Name, []byte("a key of more than thirty-two bytes in all"), nil})
	}
	for _, tc := range cases {
		scheme, value := core.MustParse(tc.scheme), []byte("value")
		s := kpsarama.New(scheme, tc.options...)("t").(sarama.DynamicConsistencyPartitioner)
		viaSarama := func(m *sarama.ProducerMessage) func() int {
			return func() int {
				s.MessageRequiresConsistency(m)
				partition, _ := s.Partition(m, 3)
				return int(partition)
			}
		}
		f, record := franz.New(scheme, tc.options...).ForTopic("t"), &kgo.Record{Key: tc.key, Value: value}
		k, partitions := kafkago.New(scheme, tc.options...), []int{0, 1, 2}
		for client, place := range map[string]func() int{
			"sarama bytes":  viaSarama(&sarama.ProducerMessage{Key: sarama.ByteEncoder(tc.key), Value: sarama.ByteEncoder(value)}),
			"sarama string": viaSarama(&sarama.ProducerMessage{Key: sarama.StringEncoder(tc.key), Value: sarama.StringEncoder(value)}),
			"franz-go":      func() int { f.RequiresConsistency(record); return f.Partition(record, 3) },
			"kafka-go":      func() int { return k.Balance(kafka.Message{Topic: "t", Key: tc.key, Value: value}, partitions...) },
		} {
			if place() < 0 {
				t.Errorf("%s, %s: refused %q", tc.scheme, client, tc.key)
			}
			if allocs := testing.AllocsPerRun(100, func() { place() }); allocs > 0 {
				t.Errorf("%s, %s: %v allocations for key %q", tc.scheme, client, allocs, tc.key)
			}
		}
	}
}
