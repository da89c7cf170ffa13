package engines

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/compat_test/harness"
)

type finding struct {
	Verdict    string
	Records    int
	SplitKeys  int `json:"split_keys"`
	Load       []int
	Placements []struct {
		Placement string
		Records   int
	}
}

func audit(t *testing.T, status int, source ...string) (f finding) {
	t.Helper()
	kafkatest.Check(t, json.Unmarshal(harness.Keyplace(t, status, append([]string{"audit", "--json"}, source...)...), &f))
	return f
}

func saved(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	kafkatest.Check(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestAuditNamesJavaAndKcat(t *testing.T) {
	c, keys := harness.Cluster(t), byteKeys(3001)[1:]
	topic := harness.Topic(t, c, 12)
	javaWriter(t, c, topic, keys, 1)
	kcatWriter("")(t, c, topic, keys[:1000], 1)

	live := audit(t, 1, "-b", c.Address(), "-t", topic)
	if got := fmt.Sprint(live.Verdict, live.Placements); !nearly(live, "java@12", 3000) || !nearly(live, "librdkafka@12", 1000) || len(live.Placements) != 2 {
		t.Errorf("got %s", got)
	}
	dump := harness.Run(t, 0, exec.Command("kcat", "-C", "-e", "-J", "-b", c.Address(), "-t", topic))
	if dumped := audit(t, 1, "--file", saved(t, "dump.jsonl", dump)); !reflect.DeepEqual(dumped, live) {
		t.Errorf("kcat's dump, binary keys and all, gave %+v; the topic gave %+v", dumped, live)
	}
}

func TestAuditReadsTheHeadersInKcatsDump(t *testing.T) {
	c := harness.Cluster(t)
	topic := harness.Topic(t, c, 12)
	var records []*kgo.Record
	for i, tenant := range byteKeys(301)[1:] {
		headers := []kgo.RecordHeader{{Key: "null"}, {Key: "tenant", Value: tenant}}
		records = append(records, &kgo.Record{Partition: kafkatest.JavaPartition(tenant, 12), Key: fmt.Append(nil, i), Headers: headers})
	}
	c.Write(topic, records...)
	live := audit(t, 0, "-b", c.Address(), "-t", topic)
	dump := harness.Run(t, 0, exec.Command("kcat", "-C", "-e", "-J", "-b", c.Address(), "-t", topic))
	if dumped := audit(t, 0, "--file", saved(t, "dump.jsonl", dump)); !reflect.DeepEqual(dumped, live) || !nearly(live, "java/header(tenant)@12", 300) {
		t.Errorf("the dump gave %+v; the topic gave %+v", dumped, live)
	}
}

func nearly(f finding, placement string, records int) bool {
	for _, p := range f.Placements {
		if p.Placement == placement {
			return max(p.Records-records, records-p.Records) < records/10
		}
	}
	return false
}

func TestAuditReadsTheConsoleConsumersOutput(t *testing.T) {
	c, keys := harness.Cluster(t), append(numberKeys(500, decimalText), nil)
	topic := harness.Topic(t, c, 7)
	kcatWriter("")(t, c, topic, keys, 1)
	args := []string{"--bootstrap-server", c.Address(), "--topic", topic, "--from-beginning", "--max-messages", fmt.Sprint(len(keys))}
	for _, field := range []string{"timestamp", "partition", "offset", "key"} {
		args = append(args, "--formatter-property", "print."+field+"=true")
	}
	dump := harness.KafkaTool(t, "org.apache.kafka.tools.consumer.ConsoleConsumer", args...)
	if dumped, live := audit(t, 0, "--file", saved(t, "dump.tsv", dump)), audit(t, 0, "-b", c.Address(), "-t", topic); !reflect.DeepEqual(dumped, live) || !nearly(live, "librdkafka@7", 500) {
		t.Errorf("the dump gave %+v; the topic gave %+v", dumped, live)
	}
}
