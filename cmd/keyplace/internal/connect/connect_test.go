package connect

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

// What Java's client and kcat make of such settings is checked in compat_test.
// Every secret in these tests has "hunter" in it, and no error may.

const password = `hunter2 ${HOME} \n"`

// TestMain hides the machine's own identities, and every server that they name.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "KRB5") || strings.HasPrefix(name, environmentPrefix) {
			must(0, os.Unsetenv(name))
		}
	}
	must(0, os.Setenv("AWS_EC2_METADATA_DISABLED", "true"))
	for _, name := range []string{"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "KRB5_CONFIG", "KRB5CCNAME"} {
		must(0, os.Setenv(name, os.DevNull))
	}
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("these tests use no DNS")
	}}
	m.Run()
}

var flagNames = FlagNames{Brokers: "-b", File: "-F", Setting: "-X"}

func startBroker(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	kafkatest.Check(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func saslBroker(t *testing.T, password string, mechanisms ...string) (address string) {
	options := []kfake.Opt{kfake.EnableSASL()}
	for _, mechanism := range mechanisms {
		options = append(options, kfake.Superuser(mechanism, "ann", password))
	}
	return startBroker(t, options...).ListenAddrs()[0]
}

func file[T string | []byte](t *testing.T, content T) (path string) {
	return save(t, filepath.Join(t.TempDir(), "file"), content)
}

func save[T string | []byte](t *testing.T, path string, content T) string {
	kafkatest.Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// lines makes a settings file of text whose lines are separated by |.
func lines(t *testing.T, text string) (path string) {
	return file(t, strings.ReplaceAll(text, "|", "\n"))
}

func try(t *testing.T, o Options) error {
	client, err := o.Open(t.Context())
	if err == nil {
		client.Close()
	}
	return err
}

// expect checks that err has the wanted text or, if that is "", that there is no error.
func expect(t *testing.T, what string, err error, want string) {
	t.Helper()
	switch {
	case (err == nil) != (want == ""), err != nil && !strings.Contains(err.Error(), want):
		t.Errorf("%s\ngave %v, want %q", what, err, want)
	case err != nil && strings.Contains(err.Error(), "hunter"):
		t.Errorf("%s\ngave away a secret: %v", what, err)
	}
}

func TestSettingsFromEachPlace(t *testing.T) {
	broker := saslBroker(t, password, "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
	java := file(t, "\ufeffbootstrap.servers=SASL_PLAINTEXT://"+broker+"\r\nacks=all\r\nsecurity.protocol = SASL_PLAINTEXT \r\nsasl.mechanism: SCRAM-SHA-512\r\n"+
		"sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\r\n"+
		`    username='ann' password="hunter2 ${HOME} \\\\n\\"";`)
	kcat := lines(t, "# mine|metadata.broker.list="+broker+"|security.protocol=sasl_plaintext|sasl.mechanisms=PLAIN|sasl.username=ann|sasl.password="+password)
	expect(t, "Java's file", try(t, Options{File: java}), "")
	expect(t, "kcat's file", try(t, Options{File: kcat}), "")

	t.Setenv("KEYPLACE_SASL_PASSWORD", "hunter3")
	expect(t, "the environment over the file", try(t, Options{File: kcat}), "connecting to")
	for _, setting := range []string{"sasl.password=" + password, `sasl.jaas.config=M required username=ann password='hunter2 ${HOME} \\n"';`} {
		expect(t, setting+" over both", try(t, Options{File: kcat, Settings: []string{"sasl.mechanism=scram-sha-256", setting}}), "")
	}
}

func TestWhatCannotBeHonouredIsAnError(t *testing.T) {
	broker := kafkatest.Fake(t).Address() // it would take a weaker connection
	const sasl, tls = "security.protocol=SASL_SSL ", "security.protocol=SSL "
	for settings, want := range map[string]string{
		sasl + "sasl.mechanism=DIGEST-MD5":                                      "sasl.mechanism must be",
		sasl + "sasl.mechanism=PLAIN":                                           "needs sasl.username",
		sasl + "sasl.mechanism=OAUTHBEARER":                                     "token.endpoint.url",
		sasl + "sasl.mechanism=OAUTHBEARER sasl.oauthbearer.grant.type=urn:jwt": "client_credentials",
		sasl + "sasl.mechanism=PLAIN sasl.login.callback.handler.class=my":      "cannot run the Java class",

		tls + "ssl.crl.location=revoked.pem":           `cannot honour the setting "ssl.crl.location"`,
		tls + "ssl.ca.location=absent.pem":             "ssl.ca.location: no such file",
		tls + "ssl.key.location=hunter2":               "ssl.key.location: no such file",
		tls + "ssl.keystore.type=PKCS11":               "must be PEM, PKCS12 or JKS",
		tls + "enable.ssl.certificate.verification=no": "true or false",

		"security.protocol=TLS":  "must be PLAINTEXT,",
		"ssl.ca.location=ca.pem": "security.protocol is not",
		"sasl.password=hunter2":  "security.protocol is not",
		"hunter2":                "-X takes name=value",
		"fetch.max.bytes=1":      "cannot honour",
	} {
		expect(t, settings, try(t, Options{Brokers: broker, Settings: strings.Fields(settings), FlagNames: flagNames}), want)
	}
	for brokers, want := range map[string]string{
		",":                          "no broker: give -b",
		"SSL://" + broker:            "set security.protocol",
		"ann:hunter,2@" + broker:     "takes no user or password",
		"plaintext://" + broker:      "",
		" " + broker + ", " + broker: "",
	} {
		expect(t, brokers, try(t, Options{Brokers: brokers, FlagNames: flagNames}), want)
	}
}

func TestNeitherClusterGetsTheOthersSettings(t *testing.T) {
	source, target := Options{}, Options{Target: true, FlagNames: FlagNames{Brokers: "--to-bootstrap-server"}}
	setLogin := func(prefix, password string) {
		t.Setenv(prefix+"BOOTSTRAP_SERVERS", saslBroker(t, password, "PLAIN"))
		t.Setenv(prefix+"SECURITY_PROTOCOL", "SASL_PLAINTEXT")
		t.Setenv(prefix+"SASL_MECHANISM", "PLAIN")
		t.Setenv(prefix+"SASL_USERNAME", "ann")
		t.Setenv(prefix+"SASL_PASSWORD", password)
	}
	setLogin("KEYPLACE_", "hunter2")
	if target.Given() {
		t.Error("the source's variables count as the target's")
	}
	expect(t, "a target with nothing", try(t, target), "the target cluster: no broker: give --to-bootstrap-server")

	setLogin("KEYPLACE_TO_", "hunter3")
	expect(t, "the source", try(t, source), "")
	expect(t, "the target", try(t, target), "")

	for variable, o := range map[string]Options{"KEYPLACE_SASL_PASSWORD": source, "KEYPLACE_TO_SASL_PASSWORD": target} {
		t.Run("without "+variable, func(t *testing.T) {
			t.Setenv(variable, "") // so that it is restored
			kafkatest.Check(t, os.Unsetenv(variable))
			expect(t, variable, try(t, o), "needs sasl.username and sasl.password")
		})
	}
}

func TestAnythingGivesATarget(t *testing.T) {
	for _, o := range []Options{{Brokers: "b"}, {File: "f"}, {Settings: []string{"a=b"}}} {
		o.Target = true
		if !o.Given() {
			t.Errorf("%+v is not given", o)
		}
	}
	t.Setenv("KEYPLACE_TO_MISSPELT", "")
	if !(Options{Target: true}).Given() || (Options{}).Given() {
		t.Error("a KEYPLACE_TO_ variable must count for the target, and only for it")
	}
}

func TestFlagsHideSecrets(t *testing.T) {
	o := Options{Brokers: "ann:hunter2@host", File: "file", FlagNames: flagNames, Settings: []string{
		"security.protocol=SSL", "ssl.ca.location=ca.pem", "sasl.password=hunter2", "hunter2", "sasl.password:hunter2=",
		"schema.registry.url=https://host", "schema.registry.url=https://ann:hunter2@host", "basic.auth.user.info=ann:hunter2",
	}}
	want := strings.Fields("-b ... -F file -X security.protocol=SSL -X ssl.ca.location=ca.pem -X sasl.password=... " +
		"-X schema.registry.url=https://host -X schema.registry.url=... -X basic.auth.user.info=...")
	if got := o.Flags(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASilentBrokerIsGivenUpOn(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	kafkatest.Check(t, err)
	defer listener.Close()
	for _, protocol := range []string{"PLAINTEXT", "SSL"} {
		began := time.Now()
		o := Options{Brokers: listener.Addr().String(), Settings: []string{"security.protocol=" + protocol}}
		_, err = o.open(t.Context(), 50*time.Millisecond)
		expect(t, protocol, err, "no answer in 50ms")
		if took := time.Since(began); took >= timeout/2 {
			t.Errorf("%s: only the client's own timeout ended it, after %v", protocol, took)
		}
	}
}
