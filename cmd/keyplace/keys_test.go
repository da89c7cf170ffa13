package main

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
)

// A keysRig runs the command on topics of 12 partitions whose keys have structure.
// Its registry has 7 and 9 as versions of orders-key, 8 as another type, and 5 in Protobuf.
type keysRig struct {
	*kafkatest.Cluster
	t        *testing.T
	registry *srfake.Registry
	clock    time.Time
}

const (
	orderKeySchema = `{"type":"record","name":"OrderKey","fields":[{"name":"id","type":"long"}]}`
	eventKeySchema = `syntax = "proto3"; message Other { string name = 1; } message EventKey { int64 id = 1; }`
)

func newKeysRig(t *testing.T) *keysRig {
	t.Parallel()
	r := &keysRig{Cluster: kafkatest.Fake(t), t: t, registry: srfake.New(), clock: time.Now().Add(-time.Hour)}
	t.Cleanup(r.registry.Close)
	r.registry.SeedSchema("orders-key", 1, 7, sr.Schema{Schema: orderKeySchema})
	r.registry.SeedSchema("orders-key", 2, 9, sr.Schema{Schema: strings.Replace(orderKeySchema, "{", `{"doc":"new",`, 1)})
	r.registry.SeedSchema("customers-key", 1, 8, sr.Schema{Schema: strings.Replace(orderKeySchema, "Order", "Customer", 1)})
	r.registry.SeedSchema("events-key", 1, 5, sr.Schema{Schema: eventKeySchema, Type: sr.TypeProtobuf})
	r.registry.SeedSchema("names-key", 1, 3, sr.Schema{Schema: `"string"`})
	return r
}

// A keyMaker returns the nth record, without its partition.
type keyMaker func(n int) *kgo.Record

func keyText(format string) keyMaker {
	return func(n int) *kgo.Record { return &kgo.Record{Key: fmt.Appendf(nil, format, n), Value: []byte("v")} }
}

func avroID(schema byte) keyMaker {
	return func(n int) *kgo.Record {
		return &kgo.Record{Key: binary.AppendVarint([]byte{0, 0, 0, 0, schema}, int64(n)), Value: []byte("v")}
	}
}

func (m keyMaker) deleted(n int) *kgo.Record {
	r := m(n)
	r.Value = nil
	return r
}

func byJava(r *kgo.Record, _ int) int32 { return kafkatest.JavaPartition(r.Key, 12) }

func byScheme(notation string) func(*kgo.Record, int) int32 {
	return func(r *kgo.Record, _ int) int32 {
		partition, _ := core.MustParse(notation).Partition(r.Key, 12)
		return int32(partition)
	}
}

// produce writes the records up to count, from each maker by turns, and creates the topic if need be.
func (r *keysRig) produce(topic string, count int, place func(r *kgo.Record, n int) int32, makers ...keyMaker) {
	if !r.exists(topic) {
		r.Create(topic, 12)
	}
	var records []*kgo.Record
	for n := range count {
		for _, maker := range makers {
			record := maker(n)
			r.clock = r.clock.Add(time.Millisecond)
			record.Partition, record.Timestamp = place(record, n), r.clock
			records = append(records, record)
		}
	}
	r.Write(topic, records...)
}

func (r *keysRig) exists(topic string) bool {
	return r.Fake.TopicInfo(topic) != nil
}

func (r *keysRig) file(name, text string) string {
	path := filepath.Join(r.t.TempDir(), name)
	kafkatest.Check(r.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// run checks all that the command prints against the patterns. In line, -b and
// --schema-registry get their values, and arguments are split at spaces.
func (r *keysRig) run(status int, line string, patterns ...string) string {
	r.t.Helper()
	line = strings.NewReplacer(" -b ", " -b "+r.Address()+" ", "--schema-registry", "--schema-registry "+r.registry.URL()).Replace(line)
	args := strings.Fields(line)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "␣", " ")
	}
	command := exec.CommandContext(r.t.Context(), "keyplace", args...)
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status {
		r.t.Fatalf("%s\nexited with %d, want %d:\n%s", line, command.ProcessState.ExitCode(), status, output)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).Match(output) {
			r.t.Errorf("%s\ndoes not print %s:\n%s", line, pattern, output)
		}
	}
	return string(output)
}

