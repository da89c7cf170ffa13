package locate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
	"github.com/keyplace/keyplace/registry"
)

// ErrNeedsID reports a placement that hashes a schema's id, where the id is not known.
var ErrNeedsID = errors.New("hashes the schema's id with the key, and a file does not tell the id")

// A Serializer turns values in JSON into the key that a registry's serializer writes.
type Serializer struct {
	*registry.Serializer
	Placements []core.Scheme
}

// Serialize replaces the record's key. Text that is not JSON is taken as a string.
func (s Serializer) Serialize(r *record.Record) error {
	if r.Key == nil {
		return nil
	}
	key, header, err := s.FromJSON(r.Key)
	if err != nil && !bytes.HasPrefix(bytes.TrimSpace(r.Key), []byte("{")) {
		quoted, _ := json.Marshal(string(r.Key))
		if asString, itsHeader, quotedErr := s.FromJSON(quoted); quotedErr == nil {
			key, header, err = asString, itsHeader, nil
		}
	}
	if err != nil {
		return fmt.Errorf("key %.60q: %w", r.Key, err)
	}
	r.Key = key
	if header != nil {
		r.Headers = r.Headers.Append(core.SchemaIDHeader, header)
	}
	return s.checkID(r)
}

// checkID refuses a placement that would put the key elsewhere under another id, if its own is made up.
func (s Serializer) checkID(r *record.Record) error {
	if s.ID() != (core.SchemaID{}) {
		return nil
	}
	_, body, _ := core.CutSchemaID(r.Key)
	other := append(core.SchemaID{ID: 0x01020304}.AppendPrefix(nil), body...)
	for _, placement := range s.Placements {
		routingKey, _ := placement.AppendRoutingKey(nil, r.Key, r)
		if otherRoutingKey, _ := placement.AppendRoutingKey(nil, other, r); !bytes.Equal(routingKey, otherRoutingKey) {
			return fmt.Errorf("%s %w", placement, ErrNeedsID)
		}
	}
	return nil
}

// NewestSchemas describes the schemas of the keys at the end of a topic's partitions:
// that of the newest key, which is nil if there is none, and any other ids.
func NewestSchemas(ctx context.Context, t *topic.Topic, schemas *registry.Schemas) (newest *registry.Description, others []core.SchemaID, _ error) {
	const offsets = 16 // the very last may be a transaction's marker
	end, err := source.Topic(ctx, t, source.Window{Limit: offsets}, func(int64, int64) {})
	if err != nil {
		return nil, nil, err
	}
	var newestTime int64
	var unreadable error
	err = end.Read(ctx, func(records []record.Record) error {
		for i := range records {
			r := &records[i]
			key, err := schemas.Describe(r.Key, r)
			switch {
			case errors.Is(err, registry.ErrUnavailable):
				return err
			case r.Key == nil:
				continue
			case err != nil:
				unreadable = err
				continue
			case newest == nil || r.Timestamp >= newestTime:
				newest, newestTime = &key, r.Timestamp
			}
			if !slices.Contains(others, key.ID) {
				others = append(others, key.ID)
			}
		}
		return nil
	})
	if err == nil && newest == nil && unreadable != nil {
		err = fmt.Errorf("the keys in topic %s cannot be read by their schema: %w", t.Name, unreadable)
	}
	return newest, slices.DeleteFunc(others, func(id core.SchemaID) bool { return id == newest.ID }), err
}
