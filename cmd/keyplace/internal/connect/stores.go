package connect

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

var (
	pemBoundary = regexp.MustCompile(`-----(BEGIN|END) [A-Z0-9 ]+-----`)
	jksMagic    = []byte{0xfe, 0xed, 0xfe, 0xed}
)

func readTrustStore(data []byte, password string) ([]*x509.Certificate, error) {
	var der []byte
	switch {
	case pemBoundary.Match(data):
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" {
				der = append(der, block.Bytes...)
			}
		}
	case bytes.HasPrefix(data, jksMagic):
		store := keystore.New()
		// Without a password, Java reads the certificates and skips the checksum.
		if err := store.Load(bytes.NewReader(data), []byte(password)); err != nil && password != "" {
			return nil, fmt.Errorf("wrong password, or a damaged file: %w", err)
		}
		for _, alias := range store.Aliases() {
			if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
				der = append(der, entry.Certificate.Content...)
			}
		}
	default:
		return pkcs12.DecodeTrustStore(data, password)
	}
	return x509.ParseCertificates(der)
}

func readKeyStore(data []byte, storePassword, keyPassword string) (*tls.Certificate, error) {
	switch {
	case pemBoundary.Match(data):
		return readPEMKey(data, keyPassword)
	case bytes.HasPrefix(data, jksMagic):
		return readJKSKey(data, storePassword, keyPassword)
	}
	key, leaf, issuers, err := pkcs12.DecodeChain(data, storePassword)
	if err != nil {
		return nil, err
	}
	identity := &tls.Certificate{PrivateKey: key, Certificate: [][]byte{leaf.Raw}}
	for _, issuer := range issuers {
		identity.Certificate = append(identity.Certificate, issuer.Raw)
	}
	return identity, nil
}

func readPEMKey(data []byte, password string) (*tls.Certificate, error) {
	key := data
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "ENCRYPTED PRIVATE KEY" {
			continue
		}
		decrypted, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(password))
		if err != nil {
			return nil, fmt.Errorf("decrypting the key with ssl.key.password: %w", err)
		}
		der, err := x509.MarshalPKCS8PrivateKey(decrypted)
		if err != nil {
			return nil, err
		}
		key = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
	}
	identity, err := tls.X509KeyPair(data, key)
	return &identity, err
}

func readJKSKey(data []byte, storePassword, keyPassword string) (*tls.Certificate, error) {
	store := keystore.New(keystore.WithOrderedAliases())
	if err := store.Load(bytes.NewReader(data), []byte(storePassword)); err != nil {
		return nil, fmt.Errorf("wrong password, or a damaged file: %w", err)
	}
	for _, alias := range store.Aliases() {
		if !store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, []byte(keyPassword))
		if err != nil {
			return nil, fmt.Errorf("decrypting the key with ssl.key.password: %w", err)
		}
		identity := &tls.Certificate{}
		for _, certificate := range entry.CertificateChain {
			identity.Certificate = append(identity.Certificate, certificate.Content)
		}
		identity.PrivateKey, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
		return identity, err
	}
	return nil, errors.New("it holds no private key")
}