func keysApart(count int, a, b keyMaker) (apart int) {
	for n := range count {
		if byJava(a(n), n) != byJava(b(n), n) {
			apart++
		}
	}
	return apart
}

// The old topic has its values under schema 7, so a tombstone that returns under 9 would delete nothing.
func TestBackRefusesToReturnKeysUnderANewSchema(t *testing.T) {
	r := newKeysRig(t)
	const topics = " -b -t orders --schema-registry --to-suffix -v2 --quiet 1ms"
	r.produce("orders", 100, byJava, avroID(7))
	r.run(0, "migrate cutover --to java@12 --to-key-schema 9"+topics)
	r.run(0, "migrate back"+topics, "safe to switch") // there is nothing to return

	r.produce("orders-v2", 20, byJava, avroID(9).deleted)
	r.run(2, "migrate back"+topics, `would go back with their keys under schema 9.*--rehash`)
	r.run(0, "migrate back --rehash"+topics, "Copied 20 records")
}

func TestAuditFindsANewSchemaID(t *testing.T) {
	r := newKeysRig(t)
	r.produce("orders", 100, byJava, avroID(7))
	r.produce("orders", 100, byJava, avroID(9))
	r.produce("orders", 20, byJava, avroID(9).deleted)
	split := keysApart(100, avroID(7), avroID(9))
	r.run(1, "audit -b -t orders --json", fmt.Sprintf(`"keys":100,.*"split_keys":%d,.*"missed_tombstones":20,`, split),
		`"respelled_keys":100,"key_forms":\[{"form":"schema id 7","records":100,.*{"form":"schema id 9","records":120,`)
	r.run(1, "audit -b -t orders", `^Verdict: mixed .keys are written in several byte forms`, `schema id 9 +120 records +written \S+ to `, `^Next: .* --schema-registry URL --to java@12 --to-key-schema 9$`)
	r.run(1, "audit -b -t orders --schema-registry", `^Next: .* --schema-registry http\S+ --to java@12 --to-key-schema 9$`)
	r.run(0, "plan -b -t orders --to java@12", `one key in several byte forms.*\n +keyplace audit `)
	r.run(0, "migrate cutover -b -t orders --schema-registry --to-suffix -v2 --to java@12 --to-key-schema 9 --quiet 1ms", `^Next: .* on orders-v2 with java and key schema 9\.`)

	r.produce("names", 20, byJava, keyText("k%03d"), keyText("\x00\x00\x00\x00\x03\x08k%03d")) // a key with no schema cannot be rewritten
	r.run(1, "audit -b -t names", `^Next: make every producer write keys in one form`)

	r.produce("wider", 100, byJava, avroID(7))
	r.produce("wider", 1, byJava, keyText("\x00\x00\x00\x00\x0a%c\x04eu"))
	r.run(0, "audit -b -t wider", `^Not sure: `, `schema id 7 and schema id 10 +no key has the same bytes under both`, `^Next: .*give --schema-registry`)
	r.produce("narrow", 100, byJava, avroID(7))
	r.run(0, "audit -b -t wider -t narrow", `^Co-partitioned: cannot tell`)

	r.produce("json", 100, byJava, keyText(`{"id":%d}`))
	r.produce("json", 20, byJava, keyText(`{"id":%d,"region":"eu"}`))
	r.run(0, "audit -b -t json -t narrow", `^Not sure: `, `"region":"…"} +the second took over`, `^Co-partitioned: cannot tell.*\nNext: ask the producers`)

	r.produce("shared", 100, byJava, avroID(7), avroID(8))
	r.run(0, "audit -b -t shared", `^Not sure: `, `schema id 7 and schema id 8 +100 keys`, `^Next: .*give --schema-registry`)
	r.run(0, "audit -b -t shared --schema-registry", `^Next: nothing to mend`)

	r.registry.Close()
	r.run(2, "audit -b -t shared -t orders --schema-registry", `\Akeyplace: .*the schema registry is unavailable`)
}

