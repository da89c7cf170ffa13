//go:build unix

package engines

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/cmd/keyplace/migratetest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

func trialsOn(t *testing.T, c *kafkatest.Cluster) migratetest.Env {
	return migratetest.Env{Cluster: c, Binary: harness.Binary(t), Kills: 48, Compact: func() { time.Sleep(500 * time.Millisecond) }}
}

func runTrials(t *testing.T, cluster func(testing.TB) *kafkatest.Cluster, names ...string) {
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			migratetest.Trials[name](t, trialsOn(t, cluster(t)))
		})
	}
}

func TestMigrationTrials(t *testing.T) {
	runTrials(t, harness.Cluster, "kills", "stall", "transactions", "compaction", "tampering", "runbook")
}

func TestMigrationOnOlderKafka(t *testing.T) {
	for _, engine := range []string{"kafka28", "kafka39"} {
		t.Run(engine, func(t *testing.T) {
			brokers := harness.OwnBrokers(t, engine, 1, nil)
			runTrials(t, func(tb testing.TB) *kafkatest.Cluster { return harness.Connect(tb, brokers...) }, "kills", "transactions", "runbook")
		})
	}
}

func TestMigrationSurvivesABrokerRestart(t *testing.T) {
	broker := harness.OwnBroker(t, nil)
	env := trialsOn(t, harness.Connect(t, broker))
	env.Restart = func() func() {
		broker.Kill()
		return func() { kafkatest.Check(t, broker.Start()) }
	}
	migratetest.BrokerRestart(t, env)
}

func threeBrokers(t *testing.T, settings map[string]string) []*harness.Broker {
	return harness.OwnBrokers(t, "kafka", 3, func(s map[string]string) {
		s["default.replication.factor"], s["offsets.topic.replication.factor"], s["min.insync.replicas"] = "3", "3", "2"
		maps.Copy(s, settings)
	})
}

func TestCutoversOnThreeBrokers(t *testing.T) {
	brokers := threeBrokers(t, map[string]string{"broker.session.timeout.ms": "4000", "broker.heartbeat.interval.ms": "500"})
	trials := map[string]func(*testing.T, migratetest.Env){"second cluster": migratetest.SecondCluster}
	for _, name := range []string{"paused", "rolling", "back"} {
		trials[name] = migratetest.Trials[name]
	}
	victim := 0
	for name, trial := range trials {
		t.Run(name, func(t *testing.T) {
			env, killed := trialsOn(t, harness.Connect(t, brokers...)), false
			env.Other, env.Kills = harness.Cluster(t), 24
			env.Disturb = func() { // once, since a broker takes a while to come back
				if !killed {
					killed, victim = true, victim%2+1
					killAndRestart(t, env.Cluster, brokers[victim])
				}
			}
			trial(t, env)
		})
	}
}

// killAndRestart returns once every partition has its three replicas again.
func killAndRestart(t *testing.T, c *kafkatest.Cluster, broker *harness.Broker) {
	inSync := func(replicas int) func() bool {
		return func() bool {
			topics, err := c.Admin.ListTopicsWithInternal(t.Context())
			all := err == nil
			topics.EachPartition(func(p kadm.PartitionDetail) { all = all && len(p.ISR) == replicas })
			return all
		}
	}
	broker.Kill()
	kafkatest.Eventually(t, "new leaders", inSync(2))
	kafkatest.Check(t, broker.Start())
	kafkatest.Eventually(t, "the broker to catch up", inSync(3))
	_, err := c.Admin.ElectLeaders(t.Context(), kadm.ElectPreferredReplica, nil)
	kafkatest.Check(t, err)
}

func TestMigrationOnBrokersThatForgetAtOnce(t *testing.T) {
	brokers := threeBrokers(t, map[string]string{
		"producer.id.expiration.check.interval.ms": "100", "log.retention.check.interval.ms": "200", "log.initial.task.delay.ms": "0",
		"broker.session.timeout.ms": "60000", "replica.lag.time.max.ms": "60000",
	})
	t.Run("stalled follower", func(t *testing.T) {
		c := harness.Connect(t, brokers...)
		create := func(name string, partitions int, followed bool) {
			replicas := []int32{1, 2}
			if followed {
				replicas = append(replicas, 3)
			}
			asked := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
			for p := range int32(partitions) {
				asked.ReplicaAssignment = append(asked.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: p, Replicas: replicas})
			}
			request := kmsg.NewPtrCreateTopicsRequest()
			request.Topics = append(request.Topics, asked)
			response, err := request.RequestWith(t.Context(), c.Client())
			kafkatest.Check(t, err)
			kafkatest.Check(t, kerr.ErrorForCode(response.Topics[0].ErrorCode))
		}
		migratetest.StalledFollower(t, trialsOn(t, c), create, func() func() {
			kafkatest.Check(t, brokers[2].Signal(syscall.SIGSTOP))
			return func() { kafkatest.Check(t, brokers[2].Signal(syscall.SIGCONT)) }
		})
	})
	t.Run("full topic", func(t *testing.T) { migratetest.FullTopic(t, trialsOn(t, harness.Connect(t, brokers...))) })
	t.Run("kills", func(t *testing.T) {
		env := trialsOn(t, harness.Connect(t, brokers...))
		env.Kills = 16
		migratetest.Trials["kills"](t, env)
	})
}

// Small batches fill each fetch to the brim, and so earn a throttle that outlasts a request's timeout.
func TestAuditUnderAQuota(t *testing.T) {
	t.Parallel()
	const records = 24_000
	c := harness.Cluster(t)
	topic, client := harness.Topic(t, c, 12), fmt.Sprint("throttled-", rand.Uint64())
	quota, err := c.Admin.AlterClientQuotas(t.Context(), []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &client}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "consumer_byte_rate", Value: 524288}},
	}})
	kafkatest.Check(t, err)
	kafkatest.Check(t, quota[0].Err)
	producer := c.Client(kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(16_000))
	for i := range records {
		producer.Produce(t.Context(), &kgo.Record{Key: fmt.Append(nil, i), Value: bytes.Repeat([]byte("v"), 1000)}, nil)
	}
	kafkatest.Check(t, producer.Flush(t.Context()))
	if got := audit(t, 0, "-b", c.Address(), "-t", topic, "-X", "client.id="+client); got.Records != records {
		t.Errorf("got %+v", got)
	}
}
