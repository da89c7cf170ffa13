package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/keyplace/keyplace/record"
)

// read returns each record as key/partition/count/bytes/timestamp/tombstone.
func read(ctx context.Context, format string, in io.Reader) (string, error) {
	file, err := File("-", FileOptions{Format: format, Stdin: in, Progress: func(int64, int64) {}, Warn: func(string) {}})
	if err != nil {
		return "", err
	}
	var rows []string
	err = file.Read(ctx, func(records []record.Record) error {
		for _, r := range records {
			key := fmt.Sprintf("%q", r.Key)
			if r.Key == nil {
				key = "null"
			}
			rows = append(rows, fmt.Sprintf("%s/%d/%d/%d/%d/%t", key, r.Partition, r.Count, r.Bytes, r.Timestamp, r.Tombstone))
		}
		return nil
	})
	return strings.Join(rows, " "), err
}

const dumped = `"a"/2/1/4/5/false null/0/1/1/6/false "é"/1/1/2/7/true`

var samples = []struct{ format, text, want string }{
	{"lines", " a\n\né,b\n", `" a"/-1/1/-1/-1/false "é,b"/-1/1/-1/-1/false`},
	{"", `{"id":1}`, `"{\"id\":1}"/-1/1/-1/-1/false`},
	{"csv", "key,partition,records,bytes\n a,1,2,3\n\"b,\"\"\",0,4,\n,0,1,1\n", `" a"/1/2/3/-1/false "b,\""/0/4/-1/-1/false null/0/1/1/-1/false`},
	{"csv", "Keys, by \"count\"\n\n;;\nRecords; KEY ;note;\n 2,0 ;é;x;\n;;\n  \n2;Total;;\n", `"é"/-1/2/-1/-1/false`},
	{"tsv", "Report\nKey\tCOUNT(*)\na\t7\n", `"a"/-1/7/-1/-1/false`},
	{"tsv", "Dump\nCreateTime:5\tPartition:2\tOffset:0\ta\tone\n\nCreateTime:6\tPartition:0\tOffset:0\tnull\tv\n" +
		"CreateTime:7\tPartition:1\tOffset:0\té\tnull\nProcessed a total of 3 messages\n", dumped},
	{"console", "Partition:1\tOffset:1\n", `"Offset:1"/1/1/-1/-1/false`},
	{"jsonl", `{"topic":"t","partition":2,"offset":0,"ts":5,"key":"a","payload":"one"}

% Reached end of topic t [2] at offset 1
{"partition":0,"offset":0,"ts":6,"headers":["key","x"],"key":null,"payload":"v"}
{"partition":1,"offset":0,"ts":7,"key":"\u00e9","payload":null}`, dumped},
	{"json", `{
  "key": "a", "value": "one",
  "timestamp": 5, "partition": 2, "offset": 0
}
{"value":"v","timestamp":6,"partition":0,"offset":0} {"key":"é","timestamp":7,"partition":1,"offset":0}
`, dumped},
	{"csv", "key,partition,bytes\na,0,1\nTotal,1,7\nTotal,,8\n", `"a"/0/1/1/-1/false "Total"/1/1/7/-1/false`},
	{"csv", "key,records\navg,1\nsum,4\nmax,1\n", `"avg"/-1/1/-1/-1/false "sum"/-1/4/-1/-1/false "max"/-1/1/-1/-1/false`},
	{"tsv", "key\t\nkey\t\n", `"key"/-1/1/-1/-1/false`},
	{"csv", "key,records,bytes\na,\"1,000\",\"12,34,567\"\nb,\"22,656\",\"1,234.00\"\nTotal,\"23,656\",\n", `"a"/-1/1000/1234567/-1/false "b"/-1/22656/1234/-1/false`},
	{"csv", "key;records;bytes\na;1.000;1\u202f234\nb;7;1'234'000\n", `"a"/-1/1000/1234/-1/false "b"/-1/7/1234000/-1/false`},
	{"jsonl", `{"topic":"t","key":"a","value_size":3,"timestamp":5,"partition":2,"offset":0}
{"topic":"t","value_size":1,"timestamp":6,"partition":0,"offset":0}
{"topic":"t","key":"é","value_size":0,"timestamp":7,"partition":1,"offset":0}`, dumped},
	{"jsonl", `{"partition":0,"offset":0,"tstype":"create","ts":1,"key":"a","payload":null,"payload_error":"Invalid CP1 magic byte 123"}
{"partition":0,"offset":1,"tstype":"create","ts":2,"key":"b","payload":{"n":1},"value_schema_id":4}
{"partition":0,"offset":2,"tstype":"create","ts":3,"key":"c","payload":null,"value_schema_id":5}
{"partition":0,"offset":3,"tstype":"create","ts":4,"key":"d","payload":""}`, `"a"/0/1/-1/1/false "b"/0/1/-1/2/false "c"/0/1/-1/3/false "d"/0/1/1/4/false`},
	{"csv", "Records by topic, key, partition\nkey,partition\na,1\ntotal,2\nkey,3\n", `"a"/1/1/-1/-1/false "total"/2/1/-1/-1/false "key"/3/1/-1/-1/false`},
	{"csv", "key,partition,records\navg,0,1\nsum,3,1\nmax,2,1\n", `"avg"/0/1/-1/-1/false "sum"/3/1/-1/-1/false "max"/2/1/-1/-1/false`},
	{"json", `[{"topic":"t","key":"a"}] {"topic":null,"key":"b"}`, `"a"/-1/1/-1/-1/false "b"/-1/1/-1/-1/false`},
	{"csv", "topic,key,count\nt,a,1\nt,b,2\n,Sum,3\n", `"a"/-1/1/-1/-1/false "b"/-1/2/-1/-1/false`},
	{"jsonl", `{"partition":0,"offset":0,"tstype":"create","ts":6,"key":"a"}`, `"a"/0/1/-1/6/false`},
	{"jsonl", `{"key":"a","partition":1,"records":500,"bytes":9000}`, `"a"/1/500/9000/-1/false`},
	{"json", `[{"key":""}, {"key":"b"}]`, `""/-1/1/-1/-1/false "b"/-1/1/-1/-1/false`},
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, sample := range samples {
		windows := strings.ReplaceAll(sample.text, "\n", "\r\n")
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		for variant, in := range map[string]io.Reader{
			"plain": strings.NewReader(sample.text), "CRLF": strings.NewReader(windows), "BOM": strings.NewReader("\ufeff" + sample.text),
			"UTF-16": strings.NewReader(utf16), "slow pipe": iotest.OneByteReader(strings.NewReader(sample.text)),
		} {
			if got, err := read(t.Context(), sample.format, in); got != sample.want || err != nil {
				t.Errorf("%s, %.40q:\n got %s, %v\nwant %s", variant, sample.text, got, err, sample.want)
			}
		}
	}
}

