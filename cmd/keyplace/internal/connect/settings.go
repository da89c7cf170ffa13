package connect

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
)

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

	// Each row's settings are ways to give one thing, so any of them overrides them all.
	alternatives = [][]string{
		{"ssl.truststore.location", "ssl.truststore.certificates", "ssl.ca.location", "ssl.ca.pem"},
		{"ssl.keystore.location", "ssl.keystore.key", "ssl.key.location", "ssl.key.pem"},
		{"ssl.keystore.certificate.chain", "ssl.certificate.location", "ssl.certificate.pem"},
		{"sasl.jaas.config", jaasFileSetting},
	}

	generalSettings = []string{"bootstrap.servers", "client.id", "security.protocol"}

	// These tune a client or are a broker's. None decides whom a client trusts or who it is.
	harmless = regexp.MustCompile(`^(` + strings.Join([]string{
		`sasl\.login\.(refresh|retry|connect|read)\..*`,
		`sasl\.kerberos\.(kinit|ticket|min|principal\.to)\..*`,
		`sasl\.oauthbearer\.(\w+\.claim\.name|(jwks|expected|clock)\..*)`,
		`sasl\.enabled\.mechanisms`,
		`(security|sasl\.mechanism)\.inter\.broker\.protocol`,
		`ssl\.((key|trust)manager\.algorithm|secure\.random\.implementation|client\.auth|protocol)`,
	}, "|") + `)$`)

	security = regexp.MustCompile(`^(ssl|sasl|security|enable\.(ssl|sasl))\.`)
)

// known reports whether a broker's setting is honoured, or can safely be ignored.
func known(name string) bool {
	return slices.Contains(slices.Concat(generalSettings, tlsSettings, saslSettings, oauthSettings), name) || ignorable(name)
}

// ignorable reports whether a setting says nothing that a connection has to act on.
func ignorable(name string) bool {
	return harmless.MatchString(name) || strings.HasPrefix(name, providersSetting)
}

func canonical(name string) string {
	name = strings.ToLower(name)
	if synonym, ok := synonyms[name]; ok {
		return synonym
	}
	if registryAuth.MatchString(name) { // Confluent's clients take these with the prefix or without
		return registryPrefix + name
	}
	return name
}

// override adds later settings, and drops those that they replace.
func (s settings) override(later settings) {
	for _, names := range alternatives {
		if later.first(names...) != "" {
			s.delete(names...)
		}
	}
	if later.first("sasl.jaas.config", jaasFileSetting) != "" { // given in the same place, these would win over it
		s.delete("sasl.username", "sasl.password", "sasl.oauthbearer.client.id", "sasl.oauthbearer.client.secret",
			"sasl.kerberos.principal", "sasl.kerberos.keytab")
	}
	maps.Copy(s, later)
}

func (s settings) delete(names ...string) {
	for _, name := range names {
		delete(s, name)
	}
}

// get returns a value that spaces cannot be part of.
func (s settings) get(name string) string { return strings.TrimSpace(s[name]) }

// list returns a value's items, which commas or spaces separate.
func (s settings) list(name string) []string {
	return strings.Fields(strings.ReplaceAll(s[name], ",", " "))
}

// first returns the first of the names that has a value, or "".
func (s settings) first(names ...string) string {
	for _, name := range names {
		if s.get(name) != "" {
			return name
		}
	}
	return ""
}

// names returns, in order, the names that have a value.
func (s settings) names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(name string) bool { return s.get(name) == "" })
}

// boolean takes the spellings of both clients.
func (s settings) boolean(name string, otherwise bool) (bool, error) {
	switch strings.ToLower(s.get(name)) {
	case "":
		return otherwise, nil
	case "true", "t", "1":
		return true, nil
	case "false", "f", "0":
		return false, nil
	}
	return false, fmt.Errorf("%s must be true or false", name)
}

// withoutPath returns the cause of a file's error, in case a secret was pasted in place of its path.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

func (s settings) refuseUnknown() error {
	for _, name := range s.names() {
		if !known(name) {
			return cannotHonour(name)
		}
	}
	return nil
}

func cannotHonour(name string) error {
	return fmt.Errorf("keyplace cannot honour the setting %q", name)
}
