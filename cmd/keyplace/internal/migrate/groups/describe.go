package groups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

// A group is what a cluster tells of a consumer group.
type group struct {
	state   string
	active  bool
	topics  map[string]bool // that its members subscribe to; empty if that is not told, as in a rebalance
	pattern bool            // a member subscribes by one, as far as the cluster tells
	offsets map[string]Offsets
}

// Offsets are a reader's next offsets, for the partitions in which it has any.
type Offsets map[int32]int64

// subscribes takes a group that does not tell to be reading the topic.
func (g *group) subscribes(topic string) bool {
	return g.active && (len(g.topics) == 0 || g.topics[topic])
}

// describe returns the named groups, or with no names all that the user may see.
func describe(ctx context.Context, cluster *topic.Cluster, names []string) (groups map[string]*group, err error) {
	err = cluster.Retry(ctx, func() error {
		listed, err := cluster.Admin().ListGroups(ctx)
		if err != nil {
			return err
		}
		groups = map[string]*group{}
		for _, name := range names {
			groups[name] = &group{state: "Dead"}
		}
		for name, l := range listed {
			consumes := l.ProtocolType != "connect" && !strings.EqualFold(l.GroupType, "share") // those have no offsets
			if groups[name] != nil || names == nil && consumes {
				groups[name] = &group{state: l.State, active: l.State != "Empty" && l.State != "Dead"}
			}
		}
		return cmp.Or(readMembers(ctx, cluster.Admin(), listed, groups), readOffsets(ctx, cluster.Admin(), groups))
	})
	return groups, err
}

// readMembers asks in the way of each group's protocol. Those of Kafka Streams' own protocol stay unknown.
func readMembers(ctx context.Context, admin *kadm.Client, listed kadm.ListedGroups, groups map[string]*group) error {
	var classic, consumer []string
	for name, g := range groups {
		g.topics = map[string]bool{}
		switch kind := strings.ToLower(listed[name].GroupType); {
		case !g.active:
		case kind == "consumer":
			consumer = append(consumer, name)
		case kind == "classic" || kind == "":
			classic = append(classic, name)
		}
	}
	if classic != nil {
		described, err := admin.DescribeGroups(ctx, classic...)
		if err != nil {
			return err
		}
		for name, d := range described {
			for _, member := range d.Members {
				if joined, ok := member.Join.AsConsumer(); ok {
					groups[name].subscribe(joined.Topics)
				}
			}
		}
	}
	if consumer != nil {
		described, err := admin.DescribeConsumerGroups(ctx, consumer...)
		if err != nil {
			return err
		}
		for name, d := range described {
			for _, member := range d.Members {
				g := groups[name]
				g.subscribe(slices.Concat(member.SubscribedTopics, member.Assignment.Topics(), member.TargetAssignment.Topics()))
				g.pattern = g.pattern || member.SubscribedTopicRegex != nil && *member.SubscribedTopicRegex != ""
			}
		}
	}
	return nil
}

func (g *group) subscribe(topics []string) {
	for _, name := range topics {
		g.topics[name] = true
	}
}

func readOffsets(ctx context.Context, admin *kadm.Client, groups map[string]*group) error {
	if len(groups) == 0 {
		return nil
	}
	fetched := admin.FetchManyOffsets(ctx, slices.Collect(maps.Keys(groups))...)
	for name, g := range groups {
		if err := g.setOffsets(fetched[name].Fetched, fetched[name].Err); err != nil {
			return fmt.Errorf("group %s: %w", name, err)
		}
	}
	return nil
}

func (g *group) setOffsets(fetched kadm.OffsetResponses, err error) error {
	g.offsets = map[string]Offsets{}
	if errors.Is(err, kerr.GroupIDNotFound) {
		return nil
	}
	fetched.Each(func(o kadm.OffsetResponse) {
		if o.At < 0 {
			return
		}
		if g.offsets[o.Topic] == nil {
			g.offsets[o.Topic] = Offsets{}
		}
		g.offsets[o.Topic][o.Partition] = o.At
	})
	return cmp.Or(err, fetched.Error())
}