func TestRowsAcrossBuffers(t *testing.T) {
	const rows = 30_000
	for format, row := range map[string]string{"lines": "key\n", "csv": "key\n", "jsonl": `{"key":"key","a":[true,null,-1.5e3,"\u00e9"]}` + "\n"} {
		for shift := range 8 {
			got, err := read(t.Context(), format, strings.NewReader(strings.Repeat("\n", shift*5)+strings.Repeat(row, rows)))
			if n := strings.Count(got, `"key"/`); err != nil || n != rows && (format != "csv" || n != rows-1) {
				t.Errorf("%s: read %d rows, %v", format, n, err)
			}
		}
	}
}

func TestBinaryKeysSurvive(t *testing.T) {
	for format, text := range map[string]string{"lines": "\xff\x00\n", "jsonl": "{\"key\":\"\xff\\u0000\"}"} {
		if got, err := read(t.Context(), format, strings.NewReader(text)); !strings.HasPrefix(got, `"\xff\x00"/`) {
			t.Errorf("%s: got %s, %v", format, got, err)
		}
	}
}

func TestADumpsHeadersAreRead(t *testing.T) {
	for dump, want := range map[string]string{
		`{"key":"k","headers":["a","1","b",null,"a","\u0000"]}` + "\n" + `{"key":"k"}`:                                   `a="1" b=null a="\x00" ; ; `,
		`{"key":"k","headers":[{"key":"a","value":""},{"key":"lost","value":"\ufffd"}]} {"key":"k","headers":["c","3"]}`: `a="" lost=null ; c="3" ; `,
		`{"key":"k","headers":{"a":"1"}} {"key":"k","headers":[1,[],"odd"]}`:                                             "; ; ",
	} {
		file, _ := File("-", FileOptions{Format: "jsonl", Stdin: strings.NewReader(dump), Progress: func(int64, int64) {}})
		var got strings.Builder
		err := file.Read(t.Context(), func(records []record.Record) error {
			for _, r := range records {
				for name, value := range r.Headers.All {
					fmt.Fprintf(&got, "%s=%s ", name, map[bool]string{true: "null", false: fmt.Sprintf("%q", value)}[value == nil])
				}
				got.WriteString("; ")
			}
			return nil
		})
		if got.String() != want || err != nil {
			t.Errorf("%s gave %s, %v", dump, &got, err)
		}
	}
}

