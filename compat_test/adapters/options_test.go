package adapters

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
)

// Spark puts the bigints 1 to 5 in these of 4 partitions.
var sparkOf4 = map[string]int32{"1": 1, "2": 0, "3": 3, "4": 0, "5": 0}

func TestSchemePerTopic(t *testing.T) {
	eachClient(t, func(t *testing.T, r rig) {
		r.Create("ids", 4)
		send := r.open("java", core.ForTopic("ids", core.MustParse("spark:bigint")))
		mustSend(t, send, append(numbered("t", 50), numbered("ids", 6)[1:]...)...)
		wantJava(t, r.Read("t"), 50)
		wantSpark(t, r.Read("ids"), func(r *kgo.Record) []byte { return r.Key })
	})
}

func wantSpark(t *testing.T, records []*kgo.Record, id func(*kgo.Record) []byte) {
	t.Helper()
	got := map[string]int32{}
	for _, r := range records {
		got[string(id(r))] = r.Partition
	}
	if fmt.Sprint(got) != fmt.Sprint(sparkOf4) {
		t.Errorf("ids landed in %v, want %v", got, sparkOf4)
	}
}

func TestTypedValuesFromTheValueRunOncePerRecord(t *testing.T) {
	eachClient(t, func(t *testing.T, r rig) {
		var calls atomic.Int32
		send := r.open("spark:bigint@4", core.ValuesFrom(func(r *core.Record, dst []core.Value) ([]core.Value, error) {
			calls.Add(1)
			id, err := strconv.ParseInt(string(r.Value()), 10, 64)
			return append(dst, core.Int(id)), err
		}))
		for id := range sparkOf4 {
			mustSend(t, send, &kgo.Record{Topic: "t", Value: []byte(id)})
		}
		wantSpark(t, r.Read("t"), func(r *kgo.Record) []byte { return r.Value })
		if calls.Load() != 5 {
			t.Errorf("the function ran %d times for 5 records", calls.Load())
		}
	})
}

func TestHeaderRoutesATombstone(t *testing.T) {
	eachClient(t, func(t *testing.T, r rig) {
		send := r.open("spark:bigint@4", core.KeyFrom(func(r *core.Record) ([]byte, error) { return r.Header("id"), nil }))
		for id := range sparkOf4 {
			headers := []kgo.RecordHeader{{Key: "id", Value: []byte("overridden")}, {Key: "id", Value: []byte(id)}}
			mustSend(t, send, &kgo.Record{Topic: "t", Key: []byte("k"), Headers: headers})
		}
		wantSpark(t, r.Read("t"), func(r *kgo.Record) []byte { return r.Headers[1].Value })
	})
}

func TestCustomScheme(t *testing.T) {
	byLength := core.Custom("length", func(key []byte, n int) (int, error) {
		if key == nil {
			return 0, core.ErrKeyless
		}
		return len(key) % n, nil
	})
	eachClient(t, func(t *testing.T, r rig) {
		r.Create("spread", 12)
		send := Clients[r.client](r.t, r.Cluster, byLength.At(5), core.RoundRobin())
		mustSend(t, send, append(keyless("spread", 12, nil), record(""), record("abc"), record("abcdefg"))...)
		if got := fmt.Sprint(load(r.Read("t"))); got != "map[0:1 2:1 3:1]" {
			t.Errorf("load is %s", got)
		}
		if got := load(r.Read("spread")); len(got) != 12 {
			t.Errorf("null keys have load %v", got)
		}
	})
}

func TestShadowCountsEachRecordOnce(t *testing.T) {
	eachClient(t, func(t *testing.T, r rig) {
		records := numbered("t", 3000)
		want := core.ShadowCounts{Records: 3000}
		for _, record := range records {
			record.Value = make([]byte, 5000) // many batches
			if kafkatest.JavaPartition(record.Key, 24) >= 12 {
				want.Moved++
			}
		}
		shadow := core.NewShadow(core.Java.At(24))
		mustSend(t, r.open("java", core.WithShadow(shadow)), append(records, keyless("t", 1, nil)...)...)
		if got := shadow.Counts(); got != want {
			t.Errorf("shadow counted %+v, want %+v", got, want)
		}
		wantJava(t, slices.DeleteFunc(r.Read("t"), func(r *kgo.Record) bool { return r.Key == nil }), 3000)
	})
}

func TestRefusalFailsOneRecordWithItsCause(t *testing.T) {
	onBad := func(fail func() error) core.Option {
		return core.KeyFrom(func(r *core.Record) ([]byte, error) {
			if string(r.Key) == "bad" {
				return nil, fail()
			}
			return r.Key, nil
		})
	}
	custom := func(bad func() int) core.Option {
		return core.ForTopic("t", core.Custom("mine", func(key []byte, _ int) (int, error) {
			if string(key) == "bad" {
				return bad(), nil
			}
			return 0, nil
		}))
	}
	tombstone := &kgo.Record{Topic: "t", Key: []byte("bad")}
	for cause, tc := range map[string]struct {
		option core.Option
		bad    *kgo.Record
	}{
		`"bad" is not a valid bigint`: {core.ForTopic("t", core.MustParse("spark:bigint")), record("bad")},
		"needs 24 partitions, but the topic has 12": {
			core.ForTopic("small", core.Java.At(24)), &kgo.Record{Topic: "small", Key: []byte("bad")},
		},
		"no registry":              {onBad(func() error { return errors.New("no registry") }), record("bad")},
		"panic: oops":              {onBad(func() error { panic("oops") }), record("bad")},
		"mine: panic: oops":        {custom(func() int { panic("oops") }), record("bad")},
		"chose partition 12 of 12": {custom(func() int { return 12 }), record("bad")},
		"cannot place a tombstone": {core.KeyFrom(func(r *core.Record) ([]byte, error) { return r.Value(), nil }), tombstone},
		"place a tombstone":        {core.KeyFrom(func(r *core.Record) ([]byte, error) { return r.Value()[:1], nil }), tombstone},
	} {
		t.Run(cause, func(t *testing.T) {
			eachClient(t, func(t *testing.T, r rig) {
				r.Create("small", 12)
				reports := make(chan string, 10)
				send := r.open("java", tc.option, core.OnError(func(topic string, key []byte, err error) {
					reports <- fmt.Sprintf("%s %s %v", topic, key, err)
					panic("a careless callback")
				}))
				errs := send(record("1"), tc.bad, record("2"))
				if errs[0] != nil || errs[1] == nil || errs[2] != nil {
					t.Fatalf("got errors %v, want only the second", errs)
				}
				if r.client == "sarama" && !strings.Contains(errs[1].Error(), cause) {
					t.Errorf("sarama's error is %q", errs[1])
				}
				if len(reports) != 1 {
					t.Fatalf("the callback ran %d times", len(reports))
				}
				if report := <-reports; !strings.HasPrefix(report, tc.bad.Topic+" bad ") || !strings.Contains(report, cause) {
					t.Errorf("the callback got %q", report)
				}
				mustSend(t, send, record("3"))
				if n := len(r.Read("t")) + len(r.Read("small")); n != 3 {
					t.Errorf("%d records arrived, want 3", n)
				}
			})
		})
	}
}
