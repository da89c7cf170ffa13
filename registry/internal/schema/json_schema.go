package schema

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// anyJSON is the type of a value about which a schema says nothing simple.
var anyJSON = &dataType{kind: kindUnknown}

var jsonKinds = map[string]kind{"boolean": kindBoolean, "integer": kindLong, "number": kindDouble, "string": kindString}

// A jsonSchemaParser finds the properties of objects, with their order, types and
// defaults. What else a schema demands is left to the validator.
type jsonSchemaParser struct {
	documents map[string]*datum
	parsed    map[*datum]*dataType
}

func parseJSONSchema(sources []Source) (*dataType, error) {
	p := jsonSchemaParser{map[string]*datum{}, map[*datum]*dataType{}}
	var document *datum
	for _, source := range sources {
		var err error
		document, err = parseJSON([]byte(source.Text))
		if err != nil {
			return nil, source.blame(err)
		}
		p.documents[source.Name] = document
	}
	title := document.member("title").str()
	t, err := p.parse(document, document, title, 0)
	if err != nil {
		return nil, err
	}
	root := *t
	root.name = title
	return &root, nil
}

// parse names an object by the path to it.
func (p *jsonSchemaParser) parse(document, d *datum, path string, depth int) (t *dataType, err error) {
	if t, ok := p.parsed[d]; ok {
		return t, nil
	}
	if depth > maxJSONDepth {
		return nil, fmt.Errorf("the schema is %w", errTooDeep)
	}
	choices := cmp.Or(d.member("oneOf"), d.member("anyOf")).elements()
	switch name := jsonTypeName(d); {
	case d.member("$ref") != nil:
		document, d = p.follow(document, d.member("$ref").str())
		return p.parse(document, d, path, depth+1)
	case d.member("properties") != nil:
		return p.object(document, d, path, depth)
	case name == "array":
		t = &dataType{kind: kindArray}
		p.parsed[d] = t
		t.items, err = p.parse(document, d.member("items"), path, depth+1)
		return t, err
	case jsonKinds[name] != kindNull:
		return &dataType{kind: jsonKinds[name]}, nil
	case len(choices) == 2 && jsonTypeName(&choices[0]) == "null":
		return p.parse(document, &choices[1], path, depth+1)
	case len(choices) == 2 && jsonTypeName(&choices[1]) == "null":
		return p.parse(document, &choices[0], path, depth+1)
	}
	return anyJSON, nil
}

func (p *jsonSchemaParser) object(document, d *datum, path string, depth int) (*dataType, error) {
	t := &dataType{kind: kindRecord, names: names{name: path}}
	p.parsed[d] = t
	for name, property := range d.member("properties").members {
		f := field{names: names{name: string(name)}, fallback: property.member("default")}
		var err error
		f.typ, err = p.parse(document, property, path+"/"+f.name, depth+1)
		if err == nil {
			err = t.addField(f)
		}
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}

// jsonTypeName returns a schema's one type, or its one beside null.
func jsonTypeName(d *datum) string {
	names := slices.DeleteFunc(slices.Clone(d.member("type").elements()), func(name datum) bool { return name.str() == "null" })
	if len(names) == 1 {
		return names[0].str()
	}
	return d.member("type").str()
}

// follow returns nil for a reference that it cannot resolve.
func (p *jsonSchemaParser) follow(document *datum, reference string) (_, target *datum) {
	name, pointer, _ := strings.Cut(reference, "#")
	if name != "" {
		document = p.documents[name]
	}
	pointer, err := url.PathUnescape(pointer)
	if err != nil || pointer != "" && pointer[0] != '/' {
		return nil, nil
	}
	target = document
	for _, step := range strings.Split(pointer, "/")[1:] {
		target = target.member(strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
	}
	return document, target
}

// convertJSON gives d the members that a producer on the new schema would: none
// that it has dropped, and the default of each that it has added. A serializer
// keeps its object's order, so d takes the new schema's only if it had the old one's.
func convertJSON(a *arena, from, to *dataType, d *datum) error {
	switch {
	case d.kind() == kindArray && from.kind == kindArray && to.kind == kindArray:
		for i := range d.items {
			if err := convertJSON(a, from.items, to.items, &d.items[i]); err != nil {
				return err
			}
		}
		return nil
	case d.kind() != kindMap || from.kind != kindRecord || to.kind != kindRecord:
		return nil
	}
	var members []jsonMember
	inOrder, previous := true, -1
	for name, value := range d.members {
		was, declared := from.fieldIndex[string(name)]
		is, kept := to.fieldIndex[string(name)]
		inOrder, previous = inOrder && declared && was > previous, was
		if declared && kept {
			if err := convertJSON(a, from.fields[was].typ, to.fields[is].typ, value); err != nil {
				return err
			}
		}
		if kept || !declared {
			members = append(members, jsonMember{name, value, is})
		}
	}
	for i := range to.fields {
		f := &to.fields[i]
		if _, declared := from.fieldIndex[f.name]; !declared && f.fallback != nil && d.member(f.name) == nil {
			members = append(members, jsonMember{[]byte(f.name), f.fallback, i})
			a.taken += f.fallback.count()
		}
	}
	if inOrder {
		slices.SortFunc(members, func(a, b jsonMember) int { return a.position - b.position })
	}
	d.items = a.reserve(2 * len(members))
	for i, m := range members {
		d.items[2*i], d.items[2*i+1] = datum{typ: stringType, text: m.name}, *m.value
	}
	return a.check(0)
}

type jsonMember struct {
	name     []byte
	value    *datum
	position int
}
