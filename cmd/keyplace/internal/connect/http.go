package connect

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// An authorizer adds credentials to a request.
type authorizer func(*http.Request) error

// httpClient returns a client that talks to these origins only, so that no
// redirect takes a password or a client certificate anywhere else.
func httpClient(config *tls.Config, origins map[string]authorizer) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = config.Clone() // HTTP/2 changes it
	return &http.Client{Timeout: timeout, Transport: authorizingTransport{transport, origins}}
}

type authorizingTransport struct {
	next    http.RoundTripper
	origins map[string]authorizer
}

func (t authorizingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if err := t.authorize(request); err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	return t.next.RoundTrip(request)
}

func (t authorizingTransport) authorize(request *http.Request) error {
	authorize, ok := t.origins[origin(request.URL)]
	if !ok {
		return fmt.Errorf("not going on to %s, which the settings do not name", origin(request.URL))
	}
	return authorize(request)
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// origin returns a URL's scheme, host and port.
func origin(u *url.URL) string {
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

// parseURL never quotes the text, which may hold a password.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	// A later @ means that a /, ? or # cut a password short, and made part of it the port.
	if err != nil || defaultPorts[u.Scheme] == "" || u.Host == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return nil, errors.New("want a URL that starts with http:// or https://, with any password in it percent-encoded")
	}
	return u, nil
}

// withoutURL returns the cause of a request's error, since the URL may hold a secret.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
