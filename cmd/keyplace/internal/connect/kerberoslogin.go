package connect

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

// kerberosLogin picks a keytab or a ticket cache as Java's Krb5LoginModule or kcat would.
func (s settings) kerberosLogin(jaas settings, conf krb5Conf) func() (*client.Client, error) {
	keytabName := s.get("sasl.kerberos.keytab")
	if keytabName == "" && strings.EqualFold(jaas["useKeyTab"], "true") {
		keytabName = cmp.Or(jaas["keyTab"], os.Getenv("KRB5_KTNAME"), conf.libDefault("default_keytab_name"), "/etc/krb5.keytab")
	}
	cacheFirst := keytabName == "" || strings.EqualFold(jaas["useTicketCache"], "true")
	cacheName := cmp.Or(jaas["ticketCache"], os.Getenv("KRB5CCNAME"), defaultCache(conf))

	return func() (*client.Client, error) {
		if cacheFirst {
			user, err := loginFromCache(cacheName, jaas["principal"], conf) // kcat takes whoever's tickets it finds
			if err == nil {
				return user, nil
			}
			if keytabName == "" {
				return nil, fmt.Errorf("the ticket cache %s: %w; run kinit, or give a keytab", cacheName, err)
			}
		}
		user, err := loginFromKeytab(keytabName, cmp.Or(s.get("sasl.kerberos.principal"), jaas["principal"]), conf)
		if err != nil {
			return nil, fmt.Errorf("the keytab %s: %w", keytabName, err)
		}
		return user, nil
	}
}

var (
	fileType           = regexp.MustCompile(`(?i)^(WR)?FILE:`)
	cacheOfAnotherType = regexp.MustCompile(`^(API|DIR|KCM|KEYRING|MEMORY|MSLSA):`)
)

func defaultCache(conf krb5Conf) string {
	uid := strconv.Itoa(os.Getuid())
	name := strings.NewReplacer("%{uid}", uid, "%{euid}", uid, "%{TEMP}", os.TempDir()).Replace(conf.libDefault("default_ccache_name"))
	usual := "/tmp/krb5cc_" + uid
	if _, err := os.Stat(usual); err == nil && cacheOfAnotherType.MatchString(name) { // Java's users have both
		return usual
	}
	return cmp.Or(name, usual)
}

func loginFromCache(name, principal string, conf krb5Conf) (*client.Client, error) {
	if cacheOfAnotherType.MatchString(name) {
		return nil, errors.New("only a file can be read, so set KRB5CCNAME=FILE:PATH")
	}
	cache, err := loadCache(fileType.ReplaceAllString(name, ""))
	if err != nil {
		return nil, err
	}
	owner := cache.GetClientPrincipalName().PrincipalNameString() + "@" + cache.GetClientRealm()
	if principal != "" && owner != withRealm(principal, conf) {
		return nil, fmt.Errorf("its tickets are for %s, not %s", owner, principal)
	}
	if !slices.ContainsFunc(cache.GetEntries(), func(ticket *credentials.Credential) bool { return ticket.EndTime.After(time.Now()) }) {
		return nil, errors.New("its tickets have expired")
	}
	return client.NewFromCCache(cache, conf.clientConfig(), client.DisablePAFXFAST(true))
}

func loadCache(path string) (cache *credentials.CCache, err error) {
	defer func() {
		panicked := recover() != nil // gokrb5 checks no bounds
		if panicked || err == nil && len(cache.GetEntries()) == 0 {
			err = errors.New("it is empty or damaged")
		}
	}()
	return credentials.LoadCCache(path)
}

func loginFromKeytab(name, principal string, conf krb5Conf) (*client.Client, error) {
	data, err := os.ReadFile(fileType.ReplaceAllString(name, ""))
	if err != nil {
		return nil, err
	}
	keys := keytab.New()
	err = keys.Unmarshal(data)
	if err != nil || len(keys.Entries) == 0 { // the error would quote the keys
		return nil, errors.New("it is damaged, or not a keytab")
	}
	held := map[string][]int32{} // each principal's encryption types
	for _, entry := range keys.Entries {
		owner := entry.Principal.String()
		held[owner] = append(held[owner], entry.Key.KeyType)
	}
	if principal == "" && len(held) > 1 {
		return nil, errors.New("it has several principals: set sasl.kerberos.principal")
	}
	principal = withRealm(cmp.Or(principal, keys.Entries[0].Principal.String()), conf)

	// The KDC picks among the types that are asked for, so ask only for those that have a key.
	config := conf.clientConfig()
	types := slices.DeleteFunc(config.LibDefaults.DefaultTktEnctypeIDs, func(id int32) bool { return !slices.Contains(held[principal], id) })
	if len(types) == 0 {
		return nil, fmt.Errorf("it has no key for %s of an AES type that krb5.conf permits", principal)
	}
	config.LibDefaults.DefaultTktEnctypeIDs = types

	at := strings.LastIndex(principal, "@")
	user := client.NewWithKeytab(principal[:at], principal[at+1:], keys, config, client.DisablePAFXFAST(true)) // gokrb5's FAST fails with Active Directory
	return user, user.Login()
}

func withRealm(principal string, conf krb5Conf) string {
	if strings.Contains(principal, "@") {
		return principal
	}
	return principal + "@" + conf.libDefault("default_realm")
}
