package schema

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"
)

const secondsPerDay = 24 * 60 * 60

// convert sets out to the same value in type t. It drops the fields that t lacks,
// and refuses to lose anything else.
func convert(a *arena, t *dataType, d, out *datum) (err error) {
	from := d.dataType()
	switch {
	case t.kind == kindUnion:
		return convertToBranch(a, t, d, out)
	case t.kind == kindRecord && from.kind == kindRecord:
		return convertRecord(a, t, d, out)
	case t.kind == from.kind && (t.kind == kindArray || t.kind == kindMap):
		*out = datum{typ: t, items: a.reserve(len(d.items))}
		copy(out.items, d.items)
		for i := 0; i < len(d.items) && err == nil; i++ {
			if t.kind == kindArray || i%2 == 1 {
				err = convert(a, t.items, &d.items[i], &out.items[i])
			}
		}
		return err
	}
	*out, err = convertScalar(t, d)
	return err
}

// convertToBranch keeps the value's own type if the union has it, as Java does.
func convertToBranch(a *arena, union *dataType, d, out *datum) error {
	from := d.dataType()
	for _, t := range union.branches {
		if t.kind == from.kind && t.overlap(&from.names) {
			return convert(a, t, d, out)
		}
	}
	for _, t := range union.branches {
		if t.kind == from.kind && t.isVersionOf(from) {
			return convert(a, t, d, out)
		}
	}
	for _, t := range union.branches {
		if value, err := convertScalar(t, d); err == nil {
			*out = value
			return nil
		}
	}
	return cannotHold(union, d)
}

func convertRecord(a *arena, t *dataType, d, out *datum) (err error) {
	if len(d.text) > 0 {
		return errors.New("the key has a field that its own schema lacks")
	}
	*out = datum{typ: t, items: a.reserve(len(t.fields))}
	isProtobuf := t.wire != 0
	for i := range t.fields {
		f := &t.fields[i]
		at := d.typ.counterpart(t, i)
		if at < 0 || isProtobuf && d.items[at].typ == nil {
			out.items[i], err = f.whenAbsent()
			a.taken += out.items[i].count()
		} else {
			err = convert(a, f.typ, &d.items[at], &out.items[i])
		}
		if err == nil {
			err = a.check(0)
		}
		if err != nil {
			return inField(f.name, err)
		}
	}
	return checkOneofs(out)
}

func convertScalar(t *dataType, d *datum) (datum, error) {
	from := d.dataType()
	switch {
	case from.meaning == meansDecimal && t.meaning == meansDecimal:
		value, err := decimalDatum(t, appendDecimal(nil, d))
		if err == nil && t.kind == kindBytes && from.kind == kindBytes && t.scale == from.scale {
			value.text = d.text // Python pads some numbers that Java does not
		}
		return value, err
	case from.meaning == meansDecimal || t.meaning == meansDecimal:
	case from.meaning != t.meaning && from.meaning != "" && t.meaning != "":
	case from.kind == t.kind && t.kind <= kindBoolean:
		return datum{typ: t, num: d.num}, nil
	case from.kind.isText() && t.kind.isText():
		return textDatum(t, d.text)
	case from.kind.isInteger() && t.kind.isInteger():
		n, exact := d.num, d.num >= 0 || from.isUnsigned() == t.isUnsigned()
		if from.unit != 0 && t.unit != 0 {
			n, exact = rescale(n, from.unit, t.unit)
		}
		if exact && holdsInteger(t, n) {
			return datum{typ: t, num: n}, nil
		}
	case from.kind.isInteger() && t.kind.isFloat():
		f := float64(d.num)
		if n, whole := asInteger(f); whole && n == d.num && (n >= 0 || !from.isUnsigned()) && holdsFloat(t, f) {
			return floatDatum(t, f), nil
		}
	case from.kind.isFloat() && t.kind.isFloat() && holdsFloat(t, d.float()):
		return datum{typ: t, num: d.num}, nil
	}
	return datum{}, cannotHold(t, d)
}

func cannotHold(t *dataType, d *datum) error {
	held := d.dataType().String()
	switch k := d.kind(); {
	case d.dataType().meaning == meansDecimal:
		held += " " + string(appendDecimal(nil, d))
	case d.dataType().isUnsigned():
		held += " " + strconv.FormatUint(uint64(d.num), 10)
	case k.isInteger():
		held += " " + strconv.FormatInt(d.num, 10)
	case k.isFloat():
		held += fmt.Sprint(" ", d.float())
	case k.isText():
		held += fmt.Sprintf(" %.64q", d.text)
	}
	if t.unit != 0 {
		return fmt.Errorf("a %s in units of %s cannot hold %s", t, time.Duration(t.unit), held)
	}
	return fmt.Errorf("%s cannot hold %s", t, held)
}

func textDatum(t *dataType, text []byte) (datum, error) {
	d, holds := datum{typ: t, text: text}, true
	switch t.kind {
	case kindString:
		holds = utf8.Valid(text)
	case kindFixed:
		holds = len(text) == t.size
	case kindEnum:
		d.num, holds = t.numbers[string(text)]
	}
	if !holds {
		return datum{}, fmt.Errorf("%s cannot hold %.64q", t, text)
	}
	return d, nil
}

func holdsInteger(t *dataType, n int64) bool {
	if t.isUnsigned() {
		return t.kind == kindLong || n == int64(uint32(n))
	}
	return t.kind == kindLong || n == int64(int32(n))
}

func holdsFloat(t *dataType, f float64) bool {
	return t.kind == kindDouble || math.IsNaN(f) || float64(float32(f)) == f
}

// asInteger takes -0.0 for no integer.
func asInteger(f float64) (n int64, whole bool) {
	if f < -1<<63 || f >= 1<<63 || math.IsNaN(f) {
		return 0, false
	}
	return int64(f), math.Float64bits(float64(int64(f))) == math.Float64bits(f)
}

// rescale counts n of one unit in another. Both are powers of ten.
func rescale(n, from, to int64) (_ int64, exact bool) {
	if from < to {
		return n / (to / from), n%(to/from) == 0
	}
	factor := from / to
	return n * factor, n*factor/factor == n
}
