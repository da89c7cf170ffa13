package recipes

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestCodeInTheDocsIsCompiled(t *testing.T) {
	read := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	sources := map[string]string{}
	for language, pattern := range map[string]string{"go": "../*/*.go", "java": "../../compat_test/reference/*.java"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			sources[language] += words(read(path))
		}
	}
	pages, _ := filepath.Glob("../../docs/*.md")
	blocks := 0
	for _, page := range append(pages, "../../README.md") {
		for _, block := range regexp.MustCompile("(?s)```(go|java)\n(.*?)```").FindAllStringSubmatch(read(page), -1) {
			blocks++
			if !strings.Contains(sources[block[1]], words(block[2])) {
				t.Errorf("%s has code that no example compiles:\n%s", page, block[2])
			}
		}
	}
	if blocks == 0 {
		t.Error("the docs have no code")
	}
}
