// Package locate finds where a key goes under each of several placements.
package locate

import (
	"errors"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
	"github.com/keyplace/keyplace/registry"
)

// A Location is where one placement puts a key.
type Location struct {
	Err    error // the key does not decode
	Spread bool  // the key is not hashed

	// If it is neither:
	Hash       int32
	Partition  int
	Arithmetic string // only if the Locator explains
}

// A Locator locates keys under placements that all have a count.
type Locator struct {
	Placements []core.Scheme
	Explain    bool

	Undecodable int // the keys so far that some placement could not read

	locations []Location
}

// Locate returns a Location for each placement, valid until the next call.
// It fails only if a schema registry is unavailable.
func (l *Locator) Locate(r *record.Record) ([]Location, error) {
	l.locations = l.locations[:0]
	undecodable := false
	for _, s := range l.Placements {
		at := l.locate(s, r)
		if at.Err != nil && errors.Is(at.Err, registry.ErrUnavailable) {
			return nil, at.Err
		}
		l.locations = append(l.locations, at)
		undecodable = undecodable || at.Err != nil
	}
	if undecodable {
		l.Undecodable++
	}
	return l.locations, nil
}

func (l *Locator) locate(s core.Scheme, r *record.Record) Location {
	digest, err := s.Digest(r.Key, r)
	if errors.Is(err, core.ErrKeyless) {
		return Location{Spread: true}
	} else if err != nil {
		return Location{Err: err}
	}
	at := Location{Hash: digest.Hash()}
	at.Partition, at.Err = s.Reduce(digest, s.Count())
	if l.Explain && at.Err == nil {
		at.Arithmetic, at.Err = s.Explain(at.Hash, s.Count())
	}
	return at
}
