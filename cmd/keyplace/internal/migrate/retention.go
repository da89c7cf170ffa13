package migrate

import (
	"fmt"
	"strconv"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// KeepSettings decide what a topic keeps.
var KeepSettings = []string{"cleanup.policy", "retention.ms", "retention.bytes", "delete.retention.ms", "min.compaction.lag.ms"}

// TimestampLimits reject records by their timestamps. Each version of Kafka has some of them.
var TimestampLimits = []string{"message.timestamp.difference.max.ms", "message.timestamp.before.max.ms", "message.timestamp.after.max.ms"}

// TimestampType says whether a broker overwrites timestamps.
const TimestampType = "message.timestamp.type"

// OverwritesTimestamps reports whether the target stamps records as it appends them.
func (m *Migration) OverwritesTimestamps() bool {
	return m.Target != nil && m.Target.Settings[TimestampType] == "LogAppendTime"
}

// CheckRetention fails if the target would remove a record that the source keeps.
// How much retention.bytes it needs depends on the records.
func (m *Migration) CheckRetention() error {
	source, target := m.Source.Settings, m.Target.Settings
	keepsLess := func(setting, want string) error {
		change := fmt.Sprintf("change its %s from %s to %s", setting, target[setting], want)
		if setting == "cleanup.policy" && !target.Expires() { // on the way back, it holds records of any age
			change = "first set its retention.ms and retention.bytes to -1, so that nothing expires, and then " + change
		}
		return fmt.Errorf("topic %s keeps less than %s, and would lose copied records: %s", m.Into.Name, m.From.Name, change)
	}
	spelled := func(limit int64) string {
		if limit == topic.Unlimited {
			return "-1"
		}
		return strconv.FormatInt(limit, 10)
	}
	const age, size, tombstones, lag = "retention.ms", "retention.bytes", "delete.retention.ms", "min.compaction.lag.ms"
	switch {
	case target.Compacted() && !source.Compacted():
		return keepsLess("cleanup.policy", source["cleanup.policy"])
	case !source.Expires() && min(target.Retention(age), target.Retention(size)) < topic.Unlimited:
		return keepsLess("cleanup.policy", source["cleanup.policy"])
	case target.Retention(age) < source.Retention(age):
		return keepsLess(age, spelled(source.Retention(age)))
	case target.Retention(size) < topic.Unlimited && source.Retention(size) == topic.Unlimited:
		return keepsLess(size, "-1")
	case target.Compacted() && target.Limit(tombstones) < source.Limit(tombstones):
		return keepsLess(tombstones, source[tombstones])
	case target.Compacted() && target.Number(lag, 0) < source.Number(lag, 0):
		return keepsLess(lag, source[lag])
	}
	return nil
}
