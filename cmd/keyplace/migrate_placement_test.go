package main

import (
	"encoding/binary"
	"fmt"
	"hash/adler32"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

// storedWindow is a window store's key for the nth user.
func storedWindow(window int) keyMaker {
	return func(n int) *kgo.Record {
		key := binary.BigEndian.AppendUint64(fmt.Append(nil, "user-", n), uint64(1_790_000_000_000+60_000*window))
		return &kgo.Record{Key: append(key, 0, 0, 0, 0), Value: []byte("count")}
	}
}

func byUser(_ *kgo.Record, n int) int32 {
	return kafkatest.JavaPartition(fmt.Append(nil, "user-", n), 12)
}

func byOwnRule(_ *kgo.Record, n int) int32 {
	return int32(rand.NewPCG(uint64(adler32.Checksum(fmt.Append(nil, n))), 1).Uint64() % 12)
}

func inTurn() func(*kgo.Record, int) int32 {
	var written int32
	return func(*kgo.Record, int) int32 {
		written++
		return written % 12
	}
}

func emptyKey(int) *kgo.Record { return &kgo.Record{Key: []byte{}, Value: []byte("v")} }

func TestCopyNeverScattersWhatTheSourceKeepsTogether(t *testing.T) {
	for name, tc := range map[string]struct {
		fill           func(r *keysRig)
		cause, instead string
	}{
		"a window store": {
			func(r *keysRig) { r.produce("t", 50, byUser, storedWindow(0)) },
			"the source follows java/window-store@12, so java@24 would scatter", "java/window-store@24",
		},
		"a window store of three keys": {
			func(r *keysRig) { r.produce("t", 3, byUser, storedWindow(0), storedWindow(1)) },
			"keys with one window-store part in one partition", "java/window-store@24",
		},
		"a column": {
			func(r *keysRig) {
				r.produce("t", 50, byScheme("spark/json:user bigint"), keyText(`{"user":%d,"row":1}`), keyText(`{"user":%d,"row":2}`))
			},
			"the source follows spark/json:user bigint@12", "spark/json:user bigint@24",
		},
		"a prefix under an unknown hash": {
			func(r *keysRig) { r.produce("t", 50, byOwnRule, keyText("%d/a"), keyText("%d/b")) },
			"keys with one before(/) part in one partition", "java/before(/)@24",
		},
		"an unknown rule": {
			func(r *keysRig) { r.produce("t", 50, byOwnRule, keyText("k%d"), keyText("k%d")) },
			"the source places keys by no known scheme", "",
		},
		"an unknown rule, with each key once as after compaction": {
			func(r *keysRig) { r.produce("t", 50, byOwnRule, keyText("k%d")) },
			"no known scheme fits the source", "",
		},
		"spread empty keys": {
			func(r *keysRig) {
				r.produce("t", 50, byScheme("librdkafka"), keyText("k%d"))
				r.produce("t", 5, inTurn(), emptyKey)
			},
			"the source spreads the records with an empty key, and java@24 would pile them into one partition", "librdkafka@24",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newKeysRig(t)
			tc.fill(r)
			const copyTo = "migrate copy -b -t t --to-topic t-v2 --to "
			refusal := regexp.QuoteMeta(tc.cause) + ".*" + regexp.QuoteMeta(tc.instead)
			r.run(0, "plan -b -t t --to java@24", "migrate copy would refuse: .*"+refusal, "add --rehash")
			r.run(2, copyTo+"java@24", refusal+".*give --rehash$")
			if r.exists("t-v2") || r.exists("t-v2-keyplace-progress") {
				t.Error("the refusal left a topic behind")
			}
			if tc.instead == "" {
				r.run(0, copyTo+"java@24 --rehash", "Copied")
			} else {
				r.run(0, copyTo+strings.ReplaceAll(tc.instead, " ", "␣"), "Copied")
			}
		})
	}
}

func TestCopyTakesWhatItDoesNotScatter(t *testing.T) {
	key := keyText("eu/user-%d")
	for name, fill := range map[string]func(r *keysRig){
		"ordinary": func(r *keysRig) { r.produce("t", 100, byScheme("sarama"), key, key, emptyKey) },
		"mixed": func(r *keysRig) {
			r.produce("t", 100, byScheme("sarama"), key, emptyKey)
			r.produce("t", 100, byJava, key, emptyKey)
		},
		"round-robin":           func(r *keysRig) { r.produce("t", 100, inTurn(), key, key, key, key, key) },
		"tiny":                  func(r *keysRig) { r.produce("t", 4, byOwnRule, key, key) },
		"a key of one column":   func(r *keysRig) { r.produce("t", 50, byScheme("spark/json:id bigint"), keyText(`{"id":%d}`)) },
		"windows, hashed whole": func(r *keysRig) { r.produce("t", 50, byJava, storedWindow(0), storedWindow(1)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newKeysRig(t)
			fill(r)
			if plan := r.run(0, "plan -b -t t --to java@24"); strings.Contains(plan, "refuse") {
				t.Error(plan)
			}
			r.run(0, "migrate copy -b -t t --to-topic t-v2 --to java@24", "Copied")
		})
	}
}

func TestAPlanOfKeysAloneGoesByFrom(t *testing.T) {
	r := newKeysRig(t)
	r.run(0, "plan --from java/before(/)@12 --to java@24 --file "+r.file("keys.txt", "a/1\nb/2\n"), `would refuse: .*Use java/before\(/\)@24`)
}

func TestBackTakesOnlyAPlacementThatTheKeysSettle(t *testing.T) {
	r := newKeysRig(t)
	const back = " --quiet 1ms --to java@24 --to-suffix -v2"
	r.produce("positive", 100, byScheme("spark-rdd"), keyText("%d")) // every hashCode is
	r.run(0, "migrate copy -b -t positive --to java@24 --to-suffix -v2")
	r.run(2, "migrate back -b -t positive"+back, `fits spring@12, and also debezium@12, which would place some new keys elsewhere; name it with --from`)

	r.produce("orders", 100, func(_ *kgo.Record, n int) int32 { return byScheme("spark:bigint")(keyText("%d")(n), n) }, avroID(7))
	r.run(0, "migrate copy -b -t orders --to java@24 --to-suffix -v2 --schema-registry")
	r.run(0, "migrate back -b -t orders --schema-registry"+back, `spark/avro:id bigint`)
}
