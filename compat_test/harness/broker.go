package harness

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.yaml.in/yaml/v3"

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
	broker, err := newBroker(nil)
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

// A Broker is Kafka from Maven as a local process, with the settings of
// docker-compose.yml on free loopback ports.
type Broker struct {
	Address string
	dir     string
	process *exec.Cmd
}

// OwnBroker starts a broker for a test that restarts or reconfigures it.
func OwnBroker(tb testing.TB, configure func(settings map[string]string)) *Broker {
	tb.Helper()
	broker, err := newBroker(configure)
	kafkatest.Check(tb, err)
	tb.Cleanup(broker.remove)
	kafkatest.Check(tb, broker.Start())
	return broker
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() string { return fmt.Sprint("127.0.0.1:", kafkatest.FreePort()) }

func newBroker(configure func(map[string]string)) (*Broker, error) {
	b := &Broker{Address: FreeAddress()}
	settings, err := composeSettings(strings.NewReplacer("0.0.0.0:9092", b.Address, "127.0.0.1:9092", b.Address, "127.0.0.1:9093", FreeAddress()))
	if err != nil {
		return nil, err
	}
	if b.dir, err = os.MkdirTemp("", "keyplace-kafka"); err != nil {
		return nil, err
	}
	settings["log.dirs"] = filepath.Join(b.dir, "data")
	if configure != nil {
		configure(settings)
	}
	var properties strings.Builder
	for name, value := range settings {
		fmt.Fprintf(&properties, "%s=%s\n", name, value)
	}
	if err := os.WriteFile(filepath.Join(b.dir, "server.properties"), []byte(properties.String()), 0o600); err != nil {
		return nil, err
	}
	if err := b.launch("kafka.tools.StorageTool", "format", "--cluster-id", "a2V5cGxhY2UtY29tcGF0IQ", "--config", "server.properties"); err != nil {
		return nil, err
	}
	if err := b.process.Wait(); err != nil {
		return nil, fmt.Errorf("formatting Kafka's storage: %w\n%s", err, logTail(b.dir))
	}
	return b, nil
}

func composeSettings(addresses *strings.Replacer) (map[string]string, error) {
	var file struct {
		Services map[string]struct {
			Image       string
			Environment map[string]string
		}
	}
	data, readErr := os.ReadFile(filepath.Join(Root, "docker-compose.yml"))
	pom, pomErr := os.ReadFile(filepath.Join(Root, "compat_test/reference/pom.xml"))
	if err := errors.Join(readErr, pomErr, yaml.Unmarshal(data, &file)); err != nil {
		return nil, err
	}
	kafka := file.Services["kafka"]
	if version := strings.TrimPrefix(kafka.Image, "apache/kafka:"); !strings.Contains(string(pom), "<kafka.version>"+version+"<") {
		return nil, fmt.Errorf("pom.xml has another Kafka version than the image %s", kafka.Image)
	}
	settings := map[string]string{}
	for name, value := range kafka.Environment {
		settings[strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, "KAFKA_"), "_", "."))] = addresses.Replace(value)
	}
	return settings, nil
}

func (b *Broker) launch(main string, args ...string) (err error) {
	if b.process, err = java("kafka", main, args...); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(b.dir, logName))
	if err != nil {
		return err
	}
	defer log.Close()
	b.process.Dir, b.process.Stdout, b.process.Stderr = b.dir, log, log
	dieWithTest(b.process)
	return b.process.Start()
}

// Start starts the broker, and waits until it serves.
func (b *Broker) Start() error {
	if err := b.launch("kafka.Kafka", "server.properties"); err != nil {
		return err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Address))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for client.Ping(ctx) != nil {
		if time.Sleep(200 * time.Millisecond); ctx.Err() != nil {
			return fmt.Errorf("the broker did not start:\n%s", logTail(b.dir))
		}
	}
	return nil
}

// Kill ends the broker with no warning, and keeps its data.
func (b *Broker) Kill() {
	if b.process != nil && b.process.Process != nil {
		_ = b.process.Process.Kill()
		_ = b.process.Wait()
	}
}

func (b *Broker) remove() {
	b.Kill()
	_ = os.RemoveAll(b.dir)
}
