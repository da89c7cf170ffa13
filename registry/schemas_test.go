package registry_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/registry"
)

var idKey = record("Key", `id "long"`)

const byID = "spark/avro:id bigint"

func place(scheme core.Scheme, id int) error {
	_, err := scheme.Hash(framed(id, "\x02"))
	return err
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	err := try()
	for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); err = try() {
		time.Sleep(10 * time.Millisecond)
	}
	check(t, err)
}

func answerWith(status int, body string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
		return true
	}
}

// hang holds each request until the returned function is called.
func (f *fake) hang(t *testing.T) (release func()) {
	released := make(chan struct{})
	f.intercept(func(http.ResponseWriter, *http.Request) bool { <-released; return false })
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return release
}

func TestRecordsShareOneFetch(t *testing.T) {
	f := newFake(t)
	id, scheme, release := f.add("t-key", idKey), f.open(patient).MustParse(byID), f.hang(t)
	var records sync.WaitGroup
	for range 50 {
		records.Add(1)
		go func() {
			defer records.Done()
			if err := place(scheme, id); err != nil {
				t.Error(err)
			}
		}()
	}
	time.AfterFunc(50*time.Millisecond, release)
	records.Wait()
	if n := f.requests.Load(); n != 1 {
		t.Errorf("made %d requests", n)
	}
}

// If each record had its own wait, this would take minutes and the registry would
// have timed out.
func TestARegistryThatHangsCostsOneWait(t *testing.T) {
	f := newFake(t)
	id, scheme, release := f.add("t-key", idKey), f.open(registry.Config{Wait: 100 * time.Millisecond}).MustParse(byID), f.hang(t)
	for i := range 2000 {
		if err := place(scheme, id+i%500); !errors.Is(err, registry.ErrUnavailable) || !strings.Contains(err.Error(), "100ms") {
			t.Fatalf("record %d: %v", i, err)
		}
	}
	if n := f.requests.Load(); n > 8 {
		t.Errorf("%d requests are under way", n)
	}
	release()
	eventually(t, func() error { return place(scheme, id) })
}

func TestFailuresAreRememberedBriefly(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	schemas := f.open(patient)
	scheme, withRegion := schemas.MustParse(byID), schemas.MustParse(byID+",region string")
	old := f.add("t-key", idKey)
	wantError(t, place(withRegion, old), "with a default")
	before := f.requests.Load()
	for range 100 {
		if err := place(scheme, 2); !errors.Is(err, registry.ErrNotFound) || errors.Is(err, registry.ErrUnavailable) || !strings.Contains(err.Error(), "schema 2") {
			t.Fatal(err)
		}
		wantError(t, place(withRegion, old), "with a default")
	}
	if n := f.requests.Load() - before; n > 10 {
		t.Errorf("made %d requests", n)
	}
	f.add("t-key", record("Key", `id "long"`, `region "null","default":null`))
	eventually(t, func() error { return errors.Join(place(scheme, 2), place(withRegion, old)) })
}

func TestLoadedSchemasNeedNoRegistry(t *testing.T) {
	f := newFake(t)
	old, other := f.add("t-key", idKey), f.add("u-key", `"long"`)
	f.add("t-key", record("Key", `id "long"`, `region "string","default":"eu"`))
	schemas, ctx := f.open(patient), context.Background()
	check(t, errors.Join(schemas.LoadSubject(ctx, "t-key"), schemas.LoadIDs(ctx, other)))
	wantError(t, schemas.LoadSubject(ctx, "v-key"), `subject "v-key": not found`)
	wantError(t, schemas.LoadIDs(ctx, 9), "schema 9: not found")
	wantError(t, schemas.LoadIDs(ctx, -1), "not a schema id")

	f.intercept(answerWith(http.StatusServiceUnavailable, ""))
	withRegion := schemas.MustParse(byID + ",region string")
	_, err := withRegion.Digest([]byte{2}, schemaHeader(guid(old).AppendPrefix(nil)))
	check(t, errors.Join(err, place(withRegion, old), place(schemas.MustParse(byID), other)))
	wantError(t, place(withRegion, 9), "503")
}

func TestLoadingOneSubjectHidesNoOthersDefault(t *testing.T) {
	f := newFake(t)
	shared := f.add("t-key", idKey)
	f.add("t-key", record("Key", `id "long"`, `region "string","default":"eu"`))
	f.add("u-key", idKey)
	f.add("u-key", record("Key", `id "long"`, `region "string","default":"us"`))
	f.versions[2].ID = shared
	schemas := f.open(patient)
	check(t, schemas.LoadSubject(context.Background(), "u-key"))
	wantError(t, place(schemas.MustParse(byID+",region string"), shared), "disagree")
}

