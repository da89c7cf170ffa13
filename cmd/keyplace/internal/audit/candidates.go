package audit

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-faster/jx"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/identity"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/registry"
)

// maxFields is how many of a key's fields are tried. Twice as many headers are.
const maxFields = 8

// A family is the schemes that read a key in one way, such as java/before(/) and
// sarama/before(/), in the order in which reports prefer them.
type family struct {
	schemes  []core.Scheme
	distinct []core.Scheme // without those that are another name for an earlier one
	picks    bool          // they may hash less than the whole key
	asked    bool          // for by the user
}

// families returns the schemes to try at every count: the user's, every name on the
// whole key, and every name on the columns and parts that these records seem to have.
func families(try []core.Scheme, schemas *registry.Schemas, observations []*observation) (all []family) {
	if len(observations) == 0 {
		return nil
	}
	observations = observations[:min(len(observations), 512)]
	tried := map[string]bool{}
	for _, s := range try {
		s = s.At(0)
		if !tried[s.String()] && readsAny(s, observations) && (observations[0].key != nil || readsHeader(s)) {
			tried[s.String()] = true
			all = append(all, family{[]core.Scheme{s}, []core.Scheme{s}, picksFromKey(s), true})
		}
	}
	var found []family
	if observations[0].key != nil {
		found = slices.Concat([]family{commonFamily("")}, valueFamilies(observations), jsonFamilies(observations),
			registryFamilies(schemas, observations), partFamilies(observations))
	}
	for _, f := range append(found, headerFamilies(observations)...) {
		if len(tried) > 0 {
			f.schemes = slices.DeleteFunc(slices.Clone(f.schemes), func(s core.Scheme) bool { return tried[s.String()] })
		}
		// A Streams store is known by its shape, even with one key.
		if len(f.schemes) > 0 && (!f.picks || isStreamsPart(f.part()) || !f.isConstant(observations[:min(len(observations), 64)])) {
			all = append(all, f)
		}
	}
	return all
}

// newFamily puts the suffix after each of the names that takes it.
func newFamily(names []core.Info, suffix string, encodings ...core.Encoding) (f family) {
	for _, info := range names {
		s, err := core.Parse(info.Name+suffix, encodings...)
		if err != nil { // the system has no such type, or takes one column
			continue
		}
		f.schemes, f.picks = append(f.schemes, s), picksFromKey(s)
		if !aliases()[info.Name] {
			f.distinct = append(f.distinct, s)
		}
	}
	return f
}

var commonFamilies sync.Map // by suffix

// commonFamily is for a suffix that no topic's data has a part in. It is parsed
// once, since that takes longer than the audit of a small topic.
func commonFamily(suffix string) family {
	f, ok := commonFamilies.Load(suffix)
	if !ok {
		f, _ = commonFamilies.LoadOrStore(suffix, newFamily(core.Catalog(), suffix))
	}
	return f.(family)
}

// namesWithColumns start with Debezium's, since a key with fields is most likely its own.
var namesWithColumns = sync.OnceValue(func() (names []core.Info) {
	for _, info := range core.Catalog() {
		switch {
		case info.Name == "debezium":
			names = slices.Insert(names, 0, info)
		case len(info.Types) > 0:
			names = append(names, info)
		}
	}
	return names
})

// tests returns up to n of the observations that the family can read, and no two
// that have the same routing key and partition.
func (f family) tests(observations []*observation, n int) (tests []*observation) {
	var routingKey []byte
	seen := map[string]bool{}
	for _, o := range observations {
		if len(tests) == n {
			break
		}
		var err error
		routingKey, err = f.schemes[0].AppendRoutingKey(append(routingKey[:0], byte(o.partition), byte(o.partition>>8)), o.key, o)
		if err != nil || f.picks && seen[string(routingKey)] {
			continue
		}
		tests = append(tests, o)
		if f.picks {
			seen[string(routingKey)] = true
		}
	}
	return tests
}

func readsAny(s core.Scheme, observations []*observation) bool {
	return slices.ContainsFunc(observations, func(o *observation) bool {
		_, err := o.digest(s)
		return err == nil
	})
}

// some returns the first few observations whose keys match.
func some(observations []*observation, matches func(key []byte) bool) (found []*observation) {
	for _, o := range observations {
		if len(found) < 16 && matches(o.key) {
			found = append(found, o)
		}
	}
	return found
}

