package connect

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/magiconair/properties"
)

const environmentPrefix = "KEYPLACE_"

// settings are client properties, under their Java or librdkafka names.
// Their values may be secrets: no error quotes one that could be.
type settings map[string]string

var (
	synonyms = map[string]string{
		"metadata.broker.list":                              "bootstrap.servers",
		"sasl.mechanisms":                                   "sasl.mechanism",
		"sasl.oauthbearer.client.credentials.client.id":     "sasl.oauthbearer.client.id",
		"sasl.oauthbearer.client.credentials.client.secret": "sasl.oauthbearer.client.secret",
	}
	generalSettings = []string{"bootstrap.servers", "client.id", "security.protocol"}

	// These tune a client, and do not decide whom it trusts or who it is.
	harmless = regexp.MustCompile(`^(sasl\.login\.(refresh|retry|connect|read)\.|sasl\.kerberos\.|ssl\.(key|trust)manager\.algorithm$)`)
	security = regexp.MustCompile(`^(ssl|sasl|security|enable\.(ssl|sasl))\.`)

	kcatOnly = regexp.MustCompile(`(?m)^\s*(sasl\.(username|password|mechanisms|oauthbearer\.client\.secret)|ssl\.(ca|certificate|key)\.location)\s*=`)
)

func known(name string) bool {
	return slices.Contains(slices.Concat(generalSettings, tlsSettings, saslSettings), name) || harmless.MatchString(name)
}

// load reads the file, then the environment, then -X: the later wins.
func (o Options) load() (settings, error) {
	s := settings{}
	if o.File != "" {
		file, err := readProperties(o.File)
		if err != nil {
			return nil, err
		}
		for name, value := range file {
			s.setIfRelevant(name, value)
		}
	}
	for _, variable := range os.Environ() {
		if setting, ok := strings.CutPrefix(variable, environmentPrefix); ok {
			name, value, _ := strings.Cut(setting, "=")
			s.setIfRelevant(strings.ReplaceAll(name, "_", "."), value)
		}
	}
	for _, setting := range o.Settings {
		name, value, ok := strings.Cut(setting, "=")
		if name = canonical(name); !ok || !settingName.MatchString(name) {
			return nil, errors.New("-X takes name=value")
		}
		s[name] = value
	}
	if o.Brokers != "" {
		s["bootstrap.servers"] = o.Brokers
	}
	return s, nil
}

// setIfRelevant skips the settings for other jobs that a user's own file or
// environment also holds.
func (s settings) setIfRelevant(name, value string) {
	if name = canonical(name); known(name) || security.MatchString(name) {
		s[name] = value
	}
}

var settingName = regexp.MustCompile(`^[a-z0-9._]+$`)

func canonical(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	if synonym, ok := synonyms[name]; ok {
		return synonym
	}
	return name
}

func readProperties(path string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	if kcatOnly.MatchString(text) { // kcat has no escapes: a backslash in its password is a backslash
		text = strings.ReplaceAll(text, `\`, `\\`)
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	loaded, err := loader.LoadBytes([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s is not a properties file", path)
	}
	return loaded.Map(), nil
}

// get returns a value that spaces cannot be part of.
func (s settings) get(name string) string { return strings.TrimSpace(s[name]) }

func (s settings) refuseUnknown() error {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if !known(name) && s.get(name) != "" {
			return fmt.Errorf("keyplace cannot honour the setting %q", name)
		}
	}
	return nil
}

// protocol says whether to use TLS and SASL. It never picks less than the
// other settings ask for.
func (s settings) protocol() (useTLS, useSASL bool, err error) {
	switch protocol := strings.ToUpper(s.get("security.protocol")); protocol {
	case "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL":
		return strings.HasSuffix(protocol, "SSL"), strings.HasPrefix(protocol, "SASL"), nil
	case "":
		for _, name := range slices.Sorted(maps.Keys(s)) {
			if security.MatchString(name) && s.get(name) != "" {
				return false, false, fmt.Errorf("%s is set, but security.protocol is not: set it to SSL, SASL_SSL or SASL_PLAINTEXT", name)
			}
		}
		return false, false, nil
	default:
		return false, false, errors.New("security.protocol must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
	}
}
