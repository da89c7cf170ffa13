package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

var oauthSettings = []string{
	"sasl.oauthbearer.method", "sasl.oauthbearer.grant.type", "sasl.oauthbearer.token.endpoint.url",
	"sasl.oauthbearer.client.id", "sasl.oauthbearer.client.secret", "sasl.oauthbearer.scope",
	"sasl.oauthbearer.extensions", "sasl.oauthbearer.header.urlencode", "https.ca.location", "https.ca.pem",
}

// An oauthClient gets tokens by the client credentials grant, or from a file: URL.
type oauthClient struct {
	endpoint, id, secret, scope string
	urlEncode                   bool // the id and the secret, as RFC 6749 asks and neither client does by default
	tls                         *tls.Config
}

func (s settings) oauth(jaas settings) (sasl.Mechanism, error) {
	client, err := s.oauthClient(jaas)
	if err != nil {
		return nil, err
	}
	if client.endpoint == "" {
		return nil, errors.New("OAUTHBEARER needs sasl.oauthbearer.token.endpoint.url")
	}
	nextToken, err := client.tokens()
	if err != nil {
		return nil, err
	}
	extensions := s.oauthExtensions(jaas)
	return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
		token, err := nextToken()
		return oauth.Auth{Token: token, Extensions: extensions}, err
	}), nil
}

func (s settings) oauthClient(jaas settings) (oauthClient, error) {
	if cmp.Or(s.get("sasl.oauthbearer.grant.type"), "client_credentials") != "client_credentials" {
		return oauthClient{}, errors.New("sasl.oauthbearer.grant.type must be client_credentials")
	}
	// The issuer has TLS settings of its own: Java's are JAAS options, and librdkafka's start with https.
	issuer := settings{"ssl.ca.location": s["https.ca.location"], "ssl.ca.pem": s["https.ca.pem"]}
	issuer.override(jaas)
	config, err := issuer.tls()
	if err != nil {
		return oauthClient{}, fmt.Errorf("TLS to the token endpoint: %w", err)
	}
	urlEncode, err := s.boolean("sasl.oauthbearer.header.urlencode", false)
	return oauthClient{
		endpoint:  s.get("sasl.oauthbearer.token.endpoint.url"),
		id:        cmp.Or(s["sasl.oauthbearer.client.id"], trim(jaas["clientId"])),
		secret:    cmp.Or(s["sasl.oauthbearer.client.secret"], trim(jaas["clientSecret"])),
		scope:     cmp.Or(s["sasl.oauthbearer.scope"], jaas["scope"]),
		urlEncode: urlEncode,
		tls:       config,
	}, err
}

func (s settings) oauthExtensions(jaas settings) map[string]string {
	extensions := map[string]string{}
	for option, value := range jaas {
		if name, ok := strings.CutPrefix(option, "extension_"); ok {
			extensions[name] = value
		}
	}
	for pair := range strings.SplitSeq(s["sasl.oauthbearer.extensions"], ",") {
		if name, value, ok := strings.Cut(strings.TrimSpace(pair), "="); ok {
			extensions[name] = value
		}
	}
	return extensions
}

// A tokenSource gives a token that is still valid.
type tokenSource func() (string, error)

func (c oauthClient) tokens() (tokenSource, error) {
	if path, ok := strings.CutPrefix(c.endpoint, "file:"); ok {
		return func() (string, error) {
			token, err := os.ReadFile(strings.TrimPrefix(path, "//"))
			return trim(string(token)), err
		}, nil
	}
	endpoint, err := parseURL(c.endpoint)
	if err != nil {
		return nil, fmt.Errorf("the token endpoint: %w", err)
	}
	client := httpClient(c.tls, map[string]authorizer{origin(endpoint): c.authorize})
	grant := clientcredentials.Config{TokenURL: c.endpoint, ClientID: c.id, ClientSecret: c.secret, Scopes: strings.Fields(c.scope)}
	source := grant.TokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, client))
	return func() (string, error) {
		token, err := source.Token()
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its body may echo the secret
			return "", fmt.Errorf("the token endpoint answered %s", refusal.Response.Status)
		}
		if err != nil {
			return "", fmt.Errorf("getting a token from %s: %w", endpoint.Host, withoutURL(err))
		}
		return token.AccessToken, nil
	}, nil
}

// authorize undoes the URL encoding that the oauth2 package always applies.
func (c oauthClient) authorize(request *http.Request) error {
	if _, _, basic := request.BasicAuth(); basic && !c.urlEncode {
		request.SetBasicAuth(c.id, c.secret)
	}
	return nil
}
