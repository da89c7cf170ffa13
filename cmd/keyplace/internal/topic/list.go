package topic

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// An Entry is one of many topics that share their requests, and fail one by one.
type Entry struct {
	*Topic
	Bounds Bounds // set by ReadBounds
	Err    error
}

// List returns, by name, every topic that the user may describe, without its settings.
// Each of the required ones is there too, if only with the reason that it is not listed.
func (c *Cluster) List(ctx context.Context, required []string) (entries []*Entry, err error) {
	var response *kmsg.MetadataResponse
	err = c.Retry(ctx, func() (err error) {
		response, err = c.metadata(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for i := range response.Topics {
		if described := &response.Topics[i]; described.Topic != nil {
			e := &Entry{Topic: c.unopened(*described.Topic)}
			e.Err = e.wrap(e.note(described))
			entries, listed[e.Name] = append(entries, e), true
		}
	}
	var unlisted []*Entry
	for _, name := range required {
		if !listed[name] {
			unlisted, listed[name] = append(unlisted, &Entry{Topic: c.unopened(name)}), true
		}
	}
	c.describeAll(ctx, unlisted)
	for _, e := range unlisted {
		e.Err = e.wrap(e.Err)
	}
	return slices.SortedFunc(slices.Values(append(entries, unlisted...)), func(a, b *Entry) int { return cmp.Compare(a.Name, b.Name) }), nil
}

// note takes the topic's leaders and, the first time, its id and partitions.
func (e *Entry) note(described *kmsg.MetadataResponseTopic) error {
	err := e.noteLeaders(described)
	if err == nil && e.Partitions == 0 {
		e.ID, e.Partitions = described.TopicID, len(described.Partitions)
	}
	return err
}

// describeAll sets each entry's Err afresh.
func (c *Cluster) describeAll(ctx context.Context, entries []*Entry) {
	if len(entries) == 0 {
		return
	}
	names, byName := make([]string, len(entries)), map[string]*Entry{}
	for i, e := range entries {
		names[i], byName[e.Name] = e.Name, e
	}
	response, err := c.metadata(ctx, names...)
	for _, e := range entries {
		e.Err = cmp.Or[error](err, kerr.LeaderNotAvailable) // unless the answer has it
	}
	if err != nil {
		return
	}
	for i := range response.Topics {
		if described := &response.Topics[i]; described.Topic != nil && byName[*described.Topic] != nil {
			e := byName[*described.Topic]
			e.Err = e.note(described)
		}
	}
}

// ReadBounds sets each entry's Bounds or its Err. The entries are retried
// together, so a broker that is away costs one wait and not one for each topic.
func (c *Cluster) ReadBounds(ctx context.Context, entries []*Entry) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool { return e.Err != nil && !Retriable(e.Err) })
	pending := slices.Clone(entries)
	err := c.Retry(ctx, func() error {
		c.describeAll(ctx, slices.DeleteFunc(slices.Clone(pending), func(e *Entry) bool { return e.Err == nil }))
		c.readBoundsOnce(ctx, pending)
		pending = slices.DeleteFunc(pending, func(e *Entry) bool { return !Retriable(e.Err) })
		if len(pending) > 0 {
			return pending[0].Err
		}
		return nil
	})
	if err != nil {
		for _, e := range pending {
			e.Err = c.gaveUp(e.Err)
		}
	}
	for _, e := range entries {
		if e.Err != nil {
			e.Err = e.wrap(cmp.Or(context.Cause(ctx), e.Err))
		}
	}
}

func (c *Cluster) readBoundsOnce(ctx context.Context, entries []*Entry) {
	list := func(timestamp int64, isolation int8, set func(*Bounds, Offsets)) {
		entries = slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool { return e.Err != nil })
		queries := make([]*offsetQuery, len(entries))
		for i, e := range entries {
			queries[i] = &offsetQuery{topic: e.Topic, offsets: make(Offsets, e.Partitions)}
		}
		c.listOffsets(ctx, timestamp, isolation, queries)
		for i, e := range entries {
			set(&e.Bounds, queries[i].offsets)
			e.Err = queries[i].err
		}
	}
	list(earliest, readUncommitted, func(b *Bounds, offsets Offsets) { b.Start = offsets })
	// The end comes first: a record that arrives in between must not look held back.
	list(latest, readUncommitted, func(b *Bounds, offsets Offsets) { b.End = offsets })
	list(latest, readCommitted, func(b *Bounds, offsets Offsets) { b.Stable, b.End = offsets, b.End.AtLeast(offsets) })
}

// ReadCleanupPolicies gives the entries the one setting that a reader needs, where the user may see it.
func (c *Cluster) ReadCleanupPolicies(ctx context.Context, entries []*Entry) {
	const policy = "cleanup.policy"
	request, byName := kmsg.NewPtrDescribeConfigsRequest(), map[string]*Entry{}
	for _, e := range entries {
		byName[e.Name] = e
		request.Resources = append(request.Resources,
			kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: e.Name, ConfigNames: []string{policy}})
	}
	_ = c.Retry(ctx, func() error { // as in Open, a topic can be read without its settings
		response, err := request.RequestWith(ctx, c.clients[0])
		if err != nil {
			return err
		}
		for _, resource := range response.Resources {
			for _, setting := range resource.Configs {
				if e := byName[resource.ResourceName]; e != nil && setting.Name == policy && setting.Value != nil {
					e.Settings = Settings{policy: *setting.Value}
				}
			}
		}
		return nil
	})
}
