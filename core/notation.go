package core

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxNotation = 16 << 10

// Parse reads name[(parameter)][/part]...[/encoding][:columns][@partitions].
// Columns are Spark DDL, their names optional. Only column names and parameters
// are case-sensitive. The encodings are those that other modules add.
func Parse(notation string, encodings ...Encoding) (Scheme, error) {
	s, err := parse(notation, encodings)
	if err != nil {
		return Scheme{}, fmt.Errorf("scheme %s: %w", quote(notation), err)
	}
	return s, nil
}

// MustParse is like Parse but panics on an error. It is for constants.
func MustParse(notation string, encodings ...Encoding) Scheme {
	s, err := Parse(notation, encodings...)
	if err != nil {
		panic(err)
	}
	return s
}

func parse(notation string, encodings []Encoding) (Scheme, error) {
	if len(notation) > maxNotation {
		return Scheme{}, fmt.Errorf("longer than the limit of %d bytes", maxNotation)
	}
	segments, rest, err := cutSegments(notation)
	if err != nil {
		return Scheme{}, err
	}
	columns, count, err := cutCount(rest)
	if err != nil {
		return Scheme{}, err
	}
	s := new(steps)
	if err := s.setSystem(segments[0]); err != nil {
		return Scheme{}, err
	}
	encoding, err := s.setParts(segments[1:])
	if err == nil {
		err = s.setColumns(encoding, columns, encodings)
	}
	return Scheme{s, count}, err
}

// A segment is a name, part or encoding.
type segment struct{ name, parameter string }

// A parameter has at least one character, and may hold any: it ends at the first
// parenthesis that ends its segment.
var segmentSyntax = regexp.MustCompile(`(?s)^([^(/:@]*)(?:\((.+?)\)\s*)?(/|[:@].*|$)`)

// cutSegments returns the segments, and what follows them from the colon or @ on.
func cutSegments(notation string) (segments []segment, rest string, err error) {
	for {
		match := segmentSyntax.FindStringSubmatch(notation)
		if match == nil {
			return nil, "", errors.New("a parameter goes in parentheses, as in before(/)")
		}
		parameter := match[2]
		if strings.Contains(parameter, `\`) {
			if parameter, err = strconv.Unquote(`"` + strings.ReplaceAll(parameter, `"`, `\"`) + `"`); err != nil {
				return nil, "", fmt.Errorf(`in %s, a backslash starts one of Go's escapes, such as \t, \x00 or \\`, quote(match[2]))
			}
		}
		segments = append(segments, segment{strings.ToLower(strings.TrimSpace(match[1])), parameter})
		if match[3] != "/" {
			return segments, match[3], nil
		}
		notation = notation[len(match[0]):]
	}
}

func (s segment) String() string {
	if s.parameter == "" {
		return s.name
	}
	quoted := strconv.Quote(s.parameter)
	return s.name + "(" + strings.NewReplacer(`\\`, `\\`, `\"`, `"`, ")", `\x29`).Replace(quoted[1:len(quoted)-1]) + ")"
}

func cutCount(text string) (rest string, count int, err error) {
	at := strings.LastIndexByte(text, '@')
	if at < 0 || text[0] == ':' && strings.Contains(text[at:], "`") { // an @ in a quoted name
		return text, 0, nil
	}
	if text[0] == '@' {
		at = 0
	}
	digits := strings.TrimSpace(text[at+1:])
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || n == 0 {
		return "", 0, fmt.Errorf("partition count %s is not a number from 1 to 2147483647", quote(digits))
	}
	return text[:at], int(n), nil
}

func (s *steps) setSystem(named segment) (err error) {
	i := slices.IndexFunc(systems, func(sys system) bool { return sys.name == named.name })
	if i < 0 {
		var names []string
		for _, sys := range systems {
			names = append(names, sys.name)
		}
		return unknown("name", named.name, names)
	}
	s.system, s.notation = systems[i], named.name
	if named.parameter == "" {
		return nil
	}
	n, err := parseParameter(named.parameter)
	switch {
	case s.hash.withParameter == nil && s.reducer.withParameter == nil:
		return fmt.Errorf("%s takes no parameter", s.name)
	case err != nil:
		return fmt.Errorf("the parameter of %s is a whole number, not %s", s.name, quote(named.parameter))
	case s.hash.withParameter != nil:
		s.hash, err = s.hash.withParameter(n)
	default:
		s.reducer, err = s.reducer.withParameter(n)
	}
	s.notation += fmt.Sprintf("(%d)", n)
	return err
}

