package connect

import (
	"regexp"
	"strings"
)

// Options say how to reach a cluster.
type Options struct {
	Brokers  string
	File     string   // Java's client.properties, or kcat's configuration
	Settings []string // name=value

	// Target marks the cluster that a migration writes to. It reads the
	// KEYPLACE_TO_ variables and no others, and nothing else reads those.
	Target bool

	FlagNames FlagNames
}

// Given reports whether any option or variable is set, even to nothing.
func (o Options) Given() bool {
	return o.Brokers != "" || o.File != "" || len(o.Settings) > 0 || len(o.environment()) > 0
}

// FlagNames are how the command spells the options, dashes included.
type FlagNames struct{ Brokers, File, Setting string }

// Flags returns the flags that reach the same cluster, with "..." for whatever
// may be a secret.
func (o Options) Flags() (flags []string) {
	if o.Brokers != "" {
		flags = append(flags, o.FlagNames.Brokers, printable("bootstrap.servers", o.Brokers))
	}
	if o.File != "" {
		flags = append(flags, o.FlagNames.File, o.File)
	}
	for _, setting := range o.Settings {
		if name, value, ok := cutSetting(setting); ok {
			flags = append(flags, o.FlagNames.Setting, name+"="+printable(canonical(name), value))
		}
	}
	return flags
}

var public = regexp.MustCompile(`^(` + strings.Join([]string{
	`bootstrap\.servers|client\.id|security\.protocol|schema\.registry\.url`,
	`sasl\.(mechanism|kerberos\.(service\.name|keytab)|.*\.class)|java\.security\..*`,
	`(schema\.registry\.)?ssl\.\w+\.(location|type)`,
}, "|") + `)$`)

func printable(name, value string) string {
	if !public.MatchString(name) || strings.ContainsAny(value, "@?") { // a URL's user info or query
		return "..."
	}
	return value
}

var settingName = regexp.MustCompile(`^[\w.-]+$`)

func cutSetting(setting string) (name, value string, ok bool) {
	name, value, found := strings.Cut(setting, "=")
	name = strings.TrimSpace(name)
	return name, value, found && settingName.MatchString(name)
}
