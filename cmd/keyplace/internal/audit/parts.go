package audit

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/identity"
	"github.com/keyplace/keyplace/core"
)

// separators are those that before(SEP) is tried with, beside the zero byte.
const separators = "/:|#_-.,;@~ "

// A streamsLayout says where Kafka Streams puts a time in one kind of key.
type streamsLayout struct {
	part  string
	added int   // bytes
	times []int // from the start, or if negative from the end
}

var streamsLayouts = []streamsLayout{
	{"session", 16, []int{-16, -8}},
	{"window-store", 12, []int{-12}},
	{"windowed", 8, []int{-8}},
	{"join-store", 9, []int{0}},
}

func isStreamsPart(part string) bool {
	return slices.ContainsFunc(streamsLayouts, func(l streamsLayout) bool { return l.part == part })
}

// The times, in Unix milliseconds, that a Streams key may be expected to hold.
const year2001, year2100 = 1_000_000_000_000, 4_102_444_800_000

// streamsParts returns the parts for which the key has its times in the right places.
func streamsParts(key []byte, earliest int64) (parts []string) {
	for _, layout := range streamsLayouts {
		isNoTime := func(at int) bool {
			time := int64(binary.BigEndian.Uint64(key[(at+len(key))%len(key):]))
			return time < earliest || time > year2100
		}
		if len(key) > layout.added && !slices.ContainsFunc(layout.times, isNoTime) {
			parts = append(parts, layout.part)
		}
	}
	return parts
}

// partFamilies are for the parts that most of the keys have.
func partFamilies(observations []*observation) (all []family) {
	observations = observations[:min(len(observations), 32)]
	most := func(has func(key []byte) bool) bool { return 2*len(some(observations, has)) >= len(observations) }
	framed := most(func(key []byte) bool {
		_, _, ok := identity.CutPrefix(key)
		return ok
	})
	for _, layout := range streamsLayouts {
		if most(func(key []byte) bool { return slices.Contains(streamsParts(key, 0), layout.part) }) {
			all = append(all, commonFamily("/"+layout.part))
			if framed {
				all = append(all, commonFamily("/"+layout.part+"/unframed"))
			}
		}
	}
	if framed {
		return append(all, commonFamily("/unframed"))
	}
	ordered := []byte(separators)
	if len(all) == 0 { // or else a zero byte is the start of a Streams key's time
		ordered = append(ordered, 0)
	}

	// Of two separators that give the same groups, the earlier in the key gives the shorter part.
	slices.SortStableFunc(ordered, func(a, b byte) int {
		return bytes.IndexByte(observations[0].key, a) - bytes.IndexByte(observations[0].key, b)
	})
	for _, separator := range ordered {
		if most(func(key []byte) bool { return bytes.IndexByte(key, separator) > 0 && key[0] != '{' }) {
			all = append(all, commonFamily(partSuffix("before", string(separator))))
		}
	}
	return all
}

// headerFamilies leave out a header that only repeats the key, which would double
// every candidate, or the partition's number.
func headerFamilies(observations []*observation) (all []family) {
	observations = observations[:min(len(observations), 64)]
	seen := map[string]bool{core.SchemaIDHeader: true}
	for _, o := range observations {
		for rawName := range o.headers.All {
			if seen[string(rawName)] || len(all) == 2*maxFields {
				continue
			}
			name := string(rawName)
			seen[name] = true
			saysMore := func(o *observation) bool {
				value := o.Header(name)
				return value != nil && !bytes.Equal(value, o.key) && string(value) != strconv.Itoa(o.partition)
			}
			if slices.ContainsFunc(observations, saysMore) {
				all = append(all, partFamily(core.Catalog(), "header", name))
			}
		}
	}
	return all
}

func partFamily(names []core.Info, part, parameter string) family {
	return newFamily(names, partSuffix(part, parameter))
}

// partSuffix escapes every byte of the parameter, so that none can end it.
func partSuffix(part, parameter string) string {
	var escaped []byte
	for _, b := range []byte(parameter) {
		escaped = fmt.Appendf(escaped, `\x%02x`, b)
	}
	return fmt.Sprintf("/%s(%s)", part, escaped)
}

// part returns the family's parts as the notation has them, or "".
func (f family) part() string { return strings.Join(f.schemes[0].Parts(), "/") }

// isConstant reports that the family hashes the same of every key, as of "user" in "user-1".
func (f family) isConstant(observations []*observation) bool {
	var first, key []byte
	for _, o := range observations {
		var err error
		key, err = f.schemes[0].AppendRoutingKey(append(key[:0], 0), o.key, o) // never nil
		switch {
		case err != nil:
		case first == nil:
			first = bytes.Clone(key)
		case !bytes.Equal(first, key):
			return false
		}
	}
	return true
}

// findSharedPart returns a part such that the keys which share it are in one partition,
// whatever the hash. Of several, it is the one that most keys share. It sets the groups.
func (s *search) findSharedPart() (part string) {
	chance, used := chanceOfOnePartition(s.observations)
	most := 0
	for _, f := range s.families {
		if f.part() == "" {
			continue
		}
		together := f.keptTogether(s.observations)
		groups := len(s.observations) - together.tries
		if readsHeader(f.schemes[0]) && groups == used && used >= s.partitions {
			continue // a value for each partition, such as its writer's name, records the choice and does not make it
		}
		// A real time in the right place shows a Streams key even where all are in one partition.
		isStreams := !slices.ContainsFunc(s.observations, func(o *observation) bool { return !slices.Contains(streamsParts(o.key, year2001), f.part()) })
		if together.hits > most && (isStreams || evidence(together.hits, together.tries, chance) > oneInAMillion) {
			part, most, s.groups = f.part(), together.hits, f.groups(s.observations)
		}
	}
	return part
}

// groups returns, for each observation, the index of the first with its routing key.
func (f family) groups(observations []*observation) []int {
	groups, first := make([]int, len(observations)), map[string]int{}
	for i, o := range observations {
		routingKey, _ := f.schemes[0].AppendRoutingKey(nil, o.key, o) // the few without one make a group
		if _, seen := first[string(routingKey)]; !seen {
			first[string(routingKey)] = i
		}
		groups[i] = first[string(routingKey)]
	}
	return groups
}

// keptTogether counts the observations that share their routing key with an earlier
// one, and those that share its partition too. It gives up at more than a few strays.
func (f family) keptTogether(observations []*observation) (together hitRate) {
	const perStray = 1000 // a producer that fills one batch at a time leaves more
	var routingKey []byte
	partitions, unread := map[string]int{}, 0
	for _, o := range observations {
		var err error
		routingKey, err = f.schemes[0].AppendRoutingKey(routingKey[:0], o.key, o)
		partition, seen := partitions[string(routingKey)]
		switch {
		case err != nil:
			unread++
		case seen:
			together.add(partition == o.partition)
		default:
			partitions[string(routingKey)] = o.partition
		}
		if unread+together.tries-together.hits > len(observations)/perStray {
			return hitRate{}
		}
	}
	if together.tries-together.hits > together.tries/perStray {
		return hitRate{}
	}
	return together
}

// chanceOfOnePartition is that of two observations that have nothing to do with each other.
// It also counts the partitions that are used.
func chanceOfOnePartition(observations []*observation) (chance float64, used int) {
	load := map[int]float64{}
	for _, o := range observations {
		load[o.partition]++
	}
	for _, count := range load {
		chance += math.Pow(count/float64(len(observations)), 2)
	}
	return chance, len(load)
}
