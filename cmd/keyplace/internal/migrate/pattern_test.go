package migrate_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/groups"
	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

func TestAGroupThatSubscribesByPatternIsPointedOut(t *testing.T) {
	r := newRig(t, 1)
	r.Into.Name = "a-v2"
	r.put("a", "0:k@1")
	r.mustCopy()
	for group, topics := range map[string][]kgo.Opt{"named": {kgo.ConsumeTopics("a")}, "pattern": {kgo.ConsumeTopics("^a.*"), kgo.ConsumeRegex()}} {
		kafkatest.Check(t, r.Client(append(topics, kgo.ConsumerGroup(group))...).PollFetches(t.Context()).Err())
	}
	mover, err := groups.Open(t.Context(), []migrate.Config{r.Config})
	kafkatest.Check(t, err)
	standings, err := mover.Standings(t.Context(), nil, "")
	kafkatest.Check(t, err)
	if len(standings) != 2 || standings[0].Pattern || !standings[1].Pattern {
		t.Errorf("got %+v", standings)
	}
}
