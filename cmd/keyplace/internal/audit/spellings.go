package audit

import (
	"bytes"
	"math"
	"slices"
	"unsafe"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/identity"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
	"github.com/keyplace/keyplace/record"
)

// So many keys of each form keep their bytes, to be shown as examples, and as many tombstones.
const examplesPerForm = 128

// spellings takes each distinct key apart once, so that at the end the keys with
// one identity can be brought together. A plain key is its own identity, and needs no entry.
type spellings struct {
	reader *identity.Reader
	uses   [identity.MaxForms]formUse

	// Past their budget, the entries are those of the identities of lowest rank.
	entries    []spelling
	maxEntries int
	maxRank    uint64

	examples                 map[keytable.Fingerprint][]byte
	joinKeys, registeredKeys keySample
	alone                    bool // so those two stay empty

	// Of the keys that start like a registry's prefix:
	prefixed, likeNumbers int
	lengths               [2]int // the least and the greatest
}

type spelling struct {
	key, identity keytable.Fingerprint
	registered    uint64 // stands for the identity that the registry gives, or is 0
}

// rank decides whether the spelling is sampled.
func (s spelling) rank() uint64 {
	if s.registered != 0 {
		return s.registered
	}
	return s.identity.Rank()
}

// formUse is how much a form was written, and when.
type formUse struct {
	keys, tombstonesKept int
	records              int64
	from, until          int64
	lastValue            int64 // a timestamp, if anyValue
	anyValue             bool
}

func (u *formUse) add(r *record.Record, weight int64) {
	if u.records == 0 {
		u.from, u.until, u.lastValue = r.Timestamp, r.Timestamp, record.Unknown
	}
	u.records += r.Count * weight
	u.from, u.until = min(u.from, r.Timestamp), max(u.until, r.Timestamp)
	if !r.Tombstone {
		u.lastValue, u.anyValue = max(u.lastValue, r.Timestamp), true
	}
}

func newSpellings(config Config, budget int64) *spellings {
	return &spellings{
		reader: identity.NewReader(config.Schemas), maxEntries: max(int(budget/int64(unsafe.Sizeof(spelling{}))), 1024), maxRank: math.MaxUint64,
		examples: map[keytable.Fingerprint][]byte{}, lengths: [2]int{math.MaxInt, 0},
		joinKeys: newKeySample(), registeredKeys: newKeySample(), alone: config.Alone,
	}
}

// add takes a key's first record, and returns the index of its form.
func (s *spellings) add(r *record.Record, f keytable.Fingerprint) (form int, _ error) {
	var headers core.Headers
	if len(r.Headers) > 0 {
		headers = r
	}
	read, err := s.reader.Read(r.Key, headers)
	if err != nil {
		return 0, err
	}
	entry := spelling{key: f, identity: f}
	if read.Form.Index > 0 {
		entry.identity = keytable.Of(read.Identity)
		if read.Registered != nil {
			entry.registered = keytable.Of(read.Registered).Rank()
		}
		if read.Form.Framed && !read.Form.InHeader {
			s.notePrefixed(r.Key, read.Registered != nil)
		}
		s.keep(entry)
	}
	if !s.alone {
		s.joinKeys.add(entry.identity.Rank(), f, r.Partition)
		if entry.registered != 0 {
			s.registeredKeys.add(entry.registered, f, r.Partition)
		}
	}
	s.keepExample(r, f, &s.uses[read.Form.Index])
	return read.Form.Index, nil
}

func (s *spellings) keep(entry spelling) {
	for len(s.entries) >= s.maxEntries && s.maxRank > 0 {
		s.maxRank /= 2
		s.entries = slices.DeleteFunc(s.entries, func(e spelling) bool { return e.rank() > s.maxRank })
	}
	if entry.rank() <= s.maxRank {
		s.entries = append(s.entries, entry)
	}
}

// weight returns how many identities each of those in the entries stands for.
func (s *spellings) weight() int64 { return int64(math.MaxUint64 / max(s.maxRank, 1)) }

func (s *spellings) keepExample(r *record.Record, f keytable.Fingerprint, use *formUse) {
	const longest = 4 << 10
	use.keys++
	switch {
	case len(r.Key) > longest:
	case r.Tombstone && use.tombstonesKept < examplesPerForm:
		use.tombstonesKept++
		s.examples[f] = bytes.Clone(r.Key)
	case use.keys <= examplesPerForm:
		s.examples[f] = bytes.Clone(r.Key)
	}
}

func (s *spellings) notePrefixed(key []byte, registered bool) {
	s.prefixed++
	s.lengths = [2]int{min(s.lengths[0], len(key)), max(s.lengths[1], len(key))}
	if !registered && identity.MayBeNumber(key) {
		s.likeNumbers++
	}
}

// prefixesAreReal reports false for keys that only start as a registry's do: numbers
// of one width, binary in which most "ids" have one key, or the times of a join store.
func (s *spellings) prefixesAreReal(r *Result) bool {
	ids, lone := 0, 0
	for _, form := range s.reader.Forms() {
		if form.Framed {
			ids++
			if s.uses[form.Index].keys == 1 {
				lone++
			}
		}
	}
	isJoinStore := func(w Writer) bool { return slices.Contains(w.Placement.Parts(), "join-store") }
	switch {
	case s.prefixed == 0:
		return true
	case s.lengths[0] == s.lengths[1] && 4*s.likeNumbers >= s.prefixed, lone >= 8 && 2*lone > ids:
		return false
	}
	return r.SharedPart != "join-store" && !slices.ContainsFunc(r.Writers, isJoinStore)
}
