package connect

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"golang.org/x/text/encoding/charmap"
	"software.sslmate.com/src/go-pkcs12"
)

// A store's format goes by its content and not by its type setting, as it does in Java.
var (
	jksMagic   = []byte{0xfe, 0xed, 0xfe, 0xed}
	jceksMagic = []byte{0xce, 0xce, 0xce, 0xce}

	errJCEKS = errors.New("it is a JCEKS store: convert it with keytool -importkeystore -deststoretype PKCS12")
)

func decodeTrustStore(data []byte, password string) ([]*x509.Certificate, error) {
	switch {
	case isPEM(data):
		return pemCertificates(data)
	case bytes.HasPrefix(data, jksMagic):
		return decodeJKSTrustStore(data, password)
	case bytes.HasPrefix(data, jceksMagic):
		return nil, errJCEKS
	}
	certificates, err := pkcs12.DecodeTrustStore(data, password)
	if err == nil {
		return certificates, nil
	}
	// Java's own cacerts has no password, and opens with any.
	if certificates, err := pkcs12.DecodeTrustStore(data, ""); err == nil {
		return certificates, nil
	}
	// It may be the key store too.
	if _, certificates, err := decodePKCS12KeyStore(data, password); err == nil {
		return certificates, nil
	}
	return nil, err
}

func decodeKeyStore(data []byte, storePassword, keyPassword string) ([]crypto.PrivateKey, []*x509.Certificate, error) {
	switch {
	case isPEM(data):
		return decodePEMKeyStore(data, keyPassword)
	case bytes.HasPrefix(data, jksMagic):
		return decodeJKSKeyStore(data, storePassword, keyPassword)
	case bytes.HasPrefix(data, jceksMagic):
		return nil, nil, errJCEKS
	}
	return decodePKCS12KeyStore(data, storePassword)
}

func decodePKCS12KeyStore(data []byte, password string) ([]crypto.PrivateKey, []*x509.Certificate, error) {
	key, first, others, err := pkcs12.DecodeChain(data, password)
	if err != nil {
		return nil, nil, err
	}
	return []crypto.PrivateKey{key}, append([]*x509.Certificate{first}, others...), nil
}

// decodeJKSTrustStore returns what Java trusts: the trusted entries, and each private key's own certificate.
func decodeJKSTrustStore(data []byte, password string) ([]*x509.Certificate, error) {
	store, err := loadJKS(data, password)
	if err != nil && password != "" { // without a password, Java skips the checksum
		return nil, err
	}
	var encoded [][]byte
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			encoded = append(encoded, entry.Certificate.Content)
		}
		if chain, _ := store.GetPrivateKeyEntryCertificateChain(alias); len(chain) > 0 {
			encoded = append(encoded, chain[0].Content)
		}
	}
	return parseCertificates(encoded)
}

func decodeJKSKeyStore(data []byte, storePassword, keyPassword string) ([]crypto.PrivateKey, []*x509.Certificate, error) {
	store, err := loadJKS(data, storePassword)
	if err != nil {
		return nil, nil, err
	}
	password, err := jksPassword(keyPassword)
	if err != nil {
		return nil, nil, err
	}
	var (
		keys    []crypto.PrivateKey
		encoded [][]byte
	)
	for _, alias := range store.Aliases() {
		if !store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, password)
		if err != nil {
			return nil, nil, fmt.Errorf("decrypting the key with ssl.key.password: %w", err)
		}
		key, err := x509.ParsePKCS8PrivateKey(entry.PrivateKey)
		if err != nil {
			return nil, nil, fmt.Errorf("the key must be RSA, EC or Ed25519: %w", err)
		}
		keys = append(keys, key)
		for _, certificate := range entry.CertificateChain {
			encoded = append(encoded, certificate.Content)
		}
	}
	certificates, err := parseCertificates(encoded)
	return keys, certificates, err
}

// loadJKS returns the entries even if the password is wrong.
func loadJKS(data []byte, password string) (keystore.KeyStore, error) {
	store := keystore.New(keystore.WithOrderedAliases())
	encoded, err := jksPassword(password)
	if err != nil {
		return store, err
	}
	if err := store.Load(bytes.NewReader(data), encoded); err != nil {
		return store, fmt.Errorf("wrong password, or a damaged file: %w", err)
	}
	return store, nil
}

// jksPassword returns a byte for each character, which is how the keystore package takes them.
func jksPassword(password string) ([]byte, error) {
	encoded, err := charmap.ISO8859_1.NewEncoder().Bytes([]byte(password))
	if err != nil {
		return nil, errors.New("a JKS store's password must be within Latin-1: convert the store to PKCS12")
	}
	return encoded, nil
}

// parseCertificates skips those that Go rejects, unless that is all of them: a
// bundle of authorities may hold an odd one that no connection needs.
func parseCertificates(encoded [][]byte) (certificates []*x509.Certificate, err error) {
	for _, der := range encoded {
		certificate, parseErr := x509.ParseCertificate(der)
		if parseErr != nil {
			err = parseErr
			continue
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) == 0 {
		return nil, err
	}
	return certificates, nil
}
