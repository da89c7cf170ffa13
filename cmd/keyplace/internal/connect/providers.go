package connect

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const providersSetting = "config.providers"

var (
	// variable is KIP-421's ${provider:[path:]key}.
	variable = regexp.MustCompile(`\$\{([^}]*?):(?:([^}]*?):)?([^}]*?)\}`)

	// Kafka Connect's files use these names, and leave declaring them to the worker.
	usualProviders = map[string]string{
		"env":       "EnvVarConfigProvider",
		"file":      "FileConfigProvider",
		"dir":       "DirectoryConfigProvider",
		"directory": "DirectoryConfigProvider",
	}
)

// resolveVariables replaces each variable with what its config provider gives.
// Java leaves one that it cannot resolve in place, to be sent as the password: here that is an error.
func (s settings) resolveVariables() (settings, error) {
	resolved := maps.Clone(s)
	for _, name := range s.names() {
		if !variable.MatchString(s[name]) {
			continue
		}
		var failure error
		resolved[name] = trim(variable.ReplaceAllStringFunc(s[name], func(text string) string {
			parts := variable.FindStringSubmatch(text)
			value, err := s.provide(strings.ToLower(parts[1]), parts[2], parts[3])
			failure = cmp.Or(failure, err)
			return value
		}))
		if failure != nil {
			return nil, fmt.Errorf("%s: %w", name, failure)
		}
	}
	return resolved, nil
}

func (s settings) provide(provider, path, key string) (string, error) {
	prefix := providersSetting + "." + provider
	switch class := cmp.Or(className(s.get(prefix+".class")), usualProviders[provider]); class {
	case "EnvVarConfigProvider":
		return environmentValue(path, key, cmp.Or(s.get(prefix+".param.allowlist.pattern"), ".*"))
	case "FileConfigProvider":
		if err := checkAllowed(path, s.get(prefix+".param.allowed.paths")); err != nil {
			return "", err
		}
		return propertyValue(path, key)
	case "DirectoryConfigProvider":
		path = filepath.Join(path, filepath.Base(key))
		if err := checkAllowed(path, s.get(prefix+".param.allowed.paths")); err != nil {
			return "", err
		}
		data, err := os.ReadFile(path)
		return string(data), err
	case "": // this may be part of a password, so the error does not quote it
		return "", errors.New("it has a ${provider:key} whose provider is not declared; if that text is the value itself, give the value through ${env:NAME}")
	default:
		return "", fmt.Errorf("keyplace cannot run the Java class in %s.class: it has the env, file and directory providers", prefix)
	}
}

// className returns a Java class's name without its package, which shading and Kafka's versions change.
func className(class string) string { return class[strings.LastIndex(class, ".")+1:] }

func environmentValue(path, name, allowlist string) (string, error) {
	if path != "" {
		return "", errors.New("the env provider takes a name alone, with no path or default")
	}
	allowed, err := regexp.MatchString("^(?:"+allowlist+")$", name)
	if err != nil {
		return "", fmt.Errorf("the provider's allowlist.pattern: %w", err)
	}
	if !allowed {
		return "", fmt.Errorf("%s does not match the provider's allowlist.pattern", name)
	}
	value, set := os.LookupEnv(name)
	if !set {
		return "", fmt.Errorf("the environment variable %s is not set", name)
	}
	return value, nil
}

func propertyValue(path, key string) (string, error) {
	if path == "" {
		return "", errors.New("the file provider takes a path and a key, as in ${file:PATH:KEY}")
	}
	text, err := readText(path)
	if err != nil {
		return "", err
	}
	file, err := parseProperties(path, text)
	if err != nil {
		return "", err
	}
	value, found := file.Get(key)
	if !found {
		return "", fmt.Errorf("%s has no property %s", path, key)
	}
	return value, nil
}

func checkAllowed(path, allowedPaths string) error {
	if allowedPaths == "" {
		return nil
	}
	for allowed := range strings.SplitSeq(allowedPaths, ",") {
		relative, err := filepath.Rel(allowed, path)
		if err == nil && filepath.IsLocal(relative) {
			return nil
		}
	}
	return fmt.Errorf("%s is outside the provider's allowed.paths", path)
}
