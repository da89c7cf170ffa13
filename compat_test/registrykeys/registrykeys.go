// Package registrykeys holds keys that have a schema, the form in which the real
// serializers' bytes and Spark's hashes for them are recorded, and the check of the
// registry package against those.
package registrykeys

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/vectors"
	"github.com/keyplace/keyplace/registry"
)

// Topic is the one whose key subject holds a case's versions. The id of each is its number.
const Topic = "t"

// A Case is some keys under each version of a schema.
type Case struct {
	Name       string
	Type       sr.SchemaType     // Avro by default
	Message    string            // for Protobuf
	References map[string]string // by name, which is their subject too
	Versions   []Version

	// Spark reads every key under the last version, unless Avro's rules forbid that.
	SparkCannotResolve bool
	// SparkMessage has the fields of a nested Message, which Spark cannot find.
	SparkMessage string
	// JSONColumns are for from_json, which takes no schema.
	JSONColumns string
}

// A Version has the same keys as the others of its case, in the same order.
type Version struct {
	Schema string
	Values []string // in JSON; nil for the first version's
}

// Values returns those of a version, counted from 1.
func (c Case) Values(version int) []string {
	if own := c.Versions[version-1].Values; own != nil {
		return own
	}
	return c.Versions[0].Values
}

// Encoding is the name that a scheme has for the case's type.
func (c Case) Encoding() string { return strings.ToLower(cmp.Or(c.Type, sr.TypeAvro).String()) }

// Registry starts one that holds the case's schemas, as text.
func (c Case) Registry(tb testing.TB) *srfake.Registry {
	fake := srfake.New()
	tb.Cleanup(fake.Close)
	var references []sr.SchemaReference
	for i, name := range slices.Sorted(maps.Keys(c.References)) {
		fake.SeedSchema(name, 1, 100+i, sr.Schema{Schema: c.References[name], Type: c.Type})
		references = append(references, sr.SchemaReference{Name: name, Subject: name, Version: 1})
	}
	for i, v := range c.Versions {
		fake.SeedSchema(Topic+"-key", i+1, i+1, sr.Schema{Schema: v.Schema, Type: c.Type, References: references})
	}
	return fake
}

// Open returns the schemas of a registry, and waits for it as long as a busy machine needs.
func Open(fake *srfake.Registry) *registry.Schemas {
	return registry.MustNew(registry.Config{URLs: []string{fake.URL()}, Wait: time.Minute})
}

// Answers are what the real systems made of a case.
type Answers struct {
	Case    string   `json:"case"`
	Columns []string `json:"columns"` // as Spark describes them
	Keys    []Key    `json:"keys"`
}

// A Key is one value under one version.
type Key struct {
	Version int         `json:"version"`
	Row     int         `json:"row"`
	Framed  vectors.Key `json:"framed"`
	Bare    vectors.Key `json:"bare"`
	Header  Header      `json:"header"`
	// Hashes are by encoding: that of each column alone, and then of all.
	Hashes map[string][]int32 `json:"hashes"`
}

// A Header is the one that holds a key's schema id.
type Header struct{ vectors.Key }

// Header implements [core.Headers].
func (h Header) Header(name string) []byte {
	if name == "__key_schema_id" {
		return h.Key
	}
	return nil
}

// Notations returns the schemes whose hashes a Key has.
func (a Answers) Notations(encoding string) (notations []string) {
	for _, columns := range append(slices.Clone(a.Columns), strings.Join(a.Columns, ",")) {
		notations = append(notations, "spark/"+encoding+":"+columns)
	}
	return notations
}

// Check fails the test wherever the registry package differs from the answers.
func (c Case) Check(t *testing.T, answers Answers) {
	if want := len(c.Versions) * len(c.Values(1)); len(answers.Keys) != want || len(answers.Columns) == 0 {
		t.Fatalf("%d of %d keys have answers, for %d columns: run `make vectors`", len(answers.Keys), want, len(answers.Columns))
	}
	schemas := Open(c.Registry(t))
	for _, key := range answers.Keys {
		for encoding := range key.Hashes {
			checkHashes(t, schemas, answers.Notations(encoding), key.Hashes[encoding], key)
		}
	}
	last := answers.Keys[len(answers.Keys)-len(c.Values(1)):]
	described, err := schemas.Describe(last[0].Framed, nil)
	if c.Type == sr.TypeJSON { // a scheme's columns are all that from_json is told
		described.Columns = slices.DeleteFunc(slices.Clone(described.Columns), func(c string) bool { return !slices.Contains(answers.Columns, c) })
	}
	if err != nil || described.Encoding != c.Encoding() || !slices.Equal(described.Columns, answers.Columns) {
		t.Errorf("described as %+v, %v; Spark has %q", described, err, answers.Columns)
	}
	for _, key := range answers.Keys {
		c.checkWriting(t, schemas, key, last[key.Row], false)
		c.checkWriting(t, schemas, key, last[key.Row], true)
	}
}

func checkHashes(t *testing.T, schemas *registry.Schemas, notations []string, want []int32, key Key) {
	for i, notation := range notations {
		scheme, err := schemas.Parse(notation)
		kafkatest.Check(t, err)
		for _, inHeader := range []bool{false, true} {
			if digest, err := scheme.Digest(key.form(inHeader)); err != nil || digest.Hash() != want[i] {
				t.Errorf("%s of %q, in a header %t: got %d, %v; Spark gave %d", notation, key.Framed, inHeader, digest.Hash(), err, want[i])
			}
		}
	}
}

func (k Key) form(inHeader bool) ([]byte, core.Headers) {
	if inHeader {
		return k.Bare, k.Header
	}
	return k.Framed, nil
}

func (k Key) is(key, header []byte, inHeader bool) bool {
	if inHeader {
		return key != nil && bytes.Equal(key, k.Bare) && bytes.Equal(header, k.Header.Key)
	}
	return bytes.Equal(key, k.Framed) && header == nil
}

// checkWriting takes a key, and the same under the last version.
func (c Case) checkWriting(t *testing.T, schemas *registry.Schemas, key, last Key, inHeader bool) {
	own, err := schemas.Serializer(t.Context(), registry.Target{ID: key.Version, Message: c.Message, InHeader: inHeader})
	kafkatest.Check(t, err)
	text := c.Values(key.Version)[key.Row]
	if got, header, err := own.FromJSON([]byte(text)); err != nil || !key.is(got, header, inHeader) {
		t.Errorf("%s gave %q, header %q, %v; the serializer wrote %q", text, got, header, err, key.Framed)
	}

	latest, err := schemas.Serializer(t.Context(), registry.Target{Subject: Topic + "-key", InHeader: inHeader})
	kafkatest.Check(t, err)
	want, err := latest.AppendIdentity(nil, last.Framed, nil)
	kafkatest.Check(t, err)
	for _, wasInHeader := range []bool{false, true} {
		from, headers := key.form(wasInHeader)
		if got, header, err := latest.Rewrite(nil, from, headers); err != nil || !last.is(got, header, inHeader) {
			t.Errorf("%q was rewritten as %q, header %q, %v; the serializer wrote %q", from, got, header, err, last.Framed)
		}
		if got, err := latest.AppendIdentity(nil, from, headers); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%q has the identity %q, %v; %q has %q", from, got, err, last.Framed, want)
		}
	}
}
