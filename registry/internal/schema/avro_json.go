package schema

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

var (
	errNoValue  = errors.New("it has no value, and the schema gives no default")
	errMapOrder = errors.New("serializers write a map's entries in no fixed order")
)

// avroFromJSON gives JSON an Avro type: a key that someone typed, or a field's
// default. Both write bytes as characters from U+0000 to U+00FF.
type avroFromJSON struct {
	// A default has its underlying type alone, and its union names no branch.
	isDefault bool
	// A default cannot be of a record whose fields are still being parsed.
	unfinished []*dataType
	// Defaults within defaults, and the branches tried, can multiply without bound.
	values int
}

func (c *avroFromJSON) value(t *dataType, d *datum) (datum, error) {
	c.values++
	switch got := d.kind(); {
	case c.values > maxValues:
		return datum{}, errTooMany
	case t.kind == kindUnion:
		return c.branch(t, d)
	case t.meaning == meansDecimal && !c.isDefault && got == kindNumber:
		return decimalDatum(t, d.text)
	case t.meaning == meansDecimal && !c.isDefault:
		return datum{}, fmt.Errorf("write %s as a JSON number", t)
	case got == kindString && t.kind.isInteger() && t.meaning != "":
		return timeDatum(t, d.str())
	case got == t.kind && got <= kindBoolean:
		return datum{typ: t, num: d.num}, nil
	case got == kindNumber && t.kind.isInteger():
		n, err := strconv.ParseInt(string(d.text), 10, 64)
		if err == nil && holdsInteger(t, n) {
			return datum{typ: t, num: n}, nil
		}
	case got == kindNumber && t.kind.isFloat(), t.kind.isFloat() && slices.Contains([]string{"NaN", "Infinity", "-Infinity"}, d.str()):
		return parseFloat(t, string(d.text))
	case got == kindString && (t.kind == kindString || t.kind == kindEnum):
		return textDatum(t, d.text)
	case got == kindString && t.kind.isText():
		return latin1Datum(t, d.str())
	case got == t.kind && (got == kindArray || got == kindMap):
		return c.collection(t, d)
	case got == kindMap && t.kind == kindRecord && !slices.Contains(c.unfinished, t):
		return c.record(t, d)
	}
	return datum{}, fmt.Errorf("%s cannot hold %.64s", t, appendJSON(nil, d))
}

// branch takes Avro's own JSON for a union, as in {"long": 5}, or else the first
// branch that holds the value.
func (c *avroFromJSON) branch(union *dataType, d *datum) (datum, error) {
	branches := union.branches
	for _, t := range branches {
		if inner := d.member(cmp.Or(t.name, kindNames[t.kind])); inner != nil && len(d.items) == 2 && !c.isDefault {
			return c.value(t, inner)
		}
	}
	hasDouble := slices.ContainsFunc(branches, func(t *dataType) bool { return t.kind == kindDouble })
	var cause error
	for _, t := range branches {
		if t.kind == kindFloat && hasDouble && !c.isDefault { // a float would lose digits
			continue
		}
		value, err := c.value(t, d)
		if err == nil || errors.Is(err, errTooMany) {
			return value, err
		}
		if t.kind != kindNull {
			cause = cmp.Or(cause, err)
		}
	}
	return datum{}, cmp.Or(cause, fmt.Errorf("%s cannot hold %.64s", union, appendJSON(nil, d)))
}

func (c *avroFromJSON) collection(t *dataType, d *datum) (_ datum, err error) {
	if t.kind == kindMap && len(d.items) > 2 && !c.isDefault {
		return datum{}, errMapOrder
	}
	items := slices.Clone(d.items)
	for i := 0; i < len(items) && err == nil; i++ {
		if t.kind == kindArray || i%2 == 1 {
			items[i], err = c.value(t.items, &d.items[i])
		}
	}
	return datum{typ: t, items: items}, err
}

func (c *avroFromJSON) record(t *dataType, d *datum) (_ datum, err error) {
	given := make([]*datum, len(t.fields))
	for name, value := range d.members {
		i, ok := t.fieldIndex[string(name)]
		switch {
		case !ok:
			return datum{}, inField(string(name), fmt.Errorf("%s has no such field", t))
		case given[i] != nil:
			return datum{}, inField(string(name), errRepeated)
		}
		given[i] = value
	}
	items := make([]datum, len(t.fields))
	for i := range items {
		if given[i] != nil {
			items[i], err = c.value(t.fields[i].typ, given[i])
		} else {
			items[i], err = t.fields[i].whenAbsent()
			c.values += items[i].count()
		}
		if c.values > maxValues {
			err = errTooMany
		}
		if err != nil {
			return datum{}, inField(t.fields[i].name, err)
		}
	}
	return datum{typ: t, items: items}, nil
}

// whenAbsent returns what a serializer writes for a field that it is not given.
func (f *field) whenAbsent() (datum, error) {
	if f.fallback != nil {
		return *f.fallback, nil
	}
	for _, branch := range f.typ.branches {
		if branch.kind == kindNull {
			return datum{typ: branch}, nil
		}
	}
	return datum{}, errNoValue
}

func parseFloat(t *dataType, text string) (datum, error) {
	f, err := strconv.ParseFloat(text, 64)
	if t.kind == kindFloat && !math.IsInf(f, 0) && math.IsInf(float64(float32(f)), 0) || err != nil {
		return datum{}, fmt.Errorf("%s cannot hold %.64s", t, text)
	}
	if t.kind == kindFloat {
		f = float64(float32(f))
	}
	if math.IsNaN(f) {
		f = quietNaN
	}
	return floatDatum(t, f), nil
}

// quietNaN is Java's and Python's. Go's has another bit set.
var quietNaN = math.Float64frombits(0x7ff8 << 48)

func latin1Datum(t *dataType, text string) (datum, error) {
	var bytes []byte
	for _, r := range text {
		if r > math.MaxUint8 {
			return datum{}, fmt.Errorf(`%q is not a byte: write each as a character from \u0000 to \u00ff`, r)
		}
		bytes = append(bytes, byte(r))
	}
	if t.meaning == meansDecimal && len(bytes) == 0 {
		return datum{}, errEmptyDecimal
	}
	return textDatum(t, bytes)
}

var timeLayouts = map[meaning]string{
	meansDate:           time.DateOnly,
	meansTime:           time.TimeOnly,
	meansTimestamp:      time.RFC3339,
	meansLocalTimestamp: "2006-01-02T15:04:05",
}

func timeDatum(t *dataType, text string) (datum, error) {
	at, err := time.Parse(timeLayouts[t.meaning], text)
	if err != nil {
		return datum{}, fmt.Errorf("write a %s as a number, or in the form %s, not %.64q", t, timeLayouts[t.meaning], text)
	}
	switch t.meaning {
	case meansDate:
		return datum{typ: t, num: at.Unix() / secondsPerDay}, nil
	case meansTime:
		at = at.AddDate(1970, 0, 0)
	}
	seconds, fits := rescale(at.Unix(), 1e9, t.unit)
	fraction, exact := rescale(int64(at.Nanosecond()), 1, t.unit)
	if !fits || !exact || seconds > math.MaxInt64-fraction {
		return datum{}, fmt.Errorf("a %s in units of %s cannot hold %s", t, time.Duration(t.unit), text)
	}
	return datum{typ: t, num: seconds + fraction}, nil
}
