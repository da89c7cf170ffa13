// Package connect reaches brokers and a Schema Registry with the settings that
// users already have for Java's client or for kcat.
package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// timeout is how long a server has to answer.
const timeout = 10 * time.Second

// Open returns a client that has reached a broker and logged in.
func (o Options) Open(ctx context.Context) (*kgo.Client, error) {
	client, err := o.open(ctx, timeout)
	if err != nil && o.Target {
		return nil, fmt.Errorf("the target cluster: %w", err)
	}
	return client, err
}

func (o Options) open(ctx context.Context, timeout time.Duration) (*kgo.Client, error) {
	s, err := o.brokerSettings()
	if err != nil {
		return nil, err
	}
	if len(s.list("bootstrap.servers")) == 0 {
		return nil, fmt.Errorf("no broker: give %s HOST:PORT", o.FlagNames.Brokers)
	}
	options, err := s.clientOptions(ctx)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, err
	}
	if err := ping(ctx, client, timeout); err != nil {
		client.Close()
		return nil, fmt.Errorf("connecting to %s: %w", s.get("bootstrap.servers"), s.explain(err))
	}
	return client, nil
}

func (s settings) clientOptions(ctx context.Context) ([]kgo.Opt, error) {
	brokers, err := s.brokers()
	if err != nil {
		return nil, err
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(brokers...),
		kgo.ClientID(cmp.Or(s.get("client.id"), "keyplace")),
		kgo.DialTimeout(timeout / 2),
		kgo.RetryTimeout(timeout / 2),
		kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.DisableClientMetrics(),
	}
	useTLS, useSASL, err := s.protocol()
	if err != nil {
		return nil, err
	}
	if useSASL {
		mechanism, err := s.sasl(ctx)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	if useTLS {
		config, err := s.tls()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	return options, s.refuseUnknown()
}

func (s settings) brokers() ([]string, error) {
	brokers := s.list("bootstrap.servers")
	if strings.Contains(s["bootstrap.servers"], "@") {
		return nil, errors.New("a broker's address takes no user or password: set sasl.username and sasl.password")
	}
	for i, broker := range brokers {
		protocol, address, found := strings.Cut(broker, "://")
		if !found {
			continue
		}
		// Both clients go by security.protocol, whatever the address says.
		if s.get("security.protocol") == "" && !strings.EqualFold(protocol, "PLAINTEXT") {
			return nil, fmt.Errorf("%s names a protocol: set security.protocol to it", broker)
		}
		brokers[i] = address
	}
	return brokers, nil
}

// protocol says whether to use TLS and SASL. It never picks less than the
// other settings ask for.
func (s settings) protocol() (useTLS, useSASL bool, err error) {
	switch protocol := strings.ToUpper(s.get("security.protocol")); protocol {
	case "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL":
		return strings.HasSuffix(protocol, "SSL"), strings.HasPrefix(protocol, "SASL"), nil
	case "":
		for _, name := range s.names() {
			if security.MatchString(name) {
				return false, false, fmt.Errorf("%s is set, but security.protocol is not: set it to SSL, SASL_SSL or SASL_PLAINTEXT", name)
			}
		}
		return false, false, nil
	default:
		return false, false, errors.New("security.protocol must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
	}
}

// ping waits in a goroutine, because a handshake that hangs ignores the context.
func ping(ctx context.Context, client *kgo.Client, timeout time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %v", timeout))
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- client.Ping(ctx) }()
	select {
	case err := <-result:
		return cmp.Or(context.Cause(ctx), err)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// explain adds the likely cause to an error of the first connection.
func (s settings) explain(err error) error {
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return fmt.Errorf("the broker refused the credentials: %w", err)
	case errors.Is(err, io.EOF):
		protocol := cmp.Or(strings.ToUpper(s.get("security.protocol")), "PLAINTEXT")
		return fmt.Errorf("%w: the broker hung up; check the credentials, and that it speaks %s", err, protocol)
	case strings.Contains(err.Error(), "tls: handshake failure"): // the alert's type is not exported
		return fmt.Errorf("%w: the broker may want a client certificate, or have only cipher suites that Go deems unsafe", err)
	case isWrongHostName(err):
		return fmt.Errorf("%w; an empty ssl.endpoint.identification.algorithm checks all but the name", err)
	}
	return err
}
