package locate

import (
	"errors"

	"github.com/keyplace/keyplace/core"
)

// A Scheme is a name in the catalog, and what it does with keys that have no bytes.
type Scheme struct {
	Name     string   `json:"name"`
	Matches  string   `json:"matches"`
	NullKey  string   `json:"null_key"` // "hashed", "spread" or "refused"
	EmptyKey string   `json:"empty_key"`
	Types    []string `json:"types"`
}

// Schemes lists the catalog.
func Schemes() (all []Scheme) {
	for _, info := range core.Catalog() {
		rule := func(key []byte) string {
			switch _, err := core.MustParse(info.Name).Digest(key, nil); {
			case errors.Is(err, core.ErrKeyless):
				return "spread"
			case err != nil:
				return "refused"
			}
			return "hashed"
		}
		all = append(all, Scheme{info.Name, info.Matches, rule(nil), rule([]byte{}), append([]string{}, info.Types...)})
	}
	return all
}

// A Term is a piece of the notation, and what it means.
type Term struct{ Notation, Meaning string }

// Parts pick the bytes to hash, under any name.
var Parts = []Term{
	{"windowed", "the inner key of a Kafka Streams time window's output, or of a suppress changelog"},
	{"window-store", "that of a window store's or a stream join's changelog"},
	{"session", "that of a session's output or changelog"},
	{"join-store", "that of a left or outer join's shared store"},
	{"unframed", "the key without its schema registry prefix, so that a new schema id moves nothing"},
	{"before(SEP)", "the bytes before the first SEP"},
	{"field(NAME)", "a JSON key's field, as text without quotes"},
	{"header(NAME)", "that header's value"},
}

// Encodings read a key as columns.
var Encodings = []Term{
	{"text", "one value as text, which is the default"},
	{"bigendian", "the output of Kafka's Short, Integer, Long, Float or Double serializer"},
	{"json", "an object's fields: bare, in Connect's envelope, or after a JSON Schema prefix"},
	{"avro", "a record's fields, by its schema"},
	{"protobuf", "a message's fields, by its schema; also protobuf(emit.default.values), as in Spark"},
}
