//go:build unix

package main

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

type watcher struct{ *kafkatest.Service }

func startWatch(t *testing.T, c *kafkatest.Cluster, rules string, flags ...string) watcher {
	path := filepath.Join(t.TempDir(), "rules.yaml")
	kafkatest.Check(t, os.WriteFile(path, []byte(rules), 0o600))
	w := watcher{kafkatest.Serve(t, "keyplace", append([]string{"watch", "-b", c.Address(), "--rules", path, "--interval", "30ms"}, flags...)...)}
	w.AwaitTime("keyplace_watch_last_pass_timestamp_seconds")
	return w
}

func ofTopic(name, topic string) string {
	return fmt.Sprintf(`keyplace_watch_%s{topic=%q}`, name, topic)
}

// wantRecords waits until the watcher has caught up, and compares its counts with those given; the others are 0.
func (w watcher) wantRecords(t *testing.T, topic string, want map[string]float64) {
	t.Helper()
	w.AwaitTime(ofTopic("caught_up_timestamp_seconds", topic))
	served := w.Metrics()
	for _, result := range []string{"in_place", "misplaced", "undecodable", "keyless"} {
		if got := served[fmt.Sprintf(`keyplace_watch_records_total{result=%q,topic=%q}`, result, topic)]; got != want[result] {
			t.Fatalf("%s has %v records %s, want %v", topic, got, result, want[result])
		}
	}
}

// shifted moves each record to the next of n partitions.
func shifted(records []*kgo.Record, n int32) []*kgo.Record {
	for _, r := range records {
		r.Partition = (r.Partition + 1) % n
	}
	return records
}

func TestWatchChecksNewRecordsAndLogsTheFirstViolation(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t, kfake.NumBrokers(3))
	c.Create("orders", 6)
	c.Write("orders", shifted(javaRecords(50, 6), 6)...) // from before the watch
	w := startWatch(t, c, "rules: [{topic: orders, expect: java@6}]")

	c.Write("orders", append(javaRecords(100, 6), &kgo.Record{Value: []byte("no key")})...)
	c.Transactor("orders").Write(shifted(javaRecords(9, 6), 6)...).End(kgo.TryAbort)
	w.wantRecords(t, "orders", map[string]float64{"in_place": 100, "keyless": 1})
	w.Await(ofTopic("last_violation_timestamp_seconds", "orders"), 0)

	first := shifted(javaRecords(1, 6), 6)[0]
	c.Write("orders", first)
	w.wantRecords(t, "orders", map[string]float64{"in_place": 100, "keyless": 1, "misplaced": 1})
	c.Write("orders", shifted(javaRecords(20, 6), 6)...)
	w.wantRecords(t, "orders", map[string]float64{"in_place": 100, "keyless": 1, "misplaced": 21})
	if w.Metrics()[ofTopic("last_violation_timestamp_seconds", "orders")] == 0 {
		t.Error("the violation has no time")
	}
	w.Interrupt()

	want := fmt.Sprintf(`violation: topic orders, partition %d, offset \d+: "user-0" belongs in partition %d under java@6. Next: keyplace audit -b \S+ -t orders --expect java@6\n`,
		first.Partition, kafkatest.JavaPartition(first.Key, 6))
	if log := w.Log(); !regexp.MustCompile(want).MatchString(log) || strings.Count(log, "violation") != 1 {
		t.Errorf("want one line like %s", want)
	}
	if groups, err := c.Admin.ListGroups(t.Context()); err != nil || len(groups) > 0 {
		t.Errorf("groups: %v, %v", groups, err)
	}
}

