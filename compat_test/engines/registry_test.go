package engines

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/adapters"
	"github.com/keyplace/keyplace/compat_test/harness"
	"github.com/keyplace/keyplace/compat_test/registrykeys"
)

type serialized struct{ Key, Header []byte }

// serialize has Confluent's serializer register a version's schema and write its values.
func serialize(t *testing.T, fake *srfake.Registry, c registrykeys.Case, version int, inHeader bool) []serialized {
	return harness.Call[[]serialized](t, harness.Confluent, "serialize", harness.Args{
		"registry": fake.URL(), "topic": registrykeys.Topic, "type": cmp.Or(c.Type, sr.TypeAvro).String(), "message": c.Message,
		"schema": c.Versions[version-1].Schema, "references": c.References, "values": c.Values(version), "inHeader": inHeader,
	})
}

// alreadyRegistered answers as Confluent's registry does, with a GUID, and
// knowing a compiled Protobuf file for one whose text it has. The fake does neither.
func alreadyRegistered(fake *srfake.Registry, version int) {
	fake.ClearInterceptors()
	fake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodPost {
			return false
		}
		subject := strings.Split(r.URL.Path, "/")[2]
		found, ok := fake.GetSchema(subject, version)
		if !ok { // it is a reference
			found, _ = fake.GetSchema(subject, 1)
		}
		return json.NewEncoder(w).Encode(found) == nil
	})
}

func confluentKeys(t *testing.T, c registrykeys.Case) (keys []registrykeys.Key) {
	fake := c.Registry(t)
	for version := 1; version <= len(c.Versions); version++ {
		alreadyRegistered(fake, version)
		bare := serialize(t, fake, c, version, true)
		for row, framed := range serialize(t, fake, c, version, false) {
			keys = append(keys, registrykeys.Key{
				Version: version, Row: row, Framed: framed.Key, Bare: bare[row].Key,
				Header: registrykeys.Header{Key: bare[row].Header}, Hashes: map[string][]int32{},
			})
		}
	}
	return keys
}

func sqlString(text string) string { return fmt.Sprintf("string(x'%x')", text) }

// A sparkReader reads a case's keys under its last version, and gives null for one that it cannot.
type sparkReader struct {
	spark
	registrykeys.Case
	descriptors []byte
}

func newSparkReader(t *testing.T, c registrykeys.Case) sparkReader {
	r := sparkReader{spark: spark{harness.Spark4}, Case: c}
	if c.Type == sr.TypeProtobuf {
		r.descriptors = harness.Call[[]byte](t, harness.Confluent, "compile", harness.Args{"schema": r.latest(), "references": c.References})
	}
	return r
}

func (r sparkReader) latest() string { return r.Versions[len(r.Versions)-1].Schema }

func (r sparkReader) encodings() []string {
	if r.Type == sr.TypeProtobuf {
		return []string{"protobuf", "protobuf(emit.default.values)"}
	}
	return []string{r.Encoding()}
}

// read returns the SQL for a body that was written under a version.
func (r sparkReader) read(body, encoding string, version int) string {
	switch r.Type {
	case sr.TypeJSON:
		return fmt.Sprintf("from_json(string(%s), '%s')", body, r.JSONColumns)
	case sr.TypeProtobuf:
		return fmt.Sprintf("from_protobuf(%s, '%s', x'%x', map('mode', 'PERMISSIVE', 'emit.default.values', '%t'))",
			body, cmp.Or(r.SparkMessage, r.Message), r.descriptors, encoding != "protobuf")
	}
	writer, reader := r.Versions[version-1].Schema, r.latest()
	for name, text := range r.References { // Spark knows nothing of them
		writer = strings.Replace(writer, `"`+name+`"`, text, 1)
		reader = strings.Replace(reader, `"`+name+`"`, text, 1)
	}
	switch {
	case writer == `{"type":"bytes"}`: // Confluent's deserializer does not ask Avro either
		return body
	case r.SparkCannotResolve:
		reader = writer
	}
	return fmt.Sprintf("from_avro(%s, %s, map('mode', 'PERMISSIVE', 'avroSchema', %s))", body, sqlString(writer), sqlString(reader))
}

// columns returns those that a scheme can have, and their SQL in a row k.
func (r sparkReader) columns(t *testing.T) (columns, selected []string) {
	describe := func(what string) [][]string {
		query := fmt.Sprintf("DESCRIBE QUERY SELECT %s FROM (SELECT %s AS k FROM keys)", what, r.read("key", r.Encoding(), len(r.Versions)))
		return harness.Call[[][]string](t, r.Program, "sql", harness.Args{"sql": query})
	}
	if whole := describe("k")[0][1]; !strings.HasPrefix(whole, "struct<") {
		return []string{"key " + whole}, []string{"k"}
	}
	for _, column := range describe("k.*") {
		if !strings.HasPrefix(column[1], "map<") && !strings.Contains(column[1], "member0") {
			columns, selected = append(columns, column[0]+" "+column[1]), append(selected, "k.`"+column[0]+"`")
		}
	}
	return columns, selected
}

