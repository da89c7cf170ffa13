package harness

import (
	"fmt"
	"strings"
	"testing"
)

// A Session is a Spark session in one of the catalog's programs.
type Session struct {
	program *Program
	id      string
}

// An Answer is what a query gave.
type Answer struct {
	Rows    []string // as JSON, sorted
	Plan    string   // every stage of it, the last as it ran
	Failure string   // a whole stack trace
	Fetched map[int]int
	Crashes int
}

// NewSession starts a session with settings, which are lines of spark-defaults.conf.
func NewSession(tb testing.TB, p *Program, settings ...string) Session {
	tb.Helper()
	return Session{p, Call[string](tb, p, "session", Args{"settings": strings.Join(settings, "\n")})}
}

// Ask runs a query that may fail.
func (s Session) Ask(tb testing.TB, op string, args Args) Answer {
	tb.Helper()
	args["session"] = s.id
	return Call[Answer](tb, s.program, op, args)
}

// SQL runs a statement that must succeed.
func (s Session) SQL(tb testing.TB, format string, args ...any) Answer {
	tb.Helper()
	statement := fmt.Sprintf(format, args...)
	answer := s.Ask(tb, "sql", Args{"sql": statement})
	if answer.Failure != "" {
		tb.Fatalf("%s: %.3000s", statement, answer.Failure)
	}
	return answer
}

// Shuffled reports whether the plan moves rows between tasks.
func (a Answer) Shuffled() bool { return strings.Contains(a.Plan, "Exchange") }
