package migrate

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

// version1 was stored by a copy that died with one of its round's two batches
// written. Every later release must resume from it: never edit it.
const version1 = `{"version":1,"at":0,"owner":"host/1/A","lease_ms":1,"checkpoint":{"source_id":%q,"target_id":%q,
"placement":"spark:bigint@2","producer_id":7,"since_ms":1,"done":{"source":[0],"target":[0,0]},"round":{"source":[2],"target":[1,1]}}}`

func TestResumesFromVersion1(t *testing.T) {
	c, config := setUp(t, 1)
	c.Create("b", 2)
	c.Create("b-keyplace-progress", 1)
	m, err := open(t.Context(), config)
	kafkatest.Check(t, err)

	at := time.UnixMilli(1000)
	c.Write("a", &kgo.Record{Key: []byte("1"), Timestamp: at}, &kgo.Record{Key: []byte("2"), Timestamp: at}, &kgo.Record{Key: []byte("3"), Timestamp: at})
	header := kgo.RecordHeader{Key: "keyplace.origin", Value: fmt.Appendf(nil, "%x:0:0", m.source.ID[:4])}
	c.Write("b", &kgo.Record{Partition: 1, Key: []byte("1"), Timestamp: at, Headers: []kgo.RecordHeader{header}})
	c.Write("b-keyplace-progress",
		&kgo.Record{Value: fmt.Appendf(nil, version1, topicID(m.source), topicID(m.target))},
		&kgo.Record{Value: []byte(`{"version":1,"at":0,"owner":"a rival that came second","lease_ms":60000}`)})

	copied, err := Copy(t.Context(), config, CopyOptions{Lease: time.Second})
	kafkatest.Check(t, err)
	if verified, err := Verify(t.Context(), config); copied.Records != 2 || !verified.OK() || err != nil {
		t.Errorf("copied %d records; verify gave %+v, %v", copied.Records, verified, err)
	}

	c.Write("b-keyplace-progress", &kgo.Record{Value: []byte(`{"version":2}`)})
	if _, err := Copy(t.Context(), config, CopyOptions{Lease: time.Second}); err == nil || !strings.Contains(err.Error(), "newer keyplace") {
		t.Errorf("progress of version 2 gave %v", err)
	}
}
