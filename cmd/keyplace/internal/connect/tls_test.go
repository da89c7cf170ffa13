package connect

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type identity struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate
}

// issue returns an identity that the issuer signed, or that signed itself if there is none.
// It is valid for 127.0.0.1 unless it is called "elsewhere".
func issue(name string, issuer *identity) *identity {
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: name},
		NotAfter: time.Now().Add(time.Hour),
		IsCA:     true, BasicConstraintsValid: true,
	}
	if name != "elsewhere" {
		template.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
	}
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	if issuer == nil {
		issuer = &identity{key, template}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key))
	return &identity{key, must(x509.ParseCertificate(der))}
}

func toPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func (i *identity) certificatePEM() string { return toPEM("CERTIFICATE", i.certificate.Raw) }
func (i *identity) keyDER() []byte         { return must(x509.MarshalPKCS8PrivateKey(i.key)) }
func (i *identity) keyPEM() string         { return toPEM("PRIVATE KEY", i.keyDER()) }

func (i *identity) serverConfig() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{{PrivateKey: i.key, Certificate: [][]byte{i.certificate.Raw}}}}
}

// The client's certificate is two steps from the root, so it has to send its chain.
var (
	root         = issue("root", nil)
	intermediate = issue("intermediate", root)
	user         = issue("user", intermediate)
	server       = issue("server", root)
	stranger     = issue("stranger", nil)
)

func mutualTLS() *tls.Config {
	config := server.serverConfig()
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	config.ClientCAs.AddCert(root.certificate)
	return config
}

func tlsBroker(t *testing.T, config *tls.Config) (address string) {
	return startBroker(t, kfake.TLS(config)).ListenAddrs()[0]
}

func tryTLS(t *testing.T, broker, text string) error {
	return try(t, Options{Brokers: broker, File: lines(t, "security.protocol=SSL|"+text)})
}

func certificates(identities ...*identity) (all []*x509.Certificate) {
	for _, i := range identities {
		all = append(all, i.certificate)
	}
	return all
}

// jks returns a store with a key, under the password hunter3, for the first of each chain.
func jks(password string, trusted []*identity, chains ...[]*identity) []byte {
	store := keystore.New()
	for _, i := range trusted {
		entry := keystore.TrustedCertificateEntry{Certificate: keystore.Certificate{Type: "X509", Content: i.certificate.Raw}}
		must(0, store.SetTrustedCertificateEntry(i.certificate.Subject.CommonName, entry))
	}
	for _, chain := range chains {
		entry := keystore.PrivateKeyEntry{PrivateKey: chain[0].keyDER()}
		for _, i := range chain {
			entry.CertificateChain = append(entry.CertificateChain, keystore.Certificate{Type: "X509", Content: i.certificate.Raw})
		}
		must(0, store.SetPrivateKeyEntry(chain[0].certificate.Subject.CommonName, entry, []byte("hunter3")))
	}
	var data bytes.Buffer
	must(0, store.Store(&data, []byte(password)))
	return data.Bytes()
}

// tripleDESKey returns the user's key under PBE-SHA1-3DES, cut out of a PKCS12 store.
func tripleDESKey(password string) []byte {
	store := must(pkcs12.LegacyDES.Encode(user.key, user.certificate, nil, password))
	shroudedKeyBag := must(asn1.Marshal(asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 2}))
	_, rest, _ := bytes.Cut(store, shroudedKeyBag)
	var bag asn1.RawValue
	must(asn1.Unmarshal(rest, &bag))
	return bag.Bytes
}

