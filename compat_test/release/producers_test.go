package release

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

// Each producer sends the keys 1 to 5 to topic t, on the oldest client that its
// adapter takes. Lines that end in "// keyplace" are what a user adds.
var producers = []struct{ adapter, client, program string }{
	{"sarama", "github.com/IBM/sarama@v1.43.3", `
import "github.com/IBM/sarama"
func send(broker, key string) error {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	config.Producer.Partitioner = adapter.New(core.MustParse("spark:bigint")) // keyplace
	producer, err := sarama.NewSyncProducer([]string{broker}, config)
	if err == nil {
		_, _, err = producer.SendMessage(&sarama.ProducerMessage{Topic: "t", Key: sarama.StringEncoder(key)})
	}
	return err
}`},
	{"kafkago", "github.com/segmentio/kafka-go@v0.4.47", `
import ("context"; "github.com/segmentio/kafka-go")
func send(broker, key string) error {
	writer := &kafka.Writer{Addr: kafka.TCP(broker), Topic: "t", BatchSize: 1, RequiredAcks: kafka.RequireAll}
	writer.Balancer = adapter.New(core.MustParse("spark:bigint")) // keyplace
	return writer.WriteMessages(context.Background(), kafka.Message{Key: []byte(key)})
}`},
	{"franz", "github.com/twmb/franz-go@v1.17.1", `
import ("context"; "github.com/twmb/franz-go/pkg/kgo")
func send(broker, key string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker),
		kgo.RecordPartitioner(adapter.New(core.MustParse("spark:bigint"))), // keyplace
	)
	if err != nil {
		return err
	}
	return client.ProduceSync(context.Background(), &kgo.Record{Topic: "t", Key: []byte(key)}).FirstErr()
}`},
}

const producerMain = `package main
import "os"
import adapter %q // keyplace
import %q // keyplace
%s
func main() {
	for _, key := range "12345" {
		if err := send(os.Args[1], string(key)); err != nil {
			panic(err)
		}
	}
}`

func TestAnAdapterChangesNoVersionOfAGo123Project(t *testing.T) {
	commandOnly := regexp.MustCompile(`cobra|kfake|kadm|progressbar|properties|oauth2|rapid|avro|protobuf|prometheus|aws`)
	for _, p := range producers {
		t.Run(p.adapter, func(t *testing.T) {
			dir := t.TempDir()
			modules := func(program string) []string {
				kafkatest.Check(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o600))
				run(t, dir, "go", "mod", "tidy")
				return strings.Split(run(t, dir, "go", "list", "-m", "go", "all"), "\n")
			}
			program := fmt.Sprintf(producerMain, module+"/"+p.adapter, module+"/core", p.program)
			run(t, dir, "go", "mod", "init", "user")
			run(t, dir, "go", "mod", "edit", "-go=1.23")
			run(t, dir, "go", "get", p.client)
			before := modules(regexp.MustCompile(`.*// keyplace`).ReplaceAllString(program, ""))
			run(t, dir, "go", "get", atHead(t, p.adapter))
			after := strings.Join(modules(program), "\n") + "\n"

			kept := []string{"go 1.23", strings.Replace(p.client, "@", " ", 1)}
			if p.adapter == "sarama" { // the others share libraries with it, and get its versions of them
				kept = append(kept, before...)
			}
			for _, version := range kept {
				if !strings.Contains(after, version+"\n") {
					t.Errorf("%s was not kept:\n%s", version, after)
				}
			}
			if gained := commandOnly.FindString(after); gained != "" {
				t.Errorf("the project gained %s", gained)
			}

			c := kafkatest.Fake(t)
			c.Create("t", 4)
			run(t, dir, "go", "run", ".", c.Address())
			landed := map[string]int32{}
			for _, r := range c.Read("t") {
				landed[string(r.Key)] = r.Partition
			}
			if got := fmt.Sprint(landed); got != "map[1:1 2:0 3:3 4:0 5:0]" { // as Spark buckets these bigints
				t.Errorf("keys landed in %s", got)
			}
		})
	}
}
