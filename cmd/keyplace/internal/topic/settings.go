package topic

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Settings are a topic's configuration, by Kafka's names.
type Settings map[string]string

// Unlimited is a limit that is not set.
const Unlimited = math.MaxInt64

// Compacted reports whether the topic keeps only each key's latest value.
func (s Settings) Compacted() bool { return strings.Contains(s["cleanup.policy"], "compact") }

// Expires reports whether retention can remove records that are not superseded.
func (s Settings) Expires() bool {
	policy, known := s["cleanup.policy"]
	return !known || strings.Contains(policy, "delete")
}

// Number returns a numeric setting, or fallback if the broker has none.
func (s Settings) Number(name string, fallback int64) int64 {
	if n, err := strconv.ParseInt(s[name], 10, 64); err == nil {
		return n
	}
	return fallback
}

// Limit returns a setting for which a negative number means "for ever", or Unlimited.
func (s Settings) Limit(name string) int64 {
	if n := s.Number(name, -1); n >= 0 {
		return n
	}
	return Unlimited
}

// Retention is Limit for retention.ms or retention.bytes, which apply only under the delete policy.
func (s Settings) Retention(name string) int64 {
	if !s.Expires() {
		return Unlimited
	}
	return s.Limit(name)
}

func (c *Cluster) readSettings(ctx context.Context, name string) (all, overrides Settings, err error) {
	var described kadm.ResourceConfig
	err = c.Retry(ctx, func() error {
		resources, err := c.Admin().DescribeTopicConfigs(ctx, name)
		if err == nil {
			described, err = resources.On(name, nil)
		}
		return cmp.Or(err, described.Err)
	})
	if err != nil {
		return nil, nil, err
	}
	all, overrides = Settings{}, Settings{}
	for _, setting := range described.Configs {
		if setting.Value == nil { // one that an upgrade has removed
			continue
		}
		all[setting.Key] = *setting.Value
		if setting.Source == kmsg.ConfigSourceDynamicTopicConfig {
			overrides[setting.Key] = *setting.Value
		}
	}
	return all, overrides, nil
}

// Alter changes some of the topic's settings.
func (t *Topic) Alter(ctx context.Context, settings Settings) error {
	var changes []kadm.AlterConfig
	for name, value := range settings {
		changes = append(changes, kadm.AlterConfig{Op: kadm.SetConfig, Name: name, Value: &value})
	}
	return t.wrap(t.Cluster.Retry(ctx, func() error {
		responses, err := t.Cluster.Admin().AlterTopicConfigs(ctx, changes, t.Name)
		for _, response := range responses {
			if response.Err != nil {
				return fmt.Errorf("changing its settings: %w %s", response.Err, response.ErrMessage)
			}
		}
		return err
	}))
}