func TestAnOpenTransactionHidesWhatFollowsIt(t *testing.T) {
	r := newKeysRig(t)
	r.produce("orders", 100, byJava, keyText("user-%d"))
	r.Transactor("orders").Write(&kgo.Record{Key: []byte("open")})
	r.Write("orders", &kgo.Record{Key: []byte("user-1")}) // misplaced
	r.run(0, "audit -b -t orders", `^Keys split over partitions: none in the sample`, `^Next: nothing to mend in what was read.*transaction`)
	r.run(0, "audit -b -t orders --json", `"sampled":true`)
	r.run(0, "audit -b --all-topics", `^orders +fine in sample`)
}

func TestLocateWarnsOfTextForKeysWithASchema(t *testing.T) {
	r := newKeysRig(t)
	r.produce("orders", 10, byJava, avroID(7))
	r.run(0, `locate -b -t orders --schema-registry {"id":1}`, `^keyplace: .* give --key-encoding avro$`)
	r.produce("names", 10, byJava, keyText("k%d"))
	r.run(0, "locate -b -t names --schema-registry k1", `\Ajava@12 `)
}

func TestAuditReadsColumnsByTheirSchema(t *testing.T) {
	r := newKeysRig(t)
	r.produce("orders", 100, func(_ *kgo.Record, n int) int32 { return byScheme("spark:bigint")(keyText("%d")(n), n) }, avroID(7), avroID(7))
	r.run(0, "audit -b -t orders", `^Verdict: unknown`, `^Next: the keys have a schema`)
	r.run(0, "audit -b -t orders --schema-registry", `spark/avro:id bigint@12 +200 records`)
	r.run(0, "audit -b -t orders --expect spark/avro:id␣bigint --key-schema "+r.file("key.avsc", orderKeySchema), `every keyed record that was read agrees \(200\)`)
	r.run(2, "audit -b -t orders --try spark/avro:id␣bigint", `give --schema-registry or --key-schema`)
}

func TestAuditSaysWhyAJoinWouldMiss(t *testing.T) {
	r := newKeysRig(t)
	r.produce("left", 100, byJava, avroID(7))
	r.produce("right", 100, byJava, avroID(8))
	r.run(0, "audit -b -t left -t right", fmt.Sprintf(`NO, the keys are alike but spelled differently: left has \(schema id 7\) and right has \(schema id 8\); %d of the 100 keys`,
		keysApart(100, avroID(7), avroID(8))))
	for topic, order := range map[string]binary.AppendByteOrder{"big": binary.BigEndian, "little": binary.LittleEndian} {
		r.produce(topic, 100, byJava, func(n int) *kgo.Record { return &kgo.Record{Key: order.AppendUint32(nil, uint32(n+1))} })
	}
	r.run(0, "audit -b -t big -t little", `cannot tell, since the data shows no key that big and little have in common`)
	r.run(0, "audit -b -t big -t little --json", `"co_partitioned":null}$`)
}

func TestAuditNamesDebeziumAndItsTombstones(t *testing.T) {
	r := newKeysRig(t)
	key, missed := keyText(`{"id":%d}`), 0
	byID := func(_ *kgo.Record, n int) int32 { return int32(n % 12) } // an Integer's hashCode is its value
	r.produce("rows", 150, byID, key)
	r.produce("rows", 30, byJava, key.deleted)
	for n := range 30 {
		if byID(nil, n) != byJava(key(n), n) {
			missed++
		}
	}
	r.run(1, "audit -b -t rows", `^  debezium/json:id bigint@12 `, fmt.Sprint("missed their value: ", missed, "$"), `^Next: Debezium's tombstones skip`)
}

