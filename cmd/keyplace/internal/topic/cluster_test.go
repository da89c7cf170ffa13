package topic

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

func TestBothClientsFollowABrokerToANewAddress(t *testing.T) {
	c := kafkatest.Fake(t, kfake.NumBrokers(2))
	c.Create("t", 1)
	c.Write("t", &kgo.Record{Value: []byte("v")})
	topic, bounds := open(t, c)
	kafkatest.Check(t, c.Fake.RemoveNode(1))
	_, _, err := c.Fake.AddNode(1, 0)
	kafkatest.Check(t, err)
	kafkatest.Check(t, c.Fake.MoveTopicPartition("t", 0, 1))
	if got := values(t, topic, bounds); got != "v" {
		t.Fatalf("got %q", got)
	}
	for i, client := range topic.Cluster.clients {
		if _, err := client.Broker(1).Request(t.Context(), kmsg.NewPtrApiVersionsRequest()); err != nil {
			t.Errorf("client %d: %v", i, err)
		}
	}
}
