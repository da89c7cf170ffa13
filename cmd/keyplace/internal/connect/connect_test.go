package connect

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

// TLS, the stores and OAUTHBEARER are tested on a real broker, in compat_test.

const password = `hunter2 ${HOME} \n"`

func saslBroker(t *testing.T) string {
	options := []kfake.Opt{kfake.NumBrokers(1), kfake.EnableSASL()}
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		options = append(options, kfake.Superuser(mechanism, "ann", password))
	}
	cluster, err := kfake.NewCluster(options...)
	kafkatest.Check(t, err)
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()[0]
}

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "client.properties")
	kafkatest.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func try(t *testing.T, o Options) error {
	client, err := o.Open(t.Context())
	if err == nil {
		client.Close()
	} else if strings.Contains(err.Error(), "hunter") {
		t.Errorf("the error gives away the password: %v", err)
	}
	return err
}

func TestSettingsFromEachPlace(t *testing.T) {
	broker := saslBroker(t)
	java := file(t, "\ufeffbootstrap.servers=SASL_PLAINTEXT://"+broker+"\r\nacks=all\r\nsecurity.protocol = SASL_PLAINTEXT \r\nsasl.mechanism: SCRAM-SHA-512\r\n"+
		`sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
		    username='ann' password="hunter2 ${HOME} \\\\n\\"";`)
	kcat := file(t, "# mine\nmetadata.broker.list="+broker+"\nsecurity.protocol=sasl_plaintext\nsasl.mechanisms=PLAIN\nsasl.username=ann\nsasl.password="+password+"\n")
	kafkatest.Check(t, try(t, Options{File: java}))
	kafkatest.Check(t, try(t, Options{File: kcat}))

	t.Setenv("KEYPLACE_SASL_PASSWORD", "hunter3")
	if try(t, Options{File: kcat}) == nil {
		t.Error("the environment does not override the file")
	}
	kafkatest.Check(t, try(t, Options{File: kcat, Settings: []string{"sasl.mechanism=scram-sha-256", "sasl.password=" + password}}))
}

func TestWhatCannotBeHonouredIsAnError(t *testing.T) {
	broker := kafkatest.Fake(t).Address() // it would take a weaker connection
	for settings, want := range map[string]string{
		"security.protocol=SASL_PLAINTEXT":                                                 "Kerberos",
		"security.protocol=SASL_SSL sasl.mechanism=AWS_MSK_IAM":                            "MSK IAM",
		"security.protocol=SASL_SSL sasl.mechanism=PLAIN":                                  "needs sasl.username",
		"security.protocol=SASL_SSL sasl.mechanism=OAUTHBEARER":                            "token.endpoint.url",
		"security.protocol=SASL_SSL sasl.mechanism=X sasl.login.callback.handler.class=my": "cannot run the Java class",
		"security.protocol=SSL ssl.crl.location=revoked.pem":                               `cannot honour the setting "ssl.crl.location"`,
		"security.protocol=SSL ssl.ca.location=absent.pem":                                 "no such file",
		"security.protocol=TLS":                                                            "must be PLAINTEXT,",
		"ssl.ca.location=ca.pem":                                                           "security.protocol is not",
		"sasl.password=hunter2":                                                            "security.protocol is not",
		"hunter2":                                                                          "takes name=value",
		"fetch.max.bytes=1":                                                                "cannot honour",
	} {
		if err := try(t, Options{Brokers: broker, Settings: strings.Fields(settings)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", settings, err, want)
		}
	}
}

func TestASilentBrokerIsGivenUpOn(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	kafkatest.Check(t, err)
	defer listener.Close()
	began := time.Now()
	if err := try(t, Options{Brokers: listener.Addr().String()}); err == nil || time.Since(began) > 15*time.Second {
		t.Errorf("got %v after %v", err, time.Since(began))
	}
}
