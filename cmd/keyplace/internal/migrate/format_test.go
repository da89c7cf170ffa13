package migrate_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/core"
)

// Each was stored by a copy that died with one of its round's two batches
// written. Every later release must resume from them: never edit them.
const (
	version1 = `{"version":1,"at":0,"owner":"host/1/A","lease_ms":1,"checkpoint":{"source_id":%q,"target_id":%q,
"placement":"spark:bigint@2","producer_id":7,"since_ms":1,"done":{"source":[0],"target":[0,0]},"round":{"source":[2],"target":[1,1]}}}`
	version2 = `{"version":2,"at":0,"owner":"host/1/A","lease_ms":1,"checkpoint":{"source_id":%q,"target_id":%q,
"placement":"spark:bigint@2","producer_id":7,"producer_epoch":1,"since_ms":1,"done":{"source":[0],"target":[0,0]},"round":{"source":[2],"sequence":[1,1]}}}`
)

func TestResumesFromEveryVersion(t *testing.T) {
	for i, stored := range []string{version1, version2} {
		t.Run(fmt.Sprint(i+1), func(t *testing.T) {
			r := newRig(t, 1)
			r.Placement = core.MustParse("spark:bigint@2")
			r.Create("b", 2)
			r.Create("b-keyplace-progress", 1)
			source, target := r.Fake.TopicInfo("a").TopicID, r.Fake.TopicInfo("b").TopicID
			r.put("a", "0:1@0 0:2@0 0:3@0")
			landed := r.parse("1:1@0")[0]
			landed.Headers = []kgo.RecordHeader{{Key: "keyplace.origin", Value: fmt.Appendf(nil, "%x:0:0", source[:4])}}
			r.Write("b", landed)
			r.Write("b-keyplace-progress",
				&kgo.Record{Value: fmt.Appendf(nil, stored, base64.RawURLEncoding.EncodeToString(source[:]), base64.RawURLEncoding.EncodeToString(target[:]))},
				&kgo.Record{Value: []byte(`{"version":1,"at":0,"owner":"a rival that came second","lease_ms":60000}`)})

			if copied := r.mustCopy(); copied.Records != 2 {
				t.Errorf("copied %d records", copied.Records)
			}
			r.wantVerified()
			r.Write("b-keyplace-progress", &kgo.Record{Value: []byte(`{"version":3}`)})
			r.wantRefused("newer keyplace")
		})
	}
}
