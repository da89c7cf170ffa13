//go:build unix

package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
)

// The key schemas, by id. The last has the first one's bytes, with another meaning.
const (
	intID      = 1
	withRegion = 2
	otherField = 3
)

var keySchemaFields = map[int]string{
	intID:      `{"name":"id","type":"int"}`,
	withRegion: `{"name":"id","type":"long"},{"name":"region","type":"string","default":"eu"}`,
	otherField: `{"name":"shard","type":"int"},{"name":"id","type":{"type":"array","items":"int"}}`,
}

func avroSchema(id int) string {
	return `{"type":"record","name":"Key","fields":[` + keySchemaFields[id] + `]}`
}

func schemaGUID(id int) core.SchemaID {
	return core.SchemaID{Framing: core.FramedByGUID, GUID: [16]byte{15: byte(id)}}
}

// A planRig has a topic "orders" of 4 partitions, and a registry with the key schemas.
type planRig struct {
	*kafkatest.Cluster
	t        *testing.T
	registry string
	down     atomic.Bool // the registry then gives no schema but withRegion
	written  int
}

func newPlanRig(t *testing.T) *planRig {
	t.Parallel()
	r := &planRig{Cluster: kafkatest.Fake(t), t: t}
	r.Create("orders", 4, "cleanup.policy=compact", "delete.retention.ms=999999999")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		for id := range keySchemaFields {
			switch name := path.Base(request.URL.Path); {
			case name != fmt.Sprint(id) && name != schemaGUID(id).String():
			case r.down.Load() && id != withRegion:
				http.Error(w, "down", http.StatusUnauthorized)
				return
			default:
				_ = json.NewEncoder(w).Encode(map[string]any{"id": id, "guid": schemaGUID(id).String(), "schema": avroSchema(id)})
				return
			}
		}
		http.Error(w, `{"error_code":40403,"message":"Schema not found"}`, http.StatusNotFound)
	}))
	t.Cleanup(server.Close)
	r.registry = server.URL
	return r
}

// avro spells a key as Avro's specification does. Go's varints are Avro's.
func avro(id int64, region string) []byte {
	body := binary.AppendVarint(nil, id)
	if region != "" {
		body = append(binary.AppendVarint(body, int64(len(region))), region...)
	}
	return body
}

// write produces a key as Java's client would, with its schema's id in a prefix or a header.
func (r *planRig) write(inHeader bool, schema int, bodies ...[]byte) {
	var records []*kgo.Record
	for _, body := range bodies {
		r.written++
		record := &kgo.Record{Key: body, Value: []byte("value"), Timestamp: time.Now().Add(-time.Hour + time.Duration(r.written)*time.Second)}
		if inHeader {
			record.Headers = []kgo.RecordHeader{{Key: core.SchemaIDHeader, Value: schemaGUID(schema).AppendPrefix(nil)}}
		} else {
			record.Key = append([]byte{0, 0, 0, 0, byte(schema)}, body...)
		}
		record.Partition = kafkatest.JavaPartition(record.Key, 4)
		records = append(records, record)
	}
	r.Write("orders", records...)
}

func (r *planRig) writeIDs(inHeader bool, schema int, region string) {
	var bodies [][]byte
	for id := range int64(60) {
		bodies = append(bodies, avro(id, region))
	}
	r.write(inHeader, schema, bodies...)
}

// shell returns all that a command line prints.
func (r *planRig) shell(status int, line string) string {
	r.t.Helper()
	command := exec.CommandContext(r.t.Context(), "sh", "-c", line)
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status {
		r.t.Fatalf("%s\nexited with %d, want %d:\n%s", line, command.ProcessState.ExitCode(), status, output)
	}
	return string(output)
}

func (r *planRig) want(status int, verb, flags string, texts ...string) {
	r.t.Helper()
	output := r.shell(status, fmt.Sprintf("keyplace %s -b %s -t orders --schema-registry %s %s", verb, r.Address(), r.registry, flags))
	for _, text := range texts {
		if !strings.Contains(output, text) {
			r.t.Errorf("%s %s does not say %q:\n%s", verb, flags, text, output)
		}
	}
}

type planned struct {
	Records, Keys struct{ Total, Moved int }
	Load          struct{ After []int }
	KeySchema     struct{ Rewritten, Unfit, Merged int } `json:"key_schema"`
	Steps         []struct{ Command string }
}

func (r *planRig) plan(flags string) (p planned) {
	r.t.Helper()
	kafkatest.Check(r.t, json.Unmarshal([]byte(r.shell(0, fmt.Sprintf("keyplace plan -b %s -t orders --json %s", r.Address(), flags))), &p))
	return p
}

