package connect

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
)

// echoCredentials answers with whatever says who is asking.
func echoCredentials(w http.ResponseWriter, r *http.Request) {
	credentials := r.Header.Get("Authorization")
	if user, password, ok := r.BasicAuth(); ok {
		credentials = user + ":" + password
	}
	fmt.Fprint(w, credentials, " ", r.Header.Get("Target-Sr-Cluster"), " ", r.Header.Get("Confluent-Identity-Pool-Id"))
}

// askRegistry returns the answer of the last of the registry's URLs.
func askRegistry(o Options, urls string) (string, error) {
	registry, err := o.Registry(urls)
	if err != nil {
		return "", err
	}
	response, err := registry.Client.Get(registry.URLs[len(registry.URLs)-1] + "/subjects")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return strings.TrimSpace(string(body)), err
}

func withUser(url, user string) string { return strings.Replace(url, "//", "//"+user+"@", 1) }

func TestRegistryCredentials(t *testing.T) {
	url, second, issuer := serve(t, nil, echoCredentials), serve(t, nil, echoCredentials), serve(t, nil, issueToken)
	t.Setenv("SECRET", "hunter2")
	var (
		broker = "sasl.oauthbearer.token.endpoint.url=" + issuer + `|sasl.jaas.config=M required username=broker password=hunter9 ` +
			`clientId=app clientSecret="hunter+/2" scope=kafka extension_identityPoolId=pool;|`
		oauth = "|bearer.auth.issuer.endpoint.url=" + issuer + "|bearer.auth.client.id=app|bearer.auth.scope=schemas|bearer.auth.client.secret="
	)
	const basic, bearer = "|basic.auth.credentials.source=", "|bearer.auth.credentials.source="
	for _, c := range []struct{ settings, want, wantError string }{
		{url, "", ""},
		{url + "|schema.registry.request.timeout.ms=1|ssl.crl.location=${vault:the:broker's}", "", ""},
		{withUser(url, "ann:hunter%402"), "ann:hunter@2", ""},
		{withUser(url, "ann:hunter2") + "," + second, "ann:hunter2", ""},
		{withUser(url, "ann:hunter2") + ", " + withUser(second, "bob:hunter3"), "bob:hunter3", ""},
		{withUser(url, "ann:hunter2") + basic + "URL|basic.auth.user.info=bob:hunter3", "ann:hunter2", ""},
		{withUser(url, "ann:hunter2") + basic + "USER_INFO|basic.auth.user.info=bob:hunter:3", "bob:hunter:3", ""},
		{url + "|schema.registry.basic.auth.credentials.source=USER_INFO|schema.registry.basic.auth.user.info=ann:hunter2 ", "ann:hunter2", ""},
		{url + "|basic.auth.user.info=ann:${env:SECRET}", "ann:hunter2", ""},
		{url + basic + "SASL_INHERIT", "broker:hunter9", ""},
		{url + bearer + "STATIC_TOKEN|bearer.auth.token=hunter2", "Bearer hunter2", ""},
		{url + "|schema.registry.bearer.auth.token=hunter2", "Bearer hunter2", ""},
		{url + bearer + "OAUTHBEARER" + oauth + "hunter+/2|bearer.auth.logical.cluster=lsrc-1|bearer.auth.identity.pool.id=p", "Bearer token-schemas lsrc-1 p", ""},
		{url + bearer + "SASL_OAUTHBEARER_INHERIT|bearer.auth.logical.cluster=lsrc-1", "Bearer token-kafka lsrc-1 pool", ""},

		{url + bearer + "OAUTHBEARER" + oauth, "", "401"}, // the broker's secret would do
		{url + bearer + "OAUTHBEARER", "", "needs bearer.auth.issuer.endpoint.url"},
		{url + bearer + "STATIC_TOKEN", "", "needs bearer.auth.token"},
		{url + bearer + "CUSTOM", "", "must be STATIC_TOKEN"},
		{url + basic + "USER_INFO|basic.auth.user.info=hunter2", "", "user:password"},
		{url + basic + "OTHER", "", "must be URL"},
		{url + "|basic.auth.user.info=ann:hunter2|bearer.auth.token=hunter3", "", "not both"},
		{url + "|basic.auth.user.info=ann:${env:NEVER_SET}", "", "NEVER_SET is not set"},
		{url + "|schema.registry.ssl.crl.location=revoked.pem", "", `"schema.registry.ssl.crl.location"`},
		{withUser(url, "ann:hunter%"), "", "want a URL"},
		{withUser(url, "ann:12/hunter"), "", "want a URL"},
		{withUser(url, "ann:12?hunter"), "", "want a URL"},
		{"ann:hunter2@" + strings.TrimPrefix(url, "http://"), "", "want a URL"},
	} {
		got, err := askRegistry(Options{File: lines(t, broker+"schema.registry.url="+c.settings)}, "")
		expect(t, c.settings, err, c.wantError)
		if got != c.want {
			t.Errorf("%s\nsent %q, want %q", c.settings, got, c.want)
		}
	}
}

