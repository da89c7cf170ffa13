//go:build unix

package main

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/cmd/keyplace/migratetest"
)

func TestMigrationTrials(t *testing.T) {
	t.Parallel()
	for name, trial := range migratetest.Trials {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := kafkatest.Fake(t, kfake.NumBrokers(3))
			trial(t, migratetest.Env{Cluster: c, Binary: "keyplace", Kills: 16, Compact: c.Fake.Compact, Disturb: c.Fake.ShufflePartitionLeaders})
		})
	}
}

func TestMigrationIntoASecondCluster(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t, kfake.NumBrokers(3))
	migratetest.SecondCluster(t, migratetest.Env{Cluster: c, Other: kafkatest.Fake(t), Binary: "keyplace", Kills: 16, Disturb: c.Fake.ShufflePartitionLeaders})
}

func TestMigrationSurvivesABrokerRestart(t *testing.T) {
	t.Parallel()
	dir, port := kfake.DataDir(t.TempDir()), kfake.Ports(kafkatest.FreePort())
	c := kafkatest.Fake(t, dir, port)
	migratetest.BrokerRestart(t, migratetest.Env{Cluster: c, Binary: "keyplace", Restart: func() func() {
		c.Fake.Close()
		return func() { kafkatest.Fake(t, dir, port) }
	}})
}

func TestMigrationSurvivesLostRequestsAndAnswers(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t, kfake.NumBrokers(3))
	migratetest.BrokerRestart(t, migratetest.Env{Cluster: c, Binary: "keyplace", Restart: func() func() {
		requests, down := 0, make(chan struct{})
		c.Fake.Control(func(r kmsg.Request) (kmsg.Response, error, bool) {
			c.Fake.KeepControl()
			select {
			case <-down:
				requests++
				return nil, errors.New("hang up"), requests%101 == 0 && r.Key() == int16(kmsg.Produce)
			default:
				return nil, errors.New("hang up"), true
			}
		})
		// The broker appends these, but says that it timed out.
		c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut, Count: -1, When: func(kmsg.Request) bool { return requests%17 == 0 }})
		return func() { close(down) }
	}})
}