func TestBadRowsNameTheirLineAndCause(t *testing.T) {
	long := strings.Repeat("x", 17<<20)
	for _, tc := range [][3]string{
		{"lines", "a\n" + long, "line 2: the row is longer than the limit of 1 MiB"},
		{"csv", "key\na\n\"" + long, "line 3: the row is longer"},
		{"jsonl", "{\"key\":\"a\"}\n{\"key\":\"" + long, "line 2: the row is longer than the limit of 16 MiB"},
		{"", "CreateTime:1798761600000\tPartition:0\tk\tv\n", "console-consumer's output"},
		{"", `{"partition":0,"key":"k"}`, "a dump in JSON"},
		{"", "key,records\na,1\n", "a table with a header"},
		{"csv", "id,n\n1,2\n", `no header has a "key" column`},
		{"csv", "key\ra\rb\r", "CR alone"},
		{"", "Title\n\nkey;count\na;1\n", "a table with a header"},
		{"", "k\x00e\x00y\x00", "not text"},
		{"csv", "partition, key\n1, a\n", "without padding"},
		{"tsv", "Partition:0\tNO_HEADERS\tk\n", "print.headers=false"},
		{"csv", "key,Key\n", "two columns"},
		{"csv", "Title\nkey,records\na,1\nb\n", "line 4: the row has 1 fields"},
		{"csv", "key\na,b\n", "line 2: the row has 2 fields"},
		{"csv", "key,records\n\"a\nb,1\n", "line 2: extraneous or missing"},
		{"csv", "key,records\na,1.000\n", `line 2: records is "1.000", which may have three decimals`},
		{"csv", "key,records\na,1.000\nb,1234.000\n", `line 3: records is "1234.000": want a whole number`},
		{"csv", "key,records\na,\"1,234.567\"\n", `records is "1,234.567": want a whole number`},
		{"csv", "key;records\na;2,5\n", `records is "2,5": want a whole number`},
		{"csv", "key;records\na;0,500\n", `records is "0,500": want a whole number`},
		{"", "Partition:2|a|one\n", "without key.separator"},
		{"", "CreateTime:1798761600000 Partition:2 a one\n", "without key.separator"},
		{"console", "Title\nPartition:2-a-one\n", "without key.separator"},
		{"", "a\tone\nProcessed a total of 1 messages\n", "console-consumer's output"},
		{"jsonl", `{"partition":0,"key":"a","key_schema_id":3,"payload":"v"}`, "kcat has read the key as Avro"},
		{"jsonl", `{"partition":0,"key":null,"key_error":"Invalid CP1 magic byte 97","payload":"v"}`, "kcat has read the key as Avro"},
		{"", "", "no records in standard input"},
		{"csv", "", "no records"},
		{"csv", "key,partition\n\n", "no records"},
		{"json", "[]\n", "no records"},
		{"jsonl", "% Reached end of topic t [0] at offset 0: exiting\n", "no records"},
		{"csv", "key,partition\na,50000\n", "from 0 to 49999"},
		{"csv", "key\n1.23457E+15\n", "a spreadsheet has rounded"},
		{"csv", "key\ncaf\xe9\n", "not UTF-8"},
		{"tsv", "Partition:0\tk\tv\nPartition:0\tk\te\ty\n", "line 2: a key or value holds a tab"},
		{"tsv", "Partition:0\tk\tv\nmore of v\n", "line 2: a key or value holds a tab or a line break"},
		{"console", "k\tv\n", "print.partition=true"},
		{"jsonl", "{\"key\":\"a\"}\n\n{\"key\":\"\\ufffd\"}", "line 3: the key \"\ufffd\" has U+FFFD"},
		{"jsonl", "{\"key\":\"a\"}\n{\"key\":\"b\"\n{\"key\":\"c\"}\n", "line 2: malformed JSON"},
		{"jsonl", "{\"key\":\"a\"}\n{\"key\":\"b", "line 2: malformed JSON"},
		{"jsonl", `{"key":{"id":1}}`, "its bytes are lost"},
		{"jsonl", `{"id":1}`, `no "key"`},
		{"jsonl", `{"partition":0,"offset":0,"tstype":"create"}`, `no "key"`},
		{"jsonl", "{\"topic\":\"a\",\"key\":null}\n{\"topic\":\"b\",\"key\":null}", `line 2: this row is from topic "b", and those above from "a"`},
		{"csv", "topic,key\na,k\nb,k\n", "line 3: this row is from topic"},
		{"json", "[{\"key\":\"a\"},\n", "the array is not closed"},
		{"csv", "key\na\nNULL\n", "line 3: NULL may be a key, or stand for null"},
		{"csv", "key,records\nTotal,3\na,1\nb,2\n", "line 2: this row may be a total"},
		{"csv", "key,records\na,1\nb,2\nc,3\n,6\n\n", "line 5: this row may be a total"},
		{"csv", "key,partition\na,1\nTotal,1\n", "line 3: this row may be a total"},
		{"csv", "key,records\na,1\nTotal,1\nGrand total,1\n", "line 3: this row may be a total"},
		{"csv", "key,partition,records\na,1,2\nb,2,2\nTotal,3,4\n", "line 4: this row may be a total"},
		{"csv", "key,records\na,1\n\nkey,partition,records\nc,0,3\n", "line 4: the row has 3 fields"},
		{"xml", "", "choose from console, csv,"},
	} {
		if _, err := read(t.Context(), tc[0], strings.NewReader(tc[1])); err == nil || !strings.Contains(err.Error(), tc[2]) {
			t.Errorf("%s %.40q gave %v, want %q", tc[0], tc[1], err, tc[2])
		}
	}
}

