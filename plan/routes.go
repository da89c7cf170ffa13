package plan

import (
	"math"

	"github.com/keyplace/keyplace/internal/keytable"
)

// routedKeys is for one family, in a plan where headers may send the records of one
// key to different partitions. Most keys still take one route, which the table holds.
// Each further flow of a key takes a slot of its own.
type routedKeys struct {
	keyTable[route]
	// recent holds some other routes that have been counted. Where a header routes null
	// keys, nearly every record takes one of them.
	recent [1 << 14]keyRoute
}

type keyRoute struct {
	key keytable.Fingerprint
	route
}

// A route says where a record is, and where it goes at any count.
type route struct {
	hash     int32
	from     uint16 // less undecodable, so that it is not negative
	unhashed int8   // spread or undecodable, or else 0

	otherFrom, otherTo bool // some later record of the key differs in this
}

func routeOf(b *batch, f *target, row int) route {
	to := &b.to[f.index]
	return route{hash: to.hashes[row], from: uint16(b.from.partitions[0][row] - undecodable), unhashed: int8(min(to.partitions[0][row], 0))}
}

func (r route) at(f *target, j int) pair {
	to := [1]int32{int32(r.unhashed)}
	if r.unhashed == 0 {
		f.reduce(to[:], []int32{r.hash}, f.counts[j])
	}
	return pair{int32(r.from) + undecodable, to[0]}
}

func (k *routedKeys) count(b *batch) error {
	f := k.families[0]
	return k.add(b, func(i int, stored *route, first bool) error {
		now := routeOf(b, f, i)
		if first {
			*stored = now
			return nil
		}
		otherFrom, otherTo := now.from != stored.from, now.hash != stored.hash || now.unhashed != stored.unhashed
		if !otherFrom && !otherTo {
			return nil
		}
		stored.otherFrom, stored.otherTo = stored.otherFrom || otherFrom, stored.otherTo || otherTo
		recent := &k.recent[(b.fingerprints[i].Rank()+uint64(now.hash)+31*uint64(now.from))%uint64(len(k.recent))]
		if *recent == (keyRoute{b.fingerprints[i], now}) {
			return nil
		}
		*recent = keyRoute{b.fingerprints[i], now}
		return k.addOtherRoute(b, i, *stored)
	})
}

// addOtherRoute counts a row's key wherever it has not been counted yet.
func (k *routedKeys) addOtherRoute(b *batch, row int, firstRoute route) error {
	const inTotal, inMoved = math.MaxUint16, math.MaxUint16 - 1 // no partition has these numbers
	f, fingerprint := k.families[0], b.fingerprints[row]
	for j, t := range f.tallies {
		mark := func(from, to uint16) (isNew bool) { return k.Mark(fingerprint.WithThree(uint16(j), from, to)) }
		first, now := firstRoute.at(f, j), pair{b.from.partitions[0][row], b.to[f.index].partitions[j][row]}
		if now == first || t.keyless(now) {
			continue
		}
		if isNew := mark(uint16(now.from-undecodable), uint16(now.to-undecodable)); !isNew {
			continue
		}
		before := counted{total: !t.keyless(first), moved: t.moves(first)}
		if !before.total {
			before.total = !mark(inTotal, 0)
		}
		if !before.moved && t.moves(now) {
			before.moved = !mark(inMoved, 0)
		}
		if err := t.addKnownKey(b.keys.key(row), now, k.Weight(), before); err != nil {
			return err
		}
	}
	return nil
}

func (k *routedKeys) partitions(key []byte, f *target, j int) (from, to int) {
	from, to = Unknown, Unknown
	if r := k.Get(keytable.Of(key)); r != nil {
		first := r.at(f, j)
		if !r.otherFrom {
			from = int(first.from)
		}
		if !r.otherTo {
			to = int(first.to)
		}
	}
	return from, to
}
