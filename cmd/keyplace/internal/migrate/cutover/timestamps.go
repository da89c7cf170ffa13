package cutover

import (
	"context"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// timestampChanges returns the source's timestamp settings where the target has
// others, as it does from being created to take old records as they are.
func timestampChanges(m *migrate.Migration) topic.Settings {
	changes := topic.Settings{}
	for _, name := range append([]string{migrate.TimestampType}, migrate.TimestampLimits...) {
		want, inSource := m.Source.Settings[name]
		if got, inTarget := m.Target.Settings[name]; inSource && inTarget && got != want && !m.Back {
			changes[name] = want
		}
	}
	return changes
}

func restoreTimestampSettings(ctx context.Context, config migrate.Config) (topic.Settings, error) {
	m, err := migrate.OpenBoth(ctx, config)
	if err != nil {
		return nil, err
	}
	changes := timestampChanges(m)
	if len(changes) == 0 {
		return changes, nil
	}
	return changes, m.Target.Alter(ctx, changes)
}
