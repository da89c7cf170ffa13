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

func TestExplainShowsEachRule(t *testing.T) {
	for _, tc := range [][3]string{
		{"spring", "user-1", "Java hashCode = -836031825; abs(-836031825) % 12 = 9"},
		{"spring", "polygenelubricants", "Java hashCode = -2147483648; Integer.MIN_VALUE counts as 0, and 0 % 12 = 0"},
		{"debezium:int", "1005", "sum of Java hashCodes = 1005; (1005 & 0x7fffffff) % 12 = 9"},
		{"debezium:int", "-1", "sum of Java hashCodes = -1; -1 & 0x7fffffff is Integer.MAX_VALUE, which counts as 0, and 0 % 12 = 0"},
		{"event-hubs", "user-1", "Event Hubs lookup3 = -27605; abs(-27605 % 12) = 5"},
		{"flink", "user-1", "Java hashCode = -836031825; its Murmur3 is in key group 121 of 128; 121 * 12 / 128 = 11"},
		{"flink(720)", "user-1", "Java hashCode = -836031825; its Murmur3 is in key group 313 of 720; 313 * 12 / 720 = 5"},
		{"murmur3-abs(25342)", "user-1", "Murmur3 with seed 25342 = 312474417; abs(312474417 % 12) = 9"},
	} {
		scheme := core.MustParse(tc[0])
		hash, _ := scheme.Hash([]byte(tc[1]))
		if got, err := scheme.Explain(hash, 12); got != tc[2] {
			t.Errorf("%s explains %q as %q, %v; want %q", scheme, tc[1], got, err, tc[2])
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
		"more than 8 partitions": {core.MustParse("flink(8)"), 12},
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
