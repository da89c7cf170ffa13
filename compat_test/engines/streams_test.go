package engines

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/vectors"
)

// A streamsApp is StreamsReference.java under one application id, with its topics.
type streamsApp struct {
	id                          string
	left, right                 string
	windowOutput, sessionOutput string
}

// streamsResults are what one run read and emitted.
type streamsResults struct {
	Read int
	// The counts of left's records are by windowName.
	WindowCounts, ClosedWindowCounts, SessionCounts map[string]int
	Joined                                          map[string][]string // by key, "left+right"; a side with no match is "null"
	Changelogs                                      map[string]string   // the topic of each store
}

// storeParts gives the part that places the changelog of each of the application's stores.
var storeParts = map[string]string{
	"windows":                       "window-store",
	"suppressed-store":              "windowed",
	"sessions":                      "session",
	"pairs-outer-this-join-store":   "window-store",
	"pairs-outer-other-join-store":  "window-store",
	"pairs-outer-shared-join-store": "join-store",
}

// streamsEpoch is on the hour, so that a window starts with it.
var streamsEpoch = time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC)

func windowName(key []byte, start time.Time) string {
	return fmt.Sprintf("%s@%d", key, start.UnixMilli())
}

// newStreamsApp creates the inputs and outputs of an application that has never run.
func newStreamsApp(t *testing.T, c *kafkatest.Cluster, inputPartitions, outputPartitions int) streamsApp {
	topic := func(partitions int) string { return harness.Topic(t, c, partitions, "retention.ms=-1") }
	return streamsApp{
		id:   fmt.Sprintf("keyplace-app-%x", rand.Uint64()),
		left: topic(inputPartitions), right: topic(inputPartitions),
		windowOutput: topic(outputPartitions), sessionOutput: topic(outputPartitions),
	}
}

// run restores the application's state from its changelogs, and stops it once it
// has read that many records past its committed offsets.
func (app streamsApp) run(t *testing.T, c *kafkatest.Cluster, records int) streamsResults {
	t.Helper()
	results := harness.Call[streamsResults](t, harness.Streams, "run", harness.Args{
		"brokers": c.Address(), "id": app.id, "records": records,
		"left": app.left, "right": app.right, "windowOutput": app.windowOutput, "sessionOutput": app.sessionOutput,
	})
	t.Cleanup(func() { c.Delete(slices.Collect(maps.Values(results.Changelogs))...) })
	if results.Read != records {
		t.Fatalf("%s read %d records, want %d", app.id, results.Read, records)
	}
	return results
}

// writeStreamsInput writes a record for each key, some time after streamsEpoch, where Java would put it.
func writeStreamsInput(c *kafkatest.Cluster, topic string, partitions int, keys [][]byte, value string, after time.Duration) {
	var records []*kgo.Record
	for _, key := range keys {
		records = append(records, &kgo.Record{
			Partition: kafkatest.JavaPartition(key, partitions), Key: key, Value: []byte(value), Timestamp: streamsEpoch.Add(after),
		})
	}
	c.Write(topic, records...)
}

func streamsVectors(t *testing.T) vectors.File {
	// The counts differ, so that an output's partition cannot just be its task's.
	const inputPartitions, outputPartitions = 5, 13
	c, file, keys := harness.Cluster(t), source(t, "kafka-streams", harness.Streams), keysOf("string")[:24]
	app := newStreamsApp(t, c, inputPartitions, outputPartitions)
	// No key is on both sides, so what the join stores does not depend on which side it reads first.
	writeStreamsInput(c, app.left, inputPartitions, keys[:16], "first", time.Minute)
	writeStreamsInput(c, app.left, inputPartitions, keys[:8], "second", 2*time.Minute)
	writeStreamsInput(c, app.right, inputPartitions, keys[16:], "other", 3*time.Minute)
	changelogs := app.run(t, c, 16+8+8).Changelogs

	observe := func(topic, part string, partitions int) {
		records := c.Read(topic)
		if len(records) == 0 {
			t.Errorf("%s is empty", topic)
		}
		slices.SortFunc(records, func(a, b *kgo.Record) int { return bytes.Compare(a.Key, b.Key) })
		for _, r := range slices.CompactFunc(records, func(a, b *kgo.Record) bool { return bytes.Equal(a.Key, b.Key) && a.Partition == b.Partition }) {
			file.Vectors = append(file.Vectors, vectors.Vector{Scheme: core.MustParse("java/" + part).At(partitions), Key: r.Key, Partition: int(r.Partition)})
		}
	}
	observe(app.windowOutput, "windowed", outputPartitions)
	observe(app.sessionOutput, "session", outputPartitions)
	for _, store := range slices.Sorted(maps.Keys(changelogs)) {
		if storeParts[store] == "" {
			t.Fatalf("no part is known for the store %s, among %v", store, changelogs)
		}
		observe(changelogs[store], storeParts[store], inputPartitions)
	}
	return file
}

