package audit

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
	"github.com/keyplace/keyplace/registry"
)

// A speller writes the key with a number.
type speller func(n int) string

func text(format string) speller { return func(n int) string { return fmt.Sprintf(format, n) } }

// avroLong writes a record of one long, and then the rest, after Confluent's prefix.
func avroLong(id uint32, rest string) speller {
	return func(n int) string {
		return string(binary.AppendVarint(binary.BigEndian.AppendUint32([]byte{0}, id), int64(n))) + rest
	}
}

func long(base int64) speller {
	return func(n int) string { return string(binary.BigEndian.AppendUint64(nil, uint64(base+int64(n)))) }
}

var java12 = by("java@12")

// values and tombstones write the keys from first up to end, in each spelling by turns.
func (h *history) values(first, end int, spellers ...speller) *history {
	return h.each(first, end, false, spellers)
}

func (h *history) tombstones(first, end int, spellers ...speller) *history {
	return h.each(first, end, true, spellers)
}

func (h *history) each(first, end int, tombstone bool, spellers []speller) *history {
	for n := first; n < end; n++ {
		for _, spell := range spellers {
			h.put(spell(n), java12([]byte(spell(n))), tombstone)
		}
	}
	return h
}

func empty() *history { return newHistory(1, "", 0) }

// apart counts the keys up to end whose two spellings are in different partitions.
func apart(end int, a, b speller) (count int) {
	for n := range end {
		count += int(oneIf(java12([]byte(a(n))) != java12([]byte(b(n)))))
	}
	return count
}

func findings(r Result) string {
	return fmt.Sprintf("%d keys, %d respelled, %d split, %d missed, %d doubts, failed %t",
		r.Keys.Value, r.RespelledKeys.Value, r.SplitKeys.Value, r.MissedTombstones.Value, len(r.Doubts), r.Failed())
}

func TestAKeyInANewSpellingIsSplitAndItsTombstonesMiss(t *testing.T) {
	t.Parallel()
	glue := func(version string) speller { return text("\x03\x00" + version + "-0123456789abcd\x00%d") }
	for name, change := range map[string][2]speller{
		"schema id":      {avroLong(7, ""), avroLong(9, "")},
		"8-byte Avro":    {func(n int) string { return avroLong(7, "")(n + 10_000) }, func(n int) string { return avroLong(9, "")(n + 10_000) }},
		"Glue":           {glue("a"), glue("b")},
		"quotes":         {text("user-%d"), text(`"user-%d"`)},
		"UUID case":      {text("%08d-9c0b-4ef8-bb6d-6bb9bd380a11"), text("%08d-9C0B-4EF8-BB6D-6BB9BD380A11")},
		"text to long":   {text("%d"), long(0)},
		"int to long":    {func(n int) string { return long(0)(n)[4:] }, long(0)},
		"field order":    {text(`{"a":%d,"b":"x"}`), text(`{"b":"x","a":%d}`)},
		"spacing":        {text(`{"a":%d}`), text(`{"a": %d}`)},
		"envelope":       {text(`{"schema":{"type":"struct","name":"Key"},"payload":{"a":%d}}`), text(`{"a":%d}`)},
		"JSON Schema":    {text(`{"a":%d}`), text("\x00\x00\x00\x00\x03{\"a\":%d}")},
		"string to Avro": {text("k%03d"), text("\x00\x00\x00\x00\x03\x08k%03d")},
	} {
		before, after := change[0], change[1]
		r := empty().values(0, 100, before).values(20, 60, after).tombstones(0, 20, after).audit(t, 12)
		want := fmt.Sprintf("100 keys, 60 respelled, %d split, 20 missed, 0 doubts, failed true", apart(60, before, after))
		if findings(r) != want || len(r.SplitExamples) != maxExamples || len(r.MissedExamples) != maxExamples {
			t.Errorf("%s:\n got %s\nwant %s", name, findings(r), want)
		}
		if f := r.KeyForms; len(f) != 2 || fmt.Sprint(f[0].Records, f[0].From, f[0].Until, f[1].Records, f[1].From, f[1].Until) != "100 0 99 60 100 159" {
			t.Errorf("%s: the forms are %v", name, f)
		}
	}
}

