package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

func TestWhatRetentionDeletesDuringAReadMakesASample(t *testing.T) {
	for command, want := range map[string]string{
		"audit":                   "This is a sample: all records, except 4 offsets that retention deleted during the read",
		"audit --json":            `"deleted_during_read":4},"verdict":"consistent","failed":false,"records":6,"sampled":true`,
		"plan --to java@1":        "Plan on the whole topic before you rule out a migration",
		"plan --to java@1 --json": `"deleted_during_read":4}`,
	} {
		c := kafkatest.Fake(t)
		c.Create("t", 1)
		for i := range 10 {
			c.Write("t", &kgo.Record{Key: fmt.Append(nil, i), Value: []byte("v")})
		}
		c.Fake.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			c.Fake.DropControl()
			c.Fake.SleepControl(func() { _ = c.Fake.DeleteRecords("t", 0, 4) })
			return nil, nil, false
		})
		if got := stdoutOf(t, "keyplace", append(strings.Fields(command), "-b", c.Address(), "-t", "t")...); !strings.Contains(got, want) {
			t.Errorf("%s does not say %s:\n%s", command, want, got)
		}
	}
}