// hashes returns, for each loaded body, the hash of each column and then of all.
func (r sparkReader) hashes(t *testing.T, selected []string, encoding string, version int, filter string) [][]int32 {
	query := fmt.Sprintf("SELECT hash(%s), hash(%s) FROM (SELECT i, %s AS k FROM keys WHERE %s) ORDER BY i",
		strings.Join(selected, "), hash("), strings.Join(selected, ","), r.read("key", encoding, version), filter)
	return harness.Call[[][]int32](t, r.Program, "sql", harness.Args{"sql": query})
}

func registryAnswers(t *testing.T, c registrykeys.Case) registrykeys.Answers {
	answers, r := registrykeys.Answers{Case: c.Name, Keys: confluentKeys(t, c)}, newSparkReader(t, c)
	var bodies [][]byte
	for _, key := range answers.Keys {
		bodies = append(bodies, key.Bare)
	}
	r.load(t, bodies)
	var selected []string
	answers.Columns, selected = r.columns(t)
	rows := len(c.Values(1))
	for _, encoding := range r.encodings() {
		for i := range c.Versions {
			for row, hashes := range r.hashes(t, selected, encoding, i+1, fmt.Sprintf("i DIV %d = %d", rows, i)) {
				answers.Keys[i*rows+row].Hashes[encoding] = hashes
			}
		}
	}
	return answers
}

func glueKeys(t *testing.T) (keys []registrykeys.GlueKey) {
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("Glue's serializer asked for %s", r.URL) }))
	defer service.Close()
	c := registrykeys.GlueCase
	for i, compression := range []string{"NONE", "ZLIB"} {
		version := fmt.Sprint("b7b4a7f0-9c96-4e4a-a687-fb5de9ef0c6", i)
		for row, key := range harness.Call[[][]byte](t, harness.Glue, "serialize", harness.Args{
			"endpoint": service.URL, "version": version, "compression": compression, "schema": c.Versions[0].Schema, "values": c.Values(1),
		}) {
			keys = append(keys, registrykeys.GlueKey{Version: version, Row: row, Key: key})
		}
	}
	return keys
}

func TestVectorsOfRegistryKeys(t *testing.T) {
	recording := registrykeys.Recording{Versions: map[string]string{}, Glue: glueKeys(t)}
	for name, program := range map[string]*harness.Program{"confluent-kafka": harness.Confluent, "Spark": harness.Spark4, "Glue": harness.Glue} {
		recording.Versions[name] = harness.Call[string](t, program, "version", harness.Args{})
	}
	for _, c := range registrykeys.Cases {
		t.Run(c.Name, func(t *testing.T) {
			answers := registryAnswers(t, c)
			recording.Answers = append(recording.Answers, answers)
			c.Check(t, answers)
		})
	}
	registrykeys.CheckGlue(t, recording.Glue, recording.For(registrykeys.GlueCase))

	path := filepath.Join(harness.Root, "compat_test/registrykeys", registrykeys.Path)
	answers, err := recording.Encode()
	kafkatest.Check(t, err)
	if *record {
		kafkatest.Check(t, os.WriteFile(path, answers, 0o644))
	}
	recorded, err := os.ReadFile(path)
	kafkatest.Check(t, err)
	if !bytes.Equal(answers, recorded) {
		t.Errorf("the engines do not answer as %s records: run `make vectors` and read the diff", path)
	}
}

// damage returns seeded edits of the bodies, such as no serializer writes.
func damage(keys []registrykeys.Key, count int) (bodies [][]byte) {
	for random := seeded(); len(bodies) < count; {
		body := slices.Clone(keys[random.IntN(len(keys))].Bare)
		for range 1 + random.IntN(2) {
			at := random.IntN(len(body) + 1)
			inserted := []byte{byte(random.Uint32() >> (24 + random.IntN(9))), byte(random.IntN(3))}[:random.IntN(3)]
			body = slices.Replace(body, at, min(len(body), at+random.IntN(3)), inserted...)
		}
		bodies = append(bodies, body)
	}
	return bodies
}

