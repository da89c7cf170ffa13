package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// references give the validator a schema's own, so that it opens no file or URL.
type references []Source

// Load takes a name that has been resolved against its schema's $id.
func (r references) Load(url string) (any, error) {
	for _, source := range r {
		if url == source.Name || strings.HasSuffix(url, "/"+strings.TrimLeft(source.Name, "./")) {
			return jsonschema.UnmarshalJSON(strings.NewReader(source.Text))
		}
	}
	return nil, errors.New("it is not among the schema's references")
}

func newValidator(sources []Source) (*jsonschema.Schema, error) {
	const location = "registry:///key"
	last := len(sources) - 1
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.UseLoader(references(sources[:last]))
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(sources[last].Text))
	if err == nil {
		err = compiler.AddResource(location, document)
	}
	if err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}

// validate returns one of the faults that it finds.
func validate(validator *jsonschema.Schema, d *datum) error {
	err := validator.Validate(plainJSON(d))
	if err == nil {
		return nil
	}
	var fault *jsonschema.ValidationError
	if !errors.As(err, &fault) {
		return err
	}
	for len(fault.Causes) > 0 {
		fault = fault.Causes[len(fault.Causes)-1] // of null and another type, the other
	}
	err = fmt.Errorf("%s", fault.BasicOutput().Error)
	if len(fault.InstanceLocation) == 0 {
		return err
	}
	return inField(strings.Join(fault.InstanceLocation, "."), err)
}

// plainJSON returns d as encoding/json would.
func plainJSON(d *datum) any {
	switch d.kind() {
	case kindBoolean:
		return d.num != 0
	case kindNumber:
		return json.Number(d.text)
	case kindString:
		return string(d.text)
	case kindArray:
		elements := make([]any, len(d.items))
		for i := range elements {
			elements[i] = plainJSON(&d.items[i])
		}
		return elements
	case kindMap:
		members := map[string]any{}
		for name, value := range d.members {
			members[string(name)] = plainJSON(value)
		}
		return members
	}
	return nil
}
