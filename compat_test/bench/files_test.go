package bench

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
	"github.com/keyplace/keyplace/core"
)

// keyFile writes rows of UUID keys, a quarter of them distinct.
func keyFile(b *testing.B, name, header string, rows int, row func(w *bufio.Writer, key []byte)) string {
	file, err := os.Create(filepath.Join(b.TempDir(), name))
	kafkatest.Check(b, err)
	w, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
	_, _ = w.WriteString(header)
	var key []byte
	for i := range rows * *scale {
		key = uuid(key[:0], keyNumber(random, i, rows**scale/4))
		row(w, key)
	}
	kafkatest.Check(b, w.Flush())
	kafkatest.Check(b, file.Sync()) // so that writing it back does not compete
	kafkatest.Check(b, file.Close())
	return file.Name()
}

func keyLine(w *bufio.Writer, key []byte) { _, _ = w.Write(append(key, '\n')) }

func BenchmarkFiles(b *testing.B) {
	partition := func(key []byte) int {
		p, _ := core.Java.Partition(key, 12)
		return p
	}
	random := rand.New(rand.NewPCG(3, 4))
	lines := keyFile(b, "keys.txt", "", 1_000_000, keyLine)
	csv := keyFile(b, "keys.csv", "key,partition,records,bytes\n", 2_000_000, func(w *bufio.Writer, key []byte) {
		fmt.Fprintf(w, "%s,%d,3,420\n", key, partition(key))
	})
	dump := keyFile(b, "keys.jsonl", "", 2_000_000, func(w *bufio.Writer, key []byte) {
		fmt.Fprintf(w, `{"topic":"t","partition":%d,"offset":1,"tstype":"create","ts":1798761600000,"broker":1,"key":"%s","payload":%q}`+"\n",
			partition(key), key, event(random))
	})
	keyplace := harness.Binary(b)
	timed(b, "locate/by=keyplace", fixed(keyplace, "locate", "--file", lines, "--scheme", "java@12"))
	timed(b, "locate-json/by=keyplace", fixed(keyplace, "locate", "--file", lines, "--scheme", "java@12", "--json"))
	timed(b, "plan-csv/by=keyplace", fixed(keyplace, "plan", "--file", csv, "--to", "java@24"))
	timed(b, "audit-json/by=keyplace", fixed(keyplace, "audit", "--file", dump))
}
