package franz_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/franz"
)

// backlog has 10,000 records waiting in partition 0, and none in the others.
type backlog struct{ left int }

func (b *backlog) Rem() int { return b.left }

func (b *backlog) Next() (int, int64) {
	if b.left--; b.left == 0 {
		return 0, 10_000
	}
	return b.left, 0
}

func TestKeylessRecordsAvoidABackedUpPartition(t *testing.T) {
	p := franz.New(core.Java).ForTopic("t").(kgo.TopicBackupPartitioner)
	record := &kgo.Record{Value: make([]byte, 64<<10)}
	var load [4]int
	for range 1000 {
		p.RequiresConsistency(record)
		load[p.PartitionByBackup(record, 4, &backlog{4})]++
	}
	if load[0] > 10 || min(load[1], load[2], load[3]) < 200 {
		t.Errorf("load is %v", load)
	}
}

func TestRecordIsNotPlacedTwice(t *testing.T) {
	if _, ok := franz.New(core.Java).ForTopic("t").(kgo.TopicPartitionerOnNewBatch); ok {
		t.Error("with OnNewBatch, franz-go asks again for a record that opens a batch")
	}
}

func TestASchemeThatCanPlaceNothingPanicsAtOnce(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the zero scheme was accepted")
		}
	}()
	franz.New(core.Scheme{})
}
