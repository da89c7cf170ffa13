package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/registry/internal/schema"
)

var (
	// ErrUnavailable reports a registry that is down, slow or refuses the
	// credentials. It says nothing about the key, as other errors do.
	ErrUnavailable = core.ErrSchemaUnavailable
	// ErrNotFound reports a schema or subject that the registry does not have.
	ErrNotFound = errors.New("not found in the schema registry")
)

// Config says how to reach a registry that has Confluent's API.
type Config struct {
	// URLs are tried in turn. Each may hold a username and password.
	URLs []string

	Username, Password string
	BearerToken        string
	TLS                *tls.Config
	// HTTPClient is for anything else, such as tokens that expire.
	HTTPClient *http.Client

	// Wait is how long a record waits for a schema that is not loaded, before it
	// fails with [ErrUnavailable]. The fetch goes on, for later records. Waits that
	// end in failure share this time over each 10 s. The default is 1 s, because a
	// partitioner holds its client's lock; a tool can afford a minute.
	Wait time.Duration
}

// Schemas finds the schema that wrote each key, and keeps it. It is safe for
// concurrent use, and needs no closing.
type Schemas struct {
	client   *client
	byID     *cache[*schema.Schema]
	versions *cache[[]*schema.Schema] // of the subjects that an id is in

	file *schema.Schema // in place of those three

	identifier schema.Identifier
}

// New returns the schemas of a registry. It does not connect: each is fetched when
// a key first needs it, unless [Schemas.LoadSubject] or [Schemas.LoadIDs] has.
func New(config Config) (*Schemas, error) {
	c, err := newClient(config)
	if err != nil {
		return nil, err
	}
	if config.Wait < 0 {
		return nil, errors.New("the wait for a schema registry is negative")
	}
	p := &patience{limit: cmp.Or(config.Wait, time.Second)}
	s := &Schemas{client: c}
	s.byID, s.versions = newCache(p, s.fetchByID), newCache(p, s.fetchVersions)
	return s, nil
}

// MustNew is like New but panics on an error.
func MustNew(config Config) *Schemas {
	s, err := New(config)
	if err != nil {
		panic(err)
	}
	return s
}

// LoadSubject fetches every version of a subject, such as "orders-key", so that no
// key under one of them waits for the registry or fails while it is down. The one
// exception is a key that lacks a column, if its schema is in other subjects too.
func (s *Schemas) LoadSubject(ctx context.Context, subject string) error {
	if s.file != nil {
		return nil
	}
	all, err := s.client.versions(ctx, subject)
	versions := schemasOf(all)
	for _, version := range all {
		s.keep(version)
		subjects, err := s.client.subjectsOf(ctx, version.ids[0])
		if err != nil {
			return blame(version.ids[0], err)
		}
		if len(subjects) > 1 { // another may give a later column another default
			continue
		}
		for _, id := range version.ids {
			s.versions.put(id, versions)
		}
	}
	return err
}

// LoadIDs is like LoadSubject for some schemas alone. A key that lacks a column
// still needs the registry, once, for its default.
func (s *Schemas) LoadIDs(ctx context.Context, ids ...int) error {
	for _, id := range ids {
		if _, err := s.load(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (s *Schemas) load(ctx context.Context, number int) (registered, error) {
	id := byID(uint32(number))
	switch {
	case number < 0 || int64(number) != int64(int32(number)):
		return registered{}, fmt.Errorf("%d is not a schema id", number)
	case s.file != nil:
		return registered{s.file, []core.SchemaID{id}}, nil
	}
	found, err := s.client.byID(ctx, id)
	if err != nil {
		return found, blame(id, err)
	}
	s.keep(found)
	return found, nil
}

func (s *Schemas) keep(found registered) {
	for _, id := range found.ids {
		s.byID.put(id, found.Schema)
	}
}

func (s *Schemas) fetchByID(ctx context.Context, id core.SchemaID) (*schema.Schema, error) {
	found, err := s.client.byID(ctx, id)
	return found.Schema, err
}

func (s *Schemas) fetchVersions(ctx context.Context, id core.SchemaID) ([]*schema.Schema, error) {
	subjects, err := s.client.subjectsOf(ctx, id)
	if err != nil {
		return nil, err
	}
	all, err := s.client.versions(ctx, subjects...)
	return schemasOf(all), err
}

func schemasOf(all []registered) (schemas []*schema.Schema) {
	for _, one := range all {
		schemas = append(schemas, one.Schema)
	}
	return schemas
}

func blame(id core.SchemaID, err error) error { return fmt.Errorf("schema %s: %w", id, err) }
