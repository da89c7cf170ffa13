package rules

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keyplace/keyplace/core"
)

// maxBytes holds a rule for each of 50,000 topics.
const maxBytes = 4 << 20

var topicName = regexp.MustCompile(`^[\w.-]{1,249}$`)

// likelyCauses are of errors that YAML words obscurely, or that cannot be seen in an editor.
var likelyCauses = []struct {
	sign  *regexp.Regexp
	cause string
}{
	{regexp.MustCompile(`(?m)^ *\t`), "YAML is indented with spaces, not tabs"},
	{regexp.MustCompile(`\x{a0}`), "the file has a no-break space, as text from a web page may"},
	{regexp.MustCompile("(?m)^```"), "remove the lines with ```"},
}

// A parser walks YAML's nodes, rather than decoding into structs, so that each error has a line and the file's own words.
type parser struct {
	set         Set
	parseScheme func(notation string) (core.Scheme, error)
}

// Parse reads a rules file. Several YAML documents add up.
func Parse(file io.Reader, parseScheme func(notation string) (core.Scheme, error)) (Set, error) {
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return Set{}, err
	}
	if len(data) > maxBytes {
		return Set{}, fmt.Errorf("it is over the limit of %d MiB", maxBytes>>20)
	}
	p := parser{parseScheme: parseScheme}
	if err := p.addDocuments(data); err != nil {
		for _, likely := range likelyCauses {
			if likely.sign.Match(data) {
				return Set{}, fmt.Errorf("%w; %s", err, likely.cause)
			}
		}
		return Set{}, err
	}
	if p.set.Rules == nil && p.set.Joins == nil {
		return Set{}, errors.New("it has no rules")
	}
	return p.set, nil
}

func (p *parser) addDocuments(data []byte) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = p.addDocument(document.Content[0])
		}
		if err != nil {
			return err
		}
	}
}

func (p *parser) addDocument(node *yaml.Node) error {
	fields, err := fieldsOf(node, "the file", "rules", "joins")
	if err != nil {
		return err
	}
	return cmp.Or(
		eachItem(fields["rules"], `rules is a list, whose items start with "- topic:" or "- regex:"`, p.addRule),
		eachItem(fields["joins"], joinsShape, p.addJoin))
}

func (p *parser) addRule(node *yaml.Node) error {
	fields, err := fieldsOf(node, "a rule", "topic", "regex", "except", "expect")
	if err != nil {
		return err
	}
	r := Rule{Line: node.Line}
	switch topic, regex, except := fields["topic"], fields["regex"], fields["except"]; {
	case (topic == nil) == (regex == nil):
		return errorAt(node, errors.New("a rule has either a topic or a regex"))
	case fields["expect"] == nil:
		return errorAt(node, errors.New(`the rule needs a placement, as in "expect: java@12"`))
	case topic != nil && except != nil:
		return errorAt(except, errors.New("except is for a regex, not for one topic"))
	case topic != nil:
		r.Topic, err = scalar(topic, parseName)
	default:
		r.Pattern, err = scalar(regex, ParsePattern)
		if err == nil && except != nil {
			r.Except, err = oneOrMore(except, ParsePattern)
		}
	}
	if err != nil {
		return err
	}
	expect, err := scalar(fields["expect"], p.parseScheme)
	r.Expect = &expect
	p.set.Rules = append(p.set.Rules, r)
	return err
}

const joinsShape = `joins is a list of lists, each of two topics or more, as in "- [orders, payments]"`

func (p *parser) addJoin(node *yaml.Node) error {
	if node.Kind != yaml.SequenceNode || len(node.Content) < 2 {
		return errorAt(node, errors.New(joinsShape))
	}
	names, err := oneOrMore(node, parseName)
	if err != nil {
		return err
	}
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		return errorAt(node, errors.New("the join names a topic twice"))
	}
	p.set.Joins = append(p.set.Joins, Join{node.Line, names})
	return nil
}

func parseName(text string) (string, error) {
	if !topicName.MatchString(text) {
		return "", fmt.Errorf(`%.80q cannot be a topic's name; a pattern goes in a rule's "regex:"`, text)
	}
	return text, nil
}

func errorAt(node *yaml.Node, err error) error { return fmt.Errorf("line %d: %w", node.Line, err) }

func isBlank(node *yaml.Node) bool { return node == nil || node.Tag == "!!null" && node.Value == "" }

// fieldsOf returns a mapping's values. It refuses any other field, and one that comes twice.
func fieldsOf(node *yaml.Node, what string, names ...string) (map[string]*yaml.Node, error) {
	known := fmt.Sprintf("%s has the fields %s", what, strings.Join(names, ", "))
	if node.Kind != yaml.MappingNode && !isBlank(node) {
		return nil, errorAt(node, fmt.Errorf("%s, each followed by a colon and a space", known))
	}
	fields := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		switch name := strings.ToLower(pair[0].Value); {
		case !slices.Contains(names, name):
			return nil, errorAt(pair[0], fmt.Errorf("unknown field %.80q: %s", pair[0].Value, known))
		case fields[name] != nil:
			return nil, errorAt(pair[0], fmt.Errorf("%s comes twice in %s", name, what))
		default:
			fields[name] = pair[1]
		}
	}
	return fields, nil
}

func eachItem(list *yaml.Node, shape string, add func(*yaml.Node) error) error {
	if isBlank(list) {
		return nil
	}
	if list.Kind != yaml.SequenceNode {
		return errorAt(list, errors.New(shape))
	}
	for _, item := range list.Content {
		if err := add(item); err != nil {
			return err
		}
	}
	return nil
}

// scalar parses a value as it is written, so that a topic may be named 007 or no.
func scalar[T any](node *yaml.Node, parse func(string) (T, error)) (value T, err error) {
	switch text := cmp.Or(node.Alias, node); {
	case text.Kind != yaml.ScalarNode:
		err = errors.New("one value is wanted here; put it in single quotes if it starts with a bracket")
	case text.Value == "":
		err = errors.New("the value is missing")
	default:
		value, err = parse(text.Value)
	}
	if err != nil {
		return value, errorAt(node, err)
	}
	return value, nil
}

func oneOrMore[T any](node *yaml.Node, parse func(string) (T, error)) (values []T, err error) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	for _, item := range items {
		value, err := scalar(item, parse)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}
