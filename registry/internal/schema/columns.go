package schema

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/keyplace/keyplace/core"
)

// A Query is what a scheme wants of each key.
type Query struct {
	Columns []core.Column
	// EmitDefaults is Spark's emit.default.values.
	EmitDefaults bool
	// Versions gives the other versions of the key's schema. It is called only for
	// a column that the key's own lacks.
	Versions func() ([]*Schema, error)
}

// A Projection reads a query's columns from the keys of one type.
type Projection struct {
	Flat *Flat // or nil

	typ     *Type
	columns []getter
}

// A getter returns the value that Spark makes of a datum, or of a part of it.
type getter func(d *datum, scratch *core.Scratch) (core.Value, error)

// Project fails if some column could be read from no key of the type.
func (t *Type) Project(q Query) (p *Projection, err error) {
	p = &Projection{typ: t}
	switch root := inSpark(t.root); {
	case root.isStruct():
		p.columns, err = q.fields(root, q.Columns)
	case len(q.Columns) > 1:
		err = fmt.Errorf("the key is one %s, and the scheme has %d columns", root, len(q.Columns))
	default:
		p.columns = make([]getter, 1)
		p.columns[0], err = q.getter(root, q.Columns[0])
	}
	p.Flat = t.flat(&q)
	return p, err
}

// Read returns values that point into body and scratch.
func (p *Projection) Read(body []byte, scratch *core.Scratch) ([]core.Value, error) {
	a := arenas.Get().(*arena)
	defer a.release()
	d, err := p.typ.read(a, body)
	if err != nil {
		return nil, err
	}
	return getAll(p.columns, d, scratch)
}

func getAll(getters []getter, d *datum, scratch *core.Scratch) (_ []core.Value, err error) {
	values := scratch.Reserve(len(getters))
	for i := 0; i < len(getters) && err == nil && d.kind() != kindNull; i++ {
		values[i], err = getters[i](d, scratch)
	}
	return values, err
}

// getter's result is not to be called on a null.
func (q *Query) getter(t *dataType, c core.Column) (getter, error) {
	t = inSpark(t)
	declared, _, _ := strings.Cut(strings.ReplaceAll(c.Type, "(", "<"), "<")
	switch {
	case t.kind == kindNull:
		return nil, nil
	case declared == "struct" && t.isStruct():
		fields, err := q.fields(t, c.Fields)
		return func(d *datum, scratch *core.Scratch) (core.Value, error) {
			values, err := getAll(fields, d, scratch)
			return core.Struct(values...), err
		}, err
	case declared == "array" && t.kind == kindArray && t.meaning != meansMap:
		element, err := q.getter(t.items, c.Fields[0])
		return arrayGetter(element), err
	}
	given := scalarInSpark(t)
	if given == "" || family(given) != family(declared) {
		return nil, mismatch(t, c)
	}
	if given == "int" && declared != "bigint" { // a uint32 wraps
		return func(d *datum, _ *core.Scratch) (core.Value, error) { return core.Int(int64(int32(d.num))), nil }, nil
	}
	return scalarGetters[family(given)], nil
}

func mismatch(t *dataType, c core.Column) error {
	if ddl := sparkDDL(t, nil); ddl != "" {
		return fmt.Errorf("the scheme says %s, but Spark reads it as %s", c.Type, ddl)
	}
	return fmt.Errorf("the scheme says %s, but the schema says %s", c.Type, t)
}

// family names the types that are the same value to a cast. Core checks the range.
func family(sparkType string) string {
	switch sparkType {
	case "tinyint", "smallint", "int":
		return "bigint"
	case "float":
		return "double"
	case "varchar", "char", "binary":
		return "string"
	}
	return sparkType
}

func arrayGetter(element getter) getter {
	return func(d *datum, scratch *core.Scratch) (_ core.Value, err error) {
		values := scratch.Reserve(len(d.items))
		for i := 0; i < len(values) && err == nil; i++ {
			if d.items[i].kind() != kindNull {
				values[i], err = element(&d.items[i], scratch)
			}
		}
		return core.Array(values...), err
	}
}

func (q *Query) fields(t *dataType, columns []core.Column) ([]getter, error) {
	getters := make([]getter, len(columns))
	for i, c := range columns {
		at, f, err := q.find(t, c.Name)
		if err != nil {
			return nil, inField(c.Name, err)
		}
		get, err := q.getter(f.typ, c)
		if err != nil {
			return nil, inField(c.Name, err)
		}
		getters[i] = func(parent *datum, scratch *core.Scratch) (core.Value, error) {
			d := f.fallback
			if at >= 0 {
				d = &parent.items[at]
			}
			d = q.seenBySpark(f, d)
			if d == nil {
				return core.Null(), nil
			}
			value, err := get(d, scratch)
			if err != nil {
				return value, inField(c.Name, err)
			}
			return value, nil
		}
	}
	return getters, nil
}

