package connect

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	librdkafkaOnly = regexp.MustCompile(`(?m)^\s*(` + strings.Join([]string{
		`metadata\.broker\.list`,
		`enable\.ssl\.certificate\.verification`,
		`ssl\.(ca|certificate|key)\.(location|pem)`,
		`sasl\.(username|password|mechanisms|kerberos\.(keytab|principal)|oauthbearer\.(method|client\.id|client\.secret))`,
	}, "|") + `)\s*=`)
	continuedJAAS = regexp.MustCompile(`(?m)^\s*sasl\.jaas\.config.*\\$`) // kcat cannot read it

	kcatEscape    = regexp.MustCompile(`\\+([:=])`)
	surrogatePair = regexp.MustCompile(`\\\\|(?:\\u[dD][89a-fA-F][[:xdigit:]]{2}){2}`) // an escaped backslash starts none
)

// readSettingsFile reads Java's properties or kcat's configuration, whichever its names show it to be.
func readSettingsFile(path string) (settings, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	if librdkafkaOnly.MatchString(text) && !continuedJAAS.MatchString(text) {
		// To kcat a backslash is a backslash, except in \: and \=.
		text = strings.ReplaceAll(kcatEscape.ReplaceAllString(text, "$1"), `\`, `\\`)
	}
	file, err := parseProperties(path, text)
	if err != nil {
		return nil, err
	}
	s := settings{}
	for _, name := range file.Keys() {
		s[canonical(name)] = trim(file.GetString(name, ""))
	}
	return s, nil
}

// trim is Java's String.trim, which its client applies to every value, passwords too. So does kcat.
func trim(value string) string {
	return strings.TrimFunc(value, func(r rune) bool { return r <= ' ' })
}

// readText returns a file as UTF-8, with Unix line ends. What is not Unicode is Latin-1, as it is to Java.
func readText(path string) (string, error) {
	data, err := readOnce(path)
	if err != nil {
		return "", err
	}
	encoding := unicode.UTF8
	if !utf8.Valid(data) {
		encoding = charmap.ISO8859_1
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), data)
	return strings.ReplaceAll(string(data), "\r\n", "\n") + "\n", err
}

// files holds a function for each path that returns its content.
var files sync.Map

// readOnce gives every caller the same content. The brokers and the registry both
// need the file, and a pipe, as from a secret manager, would be empty the second time.
func readOnce(path string) ([]byte, error) {
	read, _ := files.LoadOrStore(path, sync.OnceValues(func() ([]byte, error) { return os.ReadFile(path) }))
	return read.(func() ([]byte, error))()
}

func parseProperties(path, text string) (*properties.Properties, error) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	file, err := loader.LoadBytes([]byte(surrogatePair.ReplaceAllStringFunc(text, decodeSurrogatePair)))
	if err != nil { // which may quote a value
		return nil, fmt.Errorf(`%s is not a properties file: each line is name=value, and a backslash is written \\`, path)
	}
	return file, nil
}

// decodeSurrogatePair decodes an escape such as \uD83D\uDE00, whose halves the parser would lose.
func decodeSurrogatePair(escape string) string {
	if escape == `\\` {
		return escape
	}
	high, _ := strconv.ParseUint(escape[2:6], 16, 16)
	low, _ := strconv.ParseUint(escape[8:], 16, 16)
	return string(utf16.DecodeRune(rune(high), rune(low)))
}
