package connect

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/kerberos"
)

// A kerberosMechanism logs in anew for each connection, so that a
// long migration outlives its tickets, and sees what kinit renews.
type kerberosMechanism struct {
	service      string
	login        func() (*client.Client, error)
	canonicalize bool
}

func (s settings) kerberos(jaas settings) (sasl.Mechanism, error) {
	conf, err := s.krb5Conf()
	if err != nil {
		return nil, kerberosError(err)
	}
	// One try comes first: a bad key offered for each broker in turn could lock the account.
	login := s.kerberosLogin(jaas, conf)
	user, err := login()
	if err != nil {
		return nil, kerberosError(err)
	}
	user.Destroy()
	return kerberosMechanism{
		service:      cmp.Or(s.get("sasl.kerberos.service.name"), jaas["serviceName"], "kafka"),
		login:        login,
		canonicalize: !conf.turnsOff("dns_canonicalize_hostname"),
	}, nil
}

// kerberosError speaks to those, too, who only forgot to name a mechanism.
func kerberosError(err error) error {
	return fmt.Errorf("logging in with Kerberos (GSSAPI, the default sasl.mechanism): %w", err)
}

func (kerberosMechanism) Name() string { return "GSSAPI" }

func (m kerberosMechanism) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, nil, err
	}
	user, err := m.login()
	if err != nil {
		return nil, nil, kerberosError(err)
	}
	defer user.Destroy() // the session keeps its own key

	mechanism := kerberos.Auth{Client: user, Service: m.service}.AsMechanism()
	session, message, err := mechanism.Authenticate(ctx, strings.ToLower(host))
	if err == nil {
		return session, message, nil
	}
	// The KDC knows a broker by its own name, and this may be an alias or an IP address.
	if strings.Contains(err.Error(), "KDC_ERR_S_PRINCIPAL_UNKNOWN") && (m.canonicalize || net.ParseIP(host) != nil) {
		for _, name := range canonicalNames(ctx, host) {
			if session, message, err := mechanism.Authenticate(ctx, name); err == nil {
				return session, message, nil
			}
		}
	}
	return nil, nil, fmt.Errorf("getting a Kerberos ticket for %s/%s: %w", m.service, host, err)
}

// canonicalNames returns the names that a host's addresses resolve back to.
func canonicalNames(ctx context.Context, host string) (names []string) {
	addresses, _ := net.DefaultResolver.LookupHost(ctx, host)
	for _, address := range addresses {
		found, _ := net.DefaultResolver.LookupAddr(ctx, address)
		for _, name := range found {
			names = append(names, strings.ToLower(strings.TrimSuffix(name, ".")))
		}
	}
	return names
}
