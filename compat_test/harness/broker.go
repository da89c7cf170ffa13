package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.yaml.in/yaml/v3"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

// A Broker is Kafka from Maven as a local process, with the settings of
// docker-compose.yml on free loopback ports.
type Broker struct {
	Address string
	engine  string // the Maven profile that has its version
	dir     string
	process *exec.Cmd
}

// OwnBroker starts a broker for a test that restarts or reconfigures it.
func OwnBroker(tb testing.TB, configure func(settings map[string]string)) *Broker {
	tb.Helper()
	return OwnBrokers(tb, "kafka", 1, configure)[0]
}

// OwnBrokers starts a cluster whose first broker is also its controller. The
// engine is "kafka", or "kafka39" or "kafka28" for an older version.
func OwnBrokers(tb testing.TB, engine string, count int, configure func(settings map[string]string)) []*Broker {
	tb.Helper()
	controller, clusterID := FreeAddress(), fmt.Sprintf("keyplace-compat-%05dQ", kafkatest.FreePort())
	if engine == "kafka28" {
		startZooKeeper(tb, controller)
	}
	brokers := make([]*Broker, count)
	for i := range brokers {
		broker, err := newBroker(engine, i+1, controller, clusterID, configure)
		kafkatest.Check(tb, err)
		tb.Cleanup(broker.remove)
		kafkatest.Check(tb, broker.launch("kafka.Kafka", "server.properties"))
		brokers[i] = broker
	}
	for _, broker := range brokers {
		kafkatest.Check(tb, broker.await())
	}
	return brokers
}

// Connect returns the cluster that the brokers make up.
func Connect(tb testing.TB, brokers ...*Broker) *kafkatest.Cluster {
	tb.Helper()
	var addresses []string
	for _, broker := range brokers {
		addresses = append(addresses, broker.Address)
	}
	c := kafkatest.Connect(tb, addresses)
	kafkatest.Eventually(tb, "every broker", func() bool {
		listed, _ := c.Admin.ListBrokers(tb.Context())
		return len(listed) == len(brokers)
	})
	return c
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() string { return fmt.Sprint("127.0.0.1:", kafkatest.FreePort()) }

func newBroker(engine string, id int, controller, clusterID string, configure func(map[string]string)) (*Broker, error) {
	b := &Broker{Address: FreeAddress(), engine: engine}
	settings, err := composeSettings(strings.NewReplacer("0.0.0.0:9092", b.Address, "127.0.0.1:9092", b.Address, "127.0.0.1:9093", controller))
	if err != nil {
		return nil, err
	}
	if b.dir, err = os.MkdirTemp("", "keyplace-kafka"); err != nil {
		return nil, err
	}
	settings["log.dirs"], settings["node.id"] = filepath.Join(b.dir, "data"), fmt.Sprint(id)
	if id > 1 || engine == "kafka28" {
		settings["process.roles"], settings["listeners"] = "broker", "PLAINTEXT://"+b.Address
	}
	if engine == "kafka28" {
		for _, kraft := range []string{"process.roles", "node.id", "controller.listener.names", "controller.quorum.voters"} {
			delete(settings, kraft)
		}
		settings["broker.id"], settings["zookeeper.connect"], settings["zookeeper.connection.timeout.ms"] = fmt.Sprint(id), controller, "120000"
	}
	if configure != nil {
		configure(settings)
	}
	if err := b.writeProperties(settings); err != nil || engine == "kafka28" {
		return b, err
	}
	if err := b.launch("kafka.tools.StorageTool", "format", "--cluster-id", clusterID, "--config", "server.properties"); err != nil {
		return nil, err
	}
	if err := b.process.Wait(); err != nil {
		return nil, fmt.Errorf("formatting Kafka's storage: %w\n%s", err, logTail(b.dir))
	}
	return b, nil
}

func startZooKeeper(tb testing.TB, address string) {
	host, port, _ := strings.Cut(address, ":")
	server := &Broker{engine: "kafka28", dir: tb.TempDir()}
	kafkatest.Check(tb, server.writeProperties(map[string]string{"dataDir": "data", "clientPortAddress": host, "clientPort": port, "admin.enableServer": "false"}))
	kafkatest.Check(tb, server.launch("org.apache.zookeeper.server.ZooKeeperServerMain", "server.properties"))
	tb.Cleanup(server.Kill)
}

func (b *Broker) writeProperties(settings map[string]string) error {
	var properties strings.Builder
	for name, value := range settings {
		fmt.Fprintf(&properties, "%s=%s\n", name, value)
	}
	return os.WriteFile(filepath.Join(b.dir, "server.properties"), []byte(properties.String()), 0o600)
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
	if b.process, err = java(b.engine, main, args...); err != nil {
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
	return b.await()
}

func (b *Broker) await() error {
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Address))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	for client.Ping(ctx) != nil {
		time.Sleep(200 * time.Millisecond)
		if ctx.Err() != nil {
			return fmt.Errorf("the broker did not start:\n%s", logTail(b.dir))
		}
	}
	return nil
}

// Signal is for stopping the broker, and letting it go on.
func (b *Broker) Signal(signal os.Signal) error { return b.process.Process.Signal(signal) }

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