func TestWatchFollowsTopicsThatComeGrowAndGo(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t, kfake.NumBrokers(3))
	w := startWatch(t, c, `rules: [{regex: 'events\..*', expect: java}, {topic: later, expect: java}]`)
	const matched = `keyplace_watch_regex_topics{regex="events\\..*"}`
	w.Await(matched, 0)
	w.Await(ofTopic("topic_up", "later"), 0)
	w.AwaitLog("matches no topic")
	w.AwaitLog("problem: topic later: no such topic")

	for _, name := range []string{"events.a", "later"} {
		c.Create(name, 2)
		c.Write(name, javaRecords(40, 2)...)
		w.wantRecords(t, name, map[string]float64{"in_place": 40})
	}
	w.Await(matched, 1)
	w.AwaitLog("resolved: topic later")

	// It sees the records from before and after the topic grew in one pass, and neither are violations.
	blind := c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: "events.a", Err: kerr.TopicAuthorizationFailed, Count: -1})
	c.Write("events.a", javaRecords(40, 2)...)
	c.Grow("events.a", 5)
	c.Write("events.a", javaRecords(40, 5)...)
	blind.Remove()
	w.wantRecords(t, "events.a", map[string]float64{"in_place": 120})
	w.Await(ofTopic("partitions", "events.a"), 5)
	stale := slices.DeleteFunc(javaRecords(40, 2), func(r *kgo.Record) bool { return r.Partition == kafkatest.JavaPartition(r.Key, 5) })
	c.Write("events.a", stale...)
	w.wantRecords(t, "events.a", map[string]float64{"in_place": 120, "misplaced": float64(len(stale))})

	c.Delete("events.a", "later")
	w.Await(matched, 0)
	if page := w.Page(); strings.Contains(page, `topic="events.a"`) {
		t.Errorf("a deleted topic is still served:\n%s", page)
	}
	c.Create("later", 3)
	kafkatest.Connect(t, c.Brokers).Write("later", javaRecords(10, 3)...) // the old client knows the old topic
	w.wantRecords(t, "later", map[string]float64{"in_place": 50})
}

func TestWatchShowsWhatItCannotCheck(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	for _, name := range []string{"denied", "held", "twice", "small", "fine"} {
		c.Create(name, 2)
	}
	w := startWatch(t, c, `
rules:
  - {regex: .*, except: small, expect: java}
  - {topic: twice, expect: sarama}
  - {topic: small, expect: java@3}
joins:
  - [fine, held]
  - [fine, small]`, "--json")
	w.Await(ofTopic("topic_up", "twice"), 0)
	w.Await(ofTopic("topic_up", "small"), 0)
	w.AwaitLog(`"event":"problem","topic":"twice","text":"topic twice: its rules disagree`)
	w.Await(`keyplace_watch_join_broken{topics="fine, small"}`, 1)
	w.Await(`keyplace_watch_join_broken{topics="fine, held"}`, 0)
	c.Grow("fine", 3)
	w.Await(`keyplace_watch_join_broken{topics="fine, held"}`, 1)

	denial := c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: "denied", Err: kerr.TopicAuthorizationFailed, Count: -1})
	c.Write("denied", javaRecords(30, 2)...)
	open := c.Transactor("held").Write(javaRecords(7, 2)...)
	w.Await(ofTopic("topic_up", "denied"), 0)
	w.Await(ofTopic("behind_offsets", "denied"), 30)
	w.Await(ofTopic("behind_offsets", "held"), 7)
	before := w.Metrics()
	w.AwaitTime("keyplace_watch_last_pass_timestamp_seconds")
	for topic, stalled := range map[string]bool{"denied": true, "held": true, "fine": false} {
		if series := ofTopic("caught_up_timestamp_seconds", topic); (w.Metrics()[series] == before[series]) != stalled {
			t.Errorf("%s: stalled is not %v", topic, stalled)
		}
	}

	kafkatest.Check(t, c.Fake.DeleteRecords("denied", 0, 4))
	denial.Remove()
	open.End(kgo.TryCommit)
	w.wantRecords(t, "denied", map[string]float64{"in_place": 26})
	w.Await(ofTopic("skipped_offsets_total", "denied"), 4)
	w.wantRecords(t, "held", map[string]float64{"in_place": 7})
}

func TestWatchSurvivesABrokerRestart(t *testing.T) {
	t.Parallel()
	dir, port := kfake.DataDir(t.TempDir()), kfake.Ports(kafkatest.FreePort())
	c := kafkatest.Fake(t, dir, port)
	c.Create("orders", 3)
	w := startWatch(t, c, "rules: [{topic: orders, expect: java}]")
	c.Write("orders", javaRecords(10, 3)...)
	w.wantRecords(t, "orders", map[string]float64{"in_place": 10})

	c.Fake.Close()
	w.Await(ofTopic("topic_up", "orders"), 0)
	kafkatest.Fake(t, dir, port).Write("orders", shifted(javaRecords(5, 3), 3)...)
	w.wantRecords(t, "orders", map[string]float64{"in_place": 10, "misplaced": 5})
	w.Await(ofTopic("topic_up", "orders"), 1)
}

