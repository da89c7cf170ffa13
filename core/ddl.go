package core

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxNesting       = 16
	maxCharWidth     = 255 // Hive's limit
	maxTimePrecision = 6
)

var (
	ddlToken  = regexp.MustCompile("`(?:[^`]|``)*`|\\w+|\\S")
	plainWord = regexp.MustCompile(`^\w+$`)

	typeAliases = map[string]string{
		"byte": "tinyint", "short": "smallint", "integer": "int", "long": "bigint", "real": "float",
		"dec": "decimal", "numeric": "decimal", "character": "char", "timestamp_ltz": "timestamp",
	}
)

// ddlParser reads columns in Spark's DDL, and refuses types that its system
// does not take.
type ddlParser struct {
	tokens []string
	system *system
}

func parseColumns(ddl string, sys *system) ([]column, error) {
	p := ddlParser{ddlToken.FindAllString(ddl, -1), sys}
	columns, err := p.columns(0)
	if err == nil && len(p.tokens) > 0 {
		err = fmt.Errorf("unexpected %s after a column", quote(p.tokens[0]))
	}
	return columns, err
}

// peek returns the ith token from here in lower case, or "" past the end.
func (p *ddlParser) peek(i int) string {
	if i >= len(p.tokens) {
		return ""
	}
	return strings.ToLower(p.tokens[i])
}

func (p *ddlParser) next() string {
	token := p.peek(0)
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return token
}

func (p *ddlParser) accept(token string) bool {
	return p.peek(0) == token && p.next() == token
}

func (p *ddlParser) expect(token string) error {
	if !p.accept(token) {
		return fmt.Errorf("want %q in the columns, got %s", token, quote(p.peek(0)))
	}
	return nil
}

func (p *ddlParser) columns(depth int) (columns []column, err error) {
	for more := true; more; more = p.accept(",") {
		c := column{name: p.name()}
		if c.name != "" && slices.ContainsFunc(columns, func(d column) bool { return d.name == c.name }) {
			return nil, fmt.Errorf("column %s is named twice", quote(c.name))
		}
		if c.typ, err = p.dataType(depth); err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// name reads a column's name, if it has one.
func (p *ddlParser) name() (name string) {
	first, second := p.peek(0), p.peek(1)
	switch {
	case len(first) > 2 && first[0] == '`':
		name = strings.ReplaceAll(p.tokens[0][1:len(p.tokens[0])-1], "``", "`")
	case second == "collate", first == "interval" && findUnit(second) >= 0:
		return ""
	case plainWord.MatchString(first) && (second == ":" || plainWord.MatchString(second)):
		name = p.tokens[0]
	default:
		return ""
	}
	p.next()
	p.accept(":")
	return name
}

func (p *ddlParser) dataType(depth int) (t dataType, err error) {
	if depth > maxNesting {
		return t, fmt.Errorf("types nest deeper than the limit of %d", maxNesting)
	}
	name := p.next()
	if alias, ok := typeAliases[name]; ok {
		name = alias
	}
	switch name {
	case "map":
		return t, errors.New("a map has no hash that equal maps share")
	case "interval":
		t, err = p.interval()
	default:
		t.kind, err = p.kind(name)
	}
	if err != nil {
		return t, err
	}
	if sys := p.system; !sys.hash.types.has(t.kind) {
		why := cmp.Or(sys.hash.refusals[t.kind], "it has no proven rule for it")
		return t, fmt.Errorf("%s does not take %s (%s): choose from %s", sys.name, name, why, strings.Join(sys.hash.types.names(), ", "))
	}
	err = p.parameters(&t, depth)
	if err == nil && p.peek(0) == "collate" {
		err = errors.New("a collated string hashes one way in a shuffle and another in hash()")
	}
	return t, err
}

func (p *ddlParser) kind(name string) (kind, error) {
	for k, facts := range kindFacts {
		if facts.name == name && name != "" {
			return kind(k), nil
		}
	}
	return 0, unknown("type", name, p.system.hash.types.names())
}

func (p *ddlParser) parameters(t *dataType, depth int) (err error) {
	switch t.kind {
	case kindDecimal:
		t.size = 10
		err = p.sizes(&t.size, &t.scale)
		if err == nil && (t.size < 1 || t.size > maxPrecision || t.scale > t.size) {
			err = fmt.Errorf("a decimal has 1 to %d digits, and no more after the point than in all", maxPrecision)
		}
	case kindChar, kindVarchar:
		err = p.sizes(&t.size)
		if err == nil && (t.size < 1 || t.kind == kindChar && t.size > maxCharWidth) {
			err = fmt.Errorf("char and varchar need a width, such as char(10); char's limit is %d", maxCharWidth)
		}
	case kindTime:
		t.size = maxTimePrecision
		err = p.sizes(&t.size)
		if err == nil && t.size > maxTimePrecision {
			return fmt.Errorf("time has a precision from 0 to %d", maxTimePrecision)
		}
		t.step = int64(math.Pow10(9 - t.size))
	case kindArray, kindStruct:
		if err = p.expect("<"); err != nil {
			return err
		}
		if t.fields, err = p.columns(depth + 1); err != nil {
			return err
		}
		if t.kind == kindArray && (len(t.fields) > 1 || t.fields[0].name != "") {
			return errors.New("an array has one element type, such as array<int>")
		}
		err = p.expect(">")
	}
	return err
}

// sizes reads an optional list such as (10,2).
func (p *ddlParser) sizes(into ...*int) error {
	if !p.accept("(") {
		return nil
	}
	for i, size := range into {
		if i > 0 && !p.accept(",") {
			break
		}
		token := p.next()
		n, err := strconv.ParseUint(token, 10, 31)
		if err != nil {
			return fmt.Errorf("want a size in the columns, got %s", quote(token))
		}
		*size = int(n)
	}
	return p.expect(")")
}

func (p *ddlParser) interval() (dataType, error) {
	first := findUnit(p.next())
	last := first
	if p.accept("to") {
		last = findUnit(p.next())
	}
	if first < 0 || last < first || intervalUnits[first].kind != intervalUnits[last].kind {
		return dataType{}, errors.New("an interval's units lie within year to month, or within day to second")
	}
	t := dataType{kind: intervalUnits[first].kind, units: intervalUnits[first : last+1], step: intervalUnits[last].size}
	if intervalUnits[last].name == "second" {
		t.step = 1
	}
	return t, nil
}
