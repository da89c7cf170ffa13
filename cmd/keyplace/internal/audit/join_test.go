package audit

import (
	"encoding/binary"
	"errors"
	"fmt"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
)

func TestAJoinMissesKeysThatGainedAField(t *testing.T) {
	t.Parallel()
	config, narrow, wide := withRegistry(t), avroLong(7, ""), avroLong(10, "\x04eu")
	old := Outcome{Result: empty().values(0, 100, narrow).audit(t, 12, config)}
	for name, h := range map[string]*history{
		"all keys":   empty().values(0, 100, wide),
		"later keys": empty().values(0, 50, narrow).values(50, 100, wide),
	} {
		if got := CoPartitioned([]Outcome{old, {Result: h.audit(t, 12, config)}}); got.Reason != SpellingsDiffer || got.Common != 100 {
			t.Errorf("%s: got %s, with %d of %d keys apart", name, got.Reason, got.Apart, got.Common)
		}
	}
}

func TestCoPartitionedMeansThatAJoinWorks(t *testing.T) {
	t.Parallel()
	placed := func(place func([]byte) int, partitions, first, end int, spellers ...speller) Outcome {
		h := empty().values(first, end, spellers...)
		for i := range h.records {
			h.records[i].Partition = place(h.records[i].Key)
		}
		return Outcome{Result: h.audit(t, partitions)}
	}
	topic := func(writer string, spellers ...speller) Outcome { return placed(by(writer), 12, 0, 100, spellers...) }
	integer := func(order binary.AppendByteOrder) speller {
		return func(n int) string { return string(order.AppendUint32(nil, uint32(n))) }
	}
	user, unread := text("user-%d"), Unreadable(source.Info{}, errors.New("denied"))
	java, id7, id8 := topic("java@12", user), avroLong(7, ""), avroLong(8, "")
	roundRobin := 0
	for i, tc := range []struct {
		want   JoinReason
		topics []Outcome
	}{
		{KeysMeet, []Outcome{java, java, placed(java12, 12, 90, 30_000, user)}},
		{KeysMeet, []Outcome{topic("java/unframed@12", id7), topic("java/unframed@12", id8)}},
		{KeysMeet, []Outcome{java, topic("java/windowed@12", func(n int) string { return windowed(n, n) })}},
		{KeysMeet, []Outcome{topic("spark:bigint@12", text("%d")), topic("spark/json:id bigint@12", text(`{"id":%d}`))}},
		{KeysMeet, []Outcome{placed(homeMade(12), 12, 0, 100, user), placed(homeMade(12), 12, 50, 150, user)}},
		{CountsDiffer, []Outcome{unread, java, placed(java12, 24, 0, 100, user)}},
		{HashesDiffer, []Outcome{java, topic("sarama@12", user)}},
		{HashesDiffer, []Outcome{java, topic("sarama@12", text("other-%d"))}},
		{HashesDiffer, []Outcome{java, topic("java@6", user)}},
		{HashesDiffer, []Outcome{java, placed(homeMade(12), 12, 0, 100, user)}},
		{HashesDiffer, []Outcome{topic("spark:bigint@12", text("%d")), topic("spark:int@12", text("%d"))}},
		{HashesDiffer, []Outcome{topic("spark:bigint@12", text("%d")), topic("spark/json:id int@12", text(`{"id":%d}`))}},
		{SpellingsDiffer, []Outcome{topic("java@12", id7), topic("java@12", id8)}},
		{SpellingsDiffer, []Outcome{java, topic("java@12", text(`"user-%d"`))}},
		{SpellingsDiffer, []Outcome{topic("java@12", text("%d")), topic("java@12", long(0))}},
		{KeysMeet, []Outcome{topic("spark:bigint@12", text("%d")), topic("spark/bigendian:bigint@12", long(0))}},
		{NoOnePlacement, []Outcome{java, topic("java@12", user, text(`"user-%d"`))}},
		{NoOnePlacement, []Outcome{java, placed(func([]byte) int { roundRobin++; return roundRobin % 12 }, 12, 0, 100, user, user, user)}},
		{NotRead, []Outcome{java, java, unread}},
		{NoCommonKeys, []Outcome{java, topic("java@12", text("other-%d"))}},
		{NoCommonKeys, []Outcome{java, placed(java12, 12, 0, 0)}},
		{NoCommonKeys, []Outcome{topic("java@12", integer(binary.BigEndian)), topic("java@12", integer(binary.LittleEndian))}}, // but for 0
		{NoCommonKeys, []Outcome{topic("java@12", long(1<<24)), topic("java@12", long(2<<24))}},
		{Unproven, []Outcome{java, placed(java12, 12, 0, 3, user)}},
		{TypesInDoubt, []Outcome{topic("java@12", id7, id8), topic("java@12", id7)}},
		{TypesInDoubt, []Outcome{topic("java@12", id7, id8), topic("java@12", id7, id8)}},
	} {
		if got := CoPartitioned(tc.topics); got.Reason != tc.want {
			t.Errorf("row %d: got %s, with %d of %d keys apart; want %s", i, got.Reason, got.Apart, got.Common, tc.want)
		}
	}
	j := CoPartitioned([]Outcome{topic("java@12", id7), topic("java@12", id8)})
	if got, want := fmt.Sprint(j.Apart, j.Common, j.No(), j.Yes()), fmt.Sprint(apart(100, id7, id8), 100, true, false); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
