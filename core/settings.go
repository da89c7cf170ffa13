package core

import "fmt"

// settings are a scheme with its options.
type settings struct {
	scheme     Scheme
	keyFrom    func(*Record) ([]byte, error)
	valuesFrom func(*Record, []Value) ([]Value, error)
	roundRobin bool
	onError    func(topic string, key []byte, err error)
	onPlace    func(topic string, partition int)
	shadow     *Shadow
	topics     []topicOptions // those that the latest options gave
}

type topicOptions struct {
	name    string
	options []Option
}

func (s settings) with(options ...Option) *settings {
	s.topics = nil
	for _, option := range options {
		option(&s)
	}
	return &s
}

func (s *settings) derives() bool { return s.keyFrom != nil || s.valuesFrom != nil }

// check says why no record could be placed, if none could.
func (s *settings) check() error {
	if s.shadow != nil && s.shadow.scheme.steps == nil {
		return fmt.Errorf("the shadow: %w", errNoScheme)
	}
	if err := s.scheme.checkCount(); err != nil {
		return err
	}
	switch {
	case s.valuesFrom == nil:
		return s.scheme.Check()
	case s.scheme.columns == nil:
		return s.scheme.blame(errNoColumns)
	}
	return nil
}

// canRefuse reports whether any record could fail.
func (s *settings) canRefuse() bool {
	scheme := s.scheme
	switch {
	case s.derives(), scheme.steps == nil, scheme.custom != nil, scheme.parts != nil:
		return true
	case scheme.count != 0, scheme.reducer.maxCount != 0:
		return true
	}
	return scheme.columns != nil && (!scheme.isOneString() || scheme.hash.needsUTF8)
}
