package core

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const maxNotation = 16 << 10

// Parse reads name[/encoding][:columns][@partitions]. Columns are Spark DDL,
// their names optional. Only column names are case-sensitive.
func Parse(notation string) (Scheme, error) {
	s, err := parse(notation)
	if err != nil {
		return Scheme{}, fmt.Errorf("scheme %s: %w", quote(notation), err)
	}
	return s, nil
}

// MustParse is like Parse but panics on an error. It is for constants.
func MustParse(notation string) Scheme {
	s, err := Parse(notation)
	if err != nil {
		panic(err)
	}
	return s
}

func parse(notation string) (Scheme, error) {
	if len(notation) > maxNotation {
		return Scheme{}, fmt.Errorf("longer than the limit of %d bytes", maxNotation)
	}
	notation, count, err := cutCount(notation)
	if err != nil {
		return Scheme{}, err
	}
	head, ddl, hasColumns := strings.Cut(notation, ":")
	name, encodingName, hasEncoding := strings.Cut(strings.ToLower(head), "/")
	sys, err := findSystem(strings.TrimSpace(name))
	if err != nil {
		return Scheme{}, err
	}
	r := &recipe{name: sys.name, hasher: sys.hasher, implicit: !hasColumns}
	if hasEncoding {
		if r.encoding, err = findEncoding(strings.TrimSpace(encodingName)); err != nil {
			return Scheme{}, err
		}
	}
	s := Scheme{wire: sys.hasher, sign: sys.sign, keyless: sys.keyless, count: count, recipe: r}
	if sys.types == 0 {
		if hasColumns || r.encoding != encodingText {
			return Scheme{}, fmt.Errorf("%s hashes the key's bytes and takes no columns or encoding", sys.name)
		}
		return s, nil
	}

	if !hasColumns {
		ddl = "string"
	}
	if r.columns, err = parseColumns(ddl, sys); err != nil {
		return Scheme{}, err
	}
	if len(r.columns) > 1 && (sys.hasher == hashRDD || sys.hasher == hashIceberg) {
		return Scheme{}, fmt.Errorf("%s takes one column", sys.name)
	}
	s.wire = r.wireHasher()
	return s, r.encoding.check(r.columns)
}

func cutCount(notation string) (rest string, count int, err error) {
	at := strings.LastIndexByte(notation, '@')
	if at < 0 || strings.Contains(notation[at:], "`") { // an @ in a quoted name
		return notation, 0, nil
	}
	digits := strings.TrimSpace(notation[at+1:])
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || n == 0 {
		return "", 0, fmt.Errorf("partition count %s is not a number from 1 to 2147483647", quote(digits))
	}
	return notation[:at], int(n), nil
}

func findSystem(name string) (*system, error) {
	names := make([]string, len(systems))
	for i := range systems {
		if names[i] = systems[i].name; names[i] == name {
			return &systems[i], nil
		}
	}
	return nil, unknown("name", name, names)
}

func findEncoding(name string) (encoding, error) {
	if i := slices.Index(encodingNames, name); i >= 0 {
		return encoding(i), nil
	}
	return 0, unknown("encoding", name, encodingNames)
}

func unknown(part, got string, choices []string) error {
	return fmt.Errorf("unknown %s %s: choose from %s", part, quote(got), strings.Join(choices, ", "))
}

// String returns the canonical notation, which Parse reads back.
func (s Scheme) String() string {
	if s.recipe == nil {
		return ""
	}
	text := s.name
	if s.encoding != encodingText {
		text += "/" + encodingNames[s.encoding]
	}
	if s.columns != nil && !s.implicit {
		text += ":" + formatColumns(s.columns, " ")
	}
	if s.count != 0 {
		text += "@" + strconv.Itoa(s.count)
	}
	return text
}

// MarshalText returns the canonical notation. A [Custom] scheme has none.
func (s Scheme) MarshalText() ([]byte, error) {
	if s.wire == hashCustom {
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
