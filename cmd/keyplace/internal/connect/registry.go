package connect

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const registryPrefix = "schema.registry."

var (
	registryAuth = regexp.MustCompile(`^(basic|bearer)\.auth\.`)

	registrySettings = []string{
		"url", "basic.auth.credentials.source", "basic.auth.user.info", "bearer.auth.credentials.source", "bearer.auth.token",
		"bearer.auth.issuer.endpoint.url", "bearer.auth.client.id", "bearer.auth.client.secret", "bearer.auth.scope",
		"bearer.auth.logical.cluster", "bearer.auth.identity.pool.id",
		"bearer.auth.cache.expiry.buffer.seconds", "bearer.auth.scope.claim.name", "bearer.auth.sub.claim.name", // these three are harmless
	}
)

// A Registry is the way to a Schema Registry.
type Registry struct {
	URLs   []string     // with no user info and no final slash, so they can be printed
	Client *http.Client // it adds the credentials, and refuses to reach any other host
}

// Registry returns the Schema Registry of the settings, or nil if they name none. If urls is
// not empty, it replaces schema.registry.url. Nothing is contacted until the client is used.
func (o Options) Registry(urls string) (*Registry, error) {
	registry, err := o.registry(urls)
	if err != nil {
		return nil, fmt.Errorf("the Schema Registry's settings: %w", err)
	}
	return registry, nil
}

func (o Options) registry(urls string) (*Registry, error) {
	s, err := o.registrySettings(urls)
	if s == nil {
		return nil, err
	}
	for _, name := range s.names() {
		if !slices.Contains(registrySettings, name) && !slices.Contains(tlsSettings, name) && !ignorable(name) {
			return nil, cannotHonour(registryPrefix + name)
		}
	}
	config, err := s.tls()
	if err != nil {
		return nil, err
	}
	credentials, err := o.registryCredentials(s, config)
	if err != nil {
		return nil, err
	}

	registry, origins := &Registry{}, map[string]authorizer{}
	var user *url.Userinfo
	for _, text := range s.list("url") {
		u, err := parseURL(text)
		if err != nil {
			return nil, err
		}
		user = cmp.Or(u.User, user) // Python's client takes the first URL's for all
		origins[origin(u)] = credentials
		if credentials == nil {
			origins[origin(u)] = basicAuth(user)
		}
		registry.URLs = append(registry.URLs, u.Scheme+"://"+u.Host+strings.TrimRight(u.EscapedPath(), "/"))
	}
	registry.Client = httpClient(config, origins)
	return registry, nil
}

// registryCredentials returns nil if they are those of the URL, which is the default.
func (o Options) registryCredentials(s settings, config *tls.Config) (authorizer, error) {
	basic, bearer := strings.ToUpper(s.get("basic.auth.credentials.source")), strings.ToUpper(s.get("bearer.auth.credentials.source"))
	if basic == "" && bearer == "" { // Python's client needs no source beside basic.auth.user.info
		if s.get("basic.auth.user.info") != "" {
			basic = "USER_INFO"
		}
		if s.get("bearer.auth.token") != "" {
			bearer = "STATIC_TOKEN"
		}
		if s.get("bearer.auth.issuer.endpoint.url") != "" {
			bearer = "OAUTHBEARER"
		}
	}
	switch {
	case bearer != "" && basic != "" && basic != "URL":
		return nil, errors.New("give basic.auth or bearer.auth, not both")
	case bearer != "":
		return o.bearerAuth(s, bearer, config)
	case basic == "" || basic == "URL":
		return nil, nil
	case basic == "USER_INFO":
		user, password, ok := strings.Cut(s["basic.auth.user.info"], ":")
		if !ok {
			return nil, errors.New("basic.auth.user.info must be user:password")
		}
		return basicAuth(url.UserPassword(user, password)), nil
	case basic == "SASL_INHERIT":
		broker, jaas, err := o.brokerLogin()
		if err != nil {
			return nil, err
		}
		user, password, err := broker.userAndPassword(jaas)
		return basicAuth(url.UserPassword(user, password)), err
	}
	return nil, errors.New("basic.auth.credentials.source must be URL, USER_INFO or SASL_INHERIT")
}

func basicAuth(user *url.Userinfo) authorizer {
	return func(request *http.Request) error {
		if user != nil {
			password, _ := user.Password()
			request.SetBasicAuth(user.Username(), password)
		}
		return nil
	}
}

func (o Options) bearerAuth(s settings, source string, config *tls.Config) (authorizer, error) {
	var (
		nextToken tokenSource
		pool      = s.get("bearer.auth.identity.pool.id")
		err       error
	)
	switch source {
	case "STATIC_TOKEN":
		if s.get("bearer.auth.token") == "" {
			return nil, errors.New("STATIC_TOKEN needs bearer.auth.token")
		}
		nextToken = func() (string, error) { return s.get("bearer.auth.token"), nil }
	case "OAUTHBEARER":
		nextToken, err = s.registryTokens(oauthClient{tls: config})
	case "SASL_OAUTHBEARER_INHERIT":
		inherited, extensions, inheritErr := o.brokerOAuth()
		if inheritErr != nil {
			return nil, inheritErr
		}
		pool = cmp.Or(pool, extensions["identityPoolId"])
		nextToken, err = s.registryTokens(inherited)
	default:
		err = errors.New("bearer.auth.credentials.source must be STATIC_TOKEN, OAUTHBEARER or SASL_OAUTHBEARER_INHERIT")
	}
	if err != nil {
		return nil, err
	}
	confluentCloud := settings{"Target-Sr-Cluster": s.get("bearer.auth.logical.cluster"), "Confluent-Identity-Pool-Id": pool}
	return func(request *http.Request) error {
		token, err := nextToken()
		request.Header.Set("Authorization", "Bearer "+token)
		for _, header := range confluentCloud.names() {
			request.Header.Set(header, confluentCloud[header])
		}
		return err
	}, nil
}

// registryTokens gets tokens as the client does, with whatever the registry's own settings change.
func (s settings) registryTokens(client oauthClient) (tokenSource, error) {
	client.endpoint = cmp.Or(s.get("bearer.auth.issuer.endpoint.url"), client.endpoint)
	client.id = cmp.Or(s["bearer.auth.client.id"], client.id)
	client.secret = cmp.Or(s["bearer.auth.client.secret"], client.secret)
	client.scope = cmp.Or(s["bearer.auth.scope"], client.scope)
	if client.endpoint == "" {
		return nil, errors.New("OAuth needs bearer.auth.issuer.endpoint.url")
	}
	return client.tokens()
}

func (o Options) brokerOAuth() (client oauthClient, extensions map[string]string, err error) {
	broker, jaas, err := o.brokerLogin()
	if err != nil {
		return oauthClient{}, nil, err
	}
	client, err = broker.oauthClient(jaas)
	return client, broker.oauthExtensions(jaas), err
}

// brokerLogin is for the two sources whose names end in INHERIT. Nothing else shows the registry the broker's settings.
func (o Options) brokerLogin() (broker, jaas settings, err error) {
	broker, err = o.brokerSettings()
	if err != nil {
		return nil, nil, err
	}
	jaas, err = broker.jaas()
	return broker, jaas, err
}
