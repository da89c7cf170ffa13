package connect

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
)

// A store's type is not read: Java, too, goes by the file's content.
var tlsSettings = []string{
	"ssl.truststore.location", "ssl.truststore.password", "ssl.truststore.type", "ssl.truststore.certificates",
	"ssl.keystore.location", "ssl.keystore.password", "ssl.keystore.type", "ssl.keystore.key", "ssl.keystore.certificate.chain",
	"ssl.ca.location", "ssl.ca.pem", "ssl.certificate.location", "ssl.certificate.pem", "ssl.key.location", "ssl.key.pem", "ssl.key.password",
	"ssl.endpoint.identification.algorithm", "enable.ssl.certificate.verification", "ssl.protocol", "ssl.enabled.protocols",
}

func (s settings) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if s.get("ssl.enabled.protocols") == "TLSv1.3" {
		config.MinVersion = tls.VersionTLS13
	}
	var err error
	if config.RootCAs, err = s.roots(); err != nil {
		return nil, fmt.Errorf("the trust store: %w", err)
	}
	identity, err := s.identity()
	if err != nil {
		return nil, fmt.Errorf("the key store: %w", err)
	}
	if identity != nil {
		config.Certificates = []tls.Certificate{*identity}
	}

	algorithm, set := s["ssl.endpoint.identification.algorithm"]
	algorithm = strings.ToLower(strings.TrimSpace(algorithm))
	switch {
	case strings.EqualFold(s.get("enable.ssl.certificate.verification"), "false"):
		config.InsecureSkipVerify = true
	case set && (algorithm == "" || algorithm == "none"):
		config.InsecureSkipVerify, config.VerifyConnection = true, verifyChainOnly(config.RootCAs)
	}
	return config, nil
}

// verifyChainOnly checks all but the host name.
func verifyChainOnly(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}

// roots returns nil for the system's.
func (s settings) roots() (*x509.CertPool, error) {
	path := cmp.Or(s.get("ssl.truststore.location"), s.get("ssl.ca.location"))
	if path == "probe" { // librdkafka's word for the system's
		path = ""
	}
	data, err := inlineOrFile(cmp.Or(s["ssl.truststore.certificates"], s["ssl.ca.pem"]), path)
	if data == nil || err != nil {
		return nil, err
	}
	certificates, err := readTrustStore(data, s["ssl.truststore.password"])
	if err == nil && len(certificates) == 0 {
		err = errors.New("it holds no certificate")
	}
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool, err
}

func (s settings) identity() (*tls.Certificate, error) {
	key, keyErr := inlineOrFile(cmp.Or(s["ssl.keystore.key"], s["ssl.key.pem"]), cmp.Or(s.get("ssl.keystore.location"), s.get("ssl.key.location")))
	chain, chainErr := inlineOrFile(cmp.Or(s["ssl.keystore.certificate.chain"], s["ssl.certificate.pem"]), s.get("ssl.certificate.location"))
	if err := errors.Join(keyErr, chainErr); err != nil || key == nil && chain == nil {
		return nil, err
	}
	if chain != nil {
		key = append(append(key, '\n'), chain...)
	}
	return readKeyStore(key, s["ssl.keystore.password"], cmp.Or(s["ssl.key.password"], s["ssl.keystore.password"]))
}

func inlineOrFile(inline, path string) ([]byte, error) {
	switch {
	case inline != "": // a properties file joins the lines of PEM with spaces
		return []byte(pemBoundary.ReplaceAllString(strings.ReplaceAll(inline, `\n`, "\n"), "\n$0\n")), nil
	case path != "":
		return os.ReadFile(path)
	}
	return nil, nil
}