func TestWhatIsNotARegistrysAnswerSaysNothingOfTheKey(t *testing.T) {
	for want, answer := range map[string]func(http.ResponseWriter, *http.Request) bool{
		`404 "HTTP 404 Not Found"`: answerWith(http.StatusNotFound, `{"error_code":404,"message":"HTTP 404 Not Found"}`),
		`401 "Unauthorized"`:       answerWith(http.StatusUnauthorized, "<html>"),
		`403 "no\x1b[2J"`:          answerWith(http.StatusForbidden, `{"error_code":40301,"message":"no\u001b[2J"}`),
		"as a schema registry":     answerWith(http.StatusOK, "<html>"),
		"holds no schema":          answerWith(http.StatusOK, "{}"),
	} {
		f := newFake(t)
		f.intercept(answer)
		if err := place(f.open(patient).MustParse(byID), 1); !errors.Is(err, registry.ErrUnavailable) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheNextURLIsTried(t *testing.T) {
	broken, f := newFake(t), newFake(t)
	broken.intercept(answerWith(http.StatusBadGateway, ""))
	scheme := f.open(registry.Config{URLs: []string{broken.URL + "/"}, Wait: time.Minute}).MustParse(byID)
	check(t, errors.Join(place(scheme, f.add("t-key", idKey)), place(scheme, f.add("t-key", `"long"`))))
	if n := broken.requests.Load(); n != 1 {
		t.Errorf("the broken server had %d requests", n)
	}
}

func TestCredentials(t *testing.T) {
	f := new(fake)
	f.Server = httptest.NewUnstartedServer(f)
	f.Config.ErrorLog = log.New(io.Discard, "", 0)
	f.StartTLS()
	defer f.Close()
	id, trusted := f.add("t-key", idKey), &tls.Config{RootCAs: x509.NewCertPool()}
	trusted.RootCAs.AddCert(f.Certificate())
	const basic = "Basic c2VjcmV0LWtleTpzZWNyZXQvMQ=="
	inURL := strings.Replace(f.URL, "//", "//secret-key:secret%2F1@", 1)
	for _, tc := range []struct {
		config registry.Config
		want   string
	}{
		{registry.Config{URLs: []string{f.URL}, TLS: trusted, Username: "secret-key", Password: "secret/1"}, basic},
		{registry.Config{URLs: []string{inURL}, TLS: trusted}, basic},
		{registry.Config{URLs: []string{f.URL}, HTTPClient: f.Client(), BearerToken: "secret"}, "Bearer secret"},
	} {
		f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
			return r.Header.Get("Authorization") != tc.want && answerWith(http.StatusUnauthorized, "")(w, r)
		})
		check(t, registry.MustNew(tc.config).LoadIDs(context.Background(), id))
	}

	for want, config := range map[string]registry.Config{
		"401":             {URLs: []string{inURL}, TLS: trusted},
		"certificate":     {URLs: []string{inURL}},
		"percent-encoded": {URLs: []string{strings.Replace(inURL, "%2F", "/", 1)}},
		"http://host":     {URLs: []string{strings.TrimPrefix(inURL, "https://")}},
		"each URL":        {URLs: []string{f.URL + "," + inURL}},
		"bearer token":    {URLs: []string{inURL}, BearerToken: "secret"},
		"needs a URL":     {},
	} {
		schemas, err := registry.New(config)
		if err == nil {
			err = schemas.LoadIDs(context.Background(), id)
		}
		wantError(t, err, want)
		if strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("the error shows credentials: %v", err)
		}
	}
}

func TestSchemasThatAreRefused(t *testing.T) {
	deep, doubling, defaults := `"int"`, record("R0"), record("D0")
	for range 40 {
		deep = fmt.Sprintf(`{"type":"array","items":%s}`, deep)
	}
	for i := range 25 {
		doubling = record(fmt.Sprint("R", i+1), "a "+doubling, fmt.Sprintf(`b "R%d"`, i))
	}
	for i := range 10 {
		defaults = record(fmt.Sprint("D", i+1), `a {"type":"array","items":`+defaults+`},"default":[{}`+strings.Repeat(",{}", 99)+"]")
	}
	for want, schema := range map[string]string{
		"the schema is nested deeper than the limit of 32": deep,
		"JSON: nested deeper":                              strings.Repeat("[", 500_000),
		"limit of 10000 fields":                            doubling,
		"the defaults have more":                           defaults,
		"over the limit of 1048576 bytes":                  idKey + strings.Repeat(" ", 1<<20),
		"over the limit of 1048576":                        idKey + strings.Repeat(" ", 5<<20),
		`field "id": type "Missing" is not defined`:        record("Key", `id "Missing"`),
		`two fields named "id"`:                            record("Key", `id "int"`, `id "int"`),
		"syntax error":                                     proto3("message {"),
		"defines no message":                               proto3(""),
		"nesting depth":                                    proto3(strings.Repeat("message A {", 10_000) + strings.Repeat("}", 10_000)),
		"schema is nested":                                 `{"$ref":"#","properties":{}}`,
	} {
		f := newFake(t)
		err := f.open(patient).LoadIDs(context.Background(), f.add("t-key", schema))
		wantError(t, err, want)
		if errors.Is(err, registry.ErrUnavailable) {
			t.Errorf("%s: the registry is blamed", want)
		}
	}
}

func TestReferences(t *testing.T) {
	f := newFake(t)
	schemas, base := f.open(patient), reference{"Base", "base", 1}
	f.add("base", `{"type":"fixed","name":"Base","size":1}`)
	f.add("left", record("Left", `x "Base"`), base)
	f.add("right", record("Right", `y "Base"`), base)
	id := f.add("t-key", record("Key", `l "Left"`, `r "Right"`), reference{"Left", "left", 1}, reference{"Right", "right", 1})
	described, err := schemas.Describe(framed(id, "ab"), nil)
	if got := strings.Join(described.Columns, ","); err != nil || got != "l struct<x:binary>,r struct<y:binary>" {
		t.Errorf("got %s, %v", got, err)
	}

	load := func(id int) error { return schemas.LoadIDs(context.Background(), id) }
	wantError(t, load(f.add("t-key", idKey, reference{"Gone", "gone", 1})), `reference "Gone": not found`)
	wantError(t, load(f.add("self", idKey, reference{"Key", "self", 1})), "defined twice")
	var many []reference
	for i := range 101 {
		many = append(many, reference{fmt.Sprint(i), "base", 1})
	}
	wantError(t, load(f.add("t-key", idKey, many...)), "limit of 100 references")
}
