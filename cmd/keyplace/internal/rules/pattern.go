package rules

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A Pattern is a regular expression for a topic's whole name, as in Kafka's own tools.
type Pattern struct {
	text  string
	whole *regexp.Regexp
}

// AnyTopic matches every name.
var AnyTopic = &Pattern{".*", regexp.MustCompile(``)}

// shellStar finds a * that repeats one plain character. As a regular expression,
// orders* matches orders, and would pass over orders-eu without a word.
var shellStar = regexp.MustCompile(`(^|^[\w-]|[^\\][\w-]|\\\.)\*`)

// ParsePattern takes Go's syntax.
func ParsePattern(text string) (*Pattern, error) {
	if text == "" {
		return nil, errors.New("the regular expression is empty")
	}
	if shellStar.MatchString(text) {
		return nil, fmt.Errorf("%s is a regular expression, where any text is .* and not *", text)
	}
	if _, err := regexp.Compile(text); err != nil {
		return nil, err
	}
	whole, err := regexp.Compile(`^(?:` + text + `)$`)
	return &Pattern{text, whole}, err
}

func (p *Pattern) matches(name string) bool { return p.whole.MatchString(name) }

// internalTopics are written by Kafka and the tools around it, and not by a team's own producers.
// Only names that leave no doubt are here, since to hide a team's topic is worse than to show a tool's.
// Each expression's one group is the word that marks its topics.
var internalTopics = regexp.MustCompile(strings.Join([]string{
	`^(_)`, // Kafka's own, Schema Registry's, and those of Confluent, MSK and Redpanda
	`-(keyplace)-(?:progress|back)$`,
	`(?:^|[-._])(connect)(?:[-._].+)?[-._](?:configs|offsets)$`,
	`(?:^|[-._])(connect)(?:-cluster)?[-._](?:config|status|statuses)$`,
	`^(mm2)-(?:configs|offsets|status|offset-syncs)\..+\.internal$`,
	`\.(checkpoints)\.internal$`,
	`^strimzi\.(cruisecontrol)\.`,
	// Kafka Streams'
	`-(repartition)$`,
	`(?:[sS]tore|STORE|-\d{10})-(changelog)$`,
	`(?i:-(subscription)-(?:registration|response)(?:-\d{10})?-topic)$`,
}, "|"))

// passesOver reports an internal topic that the rule does not ask for. A pattern
// asks by having the word that marks it, as _.* and .*-changelog do.
func (r Rule) passesOver(name string) bool {
	if r.Pattern == nil {
		return false
	}
	groups := internalTopics.FindStringSubmatch(name)
	return groups != nil && !strings.Contains(r.Pattern.text, strings.Join(groups[1:], ""))
}
