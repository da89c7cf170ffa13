package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/watch"
)

// Watch collects a watcher's status.
type Watch struct {
	describer
	records, violated, up, behind, caughtUp, skipped, partitions *prometheus.Desc
	ruleTopics, joinBroken, listed                               *prometheus.Desc

	watcher *watch.Watcher
}

// NewWatch returns a collector. A scrape asks nothing of the cluster.
func NewWatch(watcher *watch.Watcher) *Watch {
	m := &Watch{watcher: watcher}
	m.records = m.add("keyplace_watch_records_total", "Records checked, by result: in_place, misplaced, undecodable or keyless.", "topic", "result")
	m.violated = m.add("keyplace_watch_last_violation_timestamp_seconds", "When a misplaced or undecodable record was last seen, or 0.", "topic")
	m.up = m.add("keyplace_watch_topic_up", "1 if the last try to check the topic went well.", "topic")
	m.behind = m.add("keyplace_watch_behind_offsets", "Offsets that were left unchecked at the end of the last pass.", "topic")
	m.caughtUp = m.add("keyplace_watch_caught_up_timestamp_seconds", "All that was written by this time has been checked. 0 until the first catch-up.", "topic")
	m.skipped = m.add("keyplace_watch_skipped_offsets_total", "Offsets that retention deleted before they were checked.", "topic")
	m.partitions = m.add("keyplace_watch_partitions", "The topic's partition count.", "topic")
	m.ruleTopics = m.add("keyplace_watch_regex_topics", "How many topics a rule's regex matches.", "regex")
	m.joinBroken = m.add("keyplace_watch_join_broken", "1 if the joined topics differ in their partition count or their rules.", "topics")
	m.listed = m.add("keyplace_watch_last_pass_timestamp_seconds", "When the last whole pass over the topics began, or 0.")
	return m
}

// Collect is half of a [prometheus.Collector].
func (m *Watch) Collect(metrics chan<- prometheus.Metric) {
	status := m.watcher.Status()
	metrics <- timestamp(m.listed, status.Listed)
	for _, t := range status.Topics {
		metrics <- counter(m.records, t.InPlace, t.Name, "in_place")
		metrics <- counter(m.records, t.Misplaced, t.Name, "misplaced")
		metrics <- counter(m.records, t.Undecodable, t.Name, "undecodable")
		metrics <- counter(m.records, t.Keyless, t.Name, "keyless")
		metrics <- timestamp(m.violated, t.LastViolation, t.Name)
		metrics <- boolean(m.up, t.Up, t.Name)
		metrics <- gauge(m.behind, t.Behind, t.Name)
		metrics <- timestamp(m.caughtUp, t.CaughtUp, t.Name)
		metrics <- counter(m.skipped, t.Skipped, t.Name)
		if t.Partitions > 0 {
			metrics <- gauge(m.partitions, int64(t.Partitions), t.Name)
		}
	}
	for regex, topics := range status.RuleTopics {
		metrics <- gauge(m.ruleTopics, int64(topics), regex)
	}
	for topics, broken := range status.BrokenJoins {
		metrics <- boolean(m.joinBroken, broken, topics)
	}
}

func boolean(desc *prometheus.Desc, yes bool, labels ...string) prometheus.Metric {
	if yes {
		return gauge(desc, 1, labels...)
	}
	return gauge(desc, 0, labels...)
}
