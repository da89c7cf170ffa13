package connect

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

// Logging in is tested against a real KDC and broker, in compat_test.

func TestKrb5Conf(t *testing.T) {
	dir := t.TempDir()
	save(t, filepath.Join(dir, "crypto-policies"), "[libdefaults]\npermitted_enctypes = aes256-cts-hmac-sha384-192, camellia256-cts-cmac aes128-cts")
	save(t, filepath.Join(dir, "realm.conf"), "[realms]\nA.TEST = {\n kdc = first.test\n}")
	save(t, filepath.Join(dir, "realm.conf.orig"), "[libdefaults]\ndefault_realm = OLD.TEST")
	main := file(t, `includedir `+dir+`
		[libdefaults]
			# default_realm = COMMENT.TEST
			default_realm = A.TEST ; ours
			dns_canonicalize_hostname = fallback
			dns_lookup_kdc = no
			udp_preference_limit=1
			default_tgs_enctypes = DEFAULT -rc4
		[realms]
			A.TEST = {
				auth_to_local_names = {
					kdc = a-user
				}
				auth_to_local = RULE:[1:$1@$0](.{3}@A.TEST)s/@.*//
				kdc = "second.test:750"
			}
			B.TEST =
			{
				kdc = [::1]
			}
		[domain_realm]
			.Kafka.test = B.TEST`)
	t.Setenv("KRB5_CONFIG", strings.Join([]string{filepath.Join(dir, "absent"), main, lines(t, "[libdefaults]|default_realm = LATER.TEST")}, string(filepath.ListSeparator)))

	got := must(settings{}.krb5Conf()).clientConfig()
	kdcs := map[string]string{}
	for _, realm := range got.Realms {
		kdcs[realm.Realm] = strings.Join(realm.KDC, " ")
	}
	if !maps.Equal(kdcs, map[string]string{"A.TEST": "first.test:88 second.test:750", "B.TEST": "[::1]:88"}) {
		t.Errorf("the KDCs are %q", kdcs)
	}
	if !maps.Equal(got.DomainRealm, config.DomainRealm{".kafka.test": "B.TEST"}) {
		t.Errorf("the domains are %q", got.DomainRealm)
	}
	d := got.LibDefaults
	if d.DefaultRealm != "A.TEST" || d.DNSLookupKDC || d.UDPPreferenceLimit != 1 ||
		!slices.Equal(d.DefaultTktEnctypeIDs, []int32{20, 17}) || !slices.Equal(d.DefaultTGSEnctypeIDs, []int32{18, 17, 20, 19}) {
		t.Errorf("the defaults are %+v", d)
	}
}

func keytabOf(encryptionType int32, users ...string) []byte {
	keys := keytab.New()
	for _, user := range users {
		must(0, keys.AddEntry(user, "A.TEST", "hunter2", time.Now(), 1, encryptionType))
	}
	return must(keys.Marshal())
}

func TestKerberosErrorsNameTheCause(t *testing.T) {
	broker := startBroker(t).ListenAddrs()[0]
	t.Setenv("KRB5_CONFIG", lines(t, "[libdefaults]|default_realm = A.TEST|dns_lookup_kdc = false")) // it has no KDC
	loop := filepath.Join(t.TempDir(), "loop")
	save(t, loop, "include "+loop)
	var (
		aes      = file(t, keytabOf(etypeID.AES128_CTS_HMAC_SHA1_96, "ann", "bob"))
		cutShort = file(t, keytabOf(etypeID.RC4_HMAC, "hunter2")[:40])
	)
	const java = "sasl.jaas.config=M required "
	for text, want := range map[string]string{
		"":                                "(GSSAPI, the default sasl.mechanism): the ticket cache",
		"java.security.krb5.conf=absent":  "absent is missing or empty",
		"java.security.krb5.conf=" + loop: "includes go more than 10 deep",

		java + `useTicketCache=true ticketCache="absent";`:                      "no such file or directory; run kinit",
		java + `useTicketCache=true ticketCache="KEYRING:persistent:0";`:        "only a file can be read",
		java + `useTicketCache=true ticketCache="` + file(t, "\x05\x04") + `";`: "empty or damaged",
		java + `useTicketCache=true useKeyTab=true keyTab="absent";`:            "the keytab absent",

		"sasl.kerberos.keytab=" + cutShort:                                   "damaged, or not a keytab",
		"sasl.kerberos.keytab=" + file(t, keytabOf(etypeID.RC4_HMAC, "ann")): "no key for ann@A.TEST of an AES type",
		"sasl.kerberos.keytab=" + aes:                                        "several principals",
		"sasl.kerberos.keytab=" + aes + "|sasl.kerberos.principal=cy":        "no key for cy@A.TEST",
		"sasl.kerberos.keytab=FILE:" + aes + "|sasl.kerberos.principal=bob":  "no KDCs defined in configuration for realm A.TEST",
	} {
		expect(t, text, try(t, Options{Brokers: broker, File: lines(t, "security.protocol=SASL_PLAINTEXT|"+text)}), want)
	}
}

func FuzzKrb5Conf(f *testing.F) {
	f.Add("[realms]\nA = {\nkdc = a\n}\n}\n[domain_realm]\n. = \"\ninclude x")
	f.Fuzz(func(t *testing.T, text string) {
		conf := krb5Conf{}
		must(0, conf.parse(text, func(string, string) error { return nil }))
		conf.clientConfig()

		// Whatever came before, a new section is read.
		conf = krb5Conf{}
		must(0, conf.parse(text+"\n[last]\na = b", func(string, string) error { return nil }))
		if !slices.Contains(conf["last a"], "b") {
			t.Errorf("after %q, got %q", text, conf)
		}
	})
}
