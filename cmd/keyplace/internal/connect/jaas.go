package connect

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// jaasFileSetting is a system property to Java.
const jaasFileSetting = "java.security.auth.login.config"

// The tokens are those of Java's StreamTokenizer, to which any slash outside quotes starts a comment.
var (
	jaasToken      = regexp.MustCompile(`/\*(?s:.*?)\*/|/.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[^\s/"'=;{}]+|\S`)
	jaasEscape     = regexp.MustCompile(`\\([0-3][0-7]{2}|[0-7]{1,2}|.)`)
	controlFlag    = regexp.MustCompile(`(?i)^(required|requisite|sufficient|optional)$`)
	systemProperty = regexp.MustCompile(`\$\{.*\}`)

	errJAASSyntax = errors.New(`want one login module, as in: MODULE required name="value" ...;`)
)

// jaas returns the options of the client's login module.
func (s settings) jaas() (options settings, err error) {
	name := s.first("sasl.jaas.config", jaasFileSetting)
	switch name {
	case "sasl.jaas.config":
		options, err = parseJAASConfig(s.get(name))
	case jaasFileSetting:
		options, err = readJAASFile(s.get(name))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return options, nil
}

func parseJAASConfig(text string) (settings, error) {
	tokens := jaasTokens(text)
	if strings.HasSuffix(text, `"`) && !slices.Contains(tokens, ";") { // kcat needs no semicolon
		tokens = append(tokens, ";")
	}
	return parseLoginModule(tokens)
}

func readJAASFile(path string) (settings, error) {
	text, err := readText(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	tokens := jaasTokens(text)
	for i := 1; i < len(tokens); i++ {
		if unquote(tokens[i-1]) != "KafkaClient" || tokens[i] != "{" {
			continue
		}
		section := tokens[i+1:]
		section = section[:max(0, slices.Index(section, "}"))]
		if slices.ContainsFunc(section, systemProperty.MatchString) {
			return nil, errors.New("it has a ${...}, which only a JVM can resolve: write out the value")
		}
		return parseLoginModule(section)
	}
	return nil, errors.New("it has no KafkaClient section")
}

func jaasTokens(text string) []string {
	isComment := func(token string) bool { return token[0] == '/' }
	return slices.DeleteFunc(jaasToken.FindAllString(text, -1), isComment)
}

func parseLoginModule(tokens []string) (settings, error) {
	if len(tokens) < 3 || !controlFlag.MatchString(tokens[1]) || tokens[len(tokens)-1] != ";" {
		return nil, errJAASSyntax
	}
	options := settings{}
	for option := range slices.Chunk(tokens[2:len(tokens)-1], 3) {
		if len(option) < 3 || isPunctuation(option[0]) || option[1] != "=" || isPunctuation(option[2]) {
			return nil, errJAASSyntax
		}
		options[unquote(option[0])] = unquote(option[2])
	}
	return options, nil
}

// isPunctuation is also true of a quote that is never closed.
func isPunctuation(token string) bool { return len(token) == 1 && strings.ContainsAny(token, `=;{}"'`) }

func unquote(token string) string {
	if len(token) < 2 || token[0] != '"' && token[0] != '\'' {
		return token
	}
	return jaasEscape.ReplaceAllStringFunc(token[1:len(token)-1], func(escape string) string {
		if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
			return string(rune(code))
		}
		if i := strings.Index("abfnrtv", escape[1:]); i >= 0 {
			return "\a\b\f\n\r\t\v"[i : i+1]
		}
		return escape[1:]
	})
}
