package registry

import (
	"context"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/registry/internal/schema"
)

// Limits on a schema together with those that it refers to.
const (
	maxSchemaText = 1 << 20
	maxReferences = 100
)

// maxVersions bounds a subject, and the subjects of one schema together.
const maxVersions = 1000

var (
	errTooLarge          = fmt.Errorf("with its references, the schema is over the limit of %d bytes", maxSchemaText)
	errTooManyReferences = fmt.Errorf("the schema has more than the limit of %d references", maxReferences)
	errNoID              = fmt.Errorf("%w: it gave a schema with no id", ErrUnavailable)
	errTooManyVersions   = fmt.Errorf("more than the limit of %d versions", maxVersions)
)

// withDeleted finds a version that was soft-deleted, as keys may still have it.
const withDeleted = "?deleted=true"

// A document is a registry's JSON for a schema.
type document struct {
	ID         uint32
	GUID       string
	SchemaType string
	Schema     string
	References []struct {
		Name, Subject string
		Version       int
	}
}

var formats = map[string]schema.Format{"": schema.Avro, "AVRO": schema.Avro, "PROTOBUF": schema.Protobuf, "JSON": schema.JSON}

// A registered schema has an id, a GUID or both.
type registered struct {
	*schema.Schema
	ids []core.SchemaID
}

func byID(id uint32) core.SchemaID { return core.SchemaID{Framing: core.FramedByID, ID: id} }

func subjectPath(subject string) string { return "/subjects/" + url.PathEscape(subject) + "/versions" }

func (c *client) byID(ctx context.Context, id core.SchemaID) (registered, error) {
	path := "/schemas/ids/"
	if id.Framing == core.FramedByGUID {
		path = "/schemas/guids/"
	}
	found, err := c.schemaAt(ctx, path+id.String())
	found.ids = append(found.ids, id)
	return found, err
}

func (c *client) schemaAt(ctx context.Context, path string) (found registered, err error) {
	var d document
	if err := c.get(ctx, path, &d); err != nil {
		return found, err
	}
	format, ok := formats[d.SchemaType]
	switch {
	case d.Schema == "":
		return found, fmt.Errorf("%w: its answer for %s holds no schema", ErrUnavailable, path)
	case !ok:
		return found, fmt.Errorf("the schema is of the unknown type %.64q", d.SchemaType)
	}
	var sources sourceList
	if err := c.addWithReferences(ctx, &sources, "", d); err != nil {
		return found, err
	}
	if d.ID != 0 {
		found.ids = append(found.ids, byID(d.ID))
	}
	if guid, err := hex.DecodeString(strings.ReplaceAll(d.GUID, "-", "")); err == nil && len(guid) == 16 {
		found.ids = append(found.ids, core.SchemaID{Framing: core.FramedByGUID, GUID: [16]byte(guid)})
	}
	found.Schema, err = schema.Parse(format, sources.inOrder)
	return found, err
}

func (c *client) addWithReferences(ctx context.Context, sources *sourceList, name string, d document) error {
	return sources.add(schema.Source{Name: name, Text: d.Schema}, func() error {
		for _, reference := range d.References {
			if sources.seen[reference.Name] {
				continue
			}
			var referred document
			if err := c.get(ctx, fmt.Sprint(subjectPath(reference.Subject), "/", reference.Version, withDeleted), &referred); err != nil {
				return fmt.Errorf("reference %q: %w", reference.Name, err)
			}
			if err := c.addWithReferences(ctx, sources, reference.Name, referred); err != nil {
				return err
			}
		}
		return nil
	})
}

// A sourceList gathers a schema and those that it refers to, within the limits.
type sourceList struct {
	inOrder []schema.Source
	seen    map[string]bool
	size    int
}

// add puts a source after its references.
func (l *sourceList) add(source schema.Source, addReferences func() error) error {
	if l.seen == nil {
		l.seen = map[string]bool{}
	}
	l.seen[source.Name] = true
	l.size += len(source.Text)
	switch {
	case l.size > maxSchemaText:
		return errTooLarge
	case len(l.seen) > 1+maxReferences:
		return errTooManyReferences
	}
	err := addReferences()
	l.inOrder = append(l.inOrder, source)
	return err
}

// versions returns all that the subjects have.
func (c *client) versions(ctx context.Context, subjects ...string) (all []registered, err error) {
	for _, subject := range subjects {
		var numbers []int
		if err := c.get(ctx, subjectPath(subject)+withDeleted, &numbers); err != nil {
			return nil, fmt.Errorf("subject %q: %w", subject, err)
		}
		if len(all)+len(numbers) > maxVersions {
			return nil, fmt.Errorf("subject %q: %w", subject, errTooManyVersions)
		}
		for _, number := range numbers {
			found, err := c.schemaAt(ctx, fmt.Sprint(subjectPath(subject), "/", number, withDeleted))
			if err == nil && len(found.ids) == 0 {
				err = errNoID
			}
			if err != nil {
				return nil, fmt.Errorf("version %d of subject %q: %w", number, subject, err)
			}
			all = append(all, found)
		}
	}
	return all, nil
}

// subjectsOf returns those that a schema is a version of.
func (c *client) subjectsOf(ctx context.Context, id core.SchemaID) (subjects []string, err error) {
	ids := []struct{ ID uint32 }{{id.ID}}
	if id.Framing == core.FramedByGUID {
		ids = nil
		err = c.get(ctx, "/schemas/guids/"+id.String()+"/ids", &ids)
	}
	if err != nil || len(ids) != 1 { // in several contexts, an id names several schemas
		return nil, err
	}
	var versions []struct{ Subject string }
	err = c.get(ctx, fmt.Sprint("/schemas/ids/", ids[0].ID, "/versions", withDeleted), &versions)
	for _, version := range versions {
		subjects = append(subjects, version.Subject)
	}
	slices.Sort(subjects)
	return slices.Compact(subjects), err
}