func TestADamagedKeyIsRefusedOrReadAsSparkReadsIt(t *testing.T) {
	for _, c := range registrykeys.Cases {
		if len(c.Versions) > 1 || c.References != nil {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			keys, r := confluentKeys(t, c), newSparkReader(t, c)
			r.load(t, [][]byte{keys[0].Bare})
			columns, selected := r.columns(t)
			encoding := r.encodings()[len(r.encodings())-1]
			scheme := registrykeys.Open(c.Registry(t)).MustParse("spark/" + encoding + ":" + strings.Join(columns, ","))
			var accepted [][]byte
			var ours []int32
			for _, body := range damage(keys, 5000) {
				if digest, err := scheme.Digest(body, keys[0].Header); err == nil {
					accepted, ours = append(accepted, body), append(ours, digest.Hash())
				}
			}
			r.load(t, accepted)
			hashes := r.hashes(t, selected, encoding, 1, "true")
			if len(hashes) < 100 {
				t.Fatalf("only %d keys were read", len(hashes))
			}
			for i, row := range hashes {
				if want := row[len(row)-1]; ours[i] != want {
					t.Fatalf("%x has the hash %d, and %d in Spark", accepted[i], ours[i], want)
				}
			}
		})
	}
}

// Here the serializers register their own schemas, Protobuf's in compiled form.
func TestSparkFindsEveryRegistryKeyInItsOwnPartition(t *testing.T) {
	var values []string
	for i := range 300 {
		values = append(values, fmt.Sprintf(`{"tenant":"é%d","id":%d}`, i%7, (i-20)*1_000_003))
	}
	const avroFields = `{"name":"tenant","type":"string"},{"name":"id","type":"long"}`
	for _, c := range []registrykeys.Case{
		{Versions: []registrykeys.Version{
			{Schema: `{"type":"record","name":"Key","fields":[` + avroFields + `]}`, Values: values},
			{Schema: `{"type":"record","name":"Key","fields":[{"name":"region","type":"string","default":"eu"},` + avroFields + `]}`},
		}},
		{Type: sr.TypeProtobuf, Message: "Key", References: map[string]string{"other.proto": `syntax = "proto3"; message Other {}`}, Versions: []registrykeys.Version{
			{Schema: `syntax = "proto3"; import "other.proto"; message Key { string tenant = 1; int32 id = 2; Other other = 4; }`, Values: values},
			{Schema: `syntax = "proto3"; import "other.proto"; message Key { string region = 3; string tenant = 1; int64 id = 2; Other other = 4; }`},
		}},
	} {
		t.Run(c.Encoding(), func(t *testing.T) {
			cluster, fake := harness.Cluster(t), srfake.New()
			defer fake.Close()
			var records []*kgo.Record
			for version := 1; version <= 2; version++ {
				fake.ClearInterceptors()
				for _, key := range serialize(t, fake, c, version, false) {
					records = append(records, &kgo.Record{Key: key.Key, Value: fmt.Append(nil, version, " prefix")})
				}
				alreadyRegistered(fake, version)
				for _, key := range serialize(t, fake, c, version, true) {
					header := kgo.RecordHeader{Key: "__key_schema_id", Value: key.Header}
					records = append(records, &kgo.Record{Key: key.Key, Value: fmt.Append(nil, version, " header"), Headers: []kgo.RecordHeader{header}})
				}
			}
			topic := harness.Topic(t, cluster, 12)
			for _, r := range records {
				r.Topic = topic
			}
			for name, open := range adapters.Clients {
				produce := open(t, cluster, registrykeys.Open(fake).MustParse("spark/"+c.Encoding()+":tenant string,id bigint,region string"))
				kafkatest.Check(t, errors.Join(produce(records...)...))
				if produce(&kgo.Record{Topic: topic, Key: []byte("\x00\x00\x00\x00\x63\x00")})[0] == nil {
					t.Errorf("%s took a key whose schema is unknown", name)
				}
			}

			r := newSparkReader(t, c)
			r.readTopic(t, cluster, topic)
			start := map[string]int{"avro": 6, "protobuf": 7}[c.Encoding()]
			body := fmt.Sprintf("if(string(value) LIKE '%%header', key, substring(key, %d))", start)
			got := r.query(t, `SELECT count(*), count_if(pmod(hash(k.tenant, k.id, k.region), 12) = partition), count(DISTINCT coalesce(k.id, 0), partition)
				FROM (SELECT partition, if(string(value) LIKE '1%%', %s, %s) AS k FROM topic)`, r.read(body, c.Encoding(), 1), r.read(body, c.Encoding(), 2))[0]
			if want := 3 * len(records); got[0] != want || got[1] != want || got[2] != len(values) {
				t.Errorf("Spark read %d of %d rows; %d were in its partition; %d keys were in %d places", got[0], want, got[1], len(values), got[2])
			}
		})
	}
}
