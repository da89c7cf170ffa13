package migrate_test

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

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/copier"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/groups"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/verify"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
)

// A rig migrates topic a to topic b, which has one partition unless a test says otherwise.
type rig struct {
	*kafkatest.Cluster
	migrate.Config
	options copier.Options
	t       *testing.T
}

func newRig(t *testing.T, partitions int, settings ...string) *rig {
	t.Parallel()
	return newRigOn(t, kafkatest.Fake(t), partitions, settings...)
}

func newRigOn(t *testing.T, c *kafkatest.Cluster, partitions int, settings ...string) *rig {
	c.Create("a", partitions, settings...)
	cluster, err := topic.NewCluster(c.Client(), 10*time.Second)
	kafkatest.Check(t, err)
	t.Cleanup(cluster.Close)
	return &rig{Cluster: c, t: t, options: copier.Options{Lease: 500 * time.Millisecond}, Config: migrate.Config{
		From: migrate.Address{Cluster: cluster, Name: "a"}, Into: migrate.Address{Cluster: cluster, Name: "b"},
		Placement: core.Java.At(1), Memory: 64 << 20, Progress: func(string, int64, int64) {},
	}}
}

var anHourAgo = time.Now().Add(-time.Hour)

// parse reads records such as "2:k@5", which is key k in partition 2, with 5 as
// its value and as its timestamp in seconds from an hour ago.
func (r *rig) parse(text string) (records []*kgo.Record) {
	for field := range strings.FieldsSeq(text) {
		var partition, seconds int32
		var key string
		_, err := fmt.Sscanf(strings.Replace(field, "@", " ", 1), "%d:%s %d", &partition, &key, &seconds)
		kafkatest.Check(r.t, err)
		records = append(records, &kgo.Record{
			Partition: partition, Key: []byte(key), Value: fmt.Append(nil, seconds), Timestamp: anHourAgo.Add(time.Duration(seconds) * time.Second),
		})
	}
	return records
}

// put writes each record in a batch of its own.
func (r *rig) put(name, records string) {
	for _, record := range r.parse(records) {
		r.Write(name, record)
	}
}

// values returns those of a key in the target, or with no key all.
func (r *rig) values(key string) string {
	var values []string
	for _, record := range r.Read(r.Into.Name, kgo.FetchIsolationLevel(kgo.ReadCommitted())) {
		if key == "" || string(record.Key) == key {
			values = append(values, string(record.Value))
		}
	}
	return strings.Join(values, " ")
}

func (r *rig) wantValues(key, want string) {
	r.t.Helper()
	if got := r.values(key); got != want {
		r.t.Errorf("the target has %q, want %q", got, want)
	}
}

func (r *rig) copyWithin(ctx context.Context) (copier.Result, error) {
	results, err := copier.Together(ctx, []migrate.Config{r.Config}, r.options, nil, nil)
	if results == nil {
		return copier.Result{}, err
	}
	return results[0], err
}

func (r *rig) copy() (copier.Result, error) { return r.copyWithin(r.t.Context()) }

func (r *rig) mustCopy() copier.Result {
	r.t.Helper()
	copied, err := r.copy()
	if err != nil || copied.Stopped {
		r.t.Fatalf("the copy gave %+v, %v", copied, err)
	}
	return copied
}

func (r *rig) wantRefused(want string) {
	r.t.Helper()
	if _, err := r.copy(); err == nil || !strings.Contains(err.Error(), want) {
		r.t.Errorf("the copy gave %v, want %q", err, want)
	}
}

func (r *rig) verify(onlyNew bool) verify.Result {
	r.t.Helper()
	verified, err := verify.Run(r.t.Context(), r.Config, onlyNew)
	kafkatest.Check(r.t, err)
	return verified
}

func (r *rig) wantVerified() {
	r.t.Helper()
	if verified := r.verify(false); !verified.OK() {
		r.t.Errorf("verify gave %+v", verified)
	}
}

func (r *rig) wantFault(fault verify.Fault) {
	r.t.Helper()
	if verified := r.verify(false); verified.Faults[fault] != 1 {
		r.t.Errorf("got %+v, want one %s", verified, fault)
	}
}

func (r *rig) move(group string) (groups.Move, error) {
	mover, err := groups.Open(r.t.Context(), []migrate.Config{r.Config})
	kafkatest.Check(r.t, err)
	standings, err := mover.Standings(r.t.Context(), []string{group}, "")
	kafkatest.Check(r.t, err)
	return mover.Move(r.t.Context(), standings[0], r.options.DryRun)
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

// onWrite lets answer deal with the next write to the target, as a kfake control function does.
func (r *rig) onWrite(answer func(*kmsg.ProduceRequest) (kmsg.Response, error, bool)) {
	seen := false
	r.Fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		produce, target := request.(*kmsg.ProduceRequest), r.Fake.TopicInfo(r.Into.Name)
		if seen || target == nil || len(produce.Topics) == 0 || produce.Topics[0].TopicID != target.TopicID {
			return nil, nil, false
		}
		seen = true
		return answer(produce)
	})
}

var errHangUp = errors.New("hang up")

// stall ends a copy between noting its first round and writing it. It returns that write.
func (r *rig) stall() *kmsg.ProduceRequest {
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel()
	late := make(chan *kmsg.ProduceRequest, 1)
	r.onWrite(func(request *kmsg.ProduceRequest) (kmsg.Response, error, bool) {
		late <- request
		cancel()
		return nil, errHangUp, true
	})
	if _, err := r.copyWithin(ctx); !errors.Is(err, context.Canceled) {
		r.t.Fatalf("the copy did not stall: %v", err)
	}
	return <-late
}

func (r *rig) deliver(request *kmsg.ProduceRequest) {
	if _, err := r.Client().Broker(0).Request(r.t.Context(), request); err != nil {
		r.t.Error(err)
	}
}

// deliverForgotten appends a request's records as a broker does that has forgotten their producer.
func (r *rig) deliverForgotten(request *kmsg.ProduceRequest) {
	for _, p := range request.Topics[0].Partitions {
		fetched := &kmsg.FetchResponseTopicPartition{RecordBatches: p.Records}
		decoded, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Partition: p.Partition}, fetched, kgo.DefaultDecompressor(), nil)
		r.Write(r.Into.Name, decoded.Records...)
	}
}
