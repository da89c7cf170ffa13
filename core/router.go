package core

import (
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"
)

var errUnknownTopic = errors.New("there are rules per topic, but the record's topic is not known: set its Topic, or use kafkago.Attach")

// A Router applies a scheme and its options to a producer's records. It is the
// part that adapters share: use it to write one for another client.
type Router struct {
	base      settings
	topics    map[string]settings
	lastLog   atomic.Int64 // Unix seconds
	notLogged atomic.Int64
}

// NewRouter returns a Router that is safe for concurrent use.
func NewRouter(scheme Scheme, options ...Option) *Router {
	r := &Router{topics: map[string]settings{}}
	r.base = settings{scheme: scheme, topics: map[string][]Option{}}.with(options)
	for pending := r.base.topics; len(pending) > 0; { // a topic's options may name another
		for name, options := range pending {
			delete(pending, name)
			r.topics[name] = r.base.with(options)
		}
	}
	return r
}

func (s settings) with(options []Option) settings {
	for _, option := range options {
		option(&s)
	}
	return s
}

func (r *Router) settingsFor(topic string) settings {
	if s, ok := r.topics[topic]; ok {
		return s
	}
	if topic == "" && len(r.topics) > 0 {
		return r.base.with([]Option{KeyFrom(func(*Record) ([]byte, error) { return nil, errUnknownTopic })})
	}
	return r.base
}

// CanRefuse reports whether some record for the topic could fail. The topic ""
// stands for all.
func (r *Router) CanRefuse(topic string) bool {
	if topic != "" {
		return r.settingsFor(topic).canRefuse()
	}
	for _, s := range r.topics {
		if s.canRefuse() {
			return true
		}
	}
	return r.base.canRefuse()
}

func (s settings) canRefuse() bool {
	scheme := s.scheme
	if s.derives() || scheme.count != 0 || scheme.wire == hashNone || scheme.wire == hashCustom {
		return true
	}
	return scheme.columns != nil && (!scheme.takesAnyBytes() || scheme.hasher == hashRDD)
}

func (s settings) derives() bool { return s.keyFrom != nil || s.valuesFrom != nil }

// Check returns the error that would fail m, without reporting or counting it.
// It cannot foresee the errors that depend on the partition count: a topic
// smaller than @n, and those of a [Custom] scheme.
func (r *Router) Check(topic string, m Message) error {
	s := r.settingsFor(topic)
	if err := s.route(topic, m).live.err; !errors.Is(err, ErrKeyless) {
		return err
	}
	return nil
}

// report tells the user why a record failed, which two of the three clients cannot.
func (r *Router) report(s *settings, topic string, key []byte, err error) {
	if s.onError == nil {
		r.log(topic, err)
		return
	}
	defer func() {
		if cause := recover(); cause != nil {
			r.log(topic, fmt.Errorf("%w (and in the OnError callback: %w)", err, panicError(cause)))
		}
	}()
	s.onError(topic, key, err)
}

func (r *Router) log(topic string, err error) {
	if now := time.Now().Unix(); r.lastLog.Swap(now) == now {
		r.notLogged.Add(1)
		return
	}
	slog.Error("keyplace refused a record", "topic", topic, "err", err, "others_not_logged", r.notLogged.Swap(0))
}
