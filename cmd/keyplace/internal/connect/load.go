package connect

import (
	"fmt"
	"maps"
	"os"
	"strings"
)

const (
	environmentPrefix       = "KEYPLACE_"
	targetEnvironmentPrefix = "KEYPLACE_TO_"
)

func (o Options) brokerSettings() (settings, error) {
	s, err := o.load(func(name string) (string, bool) { return name, !strings.HasPrefix(name, registryPrefix) })
	if err != nil {
		return nil, err
	}
	if o.Brokers != "" {
		s["bootstrap.servers"] = o.Brokers
	}
	return s.resolveVariables()
}

// registrySettings returns the registry's settings without their prefix, so that its TLS is read as a broker's is.
func (o Options) registrySettings(urls string) (settings, error) {
	s, err := o.load(func(name string) (string, bool) {
		if strings.HasPrefix(name, providersSetting) {
			return name, true
		}
		return strings.CutPrefix(name, registryPrefix)
	})
	if err != nil {
		return nil, err
	}
	if urls != "" {
		s["url"] = urls
	}
	if len(s.list("url")) == 0 {
		return nil, nil
	}
	return s.resolveVariables()
}

// load reads the file, then the environment, then the options: the later wins.
// It keeps the settings that pick accepts, under the names that pick gives them.
func (o Options) load(pick func(name string) (string, bool)) (settings, error) {
	file := settings{}
	if o.File != "" {
		var err error
		file, err = readSettingsFile(o.File)
		if err != nil {
			return nil, err
		}
	}
	given := settings{}
	for _, setting := range o.Settings {
		name, value, ok := cutSetting(setting)
		if !ok {
			return nil, fmt.Errorf("%s takes name=value", o.FlagNames.Setting)
		}
		given[canonical(name)] = value
	}

	s := settings{}
	for _, place := range []settings{file.relevant(), o.environment().relevant(), given} {
		picked := settings{}
		for name, value := range place {
			if name, ok := pick(name); ok {
				picked[name] = value
			}
		}
		s.override(picked)
	}
	return s, nil
}

func (o Options) environment() settings {
	prefix := environmentPrefix
	if o.Target {
		prefix = targetEnvironmentPrefix
	}
	s := settings{}
	for _, variable := range os.Environ() {
		setting, ok := strings.CutPrefix(variable, prefix)
		if ok && strings.HasPrefix(variable, targetEnvironmentPrefix) == o.Target {
			name, value, _ := strings.Cut(setting, "=")
			s[canonical(strings.ReplaceAll(name, "_", "."))] = value
		}
	}
	return s
}

// relevant drops the settings for other jobs that a user's own file or environment also holds.
func (s settings) relevant() settings {
	maps.DeleteFunc(s, func(name, _ string) bool {
		if name, ok := strings.CutPrefix(name, registryPrefix); ok {
			return name != "url" && !registryAuth.MatchString(name) && !security.MatchString(name)
		}
		return !known(name) && !security.MatchString(name)
	})
	return s
}
