package engines

import (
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

// makeStores has keytool and openssl write one identity in every format. It is
// both the broker's and the client's, and its own authority.
func makeStores(t *testing.T) (dir string) {
	harness.Require(t, "openssl", "OpenSSL")
	dir = t.TempDir()
	for _, line := range []string{
		"keytool -genkeypair -alias k -keyalg EC -dname CN=test -ext SAN=ip:127.0.0.1 -keystore key.p12 -storepass hunter2",
		"keytool -importkeystore -srckeystore key.p12 -srcstorepass hunter2 -srcalias k -destkeystore key.jks -deststoretype JKS -deststorepass hunter2 -destkeypass hunter3",
		"keytool -exportcert -rfc -alias k -keystore key.p12 -storepass hunter2 -file cert.pem",
		"keytool -importcert -noprompt -file cert.pem -keystore trust.p12 -storepass hunter2",
		"keytool -importcert -noprompt -file cert.pem -keystore trust.jks -storetype JKS -storepass hunter2",
		"openssl pkcs12 -in key.p12 -passin pass:hunter2 -passout pass:hunter3 -out both.pem",
		"openssl pkey -in both.pem -passin pass:hunter3 -out key.pem",
		"openssl req -x509 -new -key key.pem -subj /CN=stranger -out stranger.pem",
	} {
		words := strings.Fields(line)
		command := exec.Command(words[0], words[1:]...)
		command.Dir = dir
		harness.Run(t, 0, command)
	}
	return dir
}

func TestSecuredListeners(t *testing.T) {
	dir, mutual, sasl := makeStores(t), harness.FreeAddress(), harness.FreeAddress()
	const modules = "org.apache.kafka.common.security."
	broker := harness.OwnBroker(t, func(s map[string]string) {
		listeners := ",SSL://" + mutual + ",SASL_SSL://" + sasl
		s["listeners"] += listeners
		s["advertised.listeners"] += listeners
		s["listener.security.protocol.map"] += ",SSL:SSL,SASL_SSL:SASL_SSL"
		s["ssl.keystore.location"], s["ssl.keystore.password"] = filepath.Join(dir, "key.p12"), "hunter2"
		s["ssl.truststore.location"], s["ssl.truststore.password"] = filepath.Join(dir, "trust.jks"), "hunter2"
		s["listener.name.ssl.ssl.client.auth"] = "required"
		s["sasl.enabled.mechanisms"] = "PLAIN,SCRAM-SHA-512,OAUTHBEARER"
		s["listener.name.sasl_ssl.plain.sasl.jaas.config"] = modules + `plain.PlainLoginModule required user_ann="hunter2";`
		s["listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config"] = modules + "scram.ScramLoginModule required;"
		s["listener.name.sasl_ssl.oauthbearer.sasl.jaas.config"] = modules + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`
	})
	c := kafkatest.Connect(t, []string{broker.Address})
	_, err := c.Admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: "ann", Mechanism: kadm.ScramSha512, Iterations: 4096, Password: "hunter2"}})
	kafkatest.Check(t, err)
	c.Create("t", 3)
	kcatWriter("")(t, c, "t", byteKeys(100), 1)

	encode := func(part string) string { return base64.RawURLEncoding.EncodeToString([]byte(part)) + "." }
	token := encode(`{"alg":"none"}`) + encode(fmt.Sprintf(`{"sub":"ann","exp":%d}`, time.Now().Unix()+3600))
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); secret != "hunter2" {
			http.Error(w, "not "+secret+r.FormValue("client_secret"), http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":%q}`, token)
	}))
	defer issuer.Close()
	certificate, err := os.ReadFile(filepath.Join(dir, "cert.pem"))
	kafkatest.Check(t, err)

	var (
		tls      = "security.protocol=SSL|bootstrap.servers=" + mutual + "|"
		pemKey   = "|ssl.key.location=key.pem|ssl.certificate.location=cert.pem"
		byName   = tls + "bootstrap.servers=" + strings.Replace(mutual, "127.0.0.1", "localhost", 1) + pemKey
		login    = "security.protocol=SASL_SSL|ssl.truststore.location=cert.pem|bootstrap.servers=" + sasl + "|sasl.mechanism="
		endpoint = login + "OAUTHBEARER|sasl.oauthbearer.token.endpoint.url="
	)
	for properties, wantError := range map[string]string{
		tls + "ssl.ca.location=cert.pem" + pemKey: "",
		tls + "ssl.truststore.certificates=" + strings.Join(strings.Fields(string(certificate)), " ") + "|ssl.keystore.location=both.pem|ssl.key.password=hunter3": "",
		tls + "ssl.truststore.location=trust.p12|ssl.truststore.password=hunter2|ssl.keystore.location=key.p12|ssl.keystore.password=hunter2":                      "",
		tls + "ssl.truststore.location=trust.jks|ssl.keystore.location=key.jks|ssl.keystore.password=hunter2|ssl.key.password=hunter3":                             "",

		tls + "ssl.ca.location=cert.pem":                                          "connecting to", // an alert or a reset, whichever comes first
		tls + "ssl.ca.location=stranger.pem" + pemKey:                             "unknown authority",
		tls + "ssl.truststore.location=trust.jks|ssl.truststore.password=hunter4": "wrong password",
		tls + "ssl.keystore.location=key.p12|ssl.keystore.password=hunter4":       "password incorrect",

		byName + "|ssl.ca.location=cert.pem":                                            "localhost",
		byName + "|ssl.ca.location=cert.pem|ssl.endpoint.identification.algorithm=":     "",
		byName + "|ssl.ca.location=stranger.pem|ssl.endpoint.identification.algorithm=": "unknown authority",

		login + "PLAIN|sasl.username=ann|sasl.password=hunter2":                                  "",
		login + "PLAIN|sasl.username=ann|sasl.password=hunter4":                                  "refused the credentials",
		login + `SCRAM-SHA-512|sasl.jaas.config=Scram required username=ann password="hunter2";`: "",
		login + `SCRAM-SHA-512|sasl.jaas.config=Scram required username=ann password="hunter4";`: "refused the credentials",

		endpoint + issuer.URL + `|sasl.jaas.config=OAuth required clientId="app" clientSecret="hunter2";`: "",
		endpoint + issuer.URL + "|sasl.oauthbearer.client.id=app|sasl.oauthbearer.client.secret=hunter4":  "401",
		endpoint + "file://" + saved(t, "token", []byte(token+"\n")):                                      "",
	} {
		command := exec.Command(harness.Binary(t), "audit", "-t", "t", "-F", saved(t, "client.properties", []byte(strings.ReplaceAll(properties, "|", "\n"))))
		command.Dir = dir
		status, want := 2, wantError
		if wantError == "" {
			status, want = 0, "librdkafka@3"
		}
		if got := string(harness.Run(t, status, command)); !strings.Contains(got, want) || strings.Contains(got, "hunter") {
			t.Errorf("%s\ngave %s", properties, got)
		}
	}
}
