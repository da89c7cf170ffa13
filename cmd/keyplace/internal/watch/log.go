package watch

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/rules"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
)

func (w *Watcher) log(e Event) {
	w.logging.Lock()
	defer w.logging.Unlock()
	e.Time = time.Now()
	w.Log(e)
}

// note logs a subject's problem when it begins and when it ends, not on every pass.
func (w *Watcher) note(subject, topic string, err error) {
	switch had := w.problems[subject]; {
	case err != nil && !had:
		w.problems[subject] = true
		w.log(Event{Kind: Problem, Topic: topic, Text: err.Error()})
	case err == nil && had:
		delete(w.problems, subject)
		w.log(Event{Kind: Resolved, Topic: topic, Text: subject})
	}
}

// noteTopics gives one line to all the topics that a broker's absence affects, since there may be thousands.
func (w *Watcher) noteTopics(topics []rules.Topic, errs []error) {
	var unavailable []error
	for i, t := range topics {
		if topic.Retriable(errs[i]) {
			unavailable = append(unavailable, errs[i])
		} else {
			w.note("topic "+t.Name, t.Name, errs[i])
		}
	}
	switch len(unavailable) {
	case w.unavailable:
	case 0:
		w.log(Event{Kind: Resolved, Text: "the brokers serve every topic again"})
	case 1:
		w.log(Event{Kind: Problem, Text: unavailable[0].Error()})
	default:
		w.log(Event{Kind: Problem, Text: fmt.Sprintf("%d topics are unavailable, the first being %v", len(unavailable), unavailable[0])})
	}
	w.unavailable = len(unavailable)
}

func describe(s rules.Selection) string {
	text := "watching " + english.Plural(len(s.Topics), "topic", "")
	if s.Internal != nil {
		text += "; left out as internal: " + strings.Join(s.Internal, ", ")
	}
	return text
}
