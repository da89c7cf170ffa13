package rules

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/core"
)

// A Selection is what a Set makes of a cluster's topics.
type Selection struct {
	Topics   []Topic  // by name
	Matches  []int    // how many topics each of the rules is for
	Internal []string // topics that a pattern matches, but that are left out
}

// A Topic is one that a rule or a join is for. Its Err is also set if its rules disagree.
type Topic struct {
	*topic.Entry
	rules []Rule // those that expect a placement
}

// Select chooses among the cluster's topics, and reads their bounds.
func (s Set) Select(ctx context.Context, cluster *topic.Cluster) (Selection, error) {
	entries, err := cluster.List(ctx, s.Named())
	if err != nil {
		return Selection{}, err
	}
	selection := s.choose(entries)
	cluster.ReadBounds(ctx, selection.Entries())
	for _, t := range selection.Topics {
		if t.Err == nil {
			t.Err = t.disagreement()
		}
	}
	return selection, context.Cause(ctx)
}

func (s Set) choose(entries []*topic.Entry) Selection {
	var patterns []int
	naming := map[string][]int{} // has every named topic, so that a rule for each of thousands stays quick
	for _, name := range s.Named() {
		naming[name] = nil
	}
	for i, r := range s.Rules {
		if r.Pattern != nil {
			patterns = append(patterns, i)
		} else {
			naming[r.Topic] = append(naming[r.Topic], i)
		}
	}

	selection := Selection{Matches: make([]int, len(s.Rules))}
	for _, e := range entries {
		own, chosen := naming[e.Name]
		t, internal := Topic{Entry: e}, false
		for _, i := range slices.Concat(own, patterns) {
			switch r := s.Rules[i]; {
			case !r.matches(e.Name):
			case r.passesOver(e.Name):
				internal = true
			default:
				chosen = true
				selection.Matches[i]++
				if r.Expect != nil {
					t.rules = append(t.rules, r)
				}
			}
		}
		if chosen {
			selection.Topics = append(selection.Topics, t)
		} else if internal {
			selection.Internal = append(selection.Internal, e.Name)
		}
	}
	return selection
}

// Entries returns those of the topics.
func (s Selection) Entries() []*topic.Entry {
	entries := make([]*topic.Entry, len(s.Topics))
	for i, t := range s.Topics {
		entries[i] = t.Entry
	}
	return entries
}

// Index returns where a topic that the Set names is among Topics.
func (s Selection) Index(name string) int {
	i, _ := slices.BinarySearchFunc(s.Topics, name, func(t Topic, name string) int { return cmp.Compare(t.Name, name) })
	return i
}

// Expect returns the topic's placement, with a count, or nil if no rule gives one.
func (t Topic) Expect() *core.Scheme {
	if t.rules == nil {
		return nil
	}
	return new(t.placementUnder(t.rules[0]))
}

func (t Topic) placementUnder(r Rule) core.Scheme {
	return r.Expect.At(cmp.Or(r.Expect.Count(), t.Partitions))
}

// FollowsCount reports whether the topic's placement changes when it gets more partitions.
func (t Topic) FollowsCount() bool {
	return !slices.ContainsFunc(t.rules, func(r Rule) bool { return r.Expect.Count() > 0 })
}

// CheckCount fails if the topic has too few partitions for any producer to keep its rule.
func (t Topic) CheckCount() error {
	if expect := t.Expect(); expect != nil && expect.Count() > t.Partitions {
		return fmt.Errorf("%s needs %d partitions, but the topic has %d", expect, expect.Count(), t.Partitions)
	}
	return nil
}

func (t Topic) disagreement() error {
	for _, r := range t.rules {
		if first, this := t.Expect(), t.placementUnder(r); first.String() != this.String() {
			return fmt.Errorf("topic %s: its rules disagree: line %d expects %s, and line %d expects %s; correct one, or give the regex an except",
				t.Name, t.rules[0].Line, first, r.Line, this)
		}
	}
	return nil
}

// CheckJoin fails if partition counts or the rules themselves keep the topics from
// being co-partitioned. It says nothing of a topic that has an Err.
func (s Selection) CheckJoin(j Join) error {
	var topics []Topic
	for _, name := range j.Topics {
		if t := s.Topics[s.Index(name)]; t.Err == nil {
			topics = append(topics, t)
		}
	}
	for _, t := range topics {
		if first := topics[0]; t.Partitions != first.Partitions {
			return fmt.Errorf("the partition counts differ: %s has %d, and %s has %d", first.Name, first.Partitions, t.Name, t.Partitions)
		}
	}
	topics = slices.DeleteFunc(topics, func(t Topic) bool { return t.rules == nil })
	for _, t := range topics {
		if first := topics[0]; !sameFormula(*first.Expect(), *t.Expect()) {
			return fmt.Errorf("the rules expect %s of %s, and %s of %s", first.Expect(), first.Name, t.Expect(), t.Name)
		}
	}
	return nil
}

// sameFormula leaves out parts, encodings and columns, which are how each topic holds the key.
func sameFormula(a, b core.Scheme) bool {
	nameA, _ := audit.CutName(a)
	nameB, _ := audit.CutName(b)
	return nameA == nameB && a.Count() == b.Count()
}
