package adapters

import (
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

// A rig is one client, and a cluster with a topic "t" of 12 partitions.
type rig struct {
	*kafkatest.Cluster
	t      *testing.T
	client string
}

func eachClient(t *testing.T, test func(*testing.T, rig)) {
	t.Parallel()
	for client := range Clients {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			r := rig{kafkatest.Fake(t), t, client}
			r.Create("t", 12)
			test(t, r)
		})
	}
}

func (r rig) open(scheme string, options ...core.Option) Producer {
	return Clients[r.client](r.t, r.Cluster, core.MustParse(scheme), options...)
}

func record(key string) *kgo.Record {
	return &kgo.Record{Topic: "t", Key: []byte(key), Value: []byte("v")}
}

func numbered(topic string, n int) (records []*kgo.Record) {
	for i := range n {
		records = append(records, &kgo.Record{Topic: topic, Key: []byte(strconv.Itoa(i)), Value: []byte("v")})
	}
	return records
}

func keyless(topic string, n int, key []byte) (records []*kgo.Record) {
	for range n {
		records = append(records, &kgo.Record{Topic: topic, Key: key, Value: make([]byte, 1000)})
	}
	return records
}

func mustSend(t *testing.T, send Producer, records ...*kgo.Record) {
	t.Helper()
	if err := errors.Join(send(records...)...); err != nil {
		t.Error(err)
	}
}

func wantJava(t *testing.T, records []*kgo.Record, count int) {
	t.Helper()
	if len(records) != count {
		t.Errorf("%d records arrived, want %d", len(records), count)
	}
	for _, r := range records {
		if want := kafkatest.JavaPartition(r.Key, 12); r.Partition != want {
			t.Fatalf("key %q is in partition %d, want %d", r.Key, r.Partition, want)
		}
	}
}

func load(records []*kgo.Record) map[int32]int {
	counts := map[int32]int{}
	for _, r := range records {
		counts[r.Partition]++
	}
	return counts
}

func TestConcurrentWritersAndTopics(t *testing.T) {
	eachClient(t, func(t *testing.T, r rig) {
		topics := []string{"t", "u", "v"}
		r.Create("u", 12)
		r.Create("v", 12)
		shadow := core.NewShadow(core.Java)
		send := r.open("java", core.ForTopic("v", core.Java, core.WithShadow(shadow)))
		var writers sync.WaitGroup
		for i := range 9 {
			writers.Go(func() {
				mustSend(t, send, append(numbered(topics[i%3], 200), keyless(topics[i%3], 50, nil)...)...)
			})
		}
		writers.Wait()
		for _, topic := range topics {
			var keyed []*kgo.Record
			for _, record := range r.Read(topic) {
				if record.Key != nil {
					keyed = append(keyed, record)
				}
			}
			wantJava(t, keyed, 600)
		}
		if got, want := shadow.Counts(), (core.ShadowCounts{Records: 600}); got != want {
			t.Errorf("shadow counted %+v, want %+v", got, want)
		}
	})
}

func TestNullIsNotEmpty(t *testing.T) {
	const spread = -1
	for _, tc := range []struct {
		scheme      string
		null, empty int32
	}{
		{"java", spread, 9},
		{"librdkafka", spread, spread},
		{"librdkafka-consistent", 0, 0},
		{"librdkafka-murmur2", 9, 9},
		{"kafkajs-legacy", spread, 0},
		{"spark", 42 % 12, 142593372 % 12},
	} {
		t.Run(tc.scheme, func(t *testing.T) {
			eachClient(t, func(t *testing.T, r rig) {
				r.Create("empty", 12)
				mustSend(t, r.open(tc.scheme), append(keyless("t", 600, nil), keyless("empty", 600, []byte{})...)...)
				for topic, want := range map[string]int32{"t": tc.null, "empty": tc.empty} {
					got := load(r.Read(topic))
					if want == spread && len(got) < 2 || want != spread && got[want] != 600 {
						t.Errorf("topic %s has load %v, want partition %d", topic, got, want)
					}
				}
			})
		})
	}
}

// loseLeader makes partition 1 of "t" leaderless until restore is called.
func (r rig) loseLeader(t *testing.T) (restore func()) {
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), r.Client())
	kafkatest.Check(t, err)
	for i, p := range metadata.Topics[0].Partitions {
		if p.Partition == 1 {
			p.Leader, p.ErrorCode = -1, kerr.LeaderNotAvailable.Code
			metadata.Topics[0].Partitions[i] = p
		}
	}
	var restored atomic.Bool
	r.Fake.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.Fake.KeepControl()
		response := *metadata
		response.Version = request.GetVersion()
		return &response, nil, !restored.Load()
	})
	return func() { restored.Store(true) }
}

