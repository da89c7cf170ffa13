package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

const (
	requestTimeout = 10 * time.Second
	maxResponse    = 4 * maxSchemaText // JSON's escapes lengthen a schema
)

// A client asks a registry's servers, starting with the last that answered.
type client struct {
	servers  []server
	http     *http.Client
	token    string
	lastGood atomic.Int32
}

type server struct {
	url  string // without credentials, so that errors can show it
	user *url.Userinfo
}

func newClient(config Config) (*client, error) {
	c := &client{http: config.HTTPClient, token: config.BearerToken}
	switch {
	case len(config.URLs) == 0:
		return nil, errors.New("a schema registry needs a URL")
	case config.HTTPClient != nil && config.TLS != nil:
		return nil, errors.New("give TLS settings or an HTTP client, not both")
	case config.HTTPClient == nil:
		c.http = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config.TLS, IdleConnTimeout: time.Minute}}
	}
	for _, text := range config.URLs {
		u, err := url.Parse(strings.TrimSpace(text))
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery+u.Fragment != "" || strings.ContainsAny(u.Host+u.Path, "@,") {
			// The text may hold a password.
			return nil, errors.New("each URL of a schema registry is http://host:port or https://host:port, with any credentials in it percent-encoded")
		}
		user := u.User
		if config.Username != "" || config.Password != "" {
			user = url.UserPassword(config.Username, config.Password)
		}
		if user != nil && c.token != "" {
			return nil, errors.New("give a schema registry a username or a bearer token, not both")
		}
		u.User = nil
		c.servers = append(c.servers, server{strings.TrimRight(u.String(), "/"), user})
	}
	return c, nil
}

// get decodes the JSON at a path.
func (c *client) get(ctx context.Context, path string, into any) error {
	var failures error
	first := int(c.lastGood.Load())
	for i := range c.servers {
		at := (first + i) % len(c.servers)
		err := c.getFrom(ctx, c.servers[at], path, into)
		if err == nil || errors.Is(err, ErrNotFound) || errors.Is(err, errTooLarge) {
			c.lastGood.Store(int32(at))
			return err
		}
		if failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures = err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, failures)
}

func (c *client) getFrom(ctx context.Context, s server, path string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json")
	if s.user != nil {
		password, _ := s.user.Password()
		request.SetBasicAuth(s.user.Username(), password)
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponse+1))
	switch {
	case err != nil:
		return fmt.Errorf("reading %s: %w", request.URL, err)
	case response.StatusCode != http.StatusOK:
		return refusal(request.URL, response.StatusCode, body)
	case len(body) > maxResponse:
		return errTooLarge
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("%s did not answer as a schema registry does: %w", request.URL, err)
	}
	return nil
}

// refusal tells a registry's own "not found" from that of a proxy or a wrong path.
func refusal(u *url.URL, status int, body []byte) error {
	const noSubject, noVersion, noSchema = 40401, 40402, 40403
	var answer struct {
		Code    int `json:"error_code"`
		Message string
	}
	_ = json.Unmarshal(body, &answer) // a proxy's answer is not JSON
	if answer.Code == noSubject || answer.Code == noVersion || answer.Code == noSchema {
		return ErrNotFound
	}
	return fmt.Errorf("%s answered %d %.200q", u, status, cmp.Or(answer.Message, http.StatusText(status)))
}
