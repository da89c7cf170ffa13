package audit

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/keyplace/keyplace/core"
)

// maxCandidates is how many an inconclusive audit shows.
const maxCandidates = 8

// CutName returns a scheme's name with its parameter, and how it reads a key: its
// parts, encoding and columns.
func CutName(s core.Scheme) (name, reading string) {
	notation := s.At(0).String()
	if at := strings.IndexAny(notation, "/:"); at >= 0 {
		return notation[:at], notation[at:]
	}
	return notation, ""
}

// ReadsColumns reports a scheme that hashes some of the fields of a key.
func ReadsColumns(s core.Scheme) bool {
	_, reading := CutName(s)
	for _, part := range s.Parts() {
		reading = strings.TrimPrefix(reading, "/"+part)
	}
	return strings.HasPrefix(reading, "/") && !strings.HasPrefix(reading, "/bigendian")
}

// picksFromKey reports a scheme under which different keys may have one routing key.
func picksFromKey(s core.Scheme) bool { return s.Parts() != nil || ReadsColumns(s) }

func readsHeader(s core.Scheme) bool {
	return s.Parts() != nil && strings.HasPrefix(s.Parts()[0], "header(")
}

// behaviour is equal for placements that read a key in the same way, and agree on
// keys that are made up to bring out their differences: text that is not ASCII,
// negative numbers, and hashes of both signs. Null and empty keys are left aside.
func behaviour(s core.Scheme) string {
	name, reading := CutName(s)
	column, text := "", "é"
	if strings.HasSuffix(reading, "bigint") {
		column, text = ":bigint", ""
	} else if strings.HasSuffix(reading, "int") {
		column, text = ":int", ""
	}
	probe, err := core.Parse(name + column)
	switch {
	case s.Count() == 1:
		return "one partition"
	case err != nil: // it is a custom scheme
		return s.String()
	}
	partitions := make([]int, 64)
	for i := range partitions {
		key := strconv.AppendInt([]byte(text), int64(int32(uint32(i+1)*2654435761)), 10)
		partitions[i], _ = probe.Partition(key, s.Count())
	}
	return fmt.Sprint(strings.ReplaceAll(reading, "bigint", "int"), s.Count(), partitions)
}

// unlike leaves out each placement that behaves as an earlier one does.
func unlike(placements []core.Scheme) (kept []core.Scheme) {
	seen := map[string]bool{}
	for _, s := range placements {
		if b := behaviour(s); !seen[b] {
			kept, seen[b] = append(kept, s), true
		}
	}
	return kept
}

// aliases are the names that hash bytes, and place them as an earlier name does at every count.
var aliases = sync.OnceValue(func() map[string]bool {
	const prime = 10_007
	seen, aliases := map[string]bool{}, map[string]bool{}
	for _, info := range core.Catalog() {
		if len(info.Types) == 0 {
			b := behaviour(core.MustParse(info.Name).At(prime))
			aliases[info.Name], seen[b] = seen[b], true
		}
	}
	return aliases
})

// candidates returns the first few placements that explain every observation, those
// at the given count first. If a part is known to decide the partition, they all hash it.
func (s *search) candidates(count int, part string) (found []core.Scheme) {
	seen := map[string]bool{}
	for _, atCount := range []bool{true, false} {
		for fit := range s.fitting(s.observations) {
			if fit.Count() == 1 || (fit.Count() == count) != atCount || part != "" && part != strings.Join(fit.Parts(), "/") {
				continue
			}
			if b := behaviour(fit); !seen[b] {
				found, seen[b] = append(found, fit), true
			}
			if len(found) == maxCandidates {
				return found
			}
		}
	}
	return found
}
