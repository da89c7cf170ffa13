package audit

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkRun shows the fixed cost of an audit, which a cluster of small topics pays
// for each, and the cost of a record in a large one.
func BenchmarkRun(b *testing.B) {
	for _, records := range []int{3000, 1_000_000} {
		for _, format := range []string{"user-%d", "%d", "eu/shop-%d:1", `{"tenant":"acme","id":%d}`, "\x00\x00\x00\x00\x07%d"} {
			for _, writers := range []string{"java@12", "java@12+sarama@12", "none"} {
				b.Run(fmt.Sprintf("%d/%.6q/%s", records, strings.ReplaceAll(format, "/", ""), writers), func(b *testing.B) {
					h := newHistory(1, format, records/3)
					if first, second, mixed := strings.Cut(writers, "+"); mixed {
						h.write(records/2, by(first)).write(records/2, by(second))
					} else if writers == "none" {
						h.write(records, func([]byte) int { return h.IntN(12) })
					} else {
						h.write(records, by(writers))
					}
					for b.Loop() {
						Run(b.Context(), Config{Memory: 512 << 20}, h.source(12))
					}
				})
			}
		}
	}
}
