package connect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

var saslSettings = []string{
	"sasl.mechanism", "sasl.username", "sasl.password", "sasl.jaas.config", "sasl.login.callback.handler.class",
	"sasl.oauthbearer.method", "sasl.oauthbearer.token.endpoint.url", "sasl.oauthbearer.client.id",
	"sasl.oauthbearer.client.secret", "sasl.oauthbearer.scope", "sasl.oauthbearer.extensions",
}

var (
	jaasOption = regexp.MustCompile(`([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))`)
	jaasEscape = regexp.MustCompile(`\\(.)`)
)

func jaasOptions(config string) map[string]string {
	options := map[string]string{}
	for _, match := range jaasOption.FindAllStringSubmatch(config, -1) {
		options[match[1]] = jaasEscape.ReplaceAllString(match[2]+match[3], "$1") + match[4]
	}
	return options
}

func (s settings) sasl() (sasl.Mechanism, error) {
	name, jaas := strings.ToUpper(s.get("sasl.mechanism")), jaasOptions(s["sasl.jaas.config"])
	switch {
	case name == "AWS_MSK_IAM" || strings.Contains(s["sasl.jaas.config"]+s["sasl.login.callback.handler.class"], "amazon.msk"):
		return nil, errors.New("keyplace does not support MSK IAM: use SCRAM or mutual TLS")
	case name == "GSSAPI" || name == "":
		return nil, errors.New("keyplace does not support Kerberos (GSSAPI, the default sasl.mechanism): set it to PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER")
	case s.get("sasl.login.callback.handler.class") != "" && !strings.HasSuffix(s.get("sasl.login.callback.handler.class"), ".OAuthBearerLoginCallbackHandler"):
		return nil, errors.New("keyplace cannot run the Java class in sasl.login.callback.handler.class")
	case name == "OAUTHBEARER":
		return s.oauth(jaas)
	}
	user, password := cmp.Or(s["sasl.username"], jaas["username"]), cmp.Or(s["sasl.password"], jaas["password"])
	if user == "" || password == "" {
		return nil, errors.New("SASL needs sasl.username and sasl.password, or sasl.jaas.config")
	}
	credentials := scram.Auth{User: user, Pass: password, IsToken: jaas["tokenauth"] == "true"}
	switch name {
	case "PLAIN":
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	case "SCRAM-SHA-256":
		return credentials.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return credentials.AsSha512Mechanism(), nil
	default:
		return nil, errors.New("sasl.mechanism must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER")
	}
}

// oauth gets tokens by the client credentials grant, or from a file: URL.
func (s settings) oauth(jaas map[string]string) (sasl.Mechanism, error) {
	endpoint := s.get("sasl.oauthbearer.token.endpoint.url")
	if endpoint == "" {
		return nil, errors.New("OAUTHBEARER needs sasl.oauthbearer.token.endpoint.url")
	}
	extensions := map[string]string{}
	for option, value := range jaas {
		if name, ok := strings.CutPrefix(option, "extension_"); ok {
			extensions[name] = value
		}
	}
	for pair := range strings.SplitSeq(s.get("sasl.oauthbearer.extensions"), ",") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			extensions[name] = value
		}
	}

	if path, ok := strings.CutPrefix(endpoint, "file:"); ok {
		return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
			token, err := os.ReadFile(strings.TrimPrefix(path, "//"))
			return oauth.Auth{Token: string(bytes.TrimSpace(token)), Extensions: extensions}, err
		}), nil
	}
	grant := clientcredentials.Config{
		TokenURL:     endpoint,
		ClientID:     cmp.Or(s["sasl.oauthbearer.client.id"], jaas["clientId"]),
		ClientSecret: cmp.Or(s["sasl.oauthbearer.client.secret"], jaas["clientSecret"]),
		Scopes:       strings.Fields(cmp.Or(s["sasl.oauthbearer.scope"], jaas["scope"])),
	}
	tokens := grant.TokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: patience}))
	return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
		token, err := tokens.Token()
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its body may echo the secret
			return oauth.Auth{}, fmt.Errorf("the token endpoint answered %s", refusal.Response.Status)
		} else if err != nil {
			return oauth.Auth{}, fmt.Errorf("getting a token: %w", err)
		}
		return oauth.Auth{Token: token.AccessToken, Extensions: extensions}, nil
	}), nil
}