// carryOut pastes each of a plan's commands, and checks that the migration does what the plan said.
func (r *planRig) carryOut(p planned) {
	r.t.Helper()
	var verbs []string
	for _, step := range p.Steps {
		words := strings.Fields(step.Command)
		if len(words) == 0 {
			continue
		}
		if words[1] == "audit" { // it exits 1 if it finds what the migration is to mend
			step.Command += " || [ $? = 1 ]"
		} else if words[2] == "cutover" || words[2] == "back" {
			step.Command += " --quiet 50ms"
		}
		r.shell(0, step.Command)
		verbs = append(verbs, strings.TrimSuffix(words[1]+" "+words[2], " -b"))
	}
	if got := strings.Join(verbs, ", "); got != "audit, migrate copy, migrate cutover, migrate status, migrate back" {
		r.t.Fatalf("the steps are %s", got)
	}

	source, movedKeys := map[int64]*kgo.Record{}, map[string]bool{}
	for _, record := range r.Read("orders") {
		source[record.Timestamp.UnixMilli()] = record
	}
	load, moved := make([]int, len(p.Load.After)), 0
	for _, record := range r.Read("orders-v2") {
		load[record.Partition]++
		if original := source[record.Timestamp.UnixMilli()]; original.Partition != record.Partition {
			moved++
			movedKeys[string(original.Key)] = true
		}
	}
	if !slices.Equal(load, p.Load.After) || moved != p.Records.Moved || len(movedKeys) != p.Keys.Moved {
		r.t.Errorf("the migration moved %d records of %d keys, and gave the load %v, but the plan was %+v", moved, len(movedKeys), load, p)
	}
}

func TestAPlanForANewKeySchemaIsWhatTheMigrationDoes(t *testing.T) {
	for name, tc := range map[string]struct {
		oldInHeader, newInHeader bool
		to                       string
	}{
		"prefix, and the placement that an audit finds": {false, false, ""},
		"header":                {true, true, "--to java@6"},
		"from prefix to header": {false, true, "--from java --to 'spark/avro:id bigint@5'"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newPlanRig(t)
			r.writeIDs(tc.oldInHeader, intID, "")
			r.writeIDs(tc.newInHeader, withRegion, "eu")
			p := r.plan(fmt.Sprintf("--schema-registry %s --to-key-schema %d %s", r.registry, withRegion, tc.to))
			if p.KeySchema.Rewritten != 60 || p.KeySchema.Merged != 0 || p.Records.Moved == 0 {
				t.Errorf("the plan is %+v", p)
			}
			r.carryOut(p)
		})
	}
}

func TestAPlanWithASchemaInAFileCanBePasted(t *testing.T) {
	r, file := newPlanRig(t), filepath.Join(t.TempDir(), "the key.avsc")
	kafkatest.Check(t, os.WriteFile(file, []byte(avroSchema(intID)), 0o600))
	r.writeIDs(false, intID, "")
	r.carryOut(r.plan(fmt.Sprintf("--key-schema '%s' --to 'spark/avro:id int@6'", file)))
}

func TestAPlanRoutedByAHeaderIsWhatTheMigrationDoes(t *testing.T) {
	r := newPlanRig(t)
	var records []*kgo.Record
	for i := range 90 { // each key comes with several tenants
		key := fmt.Append(nil, i%7)
		records = append(records, &kgo.Record{
			Key: key, Value: key, Partition: kafkatest.JavaPartition(key, 4), Timestamp: time.Now().Add(time.Duration(i-100) * time.Second),
			Headers: []kgo.RecordHeader{{Key: "tenant", Value: fmt.Append(nil, i%4)}},
		})
	}
	r.Write("orders", records...)
	r.carryOut(r.plan("--from java --to 'java/header(tenant)@4'"))
}

func TestAKeyWithTheSameBytesUnderTwoSchemasIsReadUnderEach(t *testing.T) {
	r := newPlanRig(t)
	r.write(true, intID, avro(1, ""))
	r.write(true, otherField, avro(1, ""))
	r.want(0, "plan", "--to 'spark/avro:id int@4'", "leave out 1 record that cannot be placed")
}

func TestAPlanNamesTheKeysThatAMigrationWouldStopAt(t *testing.T) {
	r := newPlanRig(t)
	const flags = "--to java@4 --to-key-schema 1"
	const dryRun = flags + " --to-topic orders-v2 --dry-run"
	r.write(false, intID, avro(1, ""), avro(2, ""))
	r.write(false, withRegion, avro(1, "eu"), avro(3, "us"), avro(3, "us"))
	r.want(0, "plan", flags, "changes the key of 3 records", "merges none", "migrate cutover")
	r.want(0, "plan", flags+" --limit 1", "may still refuse or merge keys that were not read")
	r.want(0, "migrate copy", dryRun)

	r.write(false, withRegion, avro(1, "us"), avro(1, "us"), avro(1, "jp"), avro(3, "jp"))
	r.want(0, "plan", flags, "would merge 3 keys", `--escaped '\x00\x00\x00\x00\x02\x06\x04jp'`, "migrate copy would refuse schema 1")
	r.want(2, "migrate copy", dryRun, "two keys would become one")

	r.write(false, withRegion, avro(1<<32, "eu"))
	r.want(0, "plan", flags, "cannot hold the key of 1 record", "4294967296")
	r.want(2, "migrate copy", dryRun, "4294967296")
	if p := r.plan("--schema-registry " + r.registry + " " + flags); p.KeySchema.Unfit != 1 || p.KeySchema.Merged != 3 || p.Steps[0].Command != "" {
		t.Errorf("the plan is %+v", p)
	}
	r.want(2, "plan", "--to java@4 --to-key-schema 77", "schema 77", "not found")
}