func TestWatchLogsOneLineForTopicsThatABrokerDoesNotServe(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t, kfake.SeedTopics(2, "a", "b", "c"))
	w := startWatch(t, c, "rules: [{regex: .*, expect: java}]")
	away := c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.NotLeaderForPartition, Count: -1})
	w.AwaitLog("problem: 3 topics are unavailable, the first being topic a: gave up")
	w.Await(ofTopic("topic_up", "c"), 0)
	away.Remove()
	w.AwaitLog("resolved: the brokers serve every topic again")
	if lines := strings.Count(w.Log(), "problem"); lines != 1 {
		t.Errorf("%d problems were logged", lines)
	}
}

func TestWatchReadsPartsAndWaitsForTheRegistry(t *testing.T) {
	t.Parallel()
	c, registry := kafkatest.Fake(t), srfake.New()
	t.Cleanup(registry.Close)
	registry.SeedSchema("avro-key", 1, 1, sr.Schema{Schema: `{"type":"record","name":"Key","fields":[{"name":"id","type":"long"}]}`})
	var up atomic.Bool
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		if up.Load() {
			return false
		}
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	c.Create("avro", 8)
	c.Create("tenants", 8)
	w := startWatch(t, c, `
rules:
  - topic: avro
    expect: spark/avro:id bigint@8
  - topic: tenants
    expect: java/header(tenant)`, "--schema-registry", registry.URL())

	const id1001, sparksPartition = "\x00\x00\x00\x00\x01\xd2\x0f", 4
	c.Write("avro", &kgo.Record{Key: []byte(id1001), Partition: sparksPartition}, &kgo.Record{Key: []byte(id1001)})
	acme := []kgo.RecordHeader{{Key: "tenant", Value: []byte("acme")}}
	c.Write("tenants", &kgo.Record{Key: []byte("1"), Headers: acme, Partition: kafkatest.JavaPartition([]byte("acme"), 8)}, &kgo.Record{Key: []byte("2")})
	w.wantRecords(t, "tenants", map[string]float64{"in_place": 1, "undecodable": 1})
	w.AwaitLog("the schema registry is unavailable")
	w.Await(ofTopic("behind_offsets", "avro"), 2)
	up.Store(true)
	w.wantRecords(t, "avro", map[string]float64{"in_place": 1, "misplaced": 1})
}

func TestAlertsAndDocsNameOnlyMetricsThatAreServed(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	c.Create("old", 2)
	c.Create("other", 2)
	w := startWatch(t, c, "{rules: [{regex: o.*, expect: java}], joins: [[old, other]]}")
	copying, series := serveMigration(t, c, "migrate", "copy", "--follow")
	copying.Await(series("behind_offsets"), 0)

	names := func(text string) []string {
		found := map[string]bool{}
		for _, name := range regexp.MustCompile(`keyplace_\w+`).FindAllString(text, -1) {
			found[name] = true
		}
		return slices.Sorted(maps.Keys(found))
	}
	read := func(path string) []string {
		text, err := os.ReadFile(path)
		kafkatest.Check(t, err)
		return names(string(text))
	}
	served, alerted := names(w.Page()+copying.Page()), read("../../docs/alerts.yml")
	if unserved := slices.DeleteFunc(slices.Clone(alerted), func(name string) bool { return slices.Contains(served, name) }); len(unserved) > 0 || len(alerted) == 0 {
		t.Errorf("the alerts name %d metrics, and these are not served: %v", len(alerted), unserved)
	}
	if documented := read("../../docs/cluster.md"); !slices.Equal(documented, served) {
		t.Errorf("documented: %v\nserved: %v", documented, served)
	}
}

func TestWatchListensOnLoopbackByDefault(t *testing.T) {
	if address := newWatch().Flag("listen").DefValue; !strings.HasPrefix(address, "127.0.0.1:") {
		t.Errorf("the default is %s", address)
	}
}