func TestTrustStores(t *testing.T) {
	broker := tlsBroker(t, server.serverConfig())
	directory := func(files map[string]string) string {
		dir := t.TempDir()
		must(0, os.Mkdir(filepath.Join(dir, "..data"), 0o700))
		for name, content := range files {
			save(t, filepath.Join(dir, name), content)
		}
		return dir
	}
	var (
		rootPEM, strangerPEM = root.certificatePEM(), stranger.certificatePEM()
		oddPEM               = toPEM("CERTIFICATE", []byte("odd"))

		kcat     = func(content string) string { return "ssl.ca.location=" + file(t, content) }
		java     = func(content []byte) string { return "ssl.truststore.location=" + file(t, content) }
		p12      = java(must(pkcs12.Modern.EncodeTrustStore(certificates(stranger, root), "hunter2")))
		plainJKS = java(jks("hunter2", []*identity{stranger, root}))
	)
	const password = "|ssl.truststore.password=hunter2"
	for what, c := range map[string]struct{ settings, wantError string }{
		"PEM":                  {kcat(strangerPEM + rootPEM), ""},
		"PEM from Windows":     {kcat("\ufeff" + strings.ReplaceAll(rootPEM, "\n", "\r\n")), ""},
		"PEM with an odd one":  {kcat(oddPEM + rootPEM), ""},
		"PEM, continued":       {"ssl.truststore.certificates=" + strings.ReplaceAll(rootPEM, "\n", " \\|  "), ""},
		"PEM with \\n":         {"ssl.ca.pem=" + strings.ReplaceAll(rootPEM, "\n", `\n`), ""},
		"PEM, only an odd one": {kcat(oddPEM), "malformed certificate"},
		"PEM, only a key":      {kcat(root.keyPEM()), "holds no certificate"},
		"another authority":    {kcat(strangerPEM), "unknown authority"},
		"the system's":         {"ssl.ca.location=probe", "unknown authority"},

		"a directory":        {"ssl.ca.location=" + directory(map[string]string{"a.pem": strangerPEM, "b.crt": rootPEM, "README": "text"}), ""},
		"hashed names":       {"ssl.ca.location=" + directory(map[string]string{"0123abcd.0": rootPEM}), ""},
		"only hashed names":  {"ssl.ca.location=" + directory(map[string]string{"0123abcd.0": strangerPEM, "retired.pem": rootPEM}), "unknown authority"},
		"an empty directory": {"ssl.ca.location=" + directory(nil), "has no PEM file"},

		"PKCS12":                 {p12 + password + "  ", ""},
		"PKCS12, wrong password": {p12 + password + "2", "password incorrect"},
		"PKCS12 like cacerts":    {java(must(pkcs12.Passwordless.EncodeTrustStore(certificates(root), ""))) + password, ""},
		"PKCS12 with a key":      {java(must(pkcs12.Modern.Encode(user.key, user.certificate, certificates(root), "hunter2"))) + password, ""},

		"JKS":                 {plainJKS + password, ""},
		"JKS, no password":    {plainJKS, ""},
		"JKS, wrong password": {plainJKS + password + "2", "wrong password"},
		"JKS, Latin-1":        {java(jks("hunter2\xe9", []*identity{root})) + password + "é", ""},
		"JKS, a key's own":    {java(jks("hunter2", nil, []*identity{root})) + password, ""},
		"JKS, a key's issuer": {java(jks("hunter2", nil, []*identity{intermediate, root})) + password, "unknown authority"},
		"JCEKS":               {java([]byte("\xce\xce\xce\xce\x00\x00\x00\x02")), "JCEKS"},
	} {
		expect(t, what, tryTLS(t, broker, c.settings), c.wantError)
	}

	later := Options{Brokers: broker, File: lines(t, java([]byte(strangerPEM))), Settings: []string{"security.protocol=SSL", kcat(rootPEM)}}
	expect(t, "kcat's name over Java's", try(t, later), "")
}

