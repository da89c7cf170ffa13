package audit

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/identity"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/internal/keytable"
)

// A JoinReason is why topics are co-partitioned, are not, or cannot be told to be.
type JoinReason string

// The reasons.
const (
	KeysMeet JoinReason = "keys-meet" // yes

	CountsDiffer    JoinReason = "count"     // no
	NoOnePlacement  JoinReason = "placement" // no: one topic is mixed, ignores its keys or splits them
	HashesDiffer    JoinReason = "hash"      // no
	SpellingsDiffer JoinReason = "spelling"  // no: the keys are alike, but not in their bytes

	NotRead      JoinReason = "unread"
	NoCommonKeys JoinReason = "no-common-keys" // or too few to be more than coincidence
	Unproven     JoinReason = "unproven"       // the common keys meet, but no placement shows that later ones will
	TypesInDoubt JoinReason = "key-types"      // keys under two schemas may be one key, or of different types
)

// A Join says whether a join of some topics by key would work.
type Join struct {
	Reason JoinReason
	Topics []Outcome // the one or two that the reason is about; none for yes

	// Of the keys of those two that were compared:
	Common, Apart int
}

// Yes reports that the topics are co-partitioned.
func (j Join) Yes() bool { return j.Reason == KeysMeet }

// No reports that a join would miss. If it is neither this nor Yes, the data cannot tell.
func (j Join) No() bool {
	return slices.Contains([]JoinReason{CountsDiffer, NoOnePlacement, HashesDiffer, SpellingsDiffer}, j.Reason)
}

// CoPartitioned compares every two of the topics. One no decides, and yes needs them all.
func CoPartitioned(outcomes []Outcome) Join {
	answer := Join{Reason: KeysMeet}
	for i, b := range outcomes {
		for _, a := range outcomes[:i] {
			switch j := compare(a, b); {
			case j.No():
				return j
			case answer.Yes() && !j.Yes():
				answer = j
			}
		}
	}
	return answer
}

func compare(a, b Outcome) Join {
	both := []Outcome{a, b}
	if a.Err == nil && b.Err == nil && a.Source.Partitions != b.Source.Partitions {
		return Join{Reason: CountsDiffer, Topics: both}
	}
	for _, o := range both {
		if o.Verdict == Mixed || o.Verdict == KeysIgnored || o.SplitKeys.Value > 0 {
			return Join{Reason: NoOnePlacement, Topics: []Outcome{o}}
		}
	}
	for _, o := range both {
		if o.Err != nil {
			return Join{Reason: NotRead, Topics: []Outcome{o}}
		}
	}
	m := a.joinKeys.match(b.joinKeys)
	return Join{Reason: reasonFor(a.Result, b.Result, m), Topics: both, Common: m.common, Apart: m.apart}
}

func reasonFor(a, b Result, m match) JoinReason {
	placed := a.Verdict == Consistent && b.Verdict == Consistent
	shareA := func(what func(core.Scheme) string) bool {
		return placed && slices.ContainsFunc(a.Writers[0].schemes(), func(x core.Scheme) bool {
			return slices.ContainsFunc(b.Writers[0].schemes(), func(y core.Scheme) bool { return x.Count() == y.Count() && what(x) == what(y) })
		})
	}
	sameHash := shareA(func(s core.Scheme) string { name, _ := CutName(s); return name })
	// Under a hash of the bytes, keys in two spellings meet only by chance.
	hashesBytes := func(r Result) bool {
		return r.Verdict == Consistent && r.Writers[0].Placement.Count() > 1 && r.joinKeys.routed.keys == nil
	}
	doubts := slices.Concat(a.Doubts, b.Doubts)
	matchedInDoubt := slices.ContainsFunc(doubts, func(d Doubt) bool { return !d.Reshaped })
	switch {
	case m.apart > m.respelledApart, placed && !sameHash && (m.apart > 0 || !m.enough):
		return HashesDiffer
	case matchedInDoubt, len(doubts) > 0 && m.apart == 0:
		return TypesInDoubt
	case m.apart > 0, m.respelled > 0 && hashesBytes(a) && hashesBytes(b):
		return SpellingsDiffer
	case !m.enough:
		return NoCommonKeys
	case shareA(core.Scheme.String), evidence(m.common, m.common, 1/float64(a.Source.Partitions)) > oneInAMillion:
		return KeysMeet
	}
	return Unproven
}

