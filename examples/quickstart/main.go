// Quickstart produces the same keys with sarama, kafka-go and franz-go, reads
// them back, and prints where they landed. It then breaks a topic that way, and
// has the keyplace command find the damage and mend it.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keyplace/keyplace/core"
)

const partitions = 12

var keys = []string{"1001", "1002", "1003", "1004", "1005"}

func main() {
	log.SetFlags(0)
	brokers := flag.String("brokers", "", "comma-separated `addresses` of a real cluster (default: an embedded one)")
	flag.Parse()
	if err := run(os.Stdout, *brokers); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, addresses string) error {
	brokers := strings.Split(addresses, ",")
	if addresses == "" {
		cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
		if err != nil {
			return err
		}
		defer cluster.Close()
		brokers = cluster.ListenAddrs()
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute) // it builds the command
	defer cancel()

	for _, scheme := range []*core.Scheme{nil, new(core.Java), new(core.MustParse("spark:bigint"))} {
		landed, err := produceAndRead(ctx, brokers, scheme)
		if err != nil {
			return err
		}
		if agree := show(out, scheme, landed); !agree && scheme != nil {
			return fmt.Errorf("the clients disagree under %s", scheme)
		}
	}
	return breakAndMend(ctx, out, brokers)
}

type sent struct{ client, key string }

// produceAndRead uses a topic of its own, and deletes it afterwards.
func produceAndRead(ctx context.Context, brokers []string, scheme *core.Scheme) (map[sent]int32, error) {
	topic := fmt.Sprint("keyplace-quickstart-", time.Now().UnixNano())
	reader, err := kgo.NewClient(kgo.SeedBrokers(brokers...))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	admin := kadm.NewClient(reader)
	if _, err := admin.CreateTopic(ctx, partitions, -1, nil, topic); err != nil {
		return nil, fmt.Errorf("creating a topic: %w", err)
	}
	defer func() { _, _ = admin.DeleteTopic(ctx, topic) }()

	for _, client := range clients {
		if err := client.produce(ctx, brokers, topic, scheme); err != nil {
			return nil, fmt.Errorf("%s: %w", client.name, err)
		}
	}

	reader.AddConsumeTopics(topic)
	landed := map[sent]int32{}
	for len(landed) < len(clients)*len(keys) {
		fetches := reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, fmt.Errorf("reading back: %w", err)
		}
		fetches.EachRecord(func(r *kgo.Record) { landed[sent{string(r.Value), string(r.Key)}] = r.Partition })
	}
	return landed, nil
}

func show(out io.Writer, scheme *core.Scheme, landed map[sent]int32) (agree bool) {
	title := "each client's default"
	if scheme != nil {
		title = "keyplace " + scheme.String()
	}
	fmt.Fprintf(out, "%-22s", title)
	for _, key := range keys {
		fmt.Fprintf(out, "%6s", key)
	}
	agree = true
	for _, client := range clients {
		fmt.Fprintf(out, "\n  %-20s", client.name)
		for _, key := range keys {
			partition := landed[sent{client.name, key}]
			agree = agree && partition == landed[sent{clients[0].name, key}]
			fmt.Fprintf(out, "%6d", partition)
		}
	}
	fmt.Fprintf(out, "\n  the clients %s\n\n", map[bool]string{true: "agree", false: "DISAGREE"}[agree])
	return agree
}
