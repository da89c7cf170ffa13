package connect

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"
)

func passwordOf(o Options) (string, error) {
	s, err := o.brokerSettings()
	if err != nil {
		return "", err
	}
	jaas, err := s.jaas()
	if err != nil {
		return "", err
	}
	_, password, err := s.userAndPassword(jaas)
	return password, err
}

const (
	kcatPassword = "sasl.username=ann|sasl.password="
	jaasModule   = "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username=ann "
)

func TestPasswordsAreReadAsTheirClientReadsThem(t *testing.T) {
	for text, want := range map[string]string{
		kcatPassword + "a b \t\r|":       "a b",
		kcatPassword + "a\u00a0":         "a\u00a0",
		kcatPassword + `a\:b\=c\\:d`:     "a:b=c:d",
		kcatPassword + `a\\b\user\|x=y`:  `a\\b\user\`,
		kcatPassword + `#"a";${HOME}//é`: `#"a";${HOME}//é`,
		jaasModule + `password="a"`:      "a", // kcat needs no semicolon

		jaasModule + `password=" a ";  `:                       " a ",
		jaasModule + `password=a-b_c.d$;`:                      "a-b_c.d$",
		jaasModule + `password="a" /* password="old" */;`:      "a",
		jaasModule + `password=a/* password="old" */;`:         "a",
		jaasModule + `password="a"; // password="old"`:         "a",
		jaasModule + `// password="old" \n password="a";`:      "a",
		jaasModule + `password="a//b/*c*/ password='d';";`:     "a//b/*c*/ password='d';",
		jaasModule + `password="\\t\\101\\7\\q\\\\\\"";`:       "\tA\aq\\\"",
		jaasModule + "\\\r|  password=\"a\";\r|":               "a",
		jaasModule + "\\|  password=a;|ssl.ca.location=ca.pem": "a",
		jaasModule + `password=a;\`:                            "a",
		jaasModule + `password="\u00e9\uD83D\uDE00";`:          "é😀",
		jaasModule + "password=\"\xe9\";":                      "é",
	} {
		got, err := passwordOf(Options{File: lines(t, text)})
		if got != want || err != nil {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestMalformedFilesAreErrors(t *testing.T) {
	for text, want := range map[string]string{
		jaasModule + `password="hunter2;`:                     "want one login module",
		jaasModule + `password=hunter/2;`:                     "want one login module",
		jaasModule + `password="hunter"2";`:                   "want one login module",
		jaasModule + `password=hunter2; Other required a=b;`:  "want one login module",
		`sasl.jaas.config=username="ann" password="hunter2";`: "want one login module",
		jaasModule + `/* password="hunter2" */;`:              "needs sasl.username and sasl.password",
		`ssl.key.password=\uhunter2`:                          "not a properties file",
	} {
		_, err := passwordOf(Options{File: lines(t, text)})
		expect(t, text, err, want)
	}
}

func TestJAASFiles(t *testing.T) {
	const server = `KafkaServer { M required username=broker password="}"; };|`
	for text, wantError := range map[string]string{
		server + `/* ours */ KafkaClient {|  M required // a comment|  username="ann"|  password="hunter2";|};`: "",

		server: "no KafkaClient section",
		`KafkaClient { M required username=ann password="hunter2";`:      "want one login module",
		`KafkaClient { M required username=ann password="${hunter}"; };`: "only a JVM can resolve",
	} {
		got, err := passwordOf(Options{Settings: []string{jaasFileSetting + "=" + lines(t, text)}})
		expect(t, text, err, wantError)
		if err == nil && got != "hunter2" {
			t.Errorf("%s gave the password %q", text, got)
		}
	}
}

func TestConfigProviders(t *testing.T) {
	t.Setenv("SECRET", "hunter${a:b}")
	dir := t.TempDir()
	secrets := save(t, filepath.Join(dir, "secrets"), `key = hunter${a\:b}`)
	save(t, filepath.Join(dir, "key"), "hunter${a:b}\n")
	declare := func(class string) string {
		return "|config.providers=my-Own|config.providers.my-Own.class=org.apache.kafka.common.config.provider." + class + "ConfigProvider"
	}
	const parameter = "|config.providers.my-Own.param."

	for text, wantError := range map[string]string{
		jaasModule + `password="${my-Own:SECRET}";` + declare("EnvVar"):              "",
		jaasModule + `password="${my-Own:` + secrets + `:key}";` + declare("File"):   "",
		kcatPassword + "${my-Own:" + dir + ":key}" + declare("Directory"):            "",
		kcatPassword + "${env:SECRET}":                                               "",
		kcatPassword + "${file:" + secrets + ":key}|group.id=${vault:of:no-concern}": "",

		kcatPassword + "${my-Own:SECRET}" + declare("EnvVar") + parameter + "allowlist.pattern=SEC.*":                 "",
		kcatPassword + "${my-Own:SECRET}" + declare("EnvVar") + parameter + "allowlist.pattern=SEC":                   "allowlist.pattern",
		kcatPassword + "${my-Own:" + secrets + ":key}" + declare("File") + parameter + "allowed.paths=/other," + dir:  "",
		kcatPassword + "${my-Own:" + secrets + ":key}" + declare("File") + parameter + "allowed.paths=" + dir + "/se": "allowed.paths",
		kcatPassword + "${my-Own:" + dir + ":key}" + declare("Directory") + parameter + "allowed.paths=/other":        "allowed.paths",

		kcatPassword + "${env:NEVER_SET}${env:SECRET}":    "sasl.password: the environment variable NEVER_SET is not set",
		kcatPassword + "${env:SECRET:-hunter2}":           "a name alone",
		kcatPassword + "${file:" + secrets + ":other}":    "has no property other",
		kcatPassword + "${file:" + dir + "/absent:key}":   "no such file",
		kcatPassword + "${dir:" + dir + ":absent}":        "no such file",
		kcatPassword + "${hunter:hunter}":                 "provider is not declared",
		kcatPassword + "${my-Own:a:b}" + declare("Vault"): "cannot run the Java class",
	} {
		got, err := passwordOf(Options{File: lines(t, text)})
		expect(t, text, err, wantError)
		if err == nil && got != "hunter${a:b}" {
			t.Errorf("%s gave the password %q", text, got)
		}
	}
}

func FuzzJAAS(f *testing.F) {
	f.Add(`M required a=b /* c="d" */ 'e'="\101";`)
	f.Add(`hunter2 "\ //`)
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		_, _ = settings{"sasl.jaas.config": text}.jaas() // any text is read or refused

		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text)
		got, err := settings{"sasl.jaas.config": `M required a="` + quoted + `";`}.jaas()
		if err != nil || !maps.Equal(got, settings{"a": text}) {
			t.Errorf("%q came back as %q, %v", text, got, err)
		}
	})
}
