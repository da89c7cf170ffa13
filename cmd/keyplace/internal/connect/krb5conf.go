package connect

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
)

// krb5Conf holds the values of each relation of krb5.conf in order, under a
// path such as "realms EXAMPLE.COM kdc". gokrb5's own reader skips includes,
// and fails on values and nested blocks that distributions ship.
type krb5Conf map[string][]string

const maxIncludeDepth = 10

var (
	includeLine  = regexp.MustCompile(`^(include|includedir)\s+([^=\s].*)`)
	sectionLine  = regexp.MustCompile(`^\[(.*?)\]`)
	relationLine = regexp.MustCompile(`^([^#;=\s][^=\s]*?)\*?\s*=\s*"?(.*?)"?\s*(\s[#;].*)?$`)
	includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`) // not an editor's backup
)

func (s settings) krb5Conf() (krb5Conf, error) {
	conf := krb5Conf{}
	paths := cmp.Or(s.get("java.security.krb5.conf"), os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")
	for _, path := range filepath.SplitList(paths) {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := conf.readFile(path, 0); err != nil {
			return nil, err
		}
	}
	if len(conf) == 0 {
		return nil, fmt.Errorf("%s is missing or empty: name your krb5.conf in KRB5_CONFIG", paths)
	}
	return conf, nil
}

func (c krb5Conf) readFile(path string, depth int) error {
	if depth > maxIncludeDepth {
		return fmt.Errorf("%s: includes go more than %d deep", path, maxIncludeDepth)
	}
	text, err := readText(path)
	if err != nil {
		return err
	}
	return c.parse(text, func(kind, path string) error {
		if kind == "include" {
			return c.readFile(path, depth+1)
		}
		return c.readDirectory(path, depth+1)
	})
}

func (c krb5Conf) readDirectory(dir string, depth int) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() || !includedName.MatchString(entry.Name()) {
			continue
		}
		if err := c.readFile(filepath.Join(dir, entry.Name()), depth); err != nil {
			return err
		}
	}
	return nil
}

func (c krb5Conf) parse(text string, include func(kind, path string) error) error {
	var blocks []string // the section, then each block that is open
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		directive, section, relation := includeLine.FindStringSubmatch(line), sectionLine.FindStringSubmatch(line), relationLine.FindStringSubmatch(line)
		switch {
		case directive != nil:
			if err := include(directive[1], directive[2]); err != nil {
				return err
			}
		case section != nil:
			blocks = []string{section[1]}
		case strings.HasPrefix(line, "}") && len(blocks) > 1:
			blocks = blocks[:len(blocks)-1]
		case relation != nil && (relation[2] == "{" || strings.HasSuffix(line, "=")): // the brace may be on the next line
			blocks = append(blocks, relation[1])
		case relation != nil:
			path := strings.Join(append(blocks, relation[1]), " ")
			c[path] = append(c[path], relation[2])
		}
	}
	return nil
}

// libDefault returns a value of [libdefaults]. The first wins.
func (c krb5Conf) libDefault(name string) string { return cmp.Or(c["libdefaults "+name]...) }

func (c krb5Conf) turnsOff(name string) bool {
	return slices.Contains([]string{"false", "no", "n", "nil", "off", "0"}, strings.ToLower(c.libDefault(name)))
}

// clientConfig returns what gokrb5 needs to find a KDC and ask it for tickets.
func (c krb5Conf) clientConfig() *config.Config {
	client := config.New()
	client.LibDefaults.DefaultRealm = c.libDefault("default_realm")
	client.LibDefaults.DNSLookupKDC = !c.turnsOff("dns_lookup_kdc")
	if limit, err := strconv.Atoi(c.libDefault("udp_preference_limit")); err == nil {
		client.LibDefaults.UDPPreferenceLimit = limit
	}
	client.LibDefaults.DefaultTktEnctypeIDs = c.encryptionTypes("default_tkt_enctypes")
	client.LibDefaults.DefaultTGSEnctypeIDs = c.encryptionTypes("default_tgs_enctypes")
	for path, values := range c {
		switch names := strings.Fields(path); {
		case len(names) == 3 && names[0] == "realms" && names[2] == "kdc":
			client.Realms = append(client.Realms, config.Realm{Realm: names[1], KDC: withKDCPort(values)})
		case len(names) == 2 && names[0] == "domain_realm":
			client.DomainRealm[strings.ToLower(names[1])] = values[0]
		}
	}
	return client
}

func withKDCPort(hosts []string) (addresses []string) {
	for _, host := range hosts {
		if _, _, err := net.SplitHostPort(host); err != nil {
			host = net.JoinHostPort(strings.Trim(host, "[]"), "88")
		}
		addresses = append(addresses, host)
	}
	return addresses
}

// aesTypes are the only encryption types used: the others are broken, or unknown to gokrb5.
var aesTypes = []int32{
	etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96,
	etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128,
}

// encryptionTypes returns the AES types that a list names. If it names none, as "DEFAULT" does not, it returns all.
func (c krb5Conf) encryptionTypes(name string) (types []int32) {
	list := cmp.Or(c.libDefault(name), c.libDefault("permitted_enctypes"))
	for name := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(list), ",", " ")) {
		if id := etypeID.ETypesByName[name]; slices.Contains(aesTypes, id) {
			types = append(types, id)
		}
	}
	if len(types) == 0 {
		return slices.Clone(aesTypes)
	}
	return types
}
