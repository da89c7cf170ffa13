package core_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/vectors"
)

// `make vectors` records testdata from the real engines.
func TestRecordedAnswers(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.jsonl")
	proved := map[string]map[string]bool{} // by name, the notations that placed a key
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		file, err := vectors.Decode(data)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		for _, v := range file.Vectors {
			if err := v.Check(); err != nil {
				t.Errorf("%s %s: %v", file.Engine, file.Version, err)
			}
			notation := v.Scheme.String()
			name := notation[:strings.IndexAny(notation, "/:@")]
			if proved[name] == nil {
				proved[name] = map[string]bool{}
			}
			if len(v.Key) > 0 && v.Partition >= 0 && !v.Awkward {
				proved[name][notation] = true
			}
		}
	}

	for _, info := range core.Catalog() {
		var notations strings.Builder
		for notation := range proved[info.Name] {
			notations.WriteString(notation)
		}
		for _, part := range append(info.Types, info.Name) {
			if !regexp.MustCompile(`\b` + part + `\b`).MatchString(notations.String()) {
				t.Errorf("%s: no engine's answer covers %s", info.Name, part)
			}
		}
	}
}
