package engines

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

// The client's files are laid out as Red Hat's are. No look-up leaves the machine.
var kerberosFiles = map[string]string{
	"krb5.conf": `includedir DIR/krb5.conf.d
[libdefaults]
  default_realm = KEYPLACE.TEST
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_uri_lookup = false
  dns_canonicalize_hostname = fallback
  qualify_shortname = ""
  rdns = false
`,
	"krb5.conf.d/realm": `[realms]
  KEYPLACE.TEST = {
    kdc = ADDRESS
    auth_to_local_names = {
      ann = root
    }
  }
`,
	"sha2.conf": `[libdefaults]
  permitted_enctypes = aes256-cts-hmac-sha384-192
  udp_preference_limit = 1
include DIR/krb5.conf
`,
	"kdc.conf": `[kdcdefaults]
  kdc_listen = ADDRESS
  kdc_tcp_listen = ADDRESS
[realms]
  KEYPLACE.TEST = {
    database_name = DIR/database
    key_stash_file = DIR/stash
    default_principal_flags = +preauth
    supported_enctypes = aes256-cts-hmac-sha1-96:normal aes128-cts-hmac-sha1-96:normal aes256-cts-hmac-sha384-192:normal
  }
[logging]
  default = FILE:DIR/kdc.log
`,
	"jaas.conf": `KafkaClient {
  com.sun.security.auth.module.Krb5LoginModule required
  useKeyTab=true // and never a prompt
  keyTab="DIR/ann.keytab"
  principal="ann@KEYPLACE.TEST"
  serviceName="broker";
};
`,
}

// startKDC runs MIT's KDC on loopback, and points every program that the test starts at it.
func startKDC(t *testing.T) (dir string) {
	harness.Require(t, "krb5kdc", "MIT Kerberos (apt-get install krb5-kdc)")
	harness.Require(t, "kadmin.local", "MIT Kerberos (apt-get install krb5-admin-server)")
	harness.Require(t, "kinit", "MIT Kerberos (apt-get install krb5-user)")
	dir, address := t.TempDir(), harness.FreeAddress()
	kafkatest.Check(t, os.Mkdir(filepath.Join(dir, "krb5.conf.d"), 0o700))
	for name, text := range kerberosFiles {
		kafkatest.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.NewReplacer("DIR", dir, "ADDRESS", address).Replace(text)), 0o600))
	}
	t.Setenv("KRB5_CONFIG", filepath.Join(dir, "krb5.conf"))
	t.Setenv("KRB5_KDC_PROFILE", filepath.Join(dir, "kdc.conf"))
	t.Setenv("KRB5CCNAME", "FILE:"+filepath.Join(dir, "cache"))
	t.Setenv("JAVA_TOOL_OPTIONS", "-Djava.security.krb5.conf="+filepath.Join(dir, "krb5.conf"))

	runIn(t, dir,
		"kdb5_util create -s -P hunter2",
		"kadmin.local addprinc -randkey broker/localhost",
		"kadmin.local addprinc -randkey ann",
		"kadmin.local addprinc -randkey app/host",
		"kadmin.local ktadd -k broker.keytab broker/localhost",
		"kadmin.local ktadd -k stale.keytab ann",
		"kadmin.local ktadd -k ann.keytab ann",
		"kadmin.local ktadd -k app.keytab -e aes128-cts-hmac-sha1-96:normal app/host",
	)
	kdc := exec.CommandContext(t.Context(), "krb5kdc", "-n")
	kafkatest.Check(t, kdc.Start())
	t.Cleanup(func() { _ = kdc.Wait() })
	kafkatest.Eventually(t, "the KDC", func() bool {
		connection, err := net.Dial("tcp", address)
		if err == nil {
			connection.Close()
		}
		return err == nil
	})
	return dir
}

func TestKerberos(t *testing.T) {
	dir, byAddress := startKDC(t), harness.FreeAddress()
	runIn(t, dir, "kinit -k -t ann.keytab -c ann.cache ann", "kinit -k -t ann.keytab -c expired.cache -l 2s ann")
	expiry := time.Now().Add(3 * time.Second)

	const module = "com.sun.security.auth.module.Krb5LoginModule required "
	byName := strings.Replace(byAddress, "127.0.0.1", "localhost", 1)
	broker := harness.OwnBroker(t, func(s map[string]string) {
		addListeners(s, "SASL_PLAINTEXT://"+byName)
		s["sasl.enabled.mechanisms"], s["sasl.kerberos.service.name"] = "GSSAPI", "broker"
		s["listener.name.sasl_plaintext.gssapi.sasl.jaas.config"] = module + `useKeyTab=true storeKey=true keyTab="` + dir + `/broker.keytab" principal="broker/localhost";`
	})
	clusterWithTopic(t, broker)
	time.Sleep(time.Until(expiry))

	var (
		login  = "security.protocol=SASL_PLAINTEXT|bootstrap.servers=" + byName
		java   = login + "|sasl.kerberos.service.name=broker|sasl.jaas.config=" + module
		keytab = java + `useKeyTab=true storeKey=true keyTab="DIR/ann.keytab" principal="ann@KEYPLACE.TEST";`
		kcat   = login + "|sasl.mechanisms=GSSAPI|sasl.kerberos.service.name=broker"
	)
	checkSettingsFiles(t, dir, []settingsFile{
		{kcat, "", "run kinit"}, // the default cache is still empty
		{keytab, "java", ""},
		{keytab + "|bootstrap.servers=" + byAddress, "java", ""},
		{keytab + "|java.security.krb5.conf=DIR/sha2.conf", "", ""},
		{java + `useKeyTab=true keyTab="DIR/app.keytab" principal="app/host";`, "java", ""},
		{java + `useTicketCache=true ticketCache="DIR/ann.cache";`, "java", ""},
		{java + `useTicketCache=true ticketCache="DIR/expired.cache" useKeyTab=true keyTab="DIR/ann.keytab" principal=ann;`, "java", ""},
		{login + "|java.security.auth.login.config=DIR/jaas.conf", "java", ""},
		{kcat + "|sasl.kerberos.keytab=DIR/ann.keytab|sasl.kerberos.principal=ann", "kcat", ""},
		{kcat + "|sasl.kerberos.min.time.before.relogin=0", "kcat", ""}, // with the tickets that kcat has just got

		{java + `useTicketCache=true ticketCache="DIR/expired.cache";`, "", "expired; run kinit"},
		{java + `useTicketCache=true ticketCache="DIR/ann.cache" principal=bob;`, "", "for ann@KEYPLACE.TEST, not bob"},
		{java + `useKeyTab=true keyTab="DIR/stale.keytab" principal=ann;`, "", "PREAUTH_FAILED"},
		{keytab + "|sasl.kerberos.service.name=other", "", "a Kerberos ticket for other/localhost"},
	})
}
