package migrate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
)

// setUp creates the source of a migration from topic a to topic b.
func setUp(t *testing.T, partitions int, settings ...string) (*kafkatest.Cluster, Config) {
	c := kafkatest.Fake(t)
	c.Create("a", partitions, settings...)
	cluster, err := topic.NewCluster(c.Client(), 10*time.Second)
	kafkatest.Check(t, err)
	t.Cleanup(cluster.Close)
	return c, Config{
		Cluster: cluster, Source: "a", Target: "b", To: core.MustParse("spark:bigint@2"),
		Progress: func(string, int64, int64) {},
	}
}

// A rig migrates topic a to a topic b of one partition.
type rig struct {
	*kafkatest.Cluster
	Config
	t *testing.T
}

func newRig(t *testing.T, partitions int, settings ...string) *rig {
	c, config := setUp(t, partitions, settings...)
	c.Create("b", 1, settings...)
	config.To = core.Java.At(1)
	return &rig{c, config, t}
}

var anHourAgo = time.Now().Add(-time.Hour)

// put writes records such as "2:k@5", which is key k in partition 2, with 5 as
// its value and as its timestamp in seconds from an hour ago.
func (r *rig) put(name, records string) {
	for text := range strings.FieldsSeq(records) {
		var partition, seconds int32
		var key rune
		_, err := fmt.Sscanf(text, "%d:%c@%d", &partition, &key, &seconds)
		kafkatest.Check(r.t, err)
		r.Write(name, &kgo.Record{
			Partition: partition, Key: []byte{byte(key)}, Value: fmt.Append(nil, seconds), Timestamp: anHourAgo.Add(time.Duration(seconds) * time.Second),
		})
	}
}

// copies returns the values of a key in the target.
func (r *rig) copies(key string) string {
	var values []string
	for _, record := range r.Read(r.Target) {
		if string(record.Key) == key {
			values = append(values, string(record.Value))
		}
	}
	return strings.Join(values, " ")
}

func (r *rig) copy() (Copied, error) {
	return Copy(r.t.Context(), r.Config, CopyOptions{Lease: time.Second})
}

func (r *rig) mustCopy() {
	r.t.Helper()
	if copied, err := r.copy(); err != nil || copied.Stopped {
		r.t.Fatalf("the copy gave %+v, %v", copied, err)
	}
}

// during runs do once, when a stage first reports progress.
func (r *rig) during(stage string, do func()) {
	do = sync.OnceFunc(do)
	r.Progress = func(now string, _, _ int64) {
		if now == stage {
			do()
		}
	}
}

// loseWrite hangs up on the next write to the target, after showing it to seen.
func (r *rig) loseWrite(seen func(kmsg.Request)) {
	id := r.Fake.TopicInfo(r.Target).TopicID
	r.Fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.ProduceRequest).Topics[0].TopicID != id {
			return nil, nil, false
		}
		seen(request)
		return nil, errors.New("hang up"), true
	})
}

// stall ends a copy between noting its first round and writing it. That write
// arrives when deliver is called.
func (r *rig) stall(rate int) (deliver func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel()
	late := make(chan kmsg.Request, 1)
	r.loseWrite(func(request kmsg.Request) { late <- request; cancel() })
	if _, err := Copy(ctx, r.Config, CopyOptions{Lease: time.Second, Rate: rate}); !errors.Is(err, context.Canceled) {
		r.t.Fatalf("the copy did not stall: %v", err)
	}
	return func() {
		if _, err := r.Client().Broker(0).Request(r.t.Context(), <-late); err != nil {
			r.t.Error(err)
		}
	}
}
