package bench

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
	"github.com/keyplace/keyplace/compat_test/registrykeys"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/plan"
)

func planFile(b *testing.B, path string, flags ...string) func() *exec.Cmd {
	return fixed(harness.Binary(b), append([]string{"plan", "--file", path}, flags...)...)
}

func BenchmarkPlan(b *testing.B) {
	harness.Require(b, "duckdb", "DuckDB (conda-forge's duckdb-cli)")
	for _, size := range []struct {
		name string
		keys int
	}{{"small", 1000}, {"usual", 20_000_000}} {
		b.Run(size.name, func(b *testing.B) {
			path := keyFile(b, "keys.txt", "", size.keys, keyLine)
			timed(b, "by=peer", fixed("duckdb", "-c", fmt.Sprintf(`SET temp_directory = '%s'; SELECT count(*), sum(n), max(n) FROM (
				SELECT key, count(*) AS n FROM read_csv('%s', header = false, columns = {'key': 'VARCHAR'}) GROUP BY key)`, b.TempDir(), path)))
			timed(b, "by=keyplace", planFile(b, path, "--from", "sarama@12", "--to", "java@24"))
			timed(b, "37-counts/by=keyplace", planFile(b, path, "--from", "sarama@12", "--to", "java@12..48"))
			timed(b, "1000-partitions/by=keyplace", planFile(b, path, "--from", "sarama@1000", "--to", "java@1000"))
		})
	}
}

func BenchmarkPlanAvro(b *testing.B) {
	version := func(fields string) registrykeys.Version {
		return registrykeys.Version{Schema: `{"type":"record","name":"Key","fields":[{"name":"id","type":"string"}` + fields + `]}`}
	}
	registry := registrykeys.Case{Versions: []registrykeys.Version{version(`,{"name":"shard","type":"int"}`), version("")}}.Registry(b)
	path := keyFile(b, "keys.txt", "", 2_000_000, func(w *bufio.Writer, id []byte) {
		key := append(binary.AppendVarint([]byte{0, 0, 0, 0, 1}, int64(len(id))), id...)
		fmt.Fprintf(w, "%x\n", binary.AppendVarint(key, 7))
	})
	avro := func(flags ...string) func() *exec.Cmd {
		return planFile(b, path, append(flags, "--key-encoding", "hex", "--schema-registry", registry.URL(), "--from", "java@12")...)
	}
	timed(b, "columns/by=keyplace", avro("--to", "spark/avro:id string@24"))
	timed(b, "key-schema/by=keyplace", avro("--to-key-schema", "2")) // it drops a field, so every key is checked for a merge
}

// BenchmarkPlanByHeader gives the library 2 million records of 1,000 tenants.
func BenchmarkPlanByHeader(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	keyed := make([]plan.Record, 2_000_000**scale)
	null := make([]plan.Record, len(keyed))
	for i := range keyed {
		key := keyNumber(random, i, len(keyed)/4)
		null[i].Headers = null[i].Headers.Append("tenant", fmt.Append(nil, key%1000))
		keyed[i].Key, keyed[i].Headers = uuid(nil, key), null[i].Headers
	}
	from, to := core.Java.At(12), core.MustParse("java/header(tenant)")
	for name, records := range map[string][]plan.Record{"keyed": keyed, "null-keys": null} {
		for _, counts := range []int{1, 37} {
			config := plan.Config{From: &from}
			for n := range counts {
				config.To = append(config.To, to.At(48-n))
			}
			b.Run(fmt.Sprintf("%s/%d-counts/by=keyplace", name, counts), func(b *testing.B) {
				for range b.N {
					planner, err := plan.New(config)
					kafkatest.Check(b, err)
					kafkatest.Check(b, planner.Add(records...))
					_, err = planner.Results()
					kafkatest.Check(b, err)
				}
			})
		}
	}
}
