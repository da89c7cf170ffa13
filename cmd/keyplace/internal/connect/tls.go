package connect

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var tlsSettings = []string{
	"ssl.truststore.location", "ssl.truststore.password", "ssl.truststore.type", "ssl.truststore.certificates",
	"ssl.keystore.location", "ssl.keystore.password", "ssl.keystore.type", "ssl.keystore.key", "ssl.keystore.certificate.chain",
	"ssl.ca.location", "ssl.ca.pem", "ssl.certificate.location", "ssl.certificate.pem", "ssl.key.location", "ssl.key.pem", "ssl.key.password",
	"ssl.endpoint.identification.algorithm", "enable.ssl.certificate.verification", "ssl.enabled.protocols", "ssl.cipher.suites",
}

func (s settings) tls() (*tls.Config, error) {
	trusted, err := s.trustedCertificates()
	if err != nil {
		return nil, fmt.Errorf("the trust store: %w", err)
	}
	config := &tls.Config{RootCAs: pool(trusted)}
	config.Certificates, err = s.clientCertificates(trusted)
	if err != nil {
		return nil, fmt.Errorf("the key store: %w", err)
	}
	if err := s.limitProtocols(config); err != nil {
		return nil, err
	}

	verifyChain, err := s.boolean("enable.ssl.certificate.verification", true)
	if err != nil {
		return nil, err
	}
	config.InsecureSkipVerify = !verifyChain || !s.verifiesHostName()
	suites := s.list("ssl.cipher.suites")
	config.VerifyConnection = func(state tls.ConnectionState) error {
		// Go offers all of TLS 1.3's suites, whatever it is told.
		if suite := tls.CipherSuiteName(state.CipherSuite); len(suites) > 0 && !slices.Contains(suites, suite) {
			return fmt.Errorf("the server chose %s, which ssl.cipher.suites lacks and Go cannot leave out", suite)
		}
		if verifyChain && config.InsecureSkipVerify {
			_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: config.RootCAs, Intermediates: pool(state.PeerCertificates[1:])})
			return err
		}
		return nil
	}
	return config, nil
}

func (s settings) verifiesHostName() bool {
	algorithm, set := s["ssl.endpoint.identification.algorithm"]
	algorithm = strings.ToLower(strings.TrimSpace(algorithm))
	return !set || algorithm != "" && algorithm != "none"
}

// limitProtocols keeps to the versions and cipher suites that the settings enable and Go deems safe.
func (s settings) limitProtocols(config *tls.Config) error {
	versions := []uint16{tls.VersionTLS12, tls.VersionTLS13}
	if enabled := s.list("ssl.enabled.protocols"); len(enabled) > 0 {
		javaNames := map[uint16]string{tls.VersionTLS12: "TLSv1.2", tls.VersionTLS13: "TLSv1.3"}
		versions = slices.DeleteFunc(versions, func(v uint16) bool { return !slices.Contains(enabled, javaNames[v]) })
	}
	if len(versions) == 0 {
		return errors.New("ssl.enabled.protocols must include TLSv1.2 or TLSv1.3: older ones are not safe")
	}
	if enabled := s.list("ssl.cipher.suites"); len(enabled) > 0 {
		var possible []uint16
		for _, suite := range tls.CipherSuites() {
			if slices.Contains(enabled, suite.Name) {
				config.CipherSuites = append(config.CipherSuites, suite.ID)
				possible = append(possible, suite.SupportedVersions...)
			}
		}
		versions = slices.DeleteFunc(versions, func(v uint16) bool { return !slices.Contains(possible, v) })
	}
	if len(versions) == 0 {
		return errors.New("ssl.cipher.suites has no suite that Go deems safe: give Java's names, such as TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384")
	}
	config.MinVersion, config.MaxVersion = slices.Min(versions), slices.Max(versions)
	return nil
}

// pool returns nil for no certificates. As roots, that means the system's.
func pool(certificates []*x509.Certificate) *x509.CertPool {
	if len(certificates) == 0 {
		return nil
	}
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

func isWrongHostName(err error) bool {
	_, ok := errors.AsType[x509.HostnameError](err)
	return ok
}
