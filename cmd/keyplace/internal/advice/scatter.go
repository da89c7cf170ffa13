package advice

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/identity"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
	"github.com/keyplace/keyplace/registry"
)

// The limits of a Sample.
const (
	SampleRecords = 20_000
	sampleBytes   = 8 << 20
)

// A Sample keeps the first records of each partition, without their values.
type Sample struct {
	byPartition [][]record.Record // at the partition plus one, which may be record.Unknown
	halvings    int               // of each partition's share
	records     int
	bytes       int
}

// Add is a [source.Sink].
func (s *Sample) Add(records []record.Record) error {
	for i := range records {
		at := records[i].Partition + 1
		if at >= len(s.byPartition) {
			s.byPartition = append(s.byPartition, make([][]record.Record, at+1-len(s.byPartition))...)
		}
		if len(s.byPartition[at]) < s.share() {
			s.keep(at, records[i])
		}
	}
	return nil
}

func (s *Sample) share() int { return SampleRecords >> s.halvings }

func (s *Sample) keep(at int, r record.Record) {
	r.Key, r.Headers, r.Value = bytes.Clone(r.Key), bytes.Clone(r.Headers), nil
	s.byPartition[at] = append(s.byPartition[at], r)
	s.records, s.bytes = s.records+1, s.bytes+len(r.Key)+len(r.Headers)
	for (s.records > SampleRecords || s.bytes > sampleBytes) && s.share() > 1 {
		s.halvings++
		for p, kept := range s.byPartition {
			share := min(len(kept), s.share())
			for _, dropped := range kept[share:] {
				s.records, s.bytes = s.records-1, s.bytes-len(dropped.Key)-len(dropped.Headers)
			}
			s.byPartition[p] = slices.Clone(kept[:share])
		}
	}
}

// A Move is what may be done to a source.
type Move struct {
	From      *core.Scheme  // believed only of records that give no partition
	To        []core.Scheme // the choices
	Schemas   *registry.Schemas
	NewSchema bool // every key is rewritten under one schema
}

// Groups are what a source keeps together: the records that share a routing key.
type Groups struct {
	found     audit.Result
	writers   []groupWriter
	newSchema bool
}

// A groupWriter is a writer that hashes less than the whole key.
type groupWriter struct {
	audit.Writer
	pairs [][2]*record.Record // with different keys, and one routing key
}

// Groups audits the sample.
func (s *Sample) Groups(ctx context.Context, info source.Info, move Move) (Groups, error) {
	g, records := Groups{newSchema: move.NewSchema}, slices.Concat(s.byPartition...)
	switch {
	case len(records) > 0 && records[0].Partition != record.Unknown:
		info.Sample = "some records of each partition"
		read := func(_ context.Context, sink source.Sink) error { return sink(records) }
		config := audit.Config{Try: move.To, Schemas: move.Schemas, Memory: 4 * sampleBytes, Quick: true, Alone: true}
		outcome := audit.Run(ctx, config, source.Source{Info: info, Read: read})
		if outcome.Err != nil {
			return g, outcome.Err
		}
		g.found = outcome.Result
	case move.From != nil:
		g.found.Writers = []audit.Writer{{Placement: *move.From}}
	}
	for _, w := range g.found.Writers {
		if w.Placement.Parts() != nil || audit.ReadsColumns(w.Placement) {
			g.writers = append(g.writers, groupWriter{w, g.pairs(w.Placement, records)})
		}
	}
	return g, nil
}

// pairs returns some records that the placement keeps together, though their keys differ.
func (g Groups) pairs(placement core.Scheme, records []record.Record) (pairs [][2]*record.Record) {
	const enough = 256
	first := map[string]*record.Record{}
	for i := 0; i < len(records) && len(pairs) < enough; i++ {
		r := &records[i]
		routingKey, err := placement.AppendRoutingKey(nil, r.Key, r)
		if id, _, framed := identity.CutPrefix(r.Key); framed && g.newSchema {
			routingKey = id.AppendPrefix(routingKey) // keys under two ids are about to become one
		}
		switch other := first[string(routingKey)]; {
		case err != nil || r.Key == nil:
		case other == nil:
			first[string(routingKey)] = r
		case !bytes.Equal(other.Key, r.Key):
			pairs = append(pairs, [2]*record.Record{other, r})
		}
	}
	return pairs
}

// A Scattering is why a placement would do harm that the source does not.
type Scattering struct {
	Cause   string // a clause
	Instead string // the placement to use, or "" if none is known
}

func (s Scattering) String() string {
	if s.Instead == "" {
		return s.Cause + ". If you know the rule, make it the new placement, as with java/before(SEP) or java/field(NAME)"
	}
	return s.Cause + ". Use " + s.Instead
}

// ScatteredBy returns nil if the placement keeps together all that the source does,
// and spreads the empty keys that it spreads.
func (g Groups) ScatteredBy(to core.Scheme) *Scattering {
	if to.Count() == 1 {
		return nil
	}
	name, _ := audit.CutName(to)
	withPart := func(part string) string { return fmt.Sprintf("%s/%s@%d", name, part, to.Count()) }
	for _, w := range g.writers {
		if g.keeps(to, w) {
			continue
		}
		instead := w.Placement.At(to.Count()).String()
		if !audit.ReadsColumns(w.Placement) {
			instead = withPart(strings.Join(w.Placement.Parts(), "/"))
		}
		return &Scattering{fmt.Sprintf("the source follows %s, so %s would scatter keys that are together now", w.Placement, to), instead}
	}
	_, emptyErr := to.Partition([]byte{}, to.Count())
	switch part := g.found.SharedPart; {
	case part != "" && !g.hasParts(to, []string{part}):
		return &Scattering{fmt.Sprintf("the source keeps the keys with one %s part in one partition, and %s would scatter them", part, to), withPart(part)}
	case part == "" && g.found.Verdict == audit.Unknown:
		return &Scattering{Cause: fmt.Sprintf("the source places keys by no known scheme, so %s may scatter keys that are together now", to)}
	case part == "" && g.found.FitsNoScheme():
		return &Scattering{Cause: fmt.Sprintf("no known scheme fits the source, so if a rule places its keys, %s may scatter those that are together now", to)}
	case g.found.EmptySpread && emptyErr == nil:
		return &Scattering{
			fmt.Sprintf("the source spreads the records with an empty key, and %s would pile them into one partition", to),
			fmt.Sprintf("%s, which spreads them", core.Librdkafka.At(to.Count())),
		}
	}
	return nil
}

// keeps goes by the notation where it can, since a sample may hold one key of each
// group. Columns can be judged only by where records go.
func (g Groups) keeps(to core.Scheme, w groupWriter) bool {
	hasItsParts := func(s core.Scheme) bool { return g.hasParts(to, s.Parts()) }
	if !audit.ReadsColumns(to) && !hasItsParts(w.Placement) && !slices.ContainsFunc(w.SameAs, hasItsParts) {
		return false
	}
	return !slices.ContainsFunc(w.pairs, func(pair [2]*record.Record) bool {
		a, errA := to.PartitionRecord(pair[0].Key, pair[0], to.Count())
		b, errB := to.PartitionRecord(pair[1].Key, pair[1], to.Count())
		return errors.Join(errA, errB) == nil && a != b
	})
}

func (g Groups) hasParts(to core.Scheme, parts []string) bool {
	has := "/" + strings.Join(to.Parts(), "/") + "/"
	return !slices.ContainsFunc(parts, func(part string) bool {
		return !strings.Contains(has, "/"+part+"/") && (part != "unframed" || !g.newSchema)
	})
}
