package schema

import (
	"errors"
	"fmt"
	"math"
	"sync"
)

// A datum is a value and the type that it was written as. That is never a
// union, but one of its branches. The zero datum is null.
type datum struct {
	typ   *dataType
	num   int64   // a boolean, an integer, a float's bits as a double, an enum's number
	text  []byte  // a string, bytes, an enum's symbol, a JSON number; a message's unknown fields
	items []datum // an array's elements, a record's fields; each key of a map, then its value
}

var (
	nullType    = &dataType{kind: kindNull}
	booleanType = &dataType{kind: kindBoolean}
	stringType  = &dataType{kind: kindString}
)

func (d *datum) dataType() *dataType {
	if d.typ == nil {
		return nullType
	}
	return d.typ
}

func (d *datum) kind() kind     { return d.dataType().kind }
func (d *datum) float() float64 { return math.Float64frombits(uint64(d.num)) }
func (d *datum) isZero() bool   { return d.num == 0 && (len(d.text) == 0 || d.kind() == kindEnum) }

// count returns how many values d is made of.
func (d *datum) count() int {
	n := 1
	for i := range d.items {
		n += d.items[i].count()
	}
	return n
}

func floatDatum(t *dataType, f float64) datum { return datum{typ: t, num: int64(math.Float64bits(f))} }

// maxValues bounds a key, since Avro writes any number of nulls in a few bytes.
const maxValues = 1 << 18

var (
	errTooMany  = fmt.Errorf("more than the limit of %d values", maxValues)
	errCutShort = errors.New("the key is cut short")
)

// An arena is reused memory for the datums of one key.
type arena struct {
	block []datum
	taken int
}

var arenas = sync.Pool{New: func() any { return new(arena) }}

// reserve returns n nulls.
func (a *arena) reserve(n int) []datum {
	a.taken += n
	if n > cap(a.block)-len(a.block) {
		a.block = make([]datum, 0, max(n, 2*cap(a.block), 16))
	}
	start := len(a.block)
	a.block = a.block[:start+n]
	return a.block[start : start+n : start+n]
}

// extend adds a null to d's items, and returns it.
func (a *arena) extend(d *datum) *datum {
	n := len(d.items)
	if n == cap(d.items) {
		d.items = append(a.reserve(max(2, 2*n))[:0], d.items...)
	}
	d.items = d.items[:n+1]
	return &d.items[n]
}

// check enforces the limits on a key, given the depth of the value in hand.
func (a *arena) check(depth int) error {
	switch {
	case depth > maxDepth:
		return errTooDeep
	case a.taken > maxValues:
		return errTooMany
	}
	return nil
}

func (a *arena) release() {
	clear(a.block)
	a.block, a.taken = a.block[:0], 0
	arenas.Put(a)
}
