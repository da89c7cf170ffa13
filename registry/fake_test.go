package registry_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/registry"
)

// A fake answers the few requests that the package makes. compat_test runs it
// against franz-go's fuller one, which needs a newer Go than this module does.
type fake struct {
	*httptest.Server
	requests atomic.Int64

	mu       sync.Mutex
	versions []version // the id is the index, counted from 1
	before   func(http.ResponseWriter, *http.Request) (answered bool)
}

type version struct {
	Subject    string      `json:"subject"`
	Version    int         `json:"version"`
	ID         int         `json:"id"`
	GUID       string      `json:"guid"`
	SchemaType string      `json:"schemaType,omitempty"`
	Schema     string      `json:"schema"`
	References []reference `json:"references,omitempty"`
}

type reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

func newFake(tb testing.TB) *fake {
	f := new(fake)
	f.Server = httptest.NewServer(f)
	tb.Cleanup(f.Close)
	return f
}

// patient waits as long as a busy machine needs.
var patient = registry.Config{Wait: time.Minute}

func (f *fake) open(config registry.Config) *registry.Schemas {
	config.URLs = append(config.URLs, f.URL)
	return registry.MustNew(config)
}

// add tells a schema's format from its text.
func (f *fake) add(subject, text string, references ...reference) (id int) {
	v := version{Subject: subject, Schema: text, References: references}
	switch {
	case strings.HasPrefix(text, "syntax") || strings.HasPrefix(text, "edition"):
		v.SchemaType = "PROTOBUF"
	case strings.Contains(text, `"properties"`):
		v.SchemaType = "JSON"
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	v.ID, v.Version = len(f.versions)+1, len(f.find(func(o version) bool { return o.Subject == subject }))+1
	v.GUID = guid(v.ID).String()
	f.versions = append(f.versions, v)
	return v.ID
}

func (f *fake) intercept(before func(http.ResponseWriter, *http.Request) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.before = before
}

func (f *fake) find(match func(version) bool) (found []version) {
	for _, v := range f.versions {
		if match(v) {
			found = append(found, v)
		}
	}
	return found
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.requests.Add(1)
	f.mu.Lock()
	before := f.before
	f.mu.Unlock()
	if before != nil && before(w, r) {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	status, answer := f.answer(append(strings.Split(r.URL.Path, "/")[1:], "", "", ""))
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer)
}

func (f *fake) answer(path []string) (status int, answer any) {
	if path[0] != "schemas" && path[0] != "subjects" {
		return http.StatusNotFound, map[string]any{"error_code": 404, "message": "HTTP 404 Not Found"}
	}
	found := f.find(func(v version) bool {
		if path[0] == "schemas" {
			return path[2] == strconv.Itoa(v.ID) || path[2] == v.GUID
		}
		return path[1] == v.Subject && (path[3] == "" || path[3] == "latest" || path[3] == strconv.Itoa(v.Version))
	})
	switch {
	case len(found) == 0:
		return http.StatusNotFound, map[string]any{"error_code": 40403, "message": "Schema not found"}
	case path[3] == "versions":
		return http.StatusOK, found
	case path[3] == "ids":
		return http.StatusOK, []map[string]any{{"context": ".", "id": found[0].ID}}
	case path[0] == "subjects" && path[3] == "":
		var numbers []int
		for _, v := range found {
			numbers = append(numbers, v.Version)
		}
		return http.StatusOK, numbers
	}
	return http.StatusOK, found[len(found)-1]
}

func guid(id int) core.SchemaID {
	return core.SchemaID{Framing: core.FramedByGUID, GUID: [16]byte{0xab, 14: byte(id >> 8), 15: byte(id)}}
}

func framed(id int, body string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), body...)
}

// schemaHeader is a record's headers, if it is not nil.
type schemaHeader []byte

func (h schemaHeader) Header(name string) []byte {
	if name == "__key_schema_id" {
		return h
	}
	return nil
}

// record takes fields as `name type`, where the type is JSON and may have more attributes after it.
func record(name string, fields ...string) string {
	texts := make([]string, len(fields))
	for i, f := range fields {
		fieldName, typ, _ := strings.Cut(f, " ")
		texts[i] = fmt.Sprintf(`{"name":%q,"type":%s}`, fieldName, typ)
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(texts, ","))
}

func proto3(text string) string { return `syntax = "proto3"; ` + text }

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(tb testing.TB, err error, part string) {
	tb.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		tb.Errorf("got the error %v, want one with %q", err, part)
	}
}
