package schema

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const maxPrecision = 1000 // Kafka Connect writes 64 where it knows none

// avroUnits are the logical types that count time.
var avroUnits = map[string]struct {
	kind    kind
	meaning meaning
	unit    int64
}{
	"date":                   {kindInt, meansDate, 0},
	"time-millis":            {kindInt, meansTime, 1e6},
	"time-micros":            {kindLong, meansTime, 1e3},
	"timestamp-millis":       {kindLong, meansTimestamp, 1e6},
	"timestamp-micros":       {kindLong, meansTimestamp, 1e3},
	"timestamp-nanos":        {kindLong, meansTimestamp, 1},
	"local-timestamp-millis": {kindLong, meansLocalTimestamp, 1e6},
	"local-timestamp-micros": {kindLong, meansLocalTimestamp, 1e3},
	"local-timestamp-nanos":  {kindLong, meansLocalTimestamp, 1},
}

type avroParser struct {
	named    map[string]*dataType
	defaults avroFromJSON
}

// parseAvro returns the type of the last source. The others define its named types.
func parseAvro(sources []Source) (t *dataType, err error) {
	p := avroParser{named: map[string]*dataType{}, defaults: avroFromJSON{isDefault: true}}
	for _, source := range sources {
		text, err := parseJSON([]byte(source.Text))
		if err != nil {
			return nil, source.blame(err)
		}
		t, err = p.parse(text, "")
		if err != nil {
			return nil, source.blame(err)
		}
	}
	if p.defaults.values > maxValues {
		return nil, fmt.Errorf("the defaults have %w", errTooMany)
	}
	return t, nil
}

func (p *avroParser) parse(d *datum, namespace string) (*dataType, error) {
	switch {
	case d == nil:
		return nil, errors.New("a type is missing")
	case d.kind() == kindString:
		return p.lookUp(d.str(), namespace)
	case d.kind() == kindArray:
		return p.union(d.items, namespace)
	case d.kind() != kindMap:
		return nil, fmt.Errorf("a type is a name, an array or an object, not JSON %s", d.dataType())
	}
	var t *dataType
	var err error
	switch name := d.member("type").str(); name {
	case "record", "error":
		return p.record(d, namespace)
	case "enum":
		return p.enum(d, namespace)
	case "fixed":
		t, err = p.fixed(d, namespace)
	case "array":
		t = &dataType{kind: kindArray}
		t.items, err = p.parse(d.member("items"), namespace)
	case "map":
		t = &dataType{kind: kindMap}
		t.items, err = p.parse(d.member("values"), namespace)
	default:
		t, err = p.parse(d.member("type"), namespace)
		if err != nil || t.name != "" {
			return t, err
		}
	}
	if err != nil {
		return nil, err
	}
	return t, setLogicalType(t, d)
}

