package core

import (
	"errors"
	"fmt"
)

var errUnknownTopic = errors.New("there are rules per topic, but the record's topic is not known: set its Topic, or use kafkago.Attach")

// A Router says where a producer with some scheme and options sends a record.
// The adapters are built on it. It is safe for concurrent use.
type Router struct {
	defaults *settings // for topics that have none of their own
	unnamed  *settings // for a record that does not name its topic
	byTopic  map[string]*settings
	log      errorLog
}

// NewRouter fails if a scheme could place no record at all. With [ForTopic],
// scheme may be the zero one, which refuses the records of all other topics.
func NewRouter(scheme Scheme, options ...Option) (*Router, error) {
	base := settings{scheme: scheme}.with(options...)
	r := &Router{defaults: base, unnamed: base, byTopic: map[string]*settings{}}
	if err := r.addTopics(base.topics); err != nil {
		return nil, err
	}
	hasTopicRules := len(r.byTopic) > 0
	if hasTopicRules { // no rule can be chosen for such a record, so it is refused
		r.unnamed = base.with(KeyFrom(func(*Record) ([]byte, error) { return nil, errUnknownTopic }))
	}
	if hasTopicRules && scheme.steps == nil {
		return r, nil
	}
	if err := base.check(); err != nil {
		return nil, err
	}
	return r, nil
}

// addTopics goes in the order written, so that the last rule for a topic wins.
func (r *Router) addTopics(topics []topicOptions) error {
	for _, topic := range topics {
		s := r.defaults.with(topic.options...)
		if err := s.check(); err != nil {
			return fmt.Errorf("topic %s: %w", topic.name, err)
		}
		r.byTopic[topic.name] = s
		if err := r.addTopics(s.topics); err != nil {
			return err
		}
	}
	return nil
}

func (r *Router) settingsFor(topic string) *settings {
	if s, ok := r.byTopic[topic]; ok {
		return s
	}
	if topic == "" {
		return r.unnamed
	}
	return r.defaults
}

// Partition returns the partition of a record in a topic of n, or [ErrKeyless]
// if the record is to be spread. Callbacks and shadows see it as any other.
func (r *Router) Partition(record *Record, n int) (int, error) {
	var route Route
	topic := r.Topic(record.Topic)
	topic.Route(&route, record.Key, record.message)
	return topic.Partition(&route, n)
}

// CanRefuse reports whether some record for the topic could fail. The topic ""
// stands for all.
func (r *Router) CanRefuse(topic string) bool {
	if topic != "" {
		return r.settingsFor(topic).canRefuse()
	}
	for _, s := range r.byTopic {
		if s.canRefuse() {
			return true
		}
	}
	return r.defaults.canRefuse()
}