// joinKeys are what is kept of a topic's keys to compare it with another.
type joinKeys struct {
	whole      keySample
	registered keySample // by the identities that a registry gives
	routed     keySample // the routing keys, if they are not the whole keys
	byBytes    bool      // what was taken for a schema's id is part of the key
}

// A keySample has the identities of lowest rank, so two topics sample the same ones.
type keySample struct {
	keys    []sampledKey
	maxRank uint64
}

type sampledKey struct {
	identity  uint64
	bytes     uint32 // stands for its spelling
	partition int32
}

func newKeySample() keySample { return keySample{maxRank: math.MaxUint64} }

func (s *keySample) add(identity uint64, bytes keytable.Fingerprint, partition int) {
	if identity > s.maxRank {
		return
	}
	s.keys = append(s.keys, sampledKey{identity, uint32(bytes.Rank()), int32(partition)})
	for len(s.keys) > maxObservations {
		s.maxRank /= 2
		s.keys = slices.DeleteFunc(s.keys, func(k sampledKey) bool { return k.identity > s.maxRank })
	}
}

func (s keySample) sorted() keySample {
	slices.SortFunc(s.keys, func(a, b sampledKey) int {
		return cmp.Or(cmp.Compare(a.identity, b.identity), cmp.Compare(a.bytes, b.bytes))
	})
	s.keys = slices.Compact(s.keys)
	return s
}

// upTo returns the keys of a sorted sample up to a rank.
func (s keySample) upTo(rank uint64) []sampledKey {
	if end := slices.IndexFunc(s.keys, func(k sampledKey) bool { return k.identity > rank }); end >= 0 {
		return s.keys[:end]
	}
	return s.keys
}

func routingKeys(placement core.Scheme, observations []*observation) keySample {
	sample := newKeySample()
	_, reading := CutName(placement)
	if reading == "" {
		return sample
	}
	var key []byte
	reader, isBytes := identity.NewReader(nil), reading == "/"+strings.Join(placement.Parts(), "/")
	for _, o := range observations {
		key, _ = placement.AppendRoutingKey(key[:0], o.key, o) // the placement explains it
		read := identity.Spelling{Identity: key}
		if isBytes {
			read, _ = reader.Read(key, nil) // it has no registry to fail
		}
		sample.add(keytable.Of(read.Identity).Rank(), keytable.Of(key), o.partition)
	}
	return sample.sorted()
}

// A match counts the keys that two topics have in common.
type match struct {
	common, apart             int
	respelled, respelledApart int  // of those, the ones whose bytes differ
	enough                    bool // to be more than coincidence, as 0 is in either byte order
}

// match goes by whole keys or, if those have too little in common, by routing keys.
// Only a registry shows keys that are apart because one has gained a field.
func (k joinKeys) match(other joinKeys) match {
	byBytes := k.byBytes || other.byBytes
	if registered := matchSamples(k.registered, other.registered, byBytes); registered.apart > 0 {
		return registered
	}
	whole := matchSamples(k.whole, other.whole, byBytes)
	if whole.enough || whole.apart > 0 || k.routed.keys == nil && other.routed.keys == nil {
		return whole
	}
	return matchSamples(k.routedOrWhole(), other.routedOrWhole(), byBytes)
}

func (k joinKeys) routedOrWhole() keySample {
	if k.routed.keys != nil {
		return k.routed
	}
	return k.whole
}

func matchSamples(a, b keySample, byBytes bool) (m match) {
	left, right := a.upTo(b.maxRank), b.upTo(a.maxRank)
	fewer := min(len(left), len(right))
	for _, key := range left {
		for len(right) > 0 && right[0].identity < key.identity {
			right = right[1:]
		}
		other, found := counterpart(key, right)
		respelled, apart := other.bytes != key.bytes, other.partition != key.partition
		if !found || respelled && byBytes {
			continue
		}
		m.common++
		m.apart += int(oneIf(apart))
		m.respelled += int(oneIf(respelled))
		m.respelledApart += int(oneIf(respelled && apart))
	}
	m.enough = m.common > 0 && m.common >= max(min(3, fewer), fewer/100)
	return m
}

// counterpart returns one of the leading keys that has the key's identity, and if possible its bytes.
func counterpart(key sampledKey, sorted []sampledKey) (other sampledKey, found bool) {
	for _, k := range sorted {
		if k.identity != key.identity || found && other.bytes == key.bytes {
			break
		}
		other, found = k, true
	}
	return other, found
}
