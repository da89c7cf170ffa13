package engines

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

// A settingsFile has | between its lines, and DIR for the test's directory.
// Every secret in it has "hunter" in it, and no output may.
type settingsFile struct {
	text      string
	takenBy   string // the real clients that connect with it: java, kcat, both or ""
	wantError string // from keyplace
}

// checkSettingsFiles gives each file to keyplace, and to the clients that are said to take it.
// The cluster must have a topic t of 3 partitions that kcat wrote.
func checkSettingsFiles(t *testing.T, dir string, files []settingsFile) {
	t.Helper()
	var forJava []string
	for _, f := range files {
		path := saved(t, "client.properties", []byte(strings.NewReplacer("|", "\n", "DIR", dir).Replace(f.text)))
		status, want := 2, f.wantError
		if f.wantError == "" {
			status, want = 0, "librdkafka@3"
		}
		audit := exec.Command(harness.Binary(t), "audit", "-t", "t", "-F", path)
		output, _ := audit.CombinedOutput()
		if audit.ProcessState.ExitCode() != status || !strings.Contains(string(output), want) || strings.Contains(string(output), "hunter") {
			t.Errorf("%s\nkeyplace gave %s\nwant %q", f.text, output, want)
		}
		if f.takenBy == "kcat" || f.takenBy == "both" {
			if output, err := exec.Command("kcat", "-L", "-m", "20", "-F", path).CombinedOutput(); err != nil {
				t.Errorf("%s\nkcat gave %s", f.text, output)
			}
		}
		if f.takenBy == "java" || f.takenBy == "both" {
			forJava = append(forJava, path)
		}
	}
	if len(forJava) == 0 {
		return
	}
	output := harness.KafkaTool(t, filepath.Join(harness.Root, "compat_test/reference/ClientSettings.java"), forJava...)
	answers := strings.Split(string(output), "\n")
	for i, path := range forJava {
		if answers[i] != "ok" {
			t.Errorf("%s\nJava gave %s", readFile(t, path), answers[i])
		}
	}
}

func readFile(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	kafkatest.Check(t, err)
	return string(data)
}

// runIn runs each line as a command, with no shell.
func runIn(t *testing.T, dir string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		words := strings.Fields(line)
		command := exec.Command(words[0], words[1:]...)
		command.Dir = dir
		harness.Run(t, 0, command)
	}
}

// makeStores has keytool and openssl write one identity in every format. It is
// both the broker's and the client's. Its authority has a negative serial number.
func makeStores(t *testing.T) (dir string) {
	harness.Require(t, "openssl", "OpenSSL")
	dir = t.TempDir()
	kafkatest.Check(t, os.Mkdir(filepath.Join(dir, "authorities"), 0o700))
	const newKey = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
	runIn(t, dir,
		newKey+"-subj /CN=authority -set_serial -5 -keyout ca.key -out ca.pem",
		newKey+"-subj /CN=stranger -keyout stranger.key -out stranger.pem",
		newKey+"-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem",
		"openssl x509 -in ca.pem -out authorities/ca.pem",
		"openssl rehash authorities",
		"openssl pkcs8 -topk8 -in key.pem -passout pass:hunter3 -out pbes2.pem",
		"openssl pkcs8 -topk8 -v1 PBE-SHA1-3DES -in key.pem -passout pass:hunter3 -out 3des.pem",
		"openssl ec -des3 -in key.pem -passout pass:hunter3 -out old.pem",
		"openssl pkcs12 -export -name k -inkey key.pem -in cert.pem -certfile ca.pem -passout pass:hunter2 -out key.p12",
		"keytool -importcert -noprompt -file ca.pem -keystore trust.p12 -storepass hunter2",
		"keytool -importcert -noprompt -file ca.pem -keystore trust.jks -storetype JKS -storepass hunter2",
		"keytool -importcert -noprompt -file ca.pem -keystore both.p12 -storepass hunter2",
		"keytool -importkeystore -srckeystore key.p12 -srcstorepass hunter2 -destkeystore both.p12 -deststorepass hunter2",
		"keytool -importkeystore -srckeystore key.p12 -srcstorepass hunter2 -srcalias k -destkeystore key.jks -deststoretype JKS -deststorepass hunter2é -destkeypass hunter3",
	)
	return dir
}

// signedToken returns a JWT, and the key set that verifies it.
func signedToken(t *testing.T) (token, keys string) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	kafkatest.Check(t, err)
	encode, now := base64.RawURLEncoding.EncodeToString, time.Now().Unix()
	token = encode([]byte(`{"alg":"RS256","kid":"k"}`)) + "." +
		encode(fmt.Appendf(nil, `{"sub":"ann","aud":"kafka","iss":"test","iat":%d,"exp":%d}`, now, now+3600))
	digest := sha256.Sum256([]byte(token))
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
	kafkatest.Check(t, err)
	return token + "." + encode(signature), fmt.Sprintf(`{"keys":[{"kty":"RSA","kid":"k","e":"AQAB","n":%q}]}`, encode(key.N.Bytes()))
}

