package harness

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

var built = sync.OnceValues(func() (string, error) {
	path := filepath.Join(Root, "build/bin/keyplace")
	build := exec.Command("go", "build", "-o", path, "./cmd/keyplace")
	build.Dir = Root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building keyplace: %w\n%s", err, output)
	}
	return path, nil
})

// Binary returns the path of the keyplace command, built as users build it.
func Binary(tb testing.TB) string {
	tb.Helper()
	path, err := built()
	kafkatest.Check(tb, err)
	return path
}

// Run returns a command's standard output, or its standard error if it must exit
// with status 2. It fails the test on any other status than the one given.
func Run(tb testing.TB, status int, command *exec.Cmd) []byte {
	tb.Helper()
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || command.ProcessState.ExitCode() != status {
		tb.Fatalf("%.200s: %v, want status %d\n%.2000s%.2000s", command, err, status, stdout, &stderr)
	}
	if status == 2 {
		return stderr.Bytes()
	}
	return stdout
}

// Keyplace is Run for the keyplace command.
func Keyplace(tb testing.TB, status int, args ...string) []byte {
	tb.Helper()
	return Run(tb, status, exec.Command(Binary(tb), args...))
}

// KafkaTool runs the main class of one of Kafka's own commands.
func KafkaTool(tb testing.TB, main string, args ...string) []byte {
	tb.Helper()
	command, err := java("kafka", main, args...)
	kafkatest.Check(tb, err)
	command.Dir = tb.TempDir()
	return Run(tb, 0, command)
}
