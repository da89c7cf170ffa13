package topic

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// A Spec is a topic to create.
type Spec struct {
	Name                 string
	Partitions, Replicas int
	Settings             Settings
}

// Validate asks the cluster whether it would create the topic. It returns all
// the settings that the topic would have, if the cluster tells.
func (c *Cluster) Validate(ctx context.Context, spec Spec) (Settings, error) {
	response, err := c.create(ctx, spec, c.Admin().ValidateCreateTopics)
	settings := Settings{}
	for name, setting := range response.Configs {
		if setting.Value != nil {
			settings[name] = *setting.Value
		}
	}
	return settings, err
}

// Create makes a topic, unless someone else just has, and opens it.
func (c *Cluster) Create(ctx context.Context, spec Spec) (t *Topic, err error) {
	if _, err := c.create(ctx, spec, c.Admin().CreateTopics); err != nil {
		return nil, err
	}
	err = c.Retry(ctx, func() (err error) {
		t, err = c.Open(ctx, spec.Name)
		if errors.Is(err, ErrMissing) { // brokers learn of it one by one
			return kerr.UnknownTopicOrPartition
		}
		return err
	})
	return t, err
}

type createRequest func(context.Context, int32, int16, map[string]*string, ...string) (kadm.CreateTopicResponses, error)

func (c *Cluster) create(ctx context.Context, spec Spec, request createRequest) (response kadm.CreateTopicResponse, err error) {
	configs := map[string]*string{}
	for name, value := range spec.Settings {
		configs[name] = &value
	}
	err = c.Retry(ctx, func() error {
		responses, err := request(ctx, int32(spec.Partitions), int16(spec.Replicas), configs, spec.Name)
		response = responses[spec.Name]
		if err != nil || response.Err == nil || errors.Is(response.Err, kerr.TopicAlreadyExists) {
			return err
		}
		return fmt.Errorf("%w %s", response.Err, response.ErrMessage)
	})
	if err != nil {
		return response, fmt.Errorf("creating topic %s: %w", spec.Name, err)
	}
	return response, nil
}

// Replicas returns the topic's replication factor. A partition that is being
// reassigned lists its old replicas as well as its new ones.
func (t *Topic) Replicas(ctx context.Context) int {
	var all kadm.TopicsSet
	for p := range t.Partitions {
		all.Add(t.Name, int32(p))
	}
	moving, _ := t.Cluster.Admin().ListPartitionReassignments(ctx, all) // it needs a permission on the cluster
	counts := make([]int, t.Partitions)
	for p := range counts {
		counts[p] = len(t.partition(p).Replicas)
		if move, ok := moving[t.Name][int32(p)]; ok {
			counts[p] = len(move.Replicas) - len(move.RemovingReplicas)
		}
	}
	return max(slices.Min(counts), 1)
}

// MayWrite reports false if the cluster says that the user may not produce to the topic.
func (t *Topic) MayWrite(ctx context.Context) bool {
	details, err := t.Cluster.Admin().ListTopics(kadm.WithAuthorizedOps(ctx), t.Name)
	allowed := details[t.Name].AuthorizedOperations
	return err != nil || len(allowed) == 0 || slices.Contains(allowed, kadm.OpWrite) || slices.Contains(allowed, kadm.OpAll)
}
