// Package harness starts the real engines for tests and benchmarks.
package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
)

// Root is the repository's directory.
var Root = func() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "../../..")
}()

// Require fails the test if a program is not installed.
func Require(tb testing.TB, program, install string) {
	tb.Helper()
	if _, err := exec.LookPath(program); err != nil {
		tb.Fatalf("%s is missing: install %s", program, install)
	}
}

// java returns the command that runs main with an engine's jars. Its temporary
// files go in its working directory, because a killed JVM leaves them behind.
func java(engine, main string, args ...string) (*exec.Cmd, error) {
	built := filepath.Join(Root, "build/reference", engine)
	jars, err := os.ReadFile(built + ".classpath")
	if err != nil {
		return nil, fmt.Errorf("%s is missing: install a JDK and Maven, and run `make engines`", engine)
	}
	flags := []string{"-Xmx2g", "-XX:+UseSerialGC", "-Duser.timezone=UTC", "-Dfile.encoding=UTF-8", "-Djava.io.tmpdir=."}
	for _, pkg := range []string{"java.lang", "java.lang.invoke", "java.net", "java.nio", "java.util", "sun.nio.ch", "sun.util.calendar"} {
		flags = append(flags, "--add-opens=java.base/"+pkg+"=ALL-UNNAMED") // for Spark
	}
	return exec.Command("java", append(append(flags, "-cp", built+string(filepath.ListSeparator)+string(jars), main), args...)...), nil
}

// A Program is one of those in ../reference. It starts at its first call.
type Program struct {
	command func() (*exec.Cmd, error)

	mu      sync.Mutex
	process *exec.Cmd
	in      io.WriteCloser
	out     *json.Decoder
}

// The reference programs.
var (
	Kafka   = jvm("kafka", "KafkaReference")
	Spark4  = jvm("spark4", "SparkReference")
	Spark3  = jvm("spark3", "SparkReference")
	Hive4   = jvm("hive4", "HiveReference")
	Hive2   = jvm("hive2", "HiveReference")
	Iceberg = jvm("iceberg", "IcebergReference")
	KafkaJS = &Program{command: func() (*exec.Cmd, error) {
		dir := filepath.Join(Root, "compat_test/reference")
		if _, err := os.Stat(filepath.Join(dir, "node_modules/kafkajs")); err != nil {
			return nil, errors.New("KafkaJS is missing: install Node.js and npm, and run `make engines`")
		}
		return exec.Command("node", filepath.Join(dir, "kafkajs.js")), nil
	}}

	Partitioners = jvm("partitioners", "PartitionersReference")
	Streams      = jvm("kafka", "StreamsReference")

	Catalog4          = briefJVM("catalog4", "CatalogReference")
	Catalog3          = briefJVM("catalog3", "CatalogReference")
	CatalogBenchmarks = jvm("catalog4", "CatalogReference")

	Glue      = jvm("glue", "GlueReference")
	Confluent = &Program{command: func() (*exec.Cmd, error) {
		venv := filepath.Join(Root, "build/python")
		if _, err := os.Stat(filepath.Join(venv, "installed")); err != nil {
			return nil, errors.New("confluent-kafka is missing: install Python 3, and run `make engines`")
		}
		return exec.Command(filepath.Join(venv, "bin/python"), filepath.Join(Root, "compat_test/reference/serializers.py")), nil
	}}
)

func jvm(engine, main string) *Program {
	return &Program{command: func() (*exec.Cmd, error) { return java(engine, main) }}
}

// briefJVM leaves out the optimizing compiler, which costs small queries more than it saves them.
func briefJVM(engine, main string) *Program {
	return &Program{command: func() (*exec.Cmd, error) {
		command, err := java(engine, main)
		if err == nil {
			command.Args = slices.Insert(command.Args, 1, "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=240m")
		}
		return command, err
	}}
}

// Args are a request's fields.
type Args map[string]any

// Call asks a program for op, and fails the test on an error.
func Call[T any](tb testing.TB, p *Program, op string, args Args) T {
	tb.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.process == nil {
		if err := p.start(); err != nil {
			tb.Fatal(err)
		}
	}
	var response struct {
		Result T
		Error  string
	}
	args["op"] = op
	if err := errors.Join(json.NewEncoder(p.in).Encode(args), p.out.Decode(&response)); err != nil || response.Error != "" {
		tb.Fatalf("%s: %v %s\n%s", op, err, response.Error, logTail(p.process.Dir))
	}
	return response.Result
}

func (p *Program) start() error {
	process, err := p.command()
	if err != nil {
		return err
	}
	if process.Dir, err = os.MkdirTemp("", "keyplace-reference"); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(process.Dir, logName))
	if err != nil {
		return err
	}
	defer log.Close()
	process.Stderr, process.Env = log, append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1")
	dieWithTest(process)
	in, inErr := process.StdinPipe()
	out, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		return err
	}
	p.process, p.in, p.out = process, in, json.NewDecoder(out)
	return nil
}

func (p *Program) stop() {
	if p.process != nil {
		_ = p.in.Close()
		_ = p.process.Wait()
		_ = os.RemoveAll(p.process.Dir)
	}
}

const logName = "output.log"

func logTail(dir string) []byte {
	log, _ := os.ReadFile(filepath.Join(dir, logName))
	return log[max(0, len(log)-3000):]
}

// Main runs a package's tests, then stops whatever they started.
func Main(m *testing.M) {
	defer func() {
		for _, p := range []*Program{Kafka, Spark4, Spark3, Hive4, Hive2, Iceberg, KafkaJS, Partitioners, Streams, Catalog4, Catalog3, CatalogBenchmarks, Glue, Confluent} {
			p.stop()
		}
		stopShared()
	}()
	m.Run()
}
