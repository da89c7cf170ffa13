package core_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/core"
)

func TestKnownPlacements(t *testing.T) {
	for _, tc := range []struct {
		scheme, key string
		n, want     int
	}{
		{"java", "12413413", 16, 6},
		{"java@16", "12413413", 1000, 6},
		{"java", "", 12, 9},
		{"kafkajs-legacy", "", 12, 0},
		{"sarama", "blah", 3, 1},
		{"sarama", "074cpxe", 12, 8}, // the hash is math.MinInt32
		{"spark:bigint", "1", 4, 1},
		{"spark:bigint", "3", 4, 3},
		{"spark:int", "1", 4, 3},
		{"spark:int", "2", 4, 2},
	} {
		if got, err := core.MustParse(tc.scheme).Partition([]byte(tc.key), tc.n); got != tc.want {
			t.Errorf("%s put %q in partition %d of %d, %v; want %d", tc.scheme, tc.key, got, tc.n, err, tc.want)
		}
	}
}

func TestSignRulesAtTheLimits(t *testing.T) {
	for _, hash := range []int64{math.MinInt32, math.MinInt32 + 1, -13, -12, -1, 0, 1, math.MaxInt32} {
		for _, n := range []int64{1, 12, 13, math.MaxInt32} {
			for name, want := range map[string]int64{
				"crc32-mask":     hash & 0x7fffffff % n,
				"crc32-abs":      max(hash%n, -(hash % n)),
				"crc32-unsigned": hash & 0xffffffff % n,
				"spark":          (hash%n + n) % n,
			} {
				if got, err := core.MustParse(name).PartitionHash(int32(hash), int(n)); int64(got) != want {
					t.Errorf("%s of %d among %d is %d, %v; want %d", name, hash, n, got, err, want)
				}
			}
		}
	}
}

func TestCountsThatCannotWork(t *testing.T) {
	for want, tc := range map[string]struct {
		scheme core.Scheme
		n      int
	}{
		"count 0 is not from 1":  {core.Java, 0},
		"count -1 is not from 1": {core.Spark, -1},
		"needs 12 partitions":    {core.Java.At(12), 11},
		"must be at least 1":     {core.Java.At(-1), 12},
		"no scheme":              {core.Scheme{}, 12},
	} {
		if _, err := tc.scheme.Partition([]byte("k"), tc.n); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := core.Java.At(12).Partition(nil, 3); !errors.Is(err, core.ErrKeyless) {
		t.Errorf("a null key in a topic smaller than @n gave %v", err)
	}
}