func TestNewKeysNeedAMigrationEvenIfNoneMoves(t *testing.T) {
	r := newPlanRig(t)
	r.writeIDs(false, intID, "")
	r.want(0, "plan", "--from 'spark/avro:id bigint' --to-key-schema 2", "0 of 60", "Do not change the key schema in place", "migrate cutover")
	r.want(0, "plan", "--to-key-schema 1", "no migration is needed")
}

func TestAPlanStopsIfTheRegistryIsDown(t *testing.T) {
	r := newPlanRig(t)
	r.writeIDs(false, withRegion, "eu")
	r.writeIDs(false, intID, "")
	r.down.Store(true)
	r.want(2, "plan", "--to 'spark/avro:id bigint@8'", "the schema registry is unavailable")
	r.want(2, "plan", "--to java@8 --to-key-schema 2", "the schema registry is unavailable")
}

func TestAPlanPrintsNoRegistryPassword(t *testing.T) {
	r := newPlanRig(t)
	r.writeIDs(false, intID, "")
	r.registry = strings.Replace(r.registry, "//", "//ann:hunter2@", 1)
	output := r.shell(0, fmt.Sprintf("keyplace plan -b %s -t orders --schema-registry %s --to 'spark/avro:id int@8'", r.Address(), r.registry))
	if strings.Contains(output, "hunter2") || !strings.Contains(output, "--schema-registry ... ") {
		t.Error(output)
	}
}

func TestAPlanOfAFileTakesANewKeySchema(t *testing.T) {
	r := newPlanRig(t)
	const keys = `printf '00000000020204%s\n' 6575 7573 | ` // id 1 in "eu", and in "us"
	output := r.shell(0, keys+"keyplace plan --file - --key-encoding hex --from java@4 --to-key-schema 1 --schema-registry "+r.registry)
	if !strings.Contains(output, "would merge 1 key ") {
		t.Error(output)
	}
}

func TestADumpGivesNewKeysTheFormOfItsNewest(t *testing.T) {
	r, file := newPlanRig(t), filepath.Join(t.TempDir(), "dump.jsonl")
	header, _ := json.Marshal([]string{core.SchemaIDHeader, string(schemaGUID(intID).AppendPrefix(nil))})
	inHeader := `{"partition":0,"ts":2,"key":"\u0002","payload":"v","headers":` + string(header) + "}\n"
	inPrefix := `{"partition":0,"ts":1,"key":"\u0000\u0000\u0000\u0000\u0001\u0002","payload":"v"}` + "\n"
	plan := func(status int, dump, want string) {
		kafkatest.Check(t, os.WriteFile(file, []byte(dump), 0o600))
		if output := r.shell(status, "keyplace plan --to java@4 --to-key-schema 1 --file "+file+" --schema-registry "+r.registry); !strings.Contains(output, want) {
			t.Errorf("want %q:\n%s", want, output)
		}
	}
	plan(0, inPrefix+inPrefix+inHeader, "changes the key of 2 records")
	plan(2, strings.Repeat(inPrefix, 3000)+inHeader, "plan on the topic itself")
}

func TestEachCountOfARangeIsPlannedAsIfAlone(t *testing.T) {
	run := func(to string) (lines []string) {
		var out bytes.Buffer
		root := newRoot()
		root.SetOut(&out)
		root.SetErr(io.Discard)
		root.SetIn(strings.NewReader("a\nb\nb\nc\nd\ne\nf\ng\n"))
		root.SetArgs([]string{"plan", "--file", "-", "--from", "java@3", "--to", to, "--json"})
		kafkatest.Check(t, root.Execute())
		return strings.Split(strings.TrimSpace(out.String()), "\n")
	}
	recommended := 0
	for i, got := range run("java@2..9") {
		if strings.Contains(got, `"recommended":true`) {
			recommended++
		} else if want := run(fmt.Sprint("java@", 2+i))[0]; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	if recommended != 1 {
		t.Errorf("%d counts are recommended", recommended)
	}
}

func TestTheTargetIsTheTopicsNextVersion(t *testing.T) {
	for topic, want := range map[string]string{"orders": "orders-v2", "orders-v2": "orders-v3", "orders.v9": "orders.v10", "ipv6": "ipv6-v2"} {
		if got := nextVersion(topic); got != want {
			t.Errorf("%s: got %s, want %s", topic, got, want)
		}
	}
}
