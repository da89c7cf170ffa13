package identity

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/registry"
)

// MaxForms is how many forms a Reader tells apart. The last two stand for all the rest.
const MaxForms = 64

// A Form is one way of spelling keys.
type Form struct {
	Index int // 0 for keys that are plain bytes
	Name  string

	Framed   bool // keys have a schema's id, in a prefix or a header
	InHeader bool
	ID       core.SchemaID // zero if the form stands for many ids
	Type     string        // the name of the schema in Connect's envelope, if it has one
	Members  string        // the names in its JSON, sorted

	// Schema is nil unless a schema was given that reads the keys.
	Schema *registry.Description
}

// Reshapes reports that keys which stand for one thing may have different identities in the two forms.
func (f *Form) Reshapes(other *Form) bool {
	if a, b := f.Schema, other.Schema; a != nil && b != nil { // a new field matches only where it holds its default
		return a.Name == b.Name && len(a.Columns) != len(b.Columns)
	}
	binary := func(f *Form) bool { return f.Framed && f.Members == "" }
	renamed := f.Type != other.Type && f.Type != "" && other.Type != ""
	return f.Members != other.Members || binary(f) != binary(other) || renamed
}

// traits are all that makes one key's form.
type traits struct {
	id                           core.SchemaID
	framed, inHeader, compressed bool

	quoted, escapes bool
	upperCase       bool // of a UUID
	spaces          int
	width           int    // of a big-endian number
	schema          []byte // in Connect's envelope
	layout          []byte // the JSON without its values
}

func (t *traits) plain() bool {
	return !t.framed && !t.quoted && !t.upperCase && t.width == 0 && t.schema == nil && len(t.layout) == 0
}

// appendTo appends bytes that are equal for equal traits.
func (t *traits) appendTo(dst []byte) []byte {
	for _, flag := range [...]bool{t.framed, t.inHeader, t.compressed, t.quoted, t.escapes, t.upperCase} {
		dst = append(dst, 0)
		if flag {
			dst[len(dst)-1] = 1
		}
	}
	dst = append(t.id.AppendPrefix(dst), byte(t.width), byte(t.spaces), byte(t.spaces>>8))
	return append(append(append(dst, t.schema...), 0), t.layout...)
}

func (t *traits) members() string {
	names := strings.FieldsFunc(string(t.layout), func(r rune) bool { return strings.ContainsRune(`{}[]:,"…`, r) })
	slices.Sort(names)
	return strings.Join(names, ",")
}

func (t *traits) name() string {
	var parts []string
	addIf := func(applies bool, format string, args ...any) {
		if applies {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	addIf(t.framed && t.id.Framing == core.FramedByID, "schema id %s", t.id)
	addIf(t.framed && t.id.Framing == core.FramedByGUID, "schema GUID %s", t.id)
	addIf(t.framed && t.id.Framing == core.FramedByGlue, "Glue schema %s", t.id)
	addIf(t.inHeader, "in a header")
	addIf(t.compressed, "compressed")
	addIf(t.upperCase, "UUID in upper case")
	addIf(t.width > 0, "big-endian number of %d bytes", t.width)
	addIf(t.quoted, "in quotes")
	addIf(t.schema != nil, "%s", strings.TrimSpace(fmt.Sprintf("Connect's envelope %.80s", schemaName(t.schema))))
	addIf(len(t.layout) > 0, "JSON %.120s", t.layout)
	addIf(t.spaces > 0, "with spaces")
	addIf(t.escapes, "with escapes")
	return strings.Join(parts, ", ")
}

// forms numbers the forms as they come.
type forms struct {
	all      []*Form
	byTraits map[string]*Form
	others   map[bool]*Form // by whether they have a schema
	scratch  []byte
}

func newForms() forms {
	return forms{all: []*Form{{Name: "plain"}}, byTraits: map[string]*Form{}, others: map[bool]*Form{}}
}

func (f *forms) plain() *Form { return f.all[0] }

func (f *forms) of(t *traits) *Form {
	if t.plain() {
		return f.plain()
	}
	f.scratch = t.appendTo(f.scratch[:0])
	if form := f.byTraits[string(f.scratch)]; form != nil {
		return form
	}
	if len(f.all) >= MaxForms-2 {
		return f.other(t.framed || t.schema != nil)
	}
	form := f.add(Form{Name: t.name(), Framed: t.framed, InHeader: t.inHeader, ID: t.id, Type: schemaName(t.schema), Members: t.members()})
	f.byTraits[string(f.scratch)] = form
	return form
}

func (f *forms) other(hasSchema bool) *Form {
	switch {
	case f.others[hasSchema] != nil:
	case hasSchema:
		f.others[hasSchema] = f.add(Form{Name: "other schemas", Framed: true})
	default:
		f.others[hasSchema] = f.add(Form{Name: "other JSON"})
	}
	return f.others[hasSchema]
}

// add numbers a name that is taken, since two forms may differ in what a name leaves out.
func (f *forms) add(form Form) *Form {
	name := form.Name
	for n := 2; slices.ContainsFunc(f.all, func(other *Form) bool { return other.Name == form.Name }); n++ {
		form.Name = fmt.Sprintf("%s (%d)", name, n)
	}
	form.Index = len(f.all)
	f.all = append(f.all, &form)
	return &form
}
