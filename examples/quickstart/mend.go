package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// breakAndMend shows what the disagreement does to a compacted topic, and what the command does about it.
func breakAndMend(ctx context.Context, out io.Writer, brokers []string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...))
	if err != nil {
		return err
	}
	defer client.Close()
	admin, topic := kadm.NewClient(client), fmt.Sprint("users-", time.Now().UnixMilli()%1e6)
	if _, err := admin.CreateTopic(ctx, partitions, -1, map[string]*string{"cleanup.policy": new("compact")}, topic); err != nil {
		return fmt.Errorf("creating a topic: %w", err)
	}
	mended := topic + "-v2"
	defer func() { _, _ = admin.DeleteTopics(ctx, topic, mended, mended+"-keyplace-progress") }()

	fmt.Fprintln(out, "franz-go writes 1,000 users to a compacted topic, and sarama deletes 200, each with its default partitioner.")
	if err := errors.Join(writeUsers(ctx, client, topic, 1000), deleteUsers(brokers, topic, 200)); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "keyplace-quickstart")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	keyplace := filepath.Join(dir, "keyplace")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", keyplace, "github.com/keyplace/keyplace/cmd/keyplace").CombinedOutput(); err != nil {
		return fmt.Errorf("building the command: %w\n%s", err, output)
	}

	on := "-b " + strings.Join(brokers, ",") + " -t "
	for _, step := range []struct {
		line   string
		status int
	}{
		{"audit " + on + topic, 1},
		{"migrate cutover " + on + topic + " --to-suffix -v2 --to java@12 --quiet 1s", 0},
		{"audit " + on + mended, 0},
	} {
		fmt.Fprintln(out, "\n$ keyplace", step.line)
		command := exec.CommandContext(ctx, keyplace, strings.Fields(step.line)...)
		command.Stdout, command.Stderr = out, out
		err := command.Run()
		if status := command.ProcessState.ExitCode(); status != step.status {
			return errors.Join(fmt.Errorf("keyplace exited with status %d, not %d", status, step.status), err)
		}
	}
	return nil
}

func user(n int) string { return fmt.Sprint("user-", n) }

func writeUsers(ctx context.Context, client *kgo.Client, topic string, count int) error {
	var records []*kgo.Record
	for n := range count {
		records = append(records, &kgo.Record{Topic: topic, Key: []byte(user(n)), Value: []byte("active"), Timestamp: time.Now().Add(-time.Hour)})
	}
	return client.ProduceSync(ctx, records...).FirstErr()
}

func deleteUsers(brokers []string, topic string, count int) error {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	producer, err := sarama.NewSyncProducer(brokers, config)
	if err != nil {
		return err
	}
	var tombstones []*sarama.ProducerMessage
	for n := range count {
		tombstones = append(tombstones, &sarama.ProducerMessage{Topic: topic, Key: sarama.StringEncoder(user(n))})
	}
	return errors.Join(producer.SendMessages(tombstones), producer.Close())
}
