package harness

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

var stopShared = func() {}

var shared = sync.OnceValues(func() (string, error) {
	if brokers := os.Getenv("KAFKA_BROKERS"); brokers != "" {
		return brokers, nil
	}
	if compose("ps") == nil {
		stopShared = func() { _ = compose("down", "--volumes") }
		return "127.0.0.1:9092", compose("up", "--wait")
	}
	broker, err := newBroker("kafka", 1, FreeAddress(), "a2V5cGxhY2UtY29tcGF0IQ", nil)
	if err != nil {
		return "", err
	}
	stopShared = broker.remove
	return broker.Address, broker.Start()
})

// compose works in a project of its own, so that it stops only what it started.
func compose(args ...string) error {
	command := exec.Command("docker", append([]string{"compose", "--project-name", "keyplace-compat"}, args...)...)
	command.Dir = Root
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("docker compose %s: %w\n%s", args[0], err, output)
	}
	return nil
}

// Cluster returns the real broker that tests share: KAFKA_BROKERS if set, else
// Compose if a Docker engine runs, else a local process.
func Cluster(tb testing.TB) *kafkatest.Cluster {
	tb.Helper()
	brokers, err := shared()
	kafkatest.Check(tb, err)
	return kafkatest.Connect(tb, strings.Split(brokers, ","))
}

// Topic creates a topic with an unused name, and deletes it after the test.
func Topic(tb testing.TB, c *kafkatest.Cluster, partitions int, settings ...string) string {
	tb.Helper()
	topic := fmt.Sprintf("keyplace-test-%x", rand.Uint64())
	tb.Cleanup(func() { c.Delete(topic) })
	c.Create(topic, partitions, settings...)
	return topic
}

// MirrorMaker runs MirrorMaker 2 with these settings until the test ends.
func MirrorMaker(tb testing.TB, settings map[string]string) {
	tb.Helper()
	server := &Broker{engine: "kafka", dir: tb.TempDir()}
	kafkatest.Check(tb, server.writeProperties(settings))
	kafkatest.Check(tb, server.launch("org.apache.kafka.connect.mirror.MirrorMaker", "server.properties"))
	tb.Cleanup(server.Kill)
}