// valueFamilies read the whole key as a number or a date.
func valueFamilies(observations []*observation) (all []family) {
	isNumber := func(key []byte) bool { return len(bytes.Trim(key, "+-0123456789 ")) == 0 }
	for _, value := range []struct {
		suffix string
		mayBe  func(key []byte) bool
	}{
		{":bigint", isNumber},
		{":int", isNumber},
		{":date", func(key []byte) bool { return bytes.IndexByte(key, '-') == len("2027") }},
		{"/bigendian:bigint", func(key []byte) bool { return len(key) == 8 }},
		{"/bigendian:int", func(key []byte) bool { return len(key) == 4 }},
	} {
		if keys := some(observations, value.mayBe); keys != nil && readsAny(commonFamily(value.suffix).schemes[0], keys) {
			all = append(all, commonFamily(value.suffix))
		}
	}
	return all
}

// columnFamilies try each column alone and all in order, with integers at both widths.
func columnFamilies(encoding string, columns []string, observations []*observation, encodings ...core.Encoding) (all []family) {
	var choices []string
	for _, columns := range [][]string{columns, atOtherWidth(columns)} {
		for _, ddl := range append(slices.Clone(columns[:min(len(columns), maxFields)]), strings.Join(columns, ",")) {
			if !slices.Contains(choices, ddl) {
				choices = append(choices, ddl)
			}
		}
	}
	for _, ddl := range choices {
		f := newFamily(namesWithColumns(), "/"+encoding+":"+ddl, encodings...)
		if len(f.schemes) > 0 && readsAny(f.schemes[0], observations) {
			all = append(all, f)
		}
	}
	return all
}

func atOtherWidth(columns []string) (others []string) {
	for _, column := range columns {
		if name, ok := strings.CutSuffix(column, " int"); ok {
			column = name + " bigint"
		} else if name, ok := strings.CutSuffix(column, " bigint"); ok {
			column = name + " int"
		}
		others = append(others, column)
	}
	return others
}

// jsonFamilies guess the fields from one key, and try them as columns and as text.
func jsonFamilies(observations []*observation) []family {
	objects := some(observations, func(key []byte) bool { return bytes.HasPrefix(withoutPrefix(key), []byte("{")) })
	if objects == nil {
		return nil
	}
	var columns []string
	var fields []family
	_, payload := identity.OpenEnvelope(withoutPrefix(objects[0].key))
	_ = jx.DecodeBytes(payload).Obj(func(d *jx.Decoder, name string) error { // what is not JSON has no more fields
		column := fmt.Sprintf("`%s`", strings.ReplaceAll(name, "`", "``"))
		switch {
		case len(columns) == maxFields:
		case d.Next() == jx.Number:
			columns = append(columns, column+" bigint")
			fields = append(fields, partFamily(core.Catalog(), "field", name))
		case d.Next() == jx.String:
			columns = append(columns, column+" string")
			// The names with columns would hash the field's text as they do the column.
			fields = append(fields, partFamily(slices.DeleteFunc(core.Catalog(), func(i core.Info) bool { return len(i.Types) > 0 }), "field", name))
		}
		return d.Skip()
	})
	return append(columnFamilies("json", columns, objects), fields...)
}

func withoutPrefix(key []byte) []byte {
	if _, body, ok := identity.CutPrefix(key); ok {
		return body
	}
	return key
}

// registryFamilies take the columns of one key's schema.
func registryFamilies(schemas *registry.Schemas, observations []*observation) (all []family) {
	i := slices.IndexFunc(observations, func(o *observation) bool {
		_, _, framed := identity.CutPrefix(o.key)
		return framed || o.Header(core.SchemaIDHeader) != nil
	})
	if schemas == nil || i < 0 {
		return nil
	}
	key, err := schemas.Describe(observations[i].key, observations[i])
	if err != nil || key.Encoding == "json" {
		return nil
	}
	encodings := []string{key.Encoding}
	if key.Encoding == "protobuf" {
		encodings = append(encodings, "protobuf(emit.default.values)")
	}
	for _, encoding := range encodings {
		all = append(all, columnFamilies(encoding, key.Columns, observations[i:i+1], schemas.Encodings()...)...)
	}
	return all
}
