package engines

import (
	"bytes"
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/vectors"
)

var record = flag.Bool("record", false, "write the engines' answers to core/testdata")

// vectorCount is prime: the sign rules differ most there.
const vectorCount = 97

func at(notation string) core.Scheme { return core.MustParse(notation).At(vectorCount) }

func TestVectors(t *testing.T) {
	for name, ask := range map[string]func(*testing.T) vectors.File{
		"java":       javaVectors,
		"sarama":     saramaVectors,
		"librdkafka": librdkafkaVectors,
		"kafkajs":    kafkaJSVectors,
		"spark4":     spark{harness.Spark4}.vectors,
		"spark3":     spark{harness.Spark3}.vectors,
		"hive4":      hive4Vectors,
		"hive2":      hive2Vectors,
		"iceberg":    icebergVectors,

		"spring":        springVectors,
		"debezium":      debeziumVectors,
		"event-hubs":    eventHubsVectors,
		"flink":         flinkVectors,
		"pinot":         pinotVectors,
		"commons-codec": commonsCodecVectors,
		"streams":       streamsVectors,
	} {
		t.Run(name, func(t *testing.T) {
			file, path := ask(t), filepath.Join(harness.Root, "core/testdata", name+".jsonl")
			check(t, file.Vectors)
			answers, err := file.Encode()
			kafkatest.Check(t, err)
			if *record {
				kafkatest.Check(t, os.WriteFile(path, answers, 0o644))
			}
			recorded, err := os.ReadFile(path)
			kafkatest.Check(t, err)
			if name == "librdkafka" { // its version is the system's: only the answers are pinned
				_, recorded, _ = bytes.Cut(recorded, []byte("\n"))
				_, answers, _ = bytes.Cut(answers, []byte("\n"))
			}
			if !bytes.Equal(answers, recorded) {
				t.Errorf("%s %s does not answer as %s records: run `make vectors` and read the diff", file.Engine, file.Version, path)
			}
		})
	}
}

func check(t *testing.T, answers []vectors.Vector) {
	t.Helper()
	for _, v := range answers {
		if err := v.Check(); err != nil {
			t.Error(err)
		}
	}
}

func source(t *testing.T, engine string, p *harness.Program) vectors.File {
	return vectors.File{Source: vectors.Source{Engine: engine, Version: harness.Call[string](t, p, "version", harness.Args{})}}
}

func hive2Vectors(t *testing.T) vectors.File {
	file := source(t, "Hive", harness.Hive2)
	file.Vectors = hiveVectors(t, harness.Hive2, "hive-bucket-v1", "getBucketHashCode")
	return file
}

func hive4Vectors(t *testing.T) vectors.File {
	file := source(t, "Hive", harness.Hive4)
	file.Vectors = append(hiveVectors(t, harness.Hive4, "hive-bucket-v1", "getBucketHashCodeOld"),
		hiveVectors(t, harness.Hive4, "hive-bucket-v2", "getBucketHashCode")...)
	return file
}

var scalarTypes = []string{
	"boolean", "tinyint", "smallint", "int", "bigint", "float", "double",
	"decimal(10,2)", "decimal(18,0)", "decimal(19,0)", "decimal(38,10)", "decimal(38,38)",
	"string", "varchar(5)", "char(5)", "binary", "date", "timestamp", "timestamp_ntz", "time", "time(3)",
	"interval year to month", "interval year", "interval month",
	"interval day to second", "interval day", "interval hour to minute", "interval second",
}

// typesOf returns the scalar types that a scheme takes.
func typesOf(name string) (types []string) {
	for _, typ := range scalarTypes {
		if _, err := core.Parse(name + ":" + typ); err == nil {
			types = append(types, typ)
		}
	}
	return types
}

func hiveVectors(t *testing.T, hive *harness.Program, name, method string) (answers []vectors.Vector) {
	ask := func(notation, columns string, keys [][]byte, awkward bool) {
		args := harness.Args{
			"method": method, "row": "struct<" + strings.ReplaceAll(columns, " ", ":") + ">",
			"json": strings.Contains(notation, "/json"), "keys": keys, "n": vectorCount,
		}
		for i, answer := range harness.Call[[][2]int32](t, hive, "bucket", args) {
			answers = append(answers, vectors.Vector{Scheme: at(notation), Key: keys[i], Hash: &answer[0], Partition: int(answer[1]), Awkward: awkward})
		}
	}
	for _, typ := range typesOf(name) {
		ask(name+":"+typ, "c "+typ, append(asKeys(plainSpellings(typ)), nil), false)
	}
	ask(name, "c string", byteKeys(30), false)
	ask(name+":date", "c date", asKeys([]string{"1582-10-04", "0001-01-01"}), name == "hive-bucket-v1")
	for _, composite := range compositeKeys {
		ask(name+"/json:"+composite.columns, composite.columns, asKeys(composite.keys), false)
	}
	return answers
}

func icebergVectors(t *testing.T) vectors.File {
	file := source(t, "Iceberg", harness.Iceberg)
	names := map[string]string{"bigint": "long", "timestamp": "timestamptz", "timestamp_ntz": "timestamp", "time(3)": "time"}
	for _, typ := range typesOf("iceberg") {
		keys := append(asKeys(plainSpellings(typ)), nil)
		args := harness.Args{"type": cmp.Or(names[typ], typ), "keys": keys, "n": vectorCount}
		for i, bucket := range harness.Call[[]*int](t, harness.Iceberg, "bucket", args) {
			v := vectors.Vector{Scheme: at("iceberg:" + typ), Key: keys[i], Partition: vectors.Spread}
			if bucket != nil {
				v.Partition = *bucket
			}
			file.Vectors = append(file.Vectors, v)
		}
	}
	return file
}
