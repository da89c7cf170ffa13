package migrate_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/groups"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
)

// policy refuses to create a topic, even in a dry run, if it has a reason to.
func (r *rig) policy(reason func(kmsg.CreateTopicsRequestTopic, map[string]*string) string) {
	r.Fake.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.Fake.KeepControl()
		asked, settings := request.(*kmsg.CreateTopicsRequest).Topics[0], map[string]*string{}
		for _, setting := range asked.Configs {
			settings[setting.Name] = setting.Value
		}
		why, response := reason(asked, settings), request.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: asked.Topic, ErrorCode: kerr.PolicyViolation.Code, ErrorMessage: &why}}
		return response, nil, why != ""
	})
}

func TestATopicPolicyFailsADryRunAndLeavesNoTopic(t *testing.T) {
	r := newRig(t, 1)
	r.policy(func(asked kmsg.CreateTopicsRequestTopic, _ map[string]*string) string {
		if asked.Topic == "b-keyplace-progress" {
			return "no such name"
		}
		return ""
	})
	for _, r.options.DryRun = range []bool{true, false} {
		r.wantRefused("no such name")
	}
	if r.Fake.TopicInfo("b") != nil {
		t.Error("the target was left behind")
	}
}

func TestTheProgressTopicSuitsAHostedCluster(t *testing.T) {
	r := newRig(t, 1)
	r.policy(func(_ kmsg.CreateTopicsRequestTopic, settings map[string]*string) string {
		if limit := settings["max.message.bytes"]; limit != nil {
			if bytes, _ := strconv.Atoi(*limit); bytes > 8<<20 {
				return "over 8 MiB"
			}
		}
		return ""
	})
	r.mustCopy()
}

func TestASettingThatAnUpgradeRemovedIsNotInherited(t *testing.T) {
	r := newRig(t, 1)
	r.Fake.ControlKey(int16(kmsg.DescribeConfigs), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		response.Resources = []kmsg.DescribeConfigsResponseResource{{ResourceName: "a", Configs: []kmsg.DescribeConfigsResponseResourceConfig{
			{Name: "cleanup.policy", Value: new("delete")}, {Name: "retention.ms", Value: new("1000")},
			{Name: "message.format.version", Source: kmsg.ConfigSourceDynamicTopicConfig},
			{Name: "message.timestamp.difference.max.ms", Source: kmsg.ConfigSourceDynamicTopicConfig},
		}}}
		return response, nil, true
	})
	r.policy(func(_ kmsg.CreateTopicsRequestTopic, settings map[string]*string) string {
		if settings["message.format.version"] != nil || settings["message.timestamp.difference.max.ms"] != nil {
			return "Unknown topic config name"
		}
		return ""
	})
	r.mustCopy()
}

func TestReplicasThatAreLeavingAreNotCounted(t *testing.T) {
	t.Parallel()
	r := newRigOn(t, kafkatest.Fake(t, kfake.NumBrokers(3)), 1)
	r.Fake.ControlKey(int16(kmsg.ListPartitionReassignments), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.ListPartitionReassignmentsResponse)
		response.Topics = []kmsg.ListPartitionReassignmentsResponseTopic{{Topic: "a", Partitions: []kmsg.ListPartitionReassignmentsResponseTopicPartition{
			{Replicas: []int32{0, 1, 2}, AddingReplicas: []int32{2}, RemovingReplicas: []int32{0}},
		}}}
		return response, nil, true
	})
	r.mustCopy()
	if got := r.Fake.TopicInfo("b").NumReplicas; got != 2 {
		t.Errorf("the target has %d replicas", got)
	}
}

func TestRetentionBytesHoldTheCopyUnderSkew(t *testing.T) {
	r := newRig(t, 4, "retention.bytes=30000", "segment.bytes=2000")
	r.Placement = core.Java.At(8)
	for i := range 40 { // one key has half of the records, and the source has it in every partition
		records := r.parse(fmt.Sprintf("%d:hot@%d %d:%d@%d", i%4, i, i%4, i, i))
		r.Write("a", slices.Repeat(records, 30)...)
	}
	r.Fake.ApplyRetention()
	if copied := r.mustCopy(); copied.Records != 2400 {
		t.Fatalf("the source held %d records", copied.Records)
	}
	r.Fake.ApplyRetention()
	r.wantVerified()
}

func TestANewTargetTakesTheLargestRecordWithItsHeader(t *testing.T) {
	r := newRig(t, 1, "max.message.bytes=1000")
	noise := make([]byte, 915)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	r.Write("a", &kgo.Record{Value: noise})
	r.Write("a", &kgo.Record{Value: bytes.Repeat([]byte("compresses "), 1000)})
	r.mustCopy()
	r.wantVerified()
	if limit, _ := strconv.Atoi(r.Setting("b", "max.message.bytes")); limit <= 1000 || limit > 1500 {
		t.Errorf("the target's limit is %d", limit)
	}
}

func TestWhatRetentionTakesBeforeTheFirstWriteIsNoLoss(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@1 0:b@2")
	r.during("checking", func() { kafkatest.Check(t, r.Fake.DeleteRecords("a", 0, 1)) })
	r.mustCopy()
	r.wantValues("", "2")
}

func TestAnotherClustersDefaultsDoNotShortenRetention(t *testing.T) {
	r := newRig(t, 1)
	other := kafkatest.Fake(t, kfake.BrokerConfigs(map[string]string{"log.retention.ms": "1000"}))
	cluster, err := topic.NewCluster(other.Client(), 0)
	kafkatest.Check(t, err)
	defer cluster.Close()
	r.Into.Cluster = cluster
	r.mustCopy()
	if got, want := other.Setting("b", "retention.ms"), r.Setting("a", "retention.ms"); got != want {
		t.Errorf("the target's retention.ms is %s, want %s", got, want)
	}
}

func TestADryRunRefusesAnActiveGroupOfEitherProtocol(t *testing.T) {
	r := newRig(t, 1)
	r.put("a", "0:a@1")
	r.mustCopy()
	r.options.DryRun = true
	for group, options := range map[string][]kgo.Opt{"classic": nil, "consumer": {kgo.ServerSideBalancer()}} {
		r.Commit(group, "a", 0)
		member := r.Client(append(options, kgo.ConsumerGroup(group), kgo.ConsumeTopics("a"))...)
		kafkatest.Check(t, member.PollFetches(t.Context()).Err())
		listed, err := r.Admin.ListGroups(t.Context())
		if _, moveErr := r.move(group); !errors.Is(moveErr, groups.ActiveError{Group: group}) || listed[group].GroupType != group {
			t.Errorf("%+v (%v) gave %v", listed[group], err, moveErr)
		}
	}
}