const loginModules = "org.apache.kafka.common.security."

// addListeners adds listeners given as PROTOCOL://HOST:PORT, each named after its protocol.
func addListeners(settings map[string]string, listeners ...string) {
	for _, listener := range listeners {
		protocol, _, _ := strings.Cut(listener, ":")
		settings["listeners"] += "," + listener
		settings["advertised.listeners"] += "," + listener
		settings["listener.security.protocol.map"] += "," + protocol + ":" + protocol
	}
}

func clusterWithTopic(t *testing.T, broker *harness.Broker) *kafkatest.Cluster {
	c := kafkatest.Connect(t, []string{broker.Address})
	c.Create("t", 3)
	kcatWriter("")(t, c, "t", byteKeys(100), 1)
	return c
}

func TestSecuredListeners(t *testing.T) {
	t.Setenv("LC_ALL", "C.UTF-8") // for keytool's arguments
	dir, mutual, sasl := makeStores(t), harness.FreeAddress(), harness.FreeAddress()
	token, keys := signedToken(t)
	keysURL := "file://" + saved(t, "keys.json", []byte(keys))
	t.Setenv("JAVA_TOOL_OPTIONS", "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls="+keysURL)
	broker := harness.OwnBroker(t, func(s map[string]string) {
		addListeners(s, "SSL://"+mutual, "SASL_SSL://"+sasl)
		s["ssl.keystore.location"], s["ssl.keystore.password"] = filepath.Join(dir, "key.p12"), "hunter2"
		s["ssl.truststore.location"], s["ssl.truststore.password"] = filepath.Join(dir, "trust.jks"), "hunter2"
		s["listener.name.ssl.ssl.client.auth"] = "required"
		s["sasl.enabled.mechanisms"] = "PLAIN,SCRAM-SHA-512,OAUTHBEARER"
		s["listener.name.sasl_ssl.plain.sasl.jaas.config"] = loginModules +
			`plain.PlainLoginModule required user_ann="hunter2" user_bob="hunter:=\\\\t" user_cy="hunter\\t\u00e9\ud83d\ude00//";`
		s["listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config"] = loginModules + "scram.ScramLoginModule required;"
		s["listener.name.sasl_ssl.oauthbearer.sasl.jaas.config"] = loginModules + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`
		s["listener.name.sasl_ssl.oauthbearer.sasl.server.callback.handler.class"] = loginModules + "oauthbearer.OAuthBearerValidatorCallbackHandler"
		s["sasl.oauthbearer.jwks.endpoint.url"] = keysURL
		s["sasl.oauthbearer.expected.audience"], s["sasl.oauthbearer.expected.issuer"] = "kafka", "test"
	})
	c := clusterWithTopic(t, broker)
	_, err := c.Admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: "ann", Mechanism: kadm.ScramSha512, Iterations: 4096, Password: "hunter2"}})
	kafkatest.Check(t, err)

	t.Run("TLS", func(t *testing.T) { checkSettingsFiles(t, dir, tlsFiles(t, dir, mutual)) })
	t.Run("SASL", func(t *testing.T) { checkSettingsFiles(t, dir, saslFiles(t, sasl, token)) })
}

func tlsFiles(t *testing.T, dir, address string) []settingsFile {
	inline := func(name string) string {
		return strings.ReplaceAll(strings.TrimSpace(readFile(t, filepath.Join(dir, name))), "\n", " \\|  ")
	}
	var (
		tls      = "security.protocol=SSL|bootstrap.servers=" + address
		kcat     = tls + "|ssl.certificate.location=DIR/cert.pem|ssl.key.location=DIR/key.pem|ssl.ca.location=DIR/"
		trustP12 = tls + "|ssl.truststore.password=hunter2|ssl.truststore.location=DIR/"
		keyP12   = "|ssl.keystore.password=hunter2|ssl.keystore.location=DIR/"
		keyJKS   = tls + "|ssl.truststore.location=DIR/trust.jks|ssl.keystore.location=DIR/key.jks|ssl.key.password=hunter3|ssl.keystore.password="
		byName   = "|bootstrap.servers=" + strings.Replace(address, "127.0.0.1", "localhost", 1)
	)
	return []settingsFile{
		{kcat + "ca.pem", "kcat", ""},
		{kcat + "authorities", "kcat", ""},
		{kcat + "ca.pem|ssl.key.location=DIR/pbes2.pem|ssl.key.password=hunter3 ", "kcat", ""},
		{kcat + "ca.pem|ssl.key.location=DIR/old.pem|ssl.key.password=hunter3", "kcat", ""},
		{kcat + "stranger.pem|enable.ssl.certificate.verification=0", "kcat", ""},
		{tls + "|ssl.ca.location=DIR/ca.pem" + keyP12 + "key.p12", "kcat", ""},
		{trustP12 + "trust.p12" + keyP12 + "key.p12", "java", ""},
		{trustP12 + "both.p12" + keyP12 + "both.p12", "java", ""},
		{strings.ReplaceAll(trustP12+"trust.p12"+keyP12+"key.p12|", "|", " \t\r|"), "java", ""},
		{trustP12 + "trust.p12" + keyP12 + "key.p12|ssl.cipher.suites=TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384|ssl.enabled.protocols=TLSv1.2", "java", ""},
		{keyJKS + "hunter2\xe9", "java", ""},
		{
			tls + "|ssl.truststore.type=PEM|ssl.truststore.certificates=" + inline("ca.pem") + "|ssl.keystore.type=PEM|ssl.keystore.certificate.chain=" + inline("cert.pem") +
				"|ssl.keystore.key=" + inline("3des.pem") + "|ssl.key.password=hunter3", "java", "",
		},
		{trustP12 + "trust.p12" + keyP12 + "key.p12" + byName + "|ssl.endpoint.identification.algorithm=", "java", ""},

		{tls + "|ssl.ca.location=DIR/ca.pem", "", "connecting to"}, // an alert or a reset, whichever comes first
		{kcat + "stranger.pem", "", "unknown authority"},
		{kcat + "stranger.pem|ssl.endpoint.identification.algorithm=", "", "unknown authority"},
		{kcat + "ca.pem" + byName, "", "localhost"},
		{keyJKS + "hunter4", "", "wrong password"},
	}
}

func saslFiles(t *testing.T, address, token string) []settingsFile {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); secret != "hunter+/2" {
			http.Error(w, "not "+secret+r.FormValue("client_secret"), http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":%q}`, token)
	}))
	t.Cleanup(issuer.Close)
	t.Setenv("SECRET", "hunter2")
	secrets, secret := saved(t, "secrets", []byte("key = hunter2")), saved(t, "key", []byte("hunter2"))

	var (
		login = "security.protocol=SASL_SSL|bootstrap.servers=" + address
		kcat  = login + "|ssl.ca.location=DIR/ca.pem|sasl.mechanism=PLAIN"
		java  = login + "|ssl.truststore.location=DIR/trust.jks|sasl.mechanism="
		plain = java + "PLAIN|sasl.jaas.config=" + loginModules + "plain.PlainLoginModule required "
		scram = java + "SCRAM-SHA-512|sasl.jaas.config=" + loginModules + "scram.ScramLoginModule required "
		oauth = java + "OAUTHBEARER|sasl.login.callback.handler.class=" + loginModules + "oauthbearer.OAuthBearerLoginCallbackHandler|sasl.jaas.config=" +
			loginModules + "oauthbearer.OAuthBearerLoginModule required "
		endpoint = "|sasl.oauthbearer.token.endpoint.url="
		provider = "|config.providers=p|config.providers.p.class=org.apache.kafka.common.config.provider."
	)
	return []settingsFile{
		{kcat + "|  sasl.username=ann |sasl.password= hunter2 \t\r|", "kcat", ""},
		{kcat + `|sasl.username=bob|sasl.password=hunter\\:\=\t`, "kcat", ""},
		{kcat + "|sasl.jaas.config=" + loginModules + `plain.PlainLoginModule required username\="ann" password\="hunter2"`, "kcat", ""},
		{plain + "\\\r|  username='ann' \\\r|  password=hunter2;\r|", "java", ""},
		{plain + `username=ann password="hunter2" /* password="hunter4" */; // password="hunter5"`, "java", ""},
		{plain + `username=cy password="hunte\\162\\t` + "\xe9" + `\uD83D\uDE00//";`, "java", ""},
		{plain + `username=ann password="${p:SECRET}";` + provider + "EnvVarConfigProvider", "java", ""},
		{plain + `username=ann password="${p:` + secrets + `:key}";` + provider + "FileConfigProvider", "java", ""},
		{plain + `username=ann password="${p:` + filepath.Dir(secret) + `:key}";` + provider + "DirectoryConfigProvider", "java", ""},
		{scram + `username=ann password="hunter2";|sasl.enabled.mechanisms=PLAIN`, "java", ""},
		{oauth + `clientId="app" clientSecret="hunter+/2";` + endpoint + issuer.URL, "java", ""},
		{oauth + ";" + endpoint + issuer.URL + "|sasl.oauthbearer.client.credentials.client.id=app|sasl.oauthbearer.client.credentials.client.secret=hunter+/2", "java", ""},
		{oauth + ";" + endpoint + "file://" + saved(t, "token", []byte(token+"\n")), "java", ""},

		{kcat + "|sasl.username=ann|sasl.password=hunter4", "", "refused the credentials"},
		{scram + `username=ann password="hunter4";`, "", "refused the credentials"},
		{plain + `username=ann password="${p:NEVER_SET}";` + provider + "EnvVarConfigProvider", "", "NEVER_SET is not set"},
		{oauth + `clientId="app" clientSecret="hunter4";` + endpoint + issuer.URL, "", "401"},
	}
}
