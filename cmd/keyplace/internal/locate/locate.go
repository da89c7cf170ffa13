// Package locate finds where a key goes under each of several placements.
package locate

import (
	"errors"

	"github.com/keyplace/keyplace/core"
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
func (l *Locator) Locate(key []byte) []Location {
	l.locations = l.locations[:0]
	undecodable := false
	for _, s := range l.Placements {
		at := l.locate(s, key)
		l.locations = append(l.locations, at)
		undecodable = undecodable || at.Err != nil
	}
	if undecodable {
		l.Undecodable++
	}
	return l.locations
}

func (l *Locator) locate(s core.Scheme, key []byte) Location {
	digest, err := s.Digest(key, nil)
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

// A Scheme is a name in the catalog, and what it does with keys that have no bytes.
type Scheme struct {
	Name     string   `json:"name"`
	Matches  string   `json:"matches"`
	NullKey  string   `json:"null_key"` // "hashed" or "spread"
	EmptyKey string   `json:"empty_key"`
	Types    []string `json:"types"`
}

// Schemes lists the catalog.
func Schemes() (all []Scheme) {
	for _, info := range core.Catalog() {
		rule := func(key []byte) string {
			if _, err := core.MustParse(info.Name).Digest(key, nil); errors.Is(err, core.ErrKeyless) {
				return "spread"
			}
			return "hashed"
		}
		all = append(all, Scheme{info.Name, info.Matches, rule(nil), rule([]byte{}), append([]string{}, info.Types...)})
	}
	return all
}
