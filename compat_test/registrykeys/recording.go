package registrykeys

import (
	"encoding/json"
	"regexp"
)

// Path is where `make vectors` puts the Recording, from this directory.
const Path = "testdata/recording.json"

// A Recording is all that the real systems answered.
type Recording struct {
	Versions map[string]string `json:"versions"`
	Answers  []Answers         `json:"answers"`
	Glue     []GlueKey         `json:"glue"`
}

// Encode gives each key a line, for the sake of diffs.
func (r Recording) Encode() ([]byte, error) {
	text, err := json.Marshal(r)
	return append(regexp.MustCompile(`\{"(case|version)":`).ReplaceAll(text, []byte("\n$0")), '\n'), err
}

// For returns a case's answers, which are empty if it has none.
func (r Recording) For(c Case) Answers {
	for _, answers := range r.Answers {
		if answers.Case == c.Name {
			return answers
		}
	}
	return Answers{}
}
