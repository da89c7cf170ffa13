//go:build unix

package engines

import (
	"testing"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/cmd/keyplace/migratetest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

func TestMigrationTrials(t *testing.T) {
	for name, trial := range migratetest.Trials {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trial(t, migratetest.Env{Cluster: harness.Cluster(t), Binary: harness.Binary(t), Compact: func() { time.Sleep(500 * time.Millisecond) }})
		})
	}
}

func TestMigrationSurvivesABrokerRestart(t *testing.T) {
	broker := harness.OwnBroker(t, nil)
	migratetest.BrokerRestart(t, migratetest.Env{
		Cluster: kafkatest.Connect(t, []string{broker.Address}), Binary: harness.Binary(t),
		Restart: func() func() {
			broker.Kill()
			return func() { kafkatest.Check(t, broker.Start()) }
		},
	})
}
