package adapters

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/franz"
)

func TestCheckForeseesWhatATransactionWouldLeaveOut(t *testing.T) {
	cluster := kafkatest.Fake(t)
	cluster.Create("t", 4)
	partitioner := franz.New(core.MustParse("spark:bigint"), core.OnError(func(string, []byte, error) {}))
	client := cluster.Client(kgo.TransactionalID("x"), kgo.RecordPartitioner(partitioner))
	good, bad := &kgo.Record{Topic: "t", Key: []byte("1")}, &kgo.Record{Topic: "t", Key: []byte("one")}
	if partitioner.Check(good) != nil || partitioner.Check(good, bad) == nil {
		t.Error("Check does not tell the good record from the bad")
	}
	kafkatest.Check(t, client.BeginTransaction())
	refusal := client.ProduceSync(t.Context(), good, bad).FirstErr()
	kafkatest.Check(t, client.EndTransaction(t.Context(), kgo.TryCommit))
	if got := cluster.Read("t", kgo.FetchIsolationLevel(kgo.ReadCommitted())); refusal == nil || len(got) != 1 {
		t.Errorf("the transaction committed %d records, with error %v", len(got), refusal)
	}
}