func TestAReadThatFailsIsNotWhole(t *testing.T) {
	broken := errors.New("the disk failed")
	for _, sample := range samples {
		if _, err := read(t.Context(), sample.format, io.MultiReader(strings.NewReader(sample.text), iotest.ErrReader(broken))); !errors.Is(err, broken) {
			t.Errorf("%.40q gave %v", sample.text, err)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	silent, writer := io.Pipe()
	defer writer.Close()
	cancel()
	if _, err := read(ctx, "lines", silent); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted read gave %v", err)
	}
}

func TestWhatRetentionDeletesMakesASample(t *testing.T) {
	for deleted, want := range map[int64]string{0: "", 1200: "all records, except 1,200 offsets that retention deleted during the read"} {
		s := Source{Read: func(context.Context, Sink) error { return nil }, Deleted: func() int64 { return deleted }}
		if info, err := s.ReadAll(t.Context(), nil); info.Sample != want || info.DeletedOffsets != deleted || err != nil {
			t.Errorf("got %+v, %v", info, err)
		}
	}
}

func FuzzFiles(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range Formats() {
			if _, err := read(t.Context(), format, strings.NewReader(text)); err != nil && !errors.Is(err, ErrEmpty) && !strings.Contains(err.Error(), ", line ") {
				t.Errorf("%s: the error names no line: %v", format, err)
			}
		}
	})
}
