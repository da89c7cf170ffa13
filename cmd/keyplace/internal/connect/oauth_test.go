package connect

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// checkingBroker plays a SASL mechanism that kfake lacks. It lets in those whose first message passes the check.
func checkingBroker(t *testing.T, mechanism string, check func(message string) error) (address string) {
	cluster := startBroker(t)
	cluster.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLHandshakeResponse)
		if request.(*kmsg.SASLHandshakeRequest).Mechanism != mechanism {
			response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		}
		return response, nil, true
	})
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		if err := check(string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes)); err != nil {
			response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new(err.Error())
		}
		return response, nil, true
	})
	return cluster.ListenAddrs()[0]
}

// serve returns the URL of an HTTP server, which speaks TLS if it has a config.
func serve(t *testing.T, config *tls.Config, handler http.HandlerFunc) string {
	s := httptest.NewUnstartedServer(handler)
	s.TLS, s.Config.ErrorLog = config, log.New(io.Discard, "", 0)
	if config == nil {
		s.Start()
	} else {
		s.StartTLS()
	}
	t.Cleanup(s.Close)
	return s.URL
}

// issueToken gives the client app a token that ends in the scope. It takes the secret only as Java sends it.
func issueToken(w http.ResponseWriter, r *http.Request) {
	if id, secret, _ := r.BasicAuth(); id != "app" || secret != "hunter+/2" {
		http.Error(w, "not "+secret+r.FormValue("client_secret"), http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"access_token":"token-%s"}`, r.FormValue("scope"))
}

func TestOAuth(t *testing.T) {
	broker := checkingBroker(t, "OAUTHBEARER", func(message string) error {
		if message != "n,,\x01auth=Bearer token-read\x01a=1\x01b=2\x01\x01" {
			return errors.New(message)
		}
		return nil
	})
	issuer, tlsIssuer := serve(t, nil, issueToken), serve(t, server.serverConfig(), issueToken)
	redirecting := serve(t, nil, http.RedirectHandler(issuer, http.StatusTemporaryRedirect).ServeHTTP)
	authority := file(t, root.certificatePEM())
	const (
		java = `|sasl.jaas.config=M required clientId=app clientSecret="hunter+/2" scope=read extension_a="1" extension_b="2" `
		kcat = "|sasl.oauthbearer.method=oidc|sasl.oauthbearer.client.id=app|sasl.oauthbearer.client.secret=hunter+/2|sasl.oauthbearer.scope=read|sasl.oauthbearer.extensions=a=1, b=2"
	)
	for text, wantError := range map[string]string{
		issuer + java + ";": "",
		issuer + kcat:       "",

		"file://" + file(t, "token-read\n") + kcat:                        "",
		tlsIssuer + java + `ssl.truststore.location="` + authority + `";`: "",
		tlsIssuer + kcat + "|https.ca.location=" + authority:              "",
		tlsIssuer + "?key=hunter2" + kcat:                                 "unknown authority",
		issuer + kcat + "|sasl.oauthbearer.header.urlencode=true":         "401",
		issuer + kcat + "|sasl.oauthbearer.scope=write":                   "refused the credentials",
		redirecting + kcat: "which the settings do not name",
		strings.Replace(issuer, "//", "//app:hunter%@", 1) + kcat: "want a URL",
	} {
		const preamble = "security.protocol=SASL_PLAINTEXT|sasl.mechanism=OAUTHBEARER|sasl.oauthbearer.token.endpoint.url="
		expect(t, text, try(t, Options{Brokers: broker, File: lines(t, preamble+text)}), wantError)
	}
}
