package connect

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The tokens are those of Java's StreamTokenizer, to which any slash outside quotes starts a comment.
var (
	jaasToken   = regexp.MustCompile(`/\*(?s:.*?)\*/|/.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[^\s/"'=;{}]+|\S`)
	jaasEscape  = regexp.MustCompile(`\\([0-3][0-7]{2}|[0-7]{1,2}|.)`)
	controlFlag = regexp.MustCompile(`(?i)^(required|requisite|sufficient|optional)$`)

	errJAASSyntax = errors.New(`want one login module, as in: MODULE required name="value" ...;`)
)

// jaas returns the options of the login module in sasl.jaas.config.
func (s settings) jaas() (settings, error) {
	if s.get("sasl.jaas.config") == "" {
		return settings{}, nil
	}
	tokens := jaasTokens(s["sasl.jaas.config"])
	if strings.HasSuffix(s.get("sasl.jaas.config"), `"`) && !slices.Contains(tokens, ";") { // kcat needs no semicolon
		tokens = append(tokens, ";")
	}
	options, err := parseLoginModule(tokens)
	if err != nil {
		return nil, fmt.Errorf("sasl.jaas.config: %w", err)
	}
	return options, nil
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
	if token[0] != '"' && token[0] != '\'' {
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
