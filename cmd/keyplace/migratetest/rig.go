//go:build unix

// Package migratetest holds the trials that keyplace migrate must pass as a
// process, on kfake and on real Kafka.
package migratetest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

const (
	sourcePartitions = 5
	targetPartitions = 7
)

// An Env is a cluster, and what the trials need done to it.
type Env struct {
	*kafkatest.Cluster
	Binary  string
	Kills   int                   // how often the trial of that name kills a copy; the others scale by it
	Compact func()                // makes compaction happen soon
	Restart func() (start func()) // stops the brokers

	Other   *kafkatest.Cluster // a second cluster
	Disturb func()             // kills or moves a leader, and returns once the cluster serves again
}

// A rig is one migration, and the history that its target must end up with.
type rig struct {
	Env
	*mathrand.Rand
	t              *testing.T
	source, target string
	into           *kafkatest.Cluster // the target's
	steady         bool               // each key goes to one partition
	clock          int64
	history        map[string][]string // by key, or for keyless records by source partition
}

func newRig(t *testing.T, env Env, settings ...string) *rig {
	name := "keyplace-test-" + rand.Text()
	r := &rig{
		Env: env, into: env.Cluster, Rand: mathrand.New(mathrand.NewPCG(5, 5)), t: t, source: name, target: name + "-v2",
		clock: time.Now().Add(-72 * time.Hour).UnixMilli(), history: map[string][]string{},
	}
	r.Create(r.source, sourcePartitions, settings...)
	t.Cleanup(func() {
		r.Delete(r.source)
		r.into.Delete(r.target, r.target+"-keyplace-progress", r.target+"-keyplace-back")
	})
	return r
}

// next returns a record for a random partition, so that keys are split.
func (r *rig) next(key []byte) *kgo.Record {
	r.clock++
	record := &kgo.Record{Key: key, Partition: r.Int32N(sourcePartitions), Timestamp: time.UnixMilli(r.clock)}
	if r.steady && key != nil {
		record.Partition = kafkatest.JavaPartition(key, sourcePartitions)
	}
	record.Value = [][]byte{nil, {}, fmt.Appendf(nil, "value %d", r.clock)}[min(r.IntN(10), 2)]
	record.Headers = []kgo.RecordHeader{{Key: "from", Value: fmt.Append(nil, record.Partition)}, {Key: "null"}}
	return record
}

func identity(r *kgo.Record) string {
	if r.Key == nil {
		return "keyless from " + string(r.Headers[0].Value)
	}
	return "key " + string(r.Key)
}

func describe(r *kgo.Record) string {
	return fmt.Sprintf("%d %#v %#v", r.Timestamp.UnixMilli(), r.Value, r.Headers[:2])
}

func (r *rig) expect(records ...*kgo.Record) []*kgo.Record {
	for _, record := range records {
		r.history[identity(record)] = append(r.history[identity(record)], describe(record))
	}
	return records
}

// produce writes records with null, empty and ordinary keys.
func (r *rig) produce(count int) {
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = r.next([][]byte{nil, {}, fmt.Append(nil, r.IntN(300))}[min(r.IntN(30), 2)])
	}
	r.Write(r.source, r.expect(records...)...)
}

// check compares the target with the history, at both isolation levels.
func (r *rig) check() {
	r.t.Helper()
	for _, level := range []kgo.IsolationLevel{kgo.ReadUncommitted(), kgo.ReadCommitted()} {
		got := map[string][]string{}
		for _, record := range r.Read(r.target, kgo.FetchIsolationLevel(level)) {
			if record.Key != nil && record.Partition != kafkatest.JavaPartition(record.Key, targetPartitions) {
				r.t.Fatalf("key %q is in partition %d", record.Key, record.Partition)
			}
			got[identity(record)] = append(got[identity(record)], describe(record))
		}
		for name, want := range r.history {
			if !slices.Equal(got[name], want) || len(got) != len(r.history) {
				r.t.Fatalf("%s has %d records in the target and %d in the source, or they differ", name, len(got[name]), len(want))
			}
		}
	}
	r.run(0, "Verified", "verify")
}

// output can be read while it is written.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// A process is a running step.
type process struct {
	*exec.Cmd
	output output
	exited chan struct{}
}

func (r *rig) start(step string, flags ...string) *process {
	args := []string{"migrate", step, "-b", r.Address(), "-t", r.source, "--to-topic", r.target, "--to", fmt.Sprint("java@", targetPartitions)}
	if step == "copy" || step == "cutover" { // the source spreads empty keys, which java gathers
		args = append(args, "--rehash")
	}
	if r.into != r.Cluster {
		args = append(args, "--to-bootstrap-server", r.into.Address())
	}
	p := &process{Cmd: exec.CommandContext(r.t.Context(), r.Binary, append(args, flags...)...), exited: make(chan struct{})}
	p.Stdout, p.Stderr = &p.output, &p.output
	kafkatest.Check(r.t, p.Start())
	go func() {
		_ = p.Wait()
		close(p.exited)
	}()
	return p
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (r *rig) wait(p *process, status int, want string) {
	r.t.Helper()
	<-p.exited
	if p.ProcessState.ExitCode() != status || !strings.Contains(p.output.String(), want) {
		r.t.Fatalf("%s: %v, want status %d and %q in:\n%s", p.Args[2], p.ProcessState, status, want, &p.output)
	}
}

func (r *rig) run(status int, want, step string, flags ...string) {
	r.t.Helper()
	r.wait(r.start(step, flags...), status, want)
}

// copied returns the sum of the target's end offsets.
func (r *rig) copied() (records int64) {
	ends, _ := r.into.Admin.ListEndOffsets(r.t.Context(), r.target)
	for _, end := range ends[r.target] {
		records += max(end.Offset, 0)
	}
	return records
}

// underway returns once the process has written something, or has ended.
func (r *rig) underway(p *process) *process {
	for before := r.copied(); p.running() && r.copied() == before; {
		time.Sleep(time.Millisecond)
	}
	return p
}