func TestLeaderlessPartitionShiftsNoKey(t *testing.T) {
	header := core.KeyFrom(func(r *core.Record) ([]byte, error) { return r.Header("k"), nil })
	eachClient(t, func(t *testing.T, r rig) {
		restore := r.loseLeader(t)
		byKey, byHeader := r.open("java"), r.open("java", header)
		for _, keyed := range numbered("t", 40) {
			if kafkatest.JavaPartition(keyed.Key, 12) == 1 {
				continue
			}
			keyed.Value = keyed.Key
			mustSend(t, byKey, keyed)
			mustSend(t, byHeader, &kgo.Record{Topic: "t", Value: keyed.Key, Headers: []kgo.RecordHeader{{Key: "k", Value: keyed.Key}}})
		}
		mustSend(t, r.open("librdkafka-murmur2"), &kgo.Record{Topic: "t", Value: []byte{}}) // a null key, hashed as empty
		restore()
		records := r.Read("t")
		for _, record := range records {
			record.Key = record.Value
		}
		wantJava(t, records, 2*(40-keysIn(1, 40))+1)
	})
}

func keysIn(partition int32, n int) (count int) {
	for _, r := range numbered("", n) {
		if kafkatest.JavaPartition(r.Key, 12) == partition {
			count++
		}
	}
	return count
}

func TestKeylessRecordsAvoidALeaderlessPartition(t *testing.T) {
	eachClient(t, func(t *testing.T, r rig) {
		restore := r.loseLeader(t)
		errs := r.open("java@3", core.RoundRobin())(keyless("t", 132, nil)...)
		restore()
		want := 12 // 132 over 11 writable partitions: @3 binds keys only
		if r.client == "kafka-go" {
			want = 11 // it does not tell a balancer which partitions are down, and fails their share
		}
		if err := errors.Join(errs...); (err != nil) != (r.client == "kafka-go") {
			t.Errorf("got error %v", err)
		}
		got := load(r.Read("t"))
		for p := range int32(12) {
			if p != 1 && got[p] != want {
				t.Fatalf("load is %v, want %d in each partition but 1", got, want)
			}
		}
	})
}

func TestTopicGrowsUnderLoad(t *testing.T) {
	for scheme, after := range map[string]int{"java": 19, "java@12": 12} {
		t.Run(scheme, func(t *testing.T) {
			eachClient(t, func(t *testing.T, r rig) {
				send := r.open(scheme, core.RoundRobin())
				sent := 0
				batch := func() {
					mustSend(t, send, append(numbered("t", 100), keyless("t", 19, nil)...)...)
					sent += 119
				}
				batch()
				var grown sync.WaitGroup
				grown.Go(func() { r.Grow("t", 19) })
				kafkatest.Eventually(t, "a keyless record in the last partition", func() bool {
					batch()
					last := r.Fake.PartitionInfo("t", 18)
					return last != nil && last.HighWatermark > 0
				})
				grown.Wait()
				final := numbered("t", 100)
				for _, record := range final {
					record.Value = []byte("final")
				}
				mustSend(t, send, final...)

				records := r.Read("t")
				if len(records) != sent+100 {
					t.Errorf("%d records arrived, want %d", len(records), sent+100)
				}
				for _, record := range records {
					old := string(record.Value) != "final" && record.Partition == kafkatest.JavaPartition(record.Key, 12)
					if record.Key != nil && !old && record.Partition != kafkatest.JavaPartition(record.Key, after) {
						t.Fatalf("%s key %q is in partition %d", record.Value, record.Key, record.Partition)
					}
				}
			})
		})
	}
}

func TestKeylessRecordsGoInRuns(t *testing.T) {
	eachClient(t, func(t *testing.T, r rig) {
		records := keyless("t", 2400, nil)
		for i, record := range records {
			copy(record.Value, fmt.Sprintf("%04d", i))
		}
		mustSend(t, r.open("java"), records...)
		arrived := r.Read("t")
		partitions := make([]int32, len(records))
		for _, record := range arrived {
			i, err := strconv.Atoi(string(record.Value[:4]))
			kafkatest.Check(t, err)
			partitions[i] = record.Partition
		}
		switches := 0
		for i := 1; i < len(partitions); i++ {
			if partitions[i] != partitions[i-1] {
				switches++
			}
		}
		if used := len(load(arrived)); switches > 200 || used < 6 {
			t.Errorf("2400 records switched partition %d times, over %d partitions", switches, used)
		}
	})
}
