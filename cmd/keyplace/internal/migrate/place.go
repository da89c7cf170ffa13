package migrate

import (
	"errors"
	"fmt"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/rekey"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/record"
)

// A Place is where a record belongs in the target.
type Place struct {
	Partition int
	Hashed    bool // or else it is keyless, and has no order beyond its source partition's

	rekey.Rewritten // if there is a new key schema
}

// A Placer says where records belong. Each goroutine needs its own.
type Placer struct {
	m            *Migration
	targetMark   Mark
	routesByPart bool // the routing key is not the whole key

	rewriter   rekey.Rewriter
	routingKey []byte
	orderKeys  []OrderKey
}

// NewPlacer returns a Placer for the migration's placement.
func (m *Migration) NewPlacer() *Placer {
	whole, err := m.Placement.AppendRoutingKey(nil, []byte("key"), nil)
	return &Placer{
		m: m, targetMark: MarkOf(m.Target), rewriter: rekey.Rewriter{Serializer: m.serializer},
		routesByPart: err != nil || string(whole) != "key" || m.Placement.Parts() != nil,
	}
}

// Place takes the source partition that a record is from.
func (p *Placer) Place(r *record.Record, from int) (Place, error) {
	n := p.m.Placement.Count()
	partition, err := p.m.Placement.PartitionRecord(r.Key, r, n)
	if err != nil && errors.Is(err, core.ErrKeyless) {
		return Place{Partition: from % n}, nil
	}
	return Place{Partition: partition, Hashed: true}, err
}

// PlaceOriginal places a source record. If there is a new key schema, it first changes r's key.
// A record that the opposite migration has brought from the target does not belong there again.
func (p *Placer) PlaceOriginal(r *record.Record) (place Place, belongs bool, err error) {
	if len(r.Headers) > 0 {
		if _, fromTarget := p.targetMark.Read(r); fromTarget {
			return place, false, nil
		}
	}
	var rewritten rekey.Rewritten
	if p.m.serializer != nil {
		if rewritten, err = p.rewriter.Rewrite(r); err != nil {
			err = fmt.Errorf("key %.60q: %w", r.Key, err)
		}
	}
	if err == nil {
		place, err = p.Place(r, r.Partition)
		place.Rewritten = rewritten
	}
	if err != nil {
		return place, false, fmt.Errorf("topic %s, partition %d, offset %d: %w", p.m.From.Name, r.Partition, r.Offset, err)
	}
	return place, true, nil
}

// An OrderKey stands for records whose order is kept across source partitions.
type OrderKey struct {
	keytable.Fingerprint
	Routing bool // it is for all keys with one routing key
}

// KeyIn returns the fingerprint of a key in a partition of the target.
func KeyIn(partition int, key []byte) keytable.Fingerprint {
	if key == nil { // null is not empty
		return keytable.Of(nil).With(record.MaxPartitions + partition)
	}
	return keytable.Of(key).With(partition)
}

// OrderKeys returns those of a record in a target partition: its key, and its
// routing key if that is something else. They are valid until the next call.
func (p *Placer) OrderKeys(r *record.Record, place Place) []OrderKey {
	p.orderKeys = p.orderKeys[:0]
	if !place.Hashed {
		return nil
	}
	if r.Key != nil {
		p.orderKeys = append(p.orderKeys, OrderKey{KeyIn(place.Partition, r.Key), false})
	}
	if p.routesByPart {
		var err error
		p.routingKey, err = p.m.Placement.AppendRoutingKey(p.routingKey[:0], r.Key, r)
		if err == nil && (r.Key != nil || len(p.routingKey) > 0 && p.m.Placement.Parts() != nil) {
			p.orderKeys = append(p.orderKeys, OrderKey{keytable.Of(p.routingKey).With(2 * record.MaxPartitions), true})
		}
	}
	return p.orderKeys
}