// The new application has only the copied changelogs to go on, and its results depend on every one of them.
func TestStreamsStateIsWholeAfterAMigration(t *testing.T) {
	const before, after = 3, 5
	c, keys := harness.Cluster(t), keysOf("string")
	matched := keys[:len(keys)/2]
	old := newStreamsApp(t, c, before, before)
	writeStreamsInput(c, old.left, before, keys, "l1", time.Minute)
	writeStreamsInput(c, old.right, before, matched, "r1", 2*time.Minute)
	changelogs := old.run(t, c, len(keys)+len(matched)).Changelogs
	writeStreamsInput(c, old.left, before, matched, "l2", 3*time.Minute) // which it stopped short of
	writeStreamsInput(c, old.right, before, matched, "r2", 4*time.Minute)

	app := old
	app.id, app.left, app.right = old.id+"-v2", old.left+"-v2", old.right+"-v2"
	cutover := []string{"migrate", "cutover", "-b", c.Address(), "--quiet", "500ms", "--group", old.id, "--to-group", app.id}
	move := func(source, target, scheme string) {
		cutover = append(cutover, "-t", source, "--to-topic", target, "--to", fmt.Sprint(scheme, "@", after))
		t.Cleanup(func() { c.Delete(target, target+"-keyplace-progress") })
	}
	move(old.left, app.left, "java")
	move(old.right, app.right, "java")
	for store, changelog := range changelogs {
		placement := fmt.Sprint("java/", storeParts[store], "@", before)
		if found := audit(t, 0, "-b", c.Address(), "-t", changelog); len(found.Placements) != 1 || found.Placements[0].Placement != placement {
			t.Errorf("the audit of %s gave %+v, want %s", store, found, placement)
		}
		harness.Keyplace(t, 2, "migrate", "copy", "-b", c.Address(), "-t", changelog, "--to-suffix", "-scattered", "--to", fmt.Sprint("java@", after))
		move(changelog, app.id+"-"+store+"-changelog", "java/"+storeParts[store])
	}
	harness.Keyplace(t, 0, cutover...)

	writeStreamsInput(c, app.left, after, keys, "late", 24*time.Hour) // closes the earlier windows
	results := app.run(t, c, 2*len(matched)+len(keys))

	for i, key := range keys {
		count, joined := 1, []string{"l1+null"}
		if i < len(matched) {
			count, joined = 2, []string{"l1+r2", "l2+r1", "l2+r2"}
			window, session := results.WindowCounts[windowName(key, streamsEpoch)], results.SessionCounts[windowName(key, streamsEpoch.Add(time.Minute))]
			if window != count || session != count {
				t.Errorf("%q: its window counts %d and its session %d, want %d", key, window, session, count)
			}
		}
		if got := results.ClosedWindowCounts[windowName(key, streamsEpoch)]; got != count {
			t.Errorf("%q: its window closed at %d, want %d", key, got, count)
		}
		if got := slices.Sorted(slices.Values(results.Joined[string(key)])); !slices.Equal(got, joined) {
			t.Errorf("%q joined as %q, want %q", key, got, joined)
		}
	}
}
