//go:build unix

package main

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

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

func TestNeitherClusterGetsTheOthersCredentials(t *testing.T) {
	t.Parallel()
	// PLAIN sends the password itself, so a cluster shows which ones it has seen.
	secured := func(password string) (c *kafkatest.Cluster, seen *sync.Map) {
		fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", "user", password), kfake.SeedTopics(1, "of-"+password))
		kafkatest.Check(t, err)
		t.Cleanup(fake.Close)
		seen = new(sync.Map)
		fake.ControlKey(int16(kmsg.SASLAuthenticate), func(r kmsg.Request) (kmsg.Response, error, bool) {
			seen.Store(string(r.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes), true)
			return nil, nil, false
		})
		return kafkatest.Connect(t, fake.ListenAddrs()), seen
	}
	from, seenBySource := secured("source")
	into, seenByTarget := secured("target")
	login := func(flag, password string) (flags []string) {
		for _, setting := range []string{"security.protocol=SASL_PLAINTEXT", "sasl.mechanism=PLAIN", "sasl.username=user", "sasl.password=" + password} {
			flags = append(flags, flag, setting)
		}
		return flags
	}
	copyWith := func(logins ...[]string) error {
		args := []string{"migrate", "copy", "-b", from.Address(), "-t", "of-source", "--to", "java@2", "--to-bootstrap-server", into.Address()}
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		return exec.CommandContext(ctx, "keyplace", append(args, slices.Concat(logins...)...)...).Run()
	}
	if copyWith(login("-X", "source")) == nil || copyWith(login("--to-set", "target")) == nil {
		t.Error("a copy with one cluster's credentials reached both")
	}
	kafkatest.Check(t, copyWith(login("-X", "source"), login("--to-set", "target")))
	for own, seen := range map[string]*sync.Map{"source": seenBySource, "target": seenByTarget} {
		for sent := range seen.Range {
			if sent != "\x00user\x00"+own {
				t.Errorf("the %s was sent %q", own, sent)
			}
		}
	}
}
