package schema

import (
	"regexp"
	"slices"
	"strings"
)

// inSpark returns the type that Spark gives a union: that of its one branch beside
// null, or the wider of two numbers. Any other union is returned as it is. Spark
// names its members by position, so a new branch would move keys.
func inSpark(t *dataType) *dataType {
	if t.kind != kindUnion {
		return t
	}
	branches := slices.DeleteFunc(slices.Clone(t.branches), func(b *dataType) bool { return b.kind == kindNull })
	switch {
	case len(branches) == 0:
		return nullType
	case len(branches) == 1:
		return branches[0]
	case len(branches) == 2 && branches[0].kind.isInteger() && branches[1].kind.isInteger():
		return &dataType{kind: kindLong}
	case len(branches) == 2 && branches[0].kind.isFloat() && branches[1].kind.isFloat():
		return &dataType{kind: kindDouble}
	}
	return t
}

func (t *dataType) isStruct() bool { return t.kind == kindRecord && t.meaning == "" }

var sparkNames = map[kind]string{
	kindBoolean: "boolean", kindInt: "int", kindLong: "bigint", kindFloat: "float", kindDouble: "double",
	kindString: "string", kindEnum: "string", kindBytes: "binary", kindFixed: "binary",
}

// scalarInSpark returns the type, without its sizes, that from_avro or
// from_protobuf gives a plain value. It returns "" for any other.
func scalarInSpark(t *dataType) string {
	switch {
	case t.unit == 1: // Spark 4.1 has no nanoseconds
	case t.meaning == meansDecimal, t.meaning == meansDate, t.meaning == meansTimestamp:
		return string(t.meaning)
	case t.meaning == meansLocalTimestamp:
		return "timestamp_ntz"
	case t.meaning == meansDuration:
		return "interval day to second"
	}
	return sparkNames[t.kind]
}

// wholeKey names the one column of a key that has no fields.
const wholeKey = "key"

func (t *Type) sparkColumns() []string {
	root := inSpark(t.root)
	if root.isStruct() {
		return sparkFields(root, " ", []*dataType{root})
	}
	if ddl := sparkDDL(root, nil); ddl != "" && t.Format != JSON {
		return []string{wholeKey + " " + ddl}
	}
	return nil
}

// sparkDDL returns "" for a type that a scheme cannot have, such as a map, a union
// or one that holds itself.
func sparkDDL(t *dataType, outer []*dataType) string {
	const maxSparkPrecision, maxNesting = 38, 16
	t = inSpark(t)
	switch {
	case slices.Contains(outer, t), len(outer) > maxNesting, t.meaning == meansMap, t.precision > maxSparkPrecision:
		return ""
	case t.meaning == meansDecimal:
		return t.String()
	case t.kind == kindArray:
		if element := sparkDDL(t.items, append(outer, t)); element != "" {
			return "array<" + element + ">"
		}
	case t.isStruct():
		if fields := sparkFields(t, ":", append(outer, t)); len(fields) > 0 {
			return "struct<" + strings.Join(fields, ",") + ">"
		}
	}
	return scalarInSpark(t)
}

var plainWord = regexp.MustCompile(`^\w+$`)

func sparkFields(t *dataType, afterName string, outer []*dataType) (fields []string) {
	for _, f := range t.fields {
		name := f.name
		if !plainWord.MatchString(name) || strings.EqualFold(name, "interval") {
			name = "`" + strings.ReplaceAll(name, "`", "``") + "`"
		}
		if ddl := sparkDDL(f.typ, outer); ddl != "" && f.name != "" {
			fields = append(fields, name+afterName+ddl)
		}
	}
	return fields
}
