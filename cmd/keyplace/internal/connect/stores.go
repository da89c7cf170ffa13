package connect

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	javaOnlyStore = regexp.MustCompile(`(?i)PKCS11|BCFKS|Windows|Keychain`)
	hashedName    = regexp.MustCompile(`^[[:xdigit:]]{8}\.\d+$`) // as `openssl rehash` makes
)

// trustedCertificates returns none for the system's.
func (s settings) trustedCertificates() ([]*x509.Certificate, error) {
	if javaOnlyStore.MatchString(s["ssl.truststore.type"]) {
		return nil, errors.New("ssl.truststore.type must be PEM, PKCS12 or JKS")
	}
	name := s.first("ssl.truststore.certificates", "ssl.ca.pem", "ssl.truststore.location", "ssl.ca.location")
	if name == "" || s.get(name) == "probe" { // librdkafka's word for the system's
		return nil, nil
	}
	data, err := s.readStore(name)
	if err != nil {
		return nil, err
	}
	certificates, err := decodeTrustStore(data, s["ssl.truststore.password"])
	if err == nil && len(certificates) == 0 {
		return nil, errors.New("it holds no certificate")
	}
	return certificates, err
}

// clientCertificates returns each private key with its chain. The server picks among them by issuer.
func (s settings) clientCertificates(trusted []*x509.Certificate) ([]tls.Certificate, error) {
	if javaOnlyStore.MatchString(s["ssl.keystore.type"]) {
		return nil, errors.New("ssl.keystore.type must be PEM, PKCS12 or JKS")
	}
	keyName := s.first("ssl.keystore.key", "ssl.key.pem", "ssl.keystore.location", "ssl.key.location")
	chainName := s.first("ssl.keystore.certificate.chain", "ssl.certificate.pem", "ssl.certificate.location")
	if keyName == "" && chainName == "" {
		return nil, nil
	}
	data, err := s.readStore(cmp.Or(keyName, chainName))
	if err != nil {
		return nil, err
	}
	if chainName != "" && isPEM(data) {
		chain, err := s.readStore(chainName)
		if err != nil {
			return nil, err
		}
		data = slices.Concat(data, chain)
	}
	keys, certificates, err := decodeKeyStore(data, s["ssl.keystore.password"], cmp.Or(s["ssl.key.password"], s["ssl.keystore.password"]))
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		return nil, errors.New("it holds no private key")
	}
	var identities []tls.Certificate
	for _, key := range keys {
		chain := chainOf(key, slices.Concat(certificates, trusted))
		if len(chain) == 0 {
			return nil, errors.New("no certificate matches the private key")
		}
		identities = append(identities, tls.Certificate{PrivateKey: key, Certificate: chain})
	}
	return identities, nil
}

// chainOf returns the key's certificate and then its issuers. A store holds
// them in any order, and perhaps among others.
func chainOf(key crypto.PrivateKey, certificates []*x509.Certificate) (chain [][]byte) {
	signer, ok := key.(crypto.Signer)
	if !ok {
		return nil
	}
	public := signer.Public().(interface{ Equal(crypto.PublicKey) bool })
	i := slices.IndexFunc(certificates, func(c *x509.Certificate) bool { return public.Equal(c.PublicKey) })
	for i >= 0 {
		last := certificates[i]
		chain = append(chain, last.Raw)
		certificates = slices.DeleteFunc(certificates, last.Equal)
		i = slices.IndexFunc(certificates, func(c *x509.Certificate) bool { return issued(c, last) })
	}
	return chain
}

func issued(issuer, certificate *x509.Certificate) bool {
	return bytes.Equal(issuer.RawSubject, certificate.RawIssuer) &&
		issuer.CheckSignature(certificate.SignatureAlgorithm, certificate.RawTBSCertificate, certificate.Signature) == nil
}

// readStore returns what a setting holds, or the file or directory that it names.
func (s settings) readStore(name string) ([]byte, error) {
	if !strings.HasSuffix(name, ".location") {
		return []byte(strings.ReplaceAll(s[name], `\n`, "\n")), nil
	}
	if info, err := os.Stat(s.get(name)); err == nil && info.IsDir() {
		return readPEMDirectory(s.get(name))
	}
	data, err := os.ReadFile(s.get(name))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, withoutPath(err))
	}
	return data, nil
}

// readPEMDirectory joins the files that OpenSSL would look up by hash or, if there are none, all PEM files.
func readPEMDirectory(dir string) ([]byte, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var all, hashed []byte
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil || !isPEM(data) { // a directory, a stale link, or someone else's key
			continue
		}
		all = append(all, data...)
		if hashedName.MatchString(entry.Name()) {
			hashed = append(hashed, data...)
		}
	}
	switch {
	case hashed != nil:
		return hashed, nil
	case all != nil:
		return all, nil
	}
	return nil, fmt.Errorf("the directory %s has no PEM file that can be read", dir)
}
