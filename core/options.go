package core

// An Option changes how an adapter routes records. The same options serve all
// three adapters.
type Option func(*settings)

// ForTopic gives one topic its own scheme. Its options apply to that topic
// alone, on top of the producer's. If a topic is named twice, the last one wins.
func ForTopic(topic string, scheme Scheme, options ...Option) Option {
	return func(s *settings) {
		setScheme := func(s *settings) { s.scheme = scheme }
		s.topics = append(s.topics, topicOptions{topic, append([]Option{setScheme}, options...)})
	}
}

// KeyFrom places each record by the bytes that derive returns instead of its
// key; nil is a null key. [ErrKeyless] spreads the record, and any other error
// or a panic fails that record only. Derive must be safe for concurrent use.
func KeyFrom(derive func(r *Record) ([]byte, error)) Option {
	return func(s *settings) { s.keyFrom, s.valuesFrom = derive, nil }
}

// ValuesFrom is like KeyFrom for a typed key. Derive appends a value for each
// of the scheme's columns to dst, which is reused.
func ValuesFrom(derive func(r *Record, dst []Value) ([]Value, error)) Option {
	return func(s *settings) { s.keyFrom, s.valuesFrom = nil, derive }
}

// RoundRobin sends each keyless record to the next partition. The default is
// sticky runs, which fill batches and so need fewer requests.
func RoundRobin() Option {
	return func(s *settings) { s.roundRobin = true }
}

// OnError has report called with the cause of each refused record. Without it,
// causes go to [log/slog], one a second at most. Report runs inside the client's
// partitioning: it must be safe for concurrent use, and must not block, produce,
// or keep key.
func OnError(report func(topic string, key []byte, err error)) Option {
	return func(s *settings) { s.onError = report }
}

// OnPlace has count called for each record that is given a partition, which is
// before it is sent. The partition is -1 for a record that is spread. Like the
// function of [OnError], count must be safe for concurrent use and must not block.
func OnPlace(count func(topic string, partition int)) Option {
	return func(s *settings) { s.onPlace = count }
}

// WithShadow has shadow count the records that its scheme would move. It
// changes no placement.
func WithShadow(shadow *Shadow) Option {
	return func(s *settings) { s.shadow = shadow }
}
