// Package bench times whole producers and commands beside their peers. Run `make bench`.
package bench

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

var scale = flag.Int("scale", 1, "multiply the commands' inputs")

func TestMain(m *testing.M) { harness.Main(m) }

// uuid appends the nth of a fixed sequence of distinct, random-looking UUIDs.
func uuid(dst []byte, n int) []byte {
	random := rand.NewPCG(uint64(n), 7)
	a, b := random.Uint64(), random.Uint64()
	return fmt.Appendf(dst, "%08x-%04x-4%03x-8%03x-%012x", a>>32, uint16(a>>16), a&0xfff, b>>52, b&(1<<48-1))
}

// keyNumber picks the ith record's key: each of the distinct keys once, then at random.
func keyNumber(random *rand.Rand, i, distinct int) int {
	if i < distinct {
		return i
	}
	return random.IntN(distinct)
}

func event(random *rand.Rand) []byte {
	return fmt.Appendf(nil, `{"event":"page_view","user":%d,"item":%d,"price":%d,"currency":"EUR","country":"FR"}`,
		random.IntN(1e7), random.IntN(1e5), random.IntN(1e4))
}

// timed benchmarks a command, and reports its peak memory where Linux tells it.
func timed(b *testing.B, name string, command func() *exec.Cmd) {
	timedWithStatus(b, name, 0, command)
}

func timedWithStatus(b *testing.B, name string, status int, command func() *exec.Cmd) {
	b.Run(name, func(b *testing.B) {
		peak := 0
		for range b.N {
			b.StopTimer()
			process, stderr := command(), new(bytes.Buffer)
			process.Stderr = stderr
			b.StartTimer()
			kafkatest.Check(b, process.Start())
			exited := make(chan error)
			go func() { exited <- process.Wait() }()
			for running := true; running; {
				select {
				case err := <-exited:
					running = false
					if process.ProcessState.ExitCode() != status {
						b.Fatalf("%s: %v\n%s", process, err, stderr)
					}
				case <-time.After(10 * time.Millisecond):
					peak = max(peak, peakKiB(process.Process.Pid))
				}
			}
		}
		b.ReportMetric(float64(peak)/1024, "peak-MiB")
	})
}

// peakKiB does not use rusage, which would count this process's memory from before the exec.
func peakKiB(pid int) (kib int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := bytes.Cut(status, []byte("VmHWM:"))
	_, _ = fmt.Sscan(string(line), &kib)
	return kib
}

func fixed(program string, args ...string) func() *exec.Cmd {
	return func() *exec.Cmd { return exec.Command(program, args...) }
}