// seenBySpark returns nil where Spark has null.
func (q *Query) seenBySpark(f *field, d *datum) *datum {
	switch {
	case d == nil || d.kind() == kindNull:
		return f.declared
	case f.implicit && !q.EmitDefaults && d.isZero():
		return nil
	}
	return d
}

// find returns the field that a column names. If t lacks it, Spark can give that
// column only by reading the key under another version of the schema. Then the
// field is that version's, and its index is -1 unless t has it by another name.
func (q *Query) find(t *dataType, name string) (at int, f *field, err error) {
	at, ok := t.fieldIndex[name]
	if !ok {
		at = slices.IndexFunc(t.fields, func(f field) bool { return f.answersTo(name) })
	}
	if at >= 0 {
		return at, &t.fields[at], nil
	}
	versions, err := q.Versions()
	if err != nil {
		return 0, nil, fmt.Errorf("%s lacks it, and its other versions are not known: %w", t, err)
	}
	for _, other := range versionsOf(t, versions) {
		i, ok := other.fieldIndex[name]
		if !ok {
			continue
		}
		nextAt, next := t.counterpart(other, i), &other.fields[i]
		switch {
		case nextAt >= 0:
			next = &t.fields[nextAt]
		case next.fallback == nil:
			continue
		}
		if f != nil && (nextAt != at || !q.haveOneDefault(f, next)) {
			return 0, nil, fmt.Errorf("%s lacks it, and its other versions disagree on the value that it then has", t)
		}
		at, f = nextAt, next
	}
	if f == nil {
		return 0, nil, fmt.Errorf("%s has %s, and %w", t, fieldNames(t), ErrNoDefault)
	}
	return at, f, nil
}

// ErrNoDefault reports a column that a later version of the schema might yet add.
var ErrNoDefault = errors.New("no other version of it adds this one with a default")

func (q *Query) haveOneDefault(a, b *field) bool {
	var id Identifier
	identity := func(f *field) []byte {
		if d := q.seenBySpark(f, f.fallback); d != nil {
			return id.appendValue(nil, d)
		}
		return nil
	}
	return bytes.Equal(identity(a), identity(b))
}

func versionsOf(t *dataType, schemas []*Schema) (versions []*dataType) {
	for _, s := range schemas {
		for _, key := range s.types {
			_ = key.root.walk(func(other *dataType) error { // what is past the limits is not searched
				if other.kind == t.kind && other.wire == t.wire && s.Format != JSON && other.isVersionOf(t) {
					versions = append(versions, other)
				}
				return nil
			})
		}
	}
	return versions
}

func fieldNames(t *dataType) string {
	var list []string
	for _, f := range t.fields {
		list = append(list, f.name)
	}
	return fmt.Sprintf("the fields %.200q", strings.Join(list, ", "))
}

// scalarGetters are by family.
var scalarGetters = map[string]getter{
	"boolean": func(d *datum, _ *core.Scratch) (core.Value, error) { return core.Bool(d.num != 0), nil },
	"bigint":  func(d *datum, _ *core.Scratch) (core.Value, error) { return core.Int(d.num), nil },
	"double":  func(d *datum, _ *core.Scratch) (core.Value, error) { return core.Float(d.float()), nil },
	"string":  func(d *datum, _ *core.Scratch) (core.Value, error) { return core.String(asString(d.text)), nil },
	"decimal": func(d *datum, scratch *core.Scratch) (core.Value, error) {
		start := len(scratch.Text)
		scratch.Text = appendDecimal(scratch.Text, d)
		return core.Decimal(asString(scratch.Text[start:])), nil
	},
	"date": func(d *datum, _ *core.Scratch) (core.Value, error) {
		return core.Date(time.Unix(d.num*secondsPerDay, 0).UTC()), nil
	},
	"timestamp": func(d *datum, _ *core.Scratch) (core.Value, error) {
		micros, err := microseconds(d)
		return core.Timestamp(time.UnixMicro(micros)), err
	},
	"timestamp_ntz": func(d *datum, _ *core.Scratch) (core.Value, error) {
		micros, err := microseconds(d)
		return core.TimestampNTZ(time.UnixMicro(micros).UTC()), err
	},
	"interval day to second": func(d *datum, _ *core.Scratch) (core.Value, error) {
		micros, err := microseconds(d)
		nanos, fits := rescale(micros, 1e3, 1)
		if !fits {
			err = errors.New("the duration is longer than 292 years")
		}
		return core.Duration(time.Duration(nanos)), err
	},
}

// microseconds reads a number of some unit, or Protobuf's seconds and nanoseconds.
func microseconds(d *datum) (int64, error) {
	n, unit, fraction := d.num, d.typ.unit, int64(0)
	if d.kind() == kindRecord {
		n, unit, fraction = d.items[0].num, 1e9, d.items[1].num/1e3
	}
	micros, fits := rescale(n, unit, 1e3)
	if !fits || max(micros, -micros) > math.MaxInt64/2 {
		return 0, fmt.Errorf("the %s is out of range", d.typ.meaning)
	}
	return micros + fraction, nil
}

// Values are only read, and only while the key is, so this view needs no copy.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