func TestRegistryURLs(t *testing.T) {
	unused := Options{File: lines(t, "basic.auth.user.info=${env:NEVER_SET}")}
	if registry, err := unused.Registry(""); registry != nil || err != nil {
		t.Errorf("with no URL, got %v, %v", registry, err)
	}
	t.Setenv("KEYPLACE_SCHEMA_REGISTRY_URL", "https://ann:hunter2@a:8081/apis/ccompat/,http://b")
	for override, want := range map[string][]string{
		"":                      {"https://a:8081/apis/ccompat", "http://b"},
		"http://bob:hunter3@c/": {"http://c"},
	} {
		if got := must(Options{}.Registry(override)).URLs; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if registry := must(Options{Target: true}.Registry("")); registry != nil {
		t.Errorf("the target has the source's registry, %q", registry.URLs)
	}
	if got := must(askRegistry(Options{}, serve(t, nil, echoCredentials))); got != "" {
		t.Errorf("another URL's user info was sent: %q", got)
	}
}

func TestRegistryHasItsOwnTLS(t *testing.T) {
	url := serve(t, mutualTLS(), func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.TLS.PeerCertificates[0].Subject.CommonName)
	})
	trust := "ssl.ca.location=" + file(t, root.certificatePEM())
	key := "ssl.keystore.location=" + file(t, user.keyPEM()+user.certificatePEM()+intermediate.certificatePEM())
	for _, c := range []struct{ settings, want, wantError string }{
		{registryPrefix + trust + "|" + registryPrefix + key, "user", ""},
		{registryPrefix + trust + "|" + key, "", url}, // an alert or a reset, whichever comes first
		{trust + "|" + registryPrefix + key, "", "unknown authority"},
	} {
		got, err := askRegistry(Options{File: lines(t, c.settings)}, url)
		expect(t, c.settings, err, c.wantError)
		if got != c.want {
			t.Errorf("%s\nconnected as %q, want %q", c.settings, got, c.want)
		}
	}
}

func TestRegistryRedirects(t *testing.T) {
	other := serve(t, nil, echoCredentials)
	url := serve(t, nil, http.RedirectHandler(other, http.StatusFound).ServeHTTP)
	o := Options{Settings: []string{"bearer.auth.token=hunter2"}}
	_, err := askRegistry(o, url)
	expect(t, "to another host", err, "which the settings do not name")
	if got := must(askRegistry(o, other+","+url)); got != "Bearer hunter2" {
		t.Errorf("to another of its own URLs, sent %q", got)
	}
}

func TestRegistrySettingsLeaveTheBrokerAlone(t *testing.T) {
	t.Setenv("KEYPLACE_BEARER_AUTH_TOKEN", "hunter2")
	expect(t, "a plain broker", try(t, Options{
		Brokers:  startBroker(t).ListenAddrs()[0],
		File:     lines(t, "schema.registry.url=nonsense|schema.registry.ssl.ca.location=absent|basic.auth.user.info=${env:NEVER_SET}"),
		Settings: []string{"basic.auth.credentials.source=USER_INFO", "schema.registry.ssl.key.password=hunter2"},
	}), "")
}

func TestAPipeServesTheRegistryAndTheBroker(t *testing.T) {
	reader, writer, err := os.Pipe()
	must(0, err)
	defer reader.Close()
	fmt.Fprintf(writer, "schema.registry.url=%s\nbootstrap.servers=%s", serve(t, nil, echoCredentials), startBroker(t).ListenAddrs()[0])
	writer.Close()
	o := Options{File: fmt.Sprint("/dev/fd/", reader.Fd())}
	t.Cleanup(func() { files.Delete(o.File) }) // the number will be used again
	_, err = askRegistry(o, "")
	expect(t, "the registry", err, "")
	expect(t, "the broker", try(t, o), "")
}
