package copier

import (
	"context"
	"maps"
	"math"
	"strconv"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// targetSpec returns a topic like the source that can hold the copy, and that
// the cluster has agreed to create.
func (s *Session) targetSpec(ctx context.Context, found *survey) (topic.Spec, error) {
	m, source := s.m, s.m.Source.Settings
	spec := topic.Spec{Name: m.Into.Name, Partitions: m.Placement.Count(), Replicas: m.Source.Replicas(ctx)}
	settings, known := maps.Clone(m.Source.Overrides), source
	if m.Into.Cluster != m.From.Cluster {
		brokers, err := m.Into.Cluster.Admin().ListBrokers(ctx)
		if err == nil && len(brokers) < spec.Replicas {
			spec.Replicas, s.result.FewerReplicas = len(brokers), len(brokers)
			delete(settings, "min.insync.replicas")
		}
		// That cluster has defaults of its own, and perhaps another version. Its policy
		// may refuse a topic with no settings, and so tell nothing.
		defaults, _ := m.Into.Cluster.Validate(ctx, spec)
		for _, name := range append([]string{"max.message.bytes"}, migrate.KeepSettings...) {
			if value, has := source[name]; has && value != defaults[name] {
				settings[name] = value
			}
		}
		if len(defaults) > 0 {
			known = defaults
		}
	}

	delete(settings, "leader.replication.throttled.replicas") // they name the source's replicas
	delete(settings, "follower.replication.throttled.replicas")
	settings[migrate.TimestampType] = "CreateTime"
	for _, limit := range migrate.TimestampLimits {
		settings[limit] = strconv.FormatInt(math.MaxInt64, 10)
	}
	if found.needs.largest > source.Limit("max.message.bytes") {
		settings["max.message.bytes"] = strconv.FormatInt(found.needs.largest+frameBytes, 10)
	}
	if limit := source.Retention("retention.bytes"); limit != topic.Unlimited {
		s.result.RetentionBytes = retentionBytes(limit, source.Number("segment.bytes", 0), found)
		settings["retention.bytes"] = strconv.FormatInt(s.result.RetentionBytes, 10)
	}
	maps.DeleteFunc(settings, func(name, _ string) bool { _, has := known[name]; return !has })

	spec.Settings = settings
	if _, err := m.Into.Cluster.Validate(ctx, spec); err != nil {
		return spec, err
	}
	return spec, s.checkNeeds(merged(source, settings), found)
}

func merged(base, changes topic.Settings) topic.Settings {
	all := maps.Clone(base)
	maps.Copy(all, changes)
	return all
}

// retentionBytes sizes the target's limit to keep as long a history as the source
// can. A partition holds up to its limit and one more segment, and the target's
// fullest grows faster than the source's by its headers and its skew.
func retentionBytes(limit, segment int64, found *survey) int64 {
	target, source := float64(found.fullestTarget()), float64(found.fullestSource())
	if source == 0 { // there is nothing to measure by
		target, source = 2, 1
	}
	scaled := target * max((float64(limit)+float64(segment))/source, 1)
	return max(int64(math.Ceil(min(scaled, math.MaxInt64/2))), limit)
}