func (p *avroParser) lookUp(name, namespace string) (*dataType, error) {
	if k := slices.Index(kindNames[:kindBytes+1], name); k >= 0 {
		return &dataType{kind: kind(k)}, nil
	}
	for _, full := range []string{fullName(name, namespace), name} {
		if t, ok := p.named[full]; ok {
			return t, nil
		}
	}
	return nil, fmt.Errorf("type %q is not defined", name)
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func namespaceOf(t *dataType) string { return t.name[:max(0, strings.LastIndexByte(t.name, '.'))] }

func (p *avroParser) define(k kind, d *datum, namespace string) (*dataType, error) {
	if own := d.member("namespace"); own != nil && own.kind() == kindString {
		namespace = own.str()
	}
	t := &dataType{kind: k}
	t.name = fullName(d.member("name").str(), namespace)
	switch {
	case shortName(t.name) == "":
		return nil, fmt.Errorf("a %s has no name", kindNames[k])
	case p.named[t.name] != nil:
		return nil, fmt.Errorf("%s is defined twice", t)
	}
	for _, alias := range d.member("aliases").elements() {
		t.aliases = append(t.aliases, fullName(alias.str(), namespaceOf(t)))
	}
	p.named[t.name] = t
	return t, nil
}

func (p *avroParser) record(d *datum, namespace string) (*dataType, error) {
	t, err := p.define(kindRecord, d, namespace)
	if err != nil {
		return nil, err
	}
	fields := d.member("fields")
	if fields == nil || fields.kind() != kindArray {
		return nil, fmt.Errorf("%s has no list of fields", t)
	}
	outer := p.defaults.unfinished
	p.defaults.unfinished = append(slices.Clip(outer), t)
	defer func() { p.defaults.unfinished = outer }()
	for _, text := range fields.items {
		f := field{names: names{name: text.member("name").str()}}
		if f.name == "" {
			return nil, fmt.Errorf("a field of %s has no name", t)
		}
		f.typ, err = p.parse(text.member("type"), namespaceOf(t))
		if err != nil {
			return nil, inField(f.name, err)
		}
		for _, alias := range text.member("aliases").elements() {
			f.aliases = append(f.aliases, alias.str())
		}
		f.fallback = p.fallback(f.typ, text.member("default"))
		if err := t.addField(f); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// fallback takes a default that does not fit its type as none, since
// registries hold such schemas and serializers write under them.
func (p *avroParser) fallback(t *dataType, text *datum) *datum {
	if text == nil {
		return nil
	}
	value, err := p.defaults.value(t, text)
	if err != nil {
		return nil
	}
	return &value
}

func (p *avroParser) enum(d *datum, namespace string) (*dataType, error) {
	t, err := p.define(kindEnum, d, namespace)
	if err != nil {
		return nil, err
	}
	t.symbols, t.numbers = map[int64][]byte{}, map[string]int64{}
	for i, symbol := range d.member("symbols").elements() {
		if _, taken := t.numbers[symbol.str()]; taken || symbol.str() == "" {
			return nil, fmt.Errorf("the symbols of %s are not distinct names", t)
		}
		t.symbols[int64(i)], t.numbers[symbol.str()] = symbol.text, int64(i)
	}
	return t, nil
}

func (p *avroParser) fixed(d *datum, namespace string) (*dataType, error) {
	t, err := p.define(kindFixed, d, namespace)
	if err != nil {
		return nil, err
	}
	t.size = wholeNumber(d.member("size"), -1)
	if t.size < 0 || t.size > MaxKey {
		return nil, fmt.Errorf("%s needs a size from 0 to %d", t, MaxKey)
	}
	return t, nil
}

func (p *avroParser) union(branches []datum, namespace string) (*dataType, error) {
	t := &dataType{kind: kindUnion}
	for i := range branches {
		branch, err := p.parse(&branches[i], namespace)
		if err != nil {
			return nil, err
		}
		if branch.kind == kindUnion {
			return nil, errors.New("a union holds a union")
		}
		t.branches = append(t.branches, branch)
	}
	return t, nil
}

// setLogicalType ignores one that is unknown or invalid, as the specification says.
func setLogicalType(t *dataType, d *datum) error {
	name := d.member("logicalType").str()
	if logical, ok := avroUnits[name]; ok && logical.kind == t.kind {
		t.meaning, t.unit = logical.meaning, logical.unit
	}
	if name != "decimal" || t.kind != kindBytes && t.kind != kindFixed {
		return nil
	}
	precision, scale := wholeNumber(d.member("precision"), 0), wholeNumber(d.member("scale"), 0)
	fits := t.kind == kindBytes || float64(precision) <= float64(8*t.size-1)*math.Log10(2)
	if precision > maxPrecision {
		return fmt.Errorf("a decimal has more than the limit of %d digits", maxPrecision)
	}
	if fits && precision > 0 && scale >= 0 && scale <= precision {
		t.meaning, t.precision, t.scale = meansDecimal, precision, scale
	}
	return nil
}

func wholeNumber(d *datum, otherwise int) int {
	if d != nil && d.kind() == kindNumber {
		if n, err := strconv.Atoi(string(d.text)); err == nil {
			return n
		}
	}
	return otherwise
}