func TestWithoutTimestampsTheGreaterIDIsTheNewer(t *testing.T) {
	h := empty().values(0, 20, avroLong(9, ""), avroLong(10, ""))
	for i := range h.records {
		h.records[i].Timestamp = record.Unknown
	}
	if forms := h.audit(t, 12).KeyForms; len(forms) != 2 || forms[1].SchemaID.ID != 10 {
		t.Errorf("the forms are %v", forms)
	}
}

func TestTheIDMovesToAHeader(t *testing.T) {
	bare := func(n int) string { return avroLong(7, "")(n)[5:] }
	h := empty().values(0, 100, avroLong(7, "")).values(0, 100, bare)
	for i := range h.records[100:] {
		h.records[100+i].Headers = record.Headers{}.Append(core.SchemaIDHeader, []byte("\x010123456789abcdef"))
	}
	if got, want := findings(h.audit(t, 12)), fmt.Sprintf("100 keys, 100 respelled, %d split, 0 missed, 0 doubts, failed true", apart(100, avroLong(7, ""), bare)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestATombstoneMissesInItsOwnPartition(t *testing.T) {
	h := empty().values(0, 30, text(`{"a":%d,"b":0}`)).tombstones(0, 10, text(`{"b":0,"a":%d}`))
	for i := range h.records {
		h.records[i].Partition = 0
	}
	if got := findings(h.audit(t, 1)); got != "30 keys, 10 respelled, 0 split, 10 missed, 0 doubts, failed true" {
		t.Errorf("got %s", got)
	}
}

func TestWhatTellsVersionsFromTypesWithoutARegistry(t *testing.T) {
	t.Parallel()
	customer, order, withRegion := avroLong(7, ""), avroLong(8, ""), avroLong(10, "\x04eu")
	compacted := func(h *history) *history {
		for i := range h.records {
			h.records[i].Offset = int64(10 * i)
		}
		return h
	}
	envelope := func(name string) speller { return text(`{"schema":{"name":"` + name + `"},"payload":{"id":%d}}`) }
	tenant := func(id int) speller { return text("\x00\x00\x00" + string(rune(id)) + "user-%d") }
	random := empty()
	hashes := func(n int) string { return fmt.Sprintf("%c%x", n%2, random.Uint64()) + "and more" }
	for name, tc := range map[string]struct {
		history                  *history
		respelled, missed, doubt int
	}{
		"two types":                     {empty().values(0, 100, customer, order).tombstones(0, 20, order), 0, 0, 1},
		"a type that came later":        {empty().values(0, 100, customer).values(0, 100, order, customer), 0, 0, 1},
		"two types, compacted":          {compacted(empty().values(0, 20, customer).values(20, 100, customer, order).tombstones(0, 20, order)), 0, 0, 1},
		"two types, one key each":       {empty().values(0, 1, customer, order), 0, 0, 1},
		"two types with no body alike":  {empty().values(0, 100, customer).values(100, 200, order), 0, 0, 1},
		"two tables in envelopes":       {empty().values(0, 100, envelope("customers.Key"), envelope("orders.Key")), 0, 0, 0},
		"small longs":                   {empty().values(0, 300, long(0)), 0, 0, 0},
		"longs past 2^24":               {empty().values(1, 100, long(1<<24)).values(1, 100, long(2<<24)).tombstones(1, 20, long(3<<24)), 0, 0, 0},
		"larger longs":                  {empty().values(0, 300, long(5<<24|0x123400)).values(0, 300, long(6<<24|0x123400)), 0, 0, 0},
		"an int before text":            {empty().values(0, 100, tenant(1)).values(0, 100, tenant(2)), 0, 0, 1},
		"binary":                        {empty().values(0, 300, hashes), 0, 0, 0},
		"a rolling deployment":          {empty().values(0, 100, customer).values(0, 5, order, customer).values(5, 100, order), 100, 0, 0},
		"tombstones that have no value": {empty().values(0, 20, customer).values(20, 100, customer, order).tombstones(0, 20, order), 100, 20, 0},
		"a service that only deletes":   {compacted(empty().values(0, 50, customer).tombstones(0, 20, order).values(50, 100, customer)), 20, 20, 0},
		"a field was added":             {empty().values(0, 100, customer).values(0, 50, withRegion).tombstones(80, 100, withRegion), 0, 0, 1},
		"a field was dropped":           {empty().values(0, 100, withRegion).values(0, 50, customer), 0, 0, 1},
		"a field beside a string":       {empty().values(0, 100, text("\x00\x00\x00\x00\x07\x08k%03d"), text("\x00\x00\x00\x00\x08\x08k%03d\x00")), 0, 0, 1},
		"old spellings tidied away":     {empty().values(0, 100, customer).values(0, 100, order).tombstones(0, 100, customer), 100, 0, 0},
	} {
		r := tc.history.audit(t, 12)
		if r.RespelledKeys.Value != int64(tc.respelled) || r.MissedTombstones.Value != int64(tc.missed) || len(r.Doubts) != tc.doubt || r.Failed() != (tc.respelled > 0) {
			t.Errorf("%s: %s", name, findings(r))
		}
		if isBytes := name == "binary" || name == "larger longs"; isBytes && (len(r.KeyForms) != 1 || r.KeyForms[0].Name != "plain") {
			t.Errorf("%s: the forms are %v", name, r.KeyForms)
		}
	}
}

func TestKeysOfANewShapeAreInDoubt(t *testing.T) {
	t.Parallel()
	id, withRegion := text(`{"id":%d}`), text(`{"id":%d,"region":"eu"}`)
	envelope := func(name string) speller { return text(`{"schema":{"name":"` + name + `"},"payload":{"id":%d}}`) }
	change := func(before, after speller) *history { return empty().values(100, 200, before).values(100, 150, after) }
	for name, tc := range map[string]struct {
		history *history
		doubts  int
	}{
		"a field was added":           {change(id, withRegion), 1},
		"a field was renamed":         {change(id, text(`{"ID":%d}`)), 1},
		"a field was extracted":       {change(id, text("%d")), 1},
		"Connect's text became JSON":  {change(text("Struct{id=%d}"), id), 1},
		"JSON became Avro":            {change(id, avroLong(7, "")), 1},
		"text became Avro":            {change(text("%d"), avroLong(7, "")), 1},
		"the envelope was renamed":    {change(envelope("db1.Key"), envelope("db2.Key")), 1},
		"a service that only deletes": {empty().values(0, 50, withRegion).tombstones(0, 20, id).values(50, 100, withRegion), 1},
		"an optional field":           {empty().values(0, 100, id, withRegion).tombstones(0, 20, id), 0},
		"a type that came later":      {empty().values(0, 100, id).values(0, 100, withRegion, id), 0},
		"new keys in another order":   {empty().values(0, 100, withRegion).values(100, 200, text(`{"region": "eu", "id": "%d"}`)), 0},
		"one key to try the topic":    {empty().values(0, 1, text("test%d")).values(0, 100, id), 0},
		"longs that pass 2^24":        {empty().values(0, 600, long(1<<24-300)), 0},
	} {
		if r := tc.history.audit(t, 12); len(r.Doubts) != tc.doubts || r.Failed() {
			t.Errorf("%s: %s", name, findings(r))
		}
	}
}

func TestACounterAfterAZeroByteIsNoSchemaHistory(t *testing.T) {
	h := empty()
	for account := 1; account <= 30; account++ {
		h.values(0, 10, text(string(binary.BigEndian.AppendUint32([]byte{0}, uint32(account)))+"item-%d"))
	}
	if r := h.audit(t, 12); r.Failed() {
		t.Errorf("got %s", findings(r))
	}
}

// withRegistry knows 7 and 9 as Customer, 8 as Order, and 10 as Customer with a region.
func withRegistry(t *testing.T) func(*Config) {
	fake := srfake.New()
	t.Cleanup(fake.Close)
	const id, region = `{"name":"id","type":"long"}`, `,{"name":"region","type":"string","default":"eu"}`
	for version, schema := range map[int][2]string{7: {"Customer", id}, 8: {"Order", id}, 9: {"Customer", id}, 10: {"Customer", id + region}} {
		fake.SeedSchema(schema[0], version, version, sr.Schema{Schema: fmt.Sprintf(`{"type":"record","name":%q,"doc":"%d","fields":[%s]}`, schema[0], version, schema[1])})
	}
	schemas := registry.MustNew(registry.Config{URLs: []string{fake.URL()}, Wait: time.Minute})
	return func(c *Config) { c.Schemas = schemas }
}

func TestARegistryCannotMatchKeysThatFillANewField(t *testing.T) {
	t.Parallel()
	config, before := withRegistry(t), avroLong(7, "")
	if r := empty().values(0, 100, before).values(0, 50, avroLong(10, "\x04us")).audit(t, 12, config); len(r.Doubts) != 1 || r.Failed() {
		t.Errorf("a new field: %s", findings(r))
	}
	if r := empty().values(0, 100, before).values(100, 150, avroLong(9, "")).audit(t, 12, config); r.Doubts != nil || r.Failed() {
		t.Errorf("only a new id: %s", findings(r))
	}
}

func TestARegistrySettlesIt(t *testing.T) {
	t.Parallel()
	config := withRegistry(t)
	for name, tc := range map[string]struct {
		history   *history
		respelled int64
	}{
		"two types, one after the other": {empty().values(0, 100, avroLong(7, "")).values(0, 100, avroLong(8, "")), 0},
		"two versions at once":           {empty().values(0, 100, avroLong(7, ""), avroLong(8, ""), avroLong(9, "")), 100},
		"a field at its default":         {empty().values(0, 100, avroLong(7, ""), avroLong(10, "\x04us")).values(0, 30, avroLong(10, "\x04eu")), 30},
		"longs":                          {empty().values(1, 100, long(7<<24)).values(1, 100, long(9<<24)).values(1, 100, long(77<<24)), 0},
	} {
		if r := tc.history.audit(t, 12, config); r.RespelledKeys.Value != tc.respelled || r.Doubts != nil {
			t.Errorf("%s: %s", name, findings(r))
		}
	}

	h := empty()
	for n := range 200 {
		h.put(avroLong(10, "\x04us")(n), by("spark:int@12")(fmt.Append(nil, n)), false)
	}
	if without, with := summary(h.audit(t, 12)), summary(h.audit(t, 12, config)); without != "inconclusive" || with != "consistent spark/avro:id int@12" {
		t.Errorf("got %s, and with the registry %s", without, with)
	}

	down := httptest.NewServer(nil)
	down.Close()
	outcome := Run(t.Context(), Config{Memory: 1 << 20, Schemas: registry.MustNew(registry.Config{URLs: []string{down.URL}})}, h.source(12))
	if !errors.Is(outcome.Err, registry.ErrUnavailable) {
		t.Errorf("with the registry down: %v", outcome.Err)
	}
}

func TestPastTheBudgetRespelledKeysAreEstimated(t *testing.T) {
	t.Parallel()
	const keys = 15_000
	before, after := avroLong(7, ""), avroLong(9, "")
	r := empty().values(0, keys, before).tombstones(0, keys, after).audit(t, 12, func(c *Config) { c.Memory = 1 << 20 })
	for want, got := range map[int]Count{keys: r.RespelledKeys, keys + 1: r.MissedTombstones, apart(keys, before, after): r.SplitKeys} {
		if got.Margin == 0 || got.Margin > keys/4 || math.Abs(float64(got.Value)-float64(want)) > 2*float64(got.Margin) || !r.Sampled() {
			t.Errorf("got %+v, want about %d", got, want)
		}
	}
}
