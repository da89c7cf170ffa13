package core_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/core"
)

func mustRoute(t *testing.T, scheme core.Scheme, options ...core.Option) *core.Router {
	t.Helper()
	router, err := core.NewRouter(scheme, options...)
	if err != nil {
		t.Fatal(err)
	}
	return router
}

func TestTheLastRuleForATopicWins(t *testing.T) {
	asInt, asBigint := core.ForTopic("ids", core.MustParse("spark:int")), core.ForTopic("ids", core.MustParse("spark:bigint"))
	for range 50 {
		router := mustRoute(t, core.Java, core.ForTopic("a", core.Java, asInt), core.ForTopic("b", core.Java, asBigint))
		if got, err := router.Partition(core.NewRecord("ids", []byte("1"), nil), 4); got != 1 {
			t.Fatalf("got %d, %v; Spark puts the bigint 1 in partition 1", got, err)
		}
	}
}

func TestASchemeThatCanPlaceNothingIsRefused(t *testing.T) {
	typed := core.ValuesFrom(func(_ *core.Record, dst []core.Value) ([]core.Value, error) { return dst, nil })
	for i, tc := range []struct {
		scheme  core.Scheme
		options []core.Option
		want    string
	}{
		{core.Scheme{}, nil, "no scheme"},
		{core.Custom("none", nil), nil, "no scheme"},
		{core.Java.At(-1), nil, "at least 1"},
		{core.MustParse("spark:int,int"), nil, "one plain value"},
		{core.MustParse("spark/avro:id int"), nil, "registry package"},
		{core.Java, []core.Option{typed}, "hashes bytes"},
		{core.Java, []core.Option{core.ForTopic("t", core.Scheme{})}, "topic t: no scheme"},
		{core.Java, []core.Option{core.WithShadow(core.NewShadow(core.Scheme{}))}, "the shadow: no scheme"},
	} {
		if _, err := core.NewRouter(tc.scheme, tc.options...); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("case %d gave %v, want %q", i, err, tc.want)
		}
	}

	onlyListed := mustRoute(t, core.Scheme{}, core.ForTopic("t", core.Java), core.OnError(func(string, []byte, error) {}))
	if _, err := onlyListed.Partition(core.NewRecord("other", []byte("k"), nil), 4); err == nil {
		t.Error("a topic with no rule was placed")
	}
}

func TestACustomSchemeHasNoHashToExplain(t *testing.T) {
	scheme := core.Custom("last", func(_ []byte, n int) (int, error) { return n - 1, nil })
	_, partitionErr := scheme.PartitionHash(0, 4)
	_, explainErr := scheme.Explain(0, 4)
	if partitionErr == nil || explainErr == nil {
		t.Errorf("got %v and %v", partitionErr, explainErr)
	}
	digest, _ := scheme.Digest([]byte("k"), nil)
	if got, err := scheme.Reduce(digest, 4); got != 3 {
		t.Errorf("got %d, %v", got, err)
	}
}

func TestARecordCanBeMadeInAUnitTest(t *testing.T) {
	if bare := (&core.Record{Key: []byte("k")}); bare.Header("h") != nil || bare.Value() != nil {
		t.Error("a literal has a header or a value")
	}
	full := core.NewRecord("t", nil, []byte("v"), core.Header{Name: "h", Value: []byte("old")}, core.Header{Name: "h", Value: []byte("new")})
	if got := fmt.Sprintf("%s %s", full.Header("h"), full.Value()); got != "new v" {
		t.Errorf("got %s", got)
	}
}

func TestOnPlaceSeesEachPlacedRecord(t *testing.T) {
	var seen []string
	router := mustRoute(t, core.MustParse("iceberg:int"), core.OnError(func(string, []byte, error) {}), core.OnPlace(func(topic string, partition int) {
		seen = append(seen, fmt.Sprint(topic, partition))
		panic("a careless callback")
	}))
	for _, key := range [][]byte{[]byte("1"), []byte("refused"), nil} {
		if _, err := router.Partition(core.NewRecord("t", key, nil), 1); errors.Is(err, core.ErrKeyless) != (key == nil) {
			t.Errorf("%q gave %v", key, err)
		}
	}
	if got := strings.Join(seen, " "); got != "t0 t-1" {
		t.Errorf("the callback saw %s", got)
	}
}
