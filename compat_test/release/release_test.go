// Package release installs the committed tree as users do, from outside it.
package release

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

const module = "github.com/keyplace/keyplace"

// run has git fetch the module's URL from this repository.
func run(t *testing.T, dir string, words ...string) string {
	t.Helper()
	command := exec.Command(words[0], words[1:]...)
	command.Dir, command.Env = dir, append(os.Environ(), "GOBIN="+dir, "GOWORK=off", "GOPRIVATE="+module,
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

// `go install` builds what a nested module pins, and the tests ran on the checkout.
func TestPinsHoldTheCheckoutsCode(t *testing.T) {
	code := map[string][]string{
		module:               {"go.mod", "core", "plan", "record", "internal"},
		module + "/registry": {"registry"},
	}
	pins := 0
	for _, nested := range []string{"registry", "cmd/keyplace"} {
		goMod, err := os.ReadFile(filepath.Join(harness.Root, nested, "go.mod"))
		kafkatest.Check(t, err)
		for _, pin := range regexp.MustCompile(`(`+module+`\S*) v\S+-(\w{12})`).FindAllStringSubmatch(string(goMod), -1) {
			pins++
			diff := slices.Concat([]string{"git", "diff", "--name-only", pin[2], "--"}, code[pin[1]], []string{":!*_test.go", ":!*/testdata/*"})
			if changed := run(t, harness.Root, diff...); changed != "" {
				t.Errorf("%s pins %s from before these changed, so commit and run `make pin`:\n%s", nested, pin[1], changed)
			}
		}
	}
	if pins != 3 {
		t.Errorf("found %d pins", pins)
	}
}

func TestArchives(t *testing.T) {
	dist, dir := filepath.Join(harness.Root, "dist"), t.TempDir()
	if checked := run(t, dist, "shasum", "-a", "256", "-c", "SHA256SUMS"); strings.Count(checked, ": OK") != 7 {
		t.Errorf("want six archives and the Spark jar, got:\n%s", checked)
	}
	native, _ := filepath.Glob(fmt.Sprintf("%s/keyplace_*_%s_%s.tar.gz", dist, runtime.GOOS, runtime.GOARCH))
	run(t, dir, append([]string{"tar", "-xzf"}, native...)...)
	wantWorkingCommand(t, dir)
	if built := run(t, dir, "go", "version", "-m", "keyplace"); !strings.Contains(built, "CGO_ENABLED=0") {
		t.Errorf("the binary may not be static:\n%s", built)
	}
}
