// Package release installs the committed tree as users do, from outside it.
package release

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/compat_test/harness"
	"github.com/keyplace/keyplace/internal/kafkatest"
)

const module = "github.com/keyplace/keyplace"

// run has git fetch the module's URL from this repository.
func run(t *testing.T, dir string, words ...string) string {
	t.Helper()
	command := exec.Command(words[0], words[1:]...)
	command.Dir, command.Env = dir, append(os.Environ(), "GOBIN="+dir, "GOPRIVATE="+module,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+harness.Root+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		"GIT_ALLOW_PROTOCOL=file")
	return strings.TrimSpace(string(harness.Run(t, 0, command)))
}

func atHead(t *testing.T, pkg string) string {
	return module + "/" + pkg + "@" + run(t, harness.Root, "git", "rev-parse", "HEAD")
}

func wantWorkingCommand(t *testing.T, dir string) {
	keyplace := filepath.Join(dir, "keyplace")
	if got := run(t, dir, keyplace, "locate", "--scheme", "java@16", "--json", "12413413"); !strings.Contains(got, `"partition":6`) {
		t.Errorf("locate gave %s", got)
	}
	if got := run(t, dir, keyplace, "plan", "--from", "java@12", "--to", "java@24", "--html", "plan.html"); !strings.Contains(got, "keys that move") {
		t.Errorf("plan gave %s", got)
	}
}

func TestGoInstall(t *testing.T) {
	dir := t.TempDir()
	run(t, dir, "go", "install", atHead(t, "cmd/keyplace"))
	wantWorkingCommand(t, dir)
}

func TestAnAdapterForcesNoClientUpgrade(t *testing.T) {
	for adapter, client := range map[string]string{"sarama": "github.com/IBM/sarama@v1.43.3", "kafkago": "github.com/segmentio/kafka-go@v0.4.47"} {
		dir := t.TempDir()
		path, version, _ := strings.Cut(client, "@")
		program := fmt.Sprintf("package main\nimport (\n_ %q\n_ %q\n)\nfunc main() {}\n", path, module+"/"+adapter)
		kafkatest.Check(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o600))
		run(t, dir, "go", "mod", "init", "user")
		run(t, dir, "go", "get", client)
		run(t, dir, "go", "get", atHead(t, adapter))
		run(t, dir, "go", "build")
		if got := run(t, dir, "go", "list", "-m", "-f", "{{.Version}}", path); got != version {
			t.Errorf("%s went from %s to %s", path, version, got)
		}
	}
}

func TestArchives(t *testing.T) {
	dist, dir := filepath.Join(harness.Root, "dist"), t.TempDir()
	if checked := run(t, dist, "shasum", "-a", "256", "-c", "SHA256SUMS"); strings.Count(checked, ": OK") != 6 {
		t.Errorf("want six archives, got:\n%s", checked)
	}
	native, _ := filepath.Glob(fmt.Sprintf("%s/keyplace_*_%s_%s.tar.gz", dist, runtime.GOOS, runtime.GOARCH))
	run(t, dir, append([]string{"tar", "-xzf"}, native...)...)
	wantWorkingCommand(t, dir)
	if built := run(t, dir, "go", "version", "-m", "keyplace"); !strings.Contains(built, "CGO_ENABLED=0") {
		t.Errorf("the binary may not be static:\n%s", built)
	}
}
