// Package watch checks a cluster's new records against rules.
//
// It works in passes. Each lists the topics and their offsets, and reads on from
// where the last one stopped. So it needs no consumer group, always knows how far
// behind it is, and keeps only an offset for each partition.
package watch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/rules"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

const (
	topicsAtOnce = 4

	// A broker that is starting may leave a topic out of its list. If that topic
	// were forgotten at once, it would come back as new, and be read from its start.
	forgetAfter = time.Hour
)

// Config says what to watch.
type Config struct {
	Cluster  *topic.Cluster
	Rules    rules.Set
	Interval time.Duration // from the start of a pass to that of the next
	Log      func(Event)   // is called for one event at a time
}

// A Watcher is run once. Status may be called at any time.
type Watcher struct {
	Config
	topics map[string]*watched

	mu       sync.Mutex
	status   Status                 // but for its topics, which are
	statuses map[string]TopicStatus // here

	logging     sync.Mutex
	problems    map[string]bool // those that have been logged and not resolved, by subject
	unavailable int             // topics, as last logged
}

// New returns a watcher that has seen nothing yet.
func New(config Config) *Watcher {
	return &Watcher{Config: config, topics: map[string]*watched{}, statuses: map[string]TopicStatus{}, problems: map[string]bool{}}
}

// Status returns the figures so far.
func (w *Watcher) Status() Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	status := w.status
	status.Topics = slices.Collect(maps.Values(w.statuses))
	return status
}

// Run watches until ctx ends, whatever goes wrong.
func (w *Watcher) Run(ctx context.Context) {
	for ctx.Err() == nil {
		began := time.Now()
		w.pass(ctx)
		_ = topic.Sleep(ctx, w.Interval-time.Since(began))
	}
}

func (w *Watcher) pass(ctx context.Context) {
	listed, first := time.Now(), w.status.Listed.IsZero()
	selection, err := w.Rules.Select(ctx, w.Cluster)
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		w.note("the cluster", "", fmt.Errorf("the cluster: %w", err))
		w.markAllDown()
		return
	}
	w.note("the cluster", "", nil)
	if first {
		w.log(Event{Kind: Started, Text: describe(selection)})
	}

	var checking errgroup.Group
	checking.SetLimit(topicsAtOnce)
	errs := make([]error, len(selection.Topics))
	for i, t := range selection.Topics {
		state := w.topics[t.Name]
		if state == nil {
			state = newWatched(t, first, w.log)
			w.topics[t.Name] = state
		}
		state.listed = listed
		checking.Go(func() error {
			errs[i] = state.check(ctx, t)
			w.publish(state.TopicStatus)
			return nil
		})
	}
	_ = checking.Wait()
	if ctx.Err() != nil {
		return
	}
	w.noteTopics(selection.Topics, errs)
	w.dropUnlisted(listed)
	w.checkRules(selection, listed)
}

func (w *Watcher) checkRules(selection rules.Selection, listed time.Time) {
	status := Status{RuleTopics: map[string]int{}, BrokenJoins: map[string]bool{}, Listed: listed}
	for i, r := range w.Rules.Rules {
		if r.Pattern == nil { // its topic is down if it is missing
			continue
		}
		var err error
		subject := fmt.Sprintf("the rule on line %d", r.Line)
		if selection.Matches[i] == 0 {
			err = r.NoMatch()
		}
		w.note(subject, "", err)
		if earlier, twice := status.RuleTopics[r.String()]; !twice || selection.Matches[i] < earlier {
			status.RuleTopics[r.String()] = selection.Matches[i]
		}
	}
	for _, j := range w.Rules.Joins {
		subject, err := "the join of "+j.String(), selection.CheckJoin(j)
		if err != nil {
			err = fmt.Errorf("%s is broken: %w", subject, err)
		}
		w.note(subject, "", err)
		status.BrokenJoins[j.String()] = err != nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.status = status
}

func (w *Watcher) publish(status TopicStatus) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.statuses[status.Name] = status
}

func (w *Watcher) markAllDown() {
	for _, status := range w.Status().Topics {
		status.Up = false
		w.publish(status)
	}
}

// dropUnlisted stops serving the topics that a pattern matched and that have gone.
func (w *Watcher) dropUnlisted(listed time.Time) {
	for _, status := range w.Status().Topics {
		if name := status.Name; w.topics[name].listed.Before(listed) {
			w.log(Event{Kind: Changed, Topic: name, Text: "topic " + name + " has been deleted, or may no longer be described"})
			w.mu.Lock()
			delete(w.statuses, name)
			w.mu.Unlock()
			delete(w.problems, "topic "+name)
		}
	}
	maps.DeleteFunc(w.topics, func(_ string, t *watched) bool { return listed.Sub(t.listed) > forgetAfter })
}