// parseParameter takes hexadecimal too, as seeds are often written. A leading 0 is not octal.
func parseParameter(text string) (int64, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if digits, ok := strings.CutPrefix(text, "0x"); ok {
		n, err := strconv.ParseUint(digits, 16, 63)
		return int64(n), err
	}
	return strconv.ParseInt(text, 10, 64)
}

// setParts returns the encoding, which is the last segment unless that is a part.
func (s *steps) setParts(segments []segment) (encoding segment, err error) {
	for i, named := range segments {
		at := slices.IndexFunc(parts, func(p part) bool { return p.name == named.name })
		switch {
		case at < 0 && i == len(segments)-1:
			return named, nil
		case at < 0:
			return encoding, fmt.Errorf("%s is not a part, and an encoding comes last: choose from %s", quote(named.name), partNames())
		case (parts[at].placeholder == "") != (named.parameter == ""):
			return encoding, fmt.Errorf("write the part as %s", segment{named.name, parts[at].placeholder})
		case named.name == "header" && i > 0:
			return encoding, errors.New("a header takes the key's place, so it is the first part")
		}
		chosen := parts[at]
		chosen.parameter = named.parameter
		s.parts, s.notation = append(s.parts, chosen), s.notation+"/"+named.String()
	}
	return segment{name: "text"}, nil
}

// setColumns takes the columns with their colon, or "" for one string.
func (s *steps) setColumns(encoding segment, columns string, encodings []Encoding) (err error) {
	isText := encoding == segment{name: "text"}
	if s.hash.types == 0 {
		if columns != "" || !isText {
			return fmt.Errorf("%s hashes the key's bytes and takes no columns or encoding; its parts are %s", s.name, partNames())
		}
		return nil
	}
	ddl, declared := strings.CutPrefix(columns, ":")
	if !declared {
		ddl = "string"
	}
	if s.columns, err = parseColumns(ddl, &s.system); err != nil {
		return err
	}
	if len(s.columns) > 1 && s.hash.oneColumn {
		return fmt.Errorf("%s takes one column", s.name)
	}
	if slices.Contains(registryEncodings, encoding.name) && slices.ContainsFunc(s.parts, func(p part) bool { return p.name == "unframed" }) {
		return fmt.Errorf("%s finds a key's schema by its prefix, so leave out unframed", encoding.name)
	}
	if !isText {
		s.notation += "/" + encoding.String()
	}
	if declared {
		s.notation += ":" + formatColumns(s.columns, " ")
	}
	s.decoder, err = newDecoder(encoding, s.columns, encodings)
	s.decoder.hasher = Hasher{s.hash.seed, s.hash.next, s.columns}
	if s.parts != nil || s.hash.errAllNull != nil { // a shortcut knows of neither
		s.decoder.shortcut = nil
	}
	return err
}

func unknown(what, got string, choices []string) error {
	return fmt.Errorf("unknown %s %s: choose from %s", what, quote(got), strings.Join(choices, ", "))
}

// String returns the canonical notation, which Parse reads back.
func (s Scheme) String() string {
	switch {
	case s.steps == nil:
		return ""
	case s.count == 0:
		return s.notation
	}
	return s.notation + "@" + strconv.Itoa(s.count)
}

// MarshalText returns the canonical notation. A [Custom] scheme has none.
func (s Scheme) MarshalText() ([]byte, error) {
	if s.steps != nil && s.custom != nil {
		return nil, errors.New("a custom scheme has no notation")
	}
	return []byte(s.String()), nil
}

// UnmarshalText parses the notation, which makes a Scheme a flag or config value.
func (s *Scheme) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	if err == nil {
		*s = parsed
	}
	return err
}