func TestKeyStores(t *testing.T) {
	broker := tlsBroker(t, mutualTLS())
	//nolint:staticcheck // deprecated, and in use
	oldStyle := must(x509.EncryptPEMBlock(rand.Reader, "EC PRIVATE KEY", must(x509.MarshalECPrivateKey(user.key)), []byte("hunter3"), x509.PEMCipher3DES))
	var (
		chain   = user.certificatePEM() + intermediate.certificatePEM()
		oneLine = strings.NewReplacer("\n", " ").Replace

		kcat = func(key string) string {
			return "ssl.key.location=" + file(t, key) + "|ssl.certificate.location=" + file(t, chain)
		}
		java      = func(content []byte) string { return "ssl.keystore.location=" + file(t, content) }
		pbes2     = kcat(toPEM("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(user.key, []byte("hunter3"), nil))))
		tripleDES = kcat(toPEM("ENCRYPTED PRIVATE KEY", tripleDESKey("hunter3")))
		p12       = java(must(pkcs12.Modern.Encode(user.key, user.certificate, certificates(intermediate), "hunter2")))
		twoKeys   = java(jks("hunter2", nil, []*identity{stranger}, []*identity{user, intermediate}))
	)
	const password, keyPassword = "|ssl.keystore.password=hunter2", "|ssl.key.password=hunter3"
	for what, c := range map[string]struct{ settings, wantError string }{
		"none":               {"", "connecting to"}, // an alert or a reset, whichever comes first
		"PEM":                {kcat(user.keyPEM()), ""},
		"PEM in one file":    {java([]byte(chain + user.keyPEM())), ""},
		"PEM inline":         {"ssl.keystore.key=" + oneLine(user.keyPEM()) + "|ssl.keystore.certificate.chain=" + oneLine(chain), ""},
		"PEM, another's key": {kcat(stranger.keyPEM()), "no certificate matches"},
		"PEM, no key":        {"ssl.certificate.location=" + file(t, chain), "no private key"},

		"the chain in the trust store": {java([]byte(user.certificatePEM()+user.keyPEM())) + "|ssl.ca.location=" + file(t, root.certificatePEM()+intermediate.certificatePEM()), ""},

		"PBES2":                     {pbes2 + keyPassword, ""},
		"PBES2, no password":        {pbes2, "ssl.key.password: it is not set"},
		"PBES2, wrong password":     {pbes2 + keyPassword + "3", "ssl.key.password"},
		"3DES":                      {tripleDES + keyPassword, ""},
		"3DES, wrong password":      {tripleDES + keyPassword + "3", "incorrect password"},
		"old style":                 {kcat(string(pem.EncodeToMemory(oldStyle))) + keyPassword, ""},
		"old style, wrong password": {kcat(string(pem.EncodeToMemory(oldStyle))) + keyPassword + "3", "ssl.key.password"},

		"PKCS12":                 {p12 + password, ""},
		"PKCS12 beside PEM":      {p12 + password + "|" + kcat(user.keyPEM()), ""},
		"PKCS12, out of order":   {java(must(pkcs12.Modern.Encode(user.key, root.certificate, certificates(stranger, intermediate, user), "hunter2"))) + password, ""},
		"PKCS12, wrong password": {p12 + password + "2", "password incorrect"},

		"JKS, the key that the broker asks for": {twoKeys + password + keyPassword, ""},
		"JKS, wrong key password":               {twoKeys + password, "ssl.key.password"},
		"JKS, wrong password":                   {twoKeys + keyPassword, "wrong password"},
	} {
		expect(t, what, tryTLS(t, broker, "ssl.ca.location="+file(t, root.certificatePEM())+"|"+c.settings), c.wantError)
	}
}

func TestHostNamesAndVerification(t *testing.T) {
	broker := tlsBroker(t, issue("elsewhere", root).serverConfig())
	trust, distrust := "ssl.ca.location="+file(t, root.certificatePEM()), "ssl.ca.location="+file(t, stranger.certificatePEM())
	const algorithm = "|ssl.endpoint.identification.algorithm="
	for text, wantError := range map[string]string{
		trust:                         "an empty ssl.endpoint.identification.algorithm",
		trust + algorithm + "HTTPS":   "127.0.0.1",
		trust + algorithm:             "",
		trust + algorithm + "none":    "",
		distrust + algorithm + "none": "unknown authority",

		distrust + "|enable.ssl.certificate.verification=false": "",
		distrust + "|enable.ssl.certificate.verification=0":     "",
	} {
		expect(t, text, tryTLS(t, broker, text), wantError)
	}
}

func TestWhatGoWillNotDoIsNamed(t *testing.T) {
	reissued := func(change func(*x509.Certificate)) *tls.Config {
		template := *server.certificate
		change(&template)
		der := must(x509.CreateCertificate(rand.Reader, &template, root.certificate, server.key.Public(), root.key))
		return (&identity{server.key, must(x509.ParseCertificate(der))}).serverConfig()
	}
	oldVersion, oldSuite := server.serverConfig(), server.serverConfig()
	oldVersion.MinVersion, oldVersion.MaxVersion = tls.VersionTLS11, tls.VersionTLS11
	oldSuite.MaxVersion, oldSuite.CipherSuites = tls.VersionTLS12, []uint16{tls.TLS_ECDHE_ECDSA_WITH_RC4_128_SHA}
	for want, config := range map[string]*tls.Config{
		"protocol version not supported":     oldVersion,
		"cipher suites that Go deems unsafe": oldSuite,

		"insecure algorithm ECDSA-SHA1": reissued(func(c *x509.Certificate) {
			c.SignatureAlgorithm, c.IPAddresses, c.DNSNames = x509.ECDSAWithSHA1, nil, []string{"localhost"}
		}),
		"legacy Common Name": reissued(func(c *x509.Certificate) {
			c.RawSubject, c.Subject.CommonName, c.IPAddresses = nil, "localhost", nil
		}),
	} {
		broker := strings.Replace(tlsBroker(t, config), "127.0.0.1", "localhost", 1)
		expect(t, want, tryTLS(t, broker, "ssl.ca.location="+file(t, root.certificatePEM())), want)
	}
}

func TestVersionsAndCipherSuites(t *testing.T) {
	const suite, otherSuite = "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"
	older, newer := server.serverConfig(), server.serverConfig()
	older.MaxVersion, older.CipherSuites = tls.VersionTLS12, []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384}
	newer.MinVersion = tls.VersionTLS13
	tls12, tls13, both := tlsBroker(t, older), tlsBroker(t, newer), tlsBroker(t, server.serverConfig())
	for _, c := range []struct{ broker, setting, wantError string }{
		{tls12, "ssl.enabled.protocols=TLSv1.2, TLSv1.1,TLSv1", ""},
		{tls12, "ssl.enabled.protocols=TLSv1.3,TLSv1.1", "protocol version"},
		{tls13, "ssl.enabled.protocols=TLSv1.2", "protocol version"},
		{both, "ssl.enabled.protocols=TLSv1.1", "older ones are not safe"},
		{both, "ssl.cipher.suites=TLS_RSA_WITH_RC4_128_SHA," + suite, ""},
		{tls12, "ssl.cipher.suites=" + otherSuite, "handshake failure"},
		{tls13, "ssl.cipher.suites=TLS_AES_256_GCM_SHA384", "Go cannot leave out"},
		{both, "ssl.cipher.suites=TLS_RSA_WITH_RC4_128_SHA", "no suite that Go deems safe"},
	} {
		expect(t, c.setting, tryTLS(t, c.broker, "ssl.ca.location="+file(t, root.certificatePEM())+"|"+c.setting), c.wantError)
	}
}
