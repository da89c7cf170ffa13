// Package rules says which topics to check, where their keys must be, and which
// of them are joined. docs/cluster.md describes the file.
package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keyplace/keyplace/core"
)

// A Set is the contents of a rules file, or what flags ask for in its place.
type Set struct {
	Rules []Rule
	Joins []Join
}

// A Rule is for one Topic, or for those that match Pattern and none of Except.
type Rule struct {
	Line    int // in the file, or 0
	Topic   string
	Pattern *Pattern
	Except  []*Pattern
	Expect  *core.Scheme // without a count it takes the topic's; nil only chooses topics
}

// String returns the topic or the pattern, as it was written.
func (r Rule) String() string {
	if r.Pattern != nil {
		return r.Pattern.text
	}
	return r.Topic
}

// NoMatch returns the error for a pattern that is for no topic.
func (r Rule) NoMatch() error {
	switch {
	case r.Pattern == AnyTopic:
		return errors.New("the cluster has no topic that you may describe, internal ones aside")
	case r.Line == 0:
		return fmt.Errorf("%s matches the whole name of no topic", r)
	}
	return fmt.Errorf("the rule on line %d, for %s, matches no topic", r.Line, r)
}

func (r Rule) matches(name string) bool {
	if r.Pattern == nil {
		return r.Topic == name
	}
	for _, except := range r.Except {
		if except.matches(name) {
			return false
		}
	}
	return r.Pattern.matches(name)
}

// A Join is topics that must be co-partitioned.
type Join struct {
	Line   int
	Topics []string
}

func (j Join) String() string { return strings.Join(j.Topics, ", ") }

// Named returns the topics that must exist, some perhaps twice.
func (s Set) Named() (names []string) {
	for _, r := range s.Rules {
		if r.Pattern == nil {
			names = append(names, r.Topic)
		}
	}
	for _, j := range s.Joins {
		names = append(names, j.Topics...)
	}
	return names
}

// IsJoined reports whether a topic is in any join.
func (s Set) IsJoined(name string) bool {
	return slices.ContainsFunc(s.Joins, func(j Join) bool { return slices.Contains(j.Topics, name) })
}

// RequireRulesForJoins fails if a joined topic has no placement to check its records against.
func (s Set) RequireRulesForJoins() error {
	for _, j := range s.Joins {
		for _, name := range j.Topics {
			if !s.hasRuleFor(name) {
				return fmt.Errorf("line %d: %s is joined, but no rule gives its placement", j.Line, name)
			}
		}
	}
	return nil
}

func (s Set) hasRuleFor(name string) bool {
	for _, r := range s.Rules {
		if r.matches(name) && !r.passesOver(name) {
			return true
		}
	}
	return false
}
