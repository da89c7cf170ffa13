package connect

import (
	"bytes"
	"crypto"
	"crypto/cipher"
	"crypto/des"
	"crypto/sha1"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/youmark/pkcs8"
	"golang.org/x/text/encoding/unicode"
)

var pemBoundary = regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)

func isPEM(data []byte) bool { return pemBoundary.Match(data) }

// pemBlocks also reads PEM on one line, as a properties file leaves it.
func pemBlocks(data []byte) (blocks []*pem.Block) {
	rest := pemBoundary.ReplaceAll(data, []byte("\n$1\n"))
	for {
		var block *pem.Block
		block, rest = pem.Decode(rest)
		if block == nil {
			return blocks
		}
		blocks = append(blocks, block)
	}
}

func pemCertificates(data []byte) ([]*x509.Certificate, error) {
	var encoded [][]byte
	for _, block := range pemBlocks(data) {
		if block.Type == "CERTIFICATE" {
			encoded = append(encoded, block.Bytes)
		}
	}
	return parseCertificates(encoded)
}

func decodePEMKeyStore(data []byte, password string) ([]crypto.PrivateKey, []*x509.Certificate, error) {
	blocks := pemBlocks(data)
	i := slices.IndexFunc(blocks, func(block *pem.Block) bool { return strings.HasSuffix(block.Type, "PRIVATE KEY") })
	if i < 0 {
		return nil, nil, nil
	}
	key, err := decodePEMKey(blocks[i], password)
	if err != nil {
		return nil, nil, err
	}
	certificates, err := pemCertificates(data)
	return []crypto.PrivateKey{key}, certificates, err
}

//nolint:staticcheck // OpenSSL's old encryption is deprecated, but it is what `openssl genrsa -des3` wrote
func decodePEMKey(block *pem.Block, password string) (key crypto.PrivateKey, err error) {
	switch {
	case block.Type == "ENCRYPTED PRIVATE KEY":
		key, err = decryptPKCS8(block.Bytes, password)
	case x509.IsEncryptedPEMBlock(block):
		var der []byte
		der, err = x509.DecryptPEMBlock(block, []byte(password))
		if err == nil {
			key, err = parseKey(der)
		}
	default:
		return parseKey(block.Bytes)
	}
	if err != nil {
		return nil, fmt.Errorf("decrypting the key with ssl.key.password: %w", err)
	}
	return key, nil
}

func parseKey(der []byte) (crypto.PrivateKey, error) {
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, nil
	}
	return nil, errors.New("it is not an RSA, EC or Ed25519 key")
}

var oidSHA1And3DES = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 1, 3}

// decryptPKCS8 adds PBE-SHA1-3DES to the pkcs8 package's PBES2. Java's users
// have that one, because Kafka on Java 17 cannot read PBES2.
func decryptPKCS8(der []byte, password string) (crypto.PrivateKey, error) {
	if password == "" {
		return nil, errors.New("it is not set")
	}
	var info struct {
		Scheme struct {
			OID        asn1.ObjectIdentifier
			Parameters struct {
				Salt       []byte
				Iterations int
			}
		}
		Encrypted []byte
	}
	_, err := asn1.Unmarshal(der, &info)
	if err != nil || !info.Scheme.OID.Equal(oidSHA1And3DES) || len(info.Encrypted)%des.BlockSize != 0 {
		return pkcs8.ParsePKCS8PrivateKey(der, []byte(password))
	}
	const forKey, forIV = 1, 2
	salt, iterations := info.Scheme.Parameters.Salt, info.Scheme.Parameters.Iterations
	block, err := des.NewTripleDESCipher(pkcs12Derive(forKey, 24, password, salt, iterations))
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(info.Encrypted))
	cipher.NewCBCDecrypter(block, pkcs12Derive(forIV, des.BlockSize, password, salt, iterations)).CryptBlocks(plain, info.Encrypted)
	key, err := x509.ParsePKCS8PrivateKey(plain) // which ignores the padding
	if err != nil {
		return nil, errors.New("incorrect password")
	}
	return key, nil
}

// pkcs12Derive is the key derivation of RFC 7292, appendix B.2, with SHA-1.
func pkcs12Derive(purpose byte, size int, password string, salt []byte, iterations int) []byte {
	const v = sha1.BlockSize
	fillBlocks := func(data []byte) []byte { return bytes.Repeat(data, v)[:(len(data)+v-1)/v*v] }
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(password + "\x00"))
	input := slices.Concat(fillBlocks(salt), fillBlocks(utf16))

	var derived []byte
	for len(derived) < size {
		sum := sha1.Sum(slices.Concat(fillBlocks([]byte{purpose}), input))
		for range iterations - 1 {
			sum = sha1.Sum(sum[:])
		}
		derived = append(derived, sum[:]...)

		step := new(big.Int).SetBytes(fillBlocks(sum[:]))
		step.Add(step, big.NewInt(1))
		for block := range slices.Chunk(input, v) {
			next := new(big.Int).SetBytes(block)
			copy(block, next.Add(next, step).FillBytes(make([]byte, v+1))[1:]) // without the carry
		}
	}
	return derived[:size]
}