func TestAuditReadsADumpsHeaders(t *testing.T) {
	r := newKeysRig(t)
	var dump strings.Builder
	for n := range 100 {
		tenant := fmt.Sprint("tenant-", n%40)
		fmt.Fprintf(&dump, `{"partition":%d,"offset":0,"tstype":"create","ts":1,"headers":["tenant",%q],"key":"%d","payload":"v"}`+"\n", kafkatest.JavaPartition([]byte(tenant), 12), tenant, n)
	}
	r.run(0, "audit --expect java/header(tenant)@12 --file "+r.file("dump.jsonl", dump.String()), `^  java/header\(tenant\)@12 +100 records`, `agrees \(100\)`)
}

func TestLocateWritesKeysAsTheSerializerDoes(t *testing.T) {
	r := newKeysRig(t)
	located := func(key string) string {
		quoted, _ := json.Marshal(key)
		field := `"key":` + strings.ReplaceAll(string(quoted), `\b`, `\u0008`)
		if strings.ToValidUTF8(key, "") != key {
			field = fmt.Sprintf(`"key_hex":"%x"`, key)
		}
		return regexp.QuoteMeta(field) + fmt.Sprintf(`,"scheme":"java@12",.*"partition":%d}`, kafkatest.JavaPartition([]byte(key), 12))
	}
	const locate, order, under7, under9 = "locate --json --scheme java ", ` --key-encoding avro {"id":123}`, "\x00\x00\x00\x00\x07\xf6\x01", "\x00\x00\x00\x00\x09\xf6\x01"
	r.run(0, locate+"-n 12 -t orders --schema-registry"+order, located(under9))
	r.run(0, locate+"-n 12 -t names --schema-registry --key-encoding avro ab", located("\x00\x00\x00\x00\x03\x04ab"))
	r.run(0, locate+`-n 12 --key-schema-id 5 --key-message EventKey --schema-registry --key-encoding protobuf {"id":123}`, located("\x00\x00\x00\x00\x05\x02\x02\x08\x7b"))

	// The topic's newest key says which schema, and which message, its producers use.
	r.produce("orders", 3, byJava, avroID(9), avroID(7))
	r.run(0, locate+"-b -t orders --schema-registry"+order, located(under7), `using schema 7, as the newest key does. Others have \[9\]`)
	r.run(0, locate+"-b -t orders --key-schema-id 9 --schema-registry"+order, located(under9))
	r.produce("events", 1, byJava, keyText("\x00\x00\x00\x00\x05\x02\x02\x08%c"))
	r.run(0, locate+`-b -t events --schema-registry --key-encoding protobuf {"id":123}`, located("\x00\x00\x00\x00\x05\x02\x02\x08\x7b"))

	file := " --key-schema " + r.file("key.avsc", orderKeySchema)
	r.run(2, locate+"-n 12"+file+order, `java@12 hashes the schema's id with the key.*give --key-schema-id`)
	r.run(0, locate+"-b -t orders"+file+order, located(under7))
	r.run(0, "locate --json --scheme spark/avro:id␣bigint@4"+file+order, `"hash":-46242105,"partition":3`)

	r.run(2, locate+`-b -t orders --schema-registry --key-encoding avro {"ident":1}`, `key .*ident`)
	r.run(2, locate+"-b -t events --schema-registry"+order, `is for --key-encoding protobuf, not avro`)
	r.run(2, locate+"-n 12 --schema-registry"+order, `give -t, or --key-schema-id`)
	r.run(2, locate+"-n 12"+order, `give --schema-registry or --key-schema`)
	r.produce("text", 1, byJava, keyText("user-%d"))
	r.run(2, locate+"-b -t text"+file+order, `the keys in topic text cannot be read by their schema`)
}
