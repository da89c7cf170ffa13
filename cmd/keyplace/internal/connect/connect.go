// Package connect opens a franz-go client from the settings that users already
// have for Java's client or for kcat.
package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const patience = 10 * time.Second

// Options are the command's connection flags.
type Options struct {
	Brokers  string
	File     string   // Java's client.properties, or kcat's configuration
	Settings []string // name=value
}

// Open returns a client that has reached a broker and logged in.
func (o Options) Open(ctx context.Context) (*kgo.Client, error) {
	s, err := o.load()
	if err != nil {
		return nil, err
	}
	options, err := s.clientOptions()
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, err
	}
	if err := ping(ctx, client); err != nil {
		client.Close()
		if protocol := strings.ToUpper(s.get("security.protocol")); errors.Is(err, io.EOF) {
			err = fmt.Errorf("%w: the broker hung up; check the credentials, and that it speaks %s", err, cmp.Or(protocol, "PLAINTEXT"))
		}
		return nil, fmt.Errorf("connecting to %s: %w", s.get("bootstrap.servers"), err)
	}
	return client, nil
}

func (s settings) clientOptions() ([]kgo.Opt, error) {
	brokers := strings.Fields(strings.ReplaceAll(s["bootstrap.servers"], ",", " "))
	if len(brokers) == 0 {
		return nil, errors.New("no broker: give -b HOST:PORT")
	}
	for i, broker := range brokers {
		if strings.Contains(broker, "@") {
			return nil, errors.New("a broker's address takes no user or password: use -X sasl.username and sasl.password")
		}
		if _, address, ok := strings.Cut(broker, "://"); ok { // as both clients do, go by security.protocol
			if s.get("security.protocol") == "" && !strings.HasPrefix(strings.ToUpper(broker), "PLAINTEXT:") {
				return nil, fmt.Errorf("%s names a protocol: set it with -X security.protocol", broker)
			}
			brokers[i] = address
		}
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(brokers...),
		kgo.ClientID(cmp.Or(s.get("client.id"), "keyplace")),
		kgo.DialTimeout(patience / 2),
		kgo.RetryTimeout(patience / 2),
		kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.DisableClientMetrics(),
	}
	useTLS, useSASL, err := s.protocol()
	if err != nil {
		return nil, err
	}
	if useSASL {
		mechanism, err := s.sasl()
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

// ping waits in a goroutine, because a handshake that hangs ignores the context.
func ping(ctx context.Context, client *kgo.Client) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer in %v", patience))
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- client.Ping(ctx) }()
	select {
	case err := <-result:
		if errors.Is(err, kerr.SaslAuthenticationFailed) {
			return fmt.Errorf("the broker refused the credentials: %w", err)
		}
		return cmp.Or(context.Cause(ctx), err)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Flags returns the flags that reach the same cluster, with "..." for the
// values of -X that may be secrets.
func (o Options) Flags() (flags []string) {
	if o.Brokers != "" {
		flags = append(flags, "-b", o.Brokers)
	}
	if o.File != "" {
		flags = append(flags, "-F", o.File)
	}
	for _, setting := range o.Settings {
		name, _, _ := strings.Cut(setting, "=")
		if name = canonical(name); !public.MatchString(name) {
			setting = name + "=..."
		}
		flags = append(flags, "-X", setting)
	}
	return flags
}

var public = regexp.MustCompile(`^(bootstrap\.servers|security\.protocol|sasl\.mechanism|client\.id|ssl\.\w+\.(location|type))$`)
