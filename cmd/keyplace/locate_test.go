package main

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func stdoutOf(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).Output()
	if err != nil {
		t.Fatalf("%s: %v", program, err)
	}
	return string(out)
}

func TestAKeyFromAReportCanBePastedIntoLocate(t *testing.T) {
	keys := []string{
		"user-42", "", " two  spaces ", "é→世界", `{"id":1}`, "it's", `it's "both"`, "$HOME", "`echo x`", "$(echo x)", "a!b", "*", "~", "#", "a;b|c&d",
		`back\slash`, `\x41`, "-5", "--json", "null", "\x00\x00\x00\x00\x07\x0auser", "\xff\xfe", "\ufffd", "\x1b[2J", "a\tb\n", "\u202e",
		strings.Repeat("long ", 400), strings.Repeat("\x00", 32_000),
	}
	for _, key := range keys {
		t.Run(fmt.Sprintf("%.20q", key), func(t *testing.T) {
			t.Parallel()
			dump := filepath.Join(t.TempDir(), "dump.jsonl")
			if err := os.WriteFile(dump, fmt.Appendf(nil, `{"key":"%x","partition":0,"records":2}`, key), 0o600); err != nil {
				t.Fatal(err)
			}
			_, hotKeys, _ := strings.Cut(stdoutOf(t, "keyplace", "audit", "--file", dump, "--key-encoding", "hex"), "Hot keys\n")
			pasted := strings.TrimSpace(hotKeys[:strings.LastIndex(hotKeys, " 2  100%")])

			var located struct {
				Key    string
				KeyHex string `json:"key_hex"`
			}
			err := json.Unmarshal([]byte(stdoutOf(t, "sh", "-c", "keyplace locate --scheme java@12 --json "+pasted)), &located)
			if got := hex.EncodeToString([]byte(located.Key)) + located.KeyHex; err != nil || got != hex.EncodeToString([]byte(key)) {
				t.Errorf("%.80s was read as %.80s, %v", pasted, got, err)
			}
		})
	}
}
