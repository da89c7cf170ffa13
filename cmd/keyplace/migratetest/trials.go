//go:build unix

package migratetest

import (
	"fmt"
	"maps"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

// Trials can share a cluster.
var Trials = map[string]func(*testing.T, Env){
	"kills": kills, "stall": stall, "transactions": transactions, "compaction": compaction, "tampering": tampering, "runbook": runbook,
	"paused": pausedCutover, "rolling": rollingCutover, "back": wayBack,
}

// smallBatches makes a copy take many rounds.
const smallBatches = "max.message.bytes=3000"

func (r *rig) createTarget(settings ...string) {
	r.Create(r.target, targetPartitions, settings...)
}

func kills(t *testing.T, env Env) {
	r := newRig(t, env)
	r.createTarget(smallBatches)
	produced := int64(0)
	for killed := 0; killed < env.Kills; {
		if produced-r.copied() < 3000 {
			r.produce(4000)
			produced += 4000
		}
		p := r.start("copy", "--lease", "100ms")
		if killed%5 == 0 { // while it starts, takes over or checks
			time.Sleep(time.Duration(r.IntN(200_000)) * time.Microsecond)
		} else {
			r.underway(p)
			time.Sleep(time.Duration(r.IntN(4000)) * time.Microsecond)
		}
		_ = p.Process.Kill()
		<-p.exited
		if p.ProcessState.Exited() {
			r.wait(p, 0, "Copied")
		} else {
			killed++
		}
	}
	r.run(0, "Copied", "copy")
	r.check()
	t.Logf("%d kills while copying %d records", env.Kills, produced)
}

func stall(t *testing.T, env Env) {
	r := newRig(t, env)
	r.createTarget(smallBatches)
	r.produce(2000)
	first := r.underway(r.start("copy", "--rate", "10"))
	r.run(2, "another copy is running", "copy")
	_ = first.Process.Signal(syscall.SIGINT)
	r.wait(first, 2, "interrupt")

	for stalled := 0; stalled < env.Kills/8; {
		r.produce(6000)
		sleeper := r.underway(r.start("copy", "--lease", "300ms"))
		time.Sleep(time.Duration(r.IntN(3000)) * time.Microsecond)
		_ = sleeper.Process.Signal(syscall.SIGSTOP)
		successor := r.underway(r.start("copy"))
		if stalled%2 == 0 { // or else it wakes while the successor is at work
			<-successor.exited
		}
		_ = sleeper.Process.Signal(syscall.SIGCONT)
		<-sleeper.exited
		if sleeper.ProcessState.Success() { // it had finished, or woke before its lease ran out
			<-successor.exited
		} else {
			r.wait(successor, 0, "Copied")
			r.wait(sleeper, 2, "keyplace: ")
			stalled++
		}
	}
	r.check()
}

// BrokerRestart needs a cluster to itself.
func BrokerRestart(t *testing.T, env Env) {
	r := newRig(t, env)
	r.createTarget(smallBatches)
	r.produce(15_000)
	p := r.underway(r.start("copy", "--rate", "5000"))
	start := r.Restart()
	time.Sleep(time.Second)
	if !p.running() {
		t.Fatalf("the copy did not wait for the broker:\n%s", &p.output)
	}
	start()
	r.wait(p, 0, "Copied 15,000")
	r.check()
}

func transactions(t *testing.T, env Env) {
	r := newRig(t, env)
	batch := func() (records []*kgo.Record) {
		for i := range 40 {
			records = append(records, r.next(fmt.Append(nil, i%9)))
		}
		return records
	}
	settled := func() bool {
		stable, _ := r.Admin.ListCommittedOffsets(t.Context(), r.source)
		ends, err := r.Admin.ListEndOffsets(t.Context(), r.source)
		return err == nil && ends.Error() == nil && maps.Equal(stable[r.source], ends[r.source])
	}
	one, other := r.Transactor(r.source), r.Transactor(r.source)
	for range 3 {
		one.Write(r.expect(batch()...)...)
		other.Write(batch()...).End(kgo.TryAbort)
		one.End(kgo.TryCommit)
		one.Write(batch()...).End(kgo.TryAbort)
	}
	kafkatest.Eventually(t, "the markers", settled)

	// A key's older record is held back in one partition, and its newer one is not in another.
	held, free := r.next([]byte("k")), r.next([]byte("k"))
	held.Partition, free.Partition = 0, 1
	one.Write(r.expect(held)...)
	r.Write(r.source, r.expect(free)...)
	r.run(0, "An open transaction holds back partitions [0]", "copy")
	r.run(1, "BEHIND", "verify")
	one.End(kgo.TryCommit)
	kafkatest.Eventually(t, "the markers", settled)
	r.run(0, "Copied 2 records", "copy")
	r.check()
}

// compaction has two partitioners write a table, so that tombstones miss.
func compaction(t *testing.T, env Env) {
	r := newRig(t, env, "cleanup.policy=compact", "segment.ms=100", "min.cleanable.dirty.ratio=0.01", "delete.retention.ms=864000000")
	table := map[string]string{}
	write := func(count int, partition func(key []byte) int32) {
		var records []*kgo.Record
		for range count {
			record := r.next(fmt.Append(nil, r.IntN(200)))
			record.Partition = partition(record.Key)
			if table[string(record.Key)] = string(record.Value); record.Value == nil {
				delete(table, string(record.Key))
			}
			records = append(records, record)
		}
		r.Write(r.source, records...)
	}
	byJava := func(key []byte) int32 { return kafkatest.JavaPartition(key, sourcePartitions) }
	replay := func(records []*kgo.Record) map[string]string {
		state := map[string]string{}
		for _, record := range records {
			if state[string(record.Key)] = string(record.Value); record.Value == nil {
				delete(state, string(record.Key))
			}
		}
		return state
	}

	write(1500, func(key []byte) int32 { return int32(key[len(key)-1]) % sourcePartitions })
	r.run(0, "Copied", "copy")
	write(1500, byJava)
	shrinks := func(topic string, catchUp func()) {
		kafkatest.Eventually(t, "compaction of "+topic, func() bool {
			r.clock += 1000 // a broker rolls segments by their records' timestamps
			write(50, byJava)
			catchUp()
			r.Compact()
			return len(r.Read(topic)) < 1200
		})
	}
	shrinks(r.source, func() {})
	shrinks(r.target, func() { r.run(0, "Copied", "copy") })

	oldWriter := slices.DeleteFunc(r.Read(r.source), func(record *kgo.Record) bool { return record.Partition == byJava(record.Key) })
	if !slices.ContainsFunc(slices.Collect(maps.Keys(replay(oldWriter))), func(key string) bool { _, lives := table[key]; return !lives }) {
		t.Error("no tombstone missed in the source, so this proves nothing")
	}
	if got := replay(r.Read(r.target)); !maps.Equal(got, table) {
		t.Errorf("the target replays to %d keys, want %d, or their values differ", len(got), len(table))
	}
	r.run(0, "same latest value or deletion", "verify")

	stale := r.Read(r.target)[0]
	stale.Value = []byte("stale")
	r.Write(r.target, stale)
	r.run(1, "1 key with another latest value", "verify")
}

// tampering rebuilds a good target with one fault at a time.
func tampering(t *testing.T, env Env) {
	r := newRig(t, env)
	r.produce(600)
	r.run(0, "Copied 600", "copy")
	good, original := r.Read(r.target), r.target
	defer r.Delete(original, original+"-keyplace-progress")

	// Two records of a key from one source partition, and two from different ones.
	pair := func(samePartition bool) (int, int) {
		for i, a := range good {
			for j, b := range good[i+1:] {
				if len(a.Key) > 0 && identity(a) == identity(b) && samePartition == slices.Equal(a.Headers[0].Value, b.Headers[0].Value) {
					return i, i + 1 + j
				}
			}
		}
		panic("no such pair")
	}
	first, second := pair(true)
	edit := func(change func(*kgo.Record)) func([]*kgo.Record) []*kgo.Record {
		return func(records []*kgo.Record) []*kgo.Record {
			records[first] = new(*records[first])
			change(records[first])
			return records
		}
	}
	swap := func(i, j int) func([]*kgo.Record) []*kgo.Record {
		return func(records []*kgo.Record) []*kgo.Record {
			records[i], records[j] = records[j], records[i]
			return records
		}
	}
	for i, tc := range []struct {
		status int
		want   string
		tamper func([]*kgo.Record) []*kgo.Record
	}{
		{0, "Verified", slices.Clone[[]*kgo.Record]},
		{1, fmt.Sprintf("1 key with dropped records\n  %q", good[first].Key), func(all []*kgo.Record) []*kgo.Record { return slices.Delete(all, first, first+1) }},
		{1, "1 key with doubled records", func(all []*kgo.Record) []*kgo.Record { return slices.Insert(all, first, all[first]) }},
		{1, "with reordered records", swap(first, second)},
		{1, "with reordered records", swap(pair(false))},
		{1, "1 misplaced record", edit(func(r *kgo.Record) { r.Partition = (r.Partition + 1) % targetPartitions })},
		{1, "1 key with a changed value", edit(func(r *kgo.Record) { r.Value = []byte("changed") })},
		{1, "1 key with dropped records", edit(func(r *kgo.Record) { r.Headers = nil })},
	} {
		r.target = fmt.Sprint(original, "-", i)
		r.createTarget()
		r.Write(r.target, tc.tamper(slices.Clone(good))...)
		r.run(tc.status, tc.want, "verify")
		r.Delete(r.target)
	}
}

// StalledFollower copies old records while a follower of the target is stalled for
// longer than a write waits. The brokers must forget producers at once. Create
// makes a topic that the broker to be stalled does not lead, and follows only if asked.
func StalledFollower(t *testing.T, env Env, create func(name string, partitions int, followed bool), stall func() (resume func())) {
	r := newRig(t, env)
	r.Delete(r.source)
	r.source += "-near"
	create(r.source, sourcePartitions, false)
	create(r.target+"-keyplace-progress", 1, false)
	r.Alter(r.target+"-keyplace-progress", "retention.ms=-1")
	create(r.target, targetPartitions, true)
	r.produce(4000)
	p := r.underway(r.start("copy", "--rate", "2000"))
	resume := stall()
	time.Sleep(25 * time.Second)
	if !p.running() {
		t.Errorf("the copy did not wait for the follower:\n%s", &p.output)
	}
	resume()
	r.wait(p, 0, "Copied 4,000")
	r.check()
}

// FullTopic wants retention.bytes, which the brokers must apply often, to leave a copy whole.
func FullTopic(t *testing.T, env Env) {
	const segment = 1 << 20 // the least that Kafka allows
	r := newRig(t, env, fmt.Sprint("retention.bytes=", segment), fmt.Sprint("segment.bytes=", segment))
	client := r.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DefaultProduceTopic(r.source), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(50_000))
	for i := range 200_000 { // one partition is full, and its keys are few
		client.Produce(t.Context(), &kgo.Record{Key: fmt.Append(nil, i%3), Value: fmt.Append(nil, i)}, nil)
	}
	kafkatest.Check(t, client.Flush(t.Context()))
	kafkatest.Eventually(t, "retention", func() bool {
		starts, _ := r.Admin.ListStartOffsets(t.Context(), r.source)
		return starts[r.source][0].Offset > 0
	})
	time.Sleep(time.Second)
	r.run(0, "Copied", "copy")
	time.Sleep(2 * time.Second)
	r.run(0, "Verified", "verify")
}
