package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
	"github.com/keyplace/keyplace/core"
)

func TestMain(m *testing.M) {
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0") // or each run of the command takes a second
	testscript.Main(m, map[string]func(){"keyplace": main})
}

// Each script has a cluster of its own at $B.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			cluster := kafkatest.Fake(env.T().(testing.TB), kfake.NumBrokers(3))
			env.Values["clusters"], env.Values["test"] = &[2]*kafkatest.Cluster{cluster}, env.T()
			env.Setenv("B", cluster.Address())
			return nil
		},
		Cmds: scriptCommands,
	})
}

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

func onCluster(do func(*kafkatest.Cluster, []string)) scriptCommand {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		do(ts.Value("clusters").(*[2]*kafkatest.Cluster)[0], args)
	}
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(err)
	}
	return n
}

var scriptCommands = map[string]scriptCommand{
	// exits STATUS PROGRAM ARG...
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		status := 0
		if failure, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); ok {
			status = failure.ExitCode()
		}
		if status != number(args[0]) {
			ts.Fatalf("exit status %d", status)
		}
	},
	// topic NAME PARTITIONS SETTING...
	"topic": onCluster(func(c *kafkatest.Cluster, args []string) { c.Create(args[0], number(args[1]), args[2:]...) }),
	// fill TOPIC PLACEMENT KEYS AGO writes each of the keys 1 to KEYS, at that time ago.
	"fill": onCluster(func(c *kafkatest.Cluster, args []string) {
		scheme, records := core.MustParse(args[1]), make([]*kgo.Record, number(args[2]))
		ago, _ := time.ParseDuration(args[3])
		for i := range records {
			records[i] = &kgo.Record{Key: fmt.Append(nil, i+1), Value: []byte("value"), Timestamp: time.Now().Add(-ago)}
			partition, _ := scheme.Partition(records[i].Key, scheme.Count())
			records[i].Partition = int32(partition)
		}
		c.Write(args[0], records...)
	}),
	// put TOPIC PARTITION:KEY:VALUE[:MILLISECONDS]... where - is null, and keys have Go's escapes.
	"put": onCluster(func(c *kafkatest.Cluster, args []string) {
		for _, record := range args[1:] {
			fields := append(strings.Split(record, ":"), "")
			r := &kgo.Record{Partition: int32(number(fields[0])), Key: field(fields[1]), Value: field(fields[2])}
			r.Timestamp = time.UnixMilli(int64(number(cmp.Or(fields[3], fmt.Sprint(time.Now().UnixMilli())))))
			c.Write(args[0], r)
		}
	}),
	// repeat TOPIC COUNT KEY writes the key so many times, where Java puts it among 2 partitions.
	"repeat": onCluster(func(c *kafkatest.Cluster, args []string) {
		key := []byte(args[2])
		c.Write(args[0], slices.Repeat([]*kgo.Record{{Key: key, Value: []byte("value"), Partition: kafkatest.JavaPartition(key, 2)}}, number(args[1]))...)
	}),
	// within FILE OTHER fails unless the fields of the one's JSON object are in the other's, as they are.
	"within": func(ts *testscript.TestScript, _ bool, args []string) {
		if fields := strings.Trim(ts.ReadFile(args[0]), "{}\n"); fields == "" || !strings.Contains(ts.ReadFile(args[1]), fields) {
			ts.Fatalf("%s lacks %s", args[1], fields)
		}
	},
	"grow":    onCluster(func(c *kafkatest.Cluster, args []string) { c.Grow(args[0], number(args[1])) }),
	"drop":    onCluster(func(c *kafkatest.Cluster, args []string) { c.Delete(args...) }),
	"compact": onCluster(func(c *kafkatest.Cluster, _ []string) { c.Fake.Compact() }),
	// trim TOPIC PARTITION OFFSET deletes the records before it.
	"trim": onCluster(func(c *kafkatest.Cluster, args []string) {
		_ = c.Fake.DeleteRecords(args[0], int32(number(args[1])), int64(number(args[2])))
	}),
	// alter TOPIC SETTING VALUE
	"alter": onCluster(func(c *kafkatest.Cluster, args []string) {
		c.Alter(args[0], args[1]+"="+args[2])
	}),
	// commit GROUP TOPIC OFFSET...
	"commit": onCluster(func(c *kafkatest.Cluster, args []string) {
		var offsets []int64
		for _, offset := range args[2:] {
			offsets = append(offsets, int64(number(offset)))
		}
		c.Commit(args[0], args[1], offsets...)
	}),
	// second starts another cluster at $B2, and swap makes the commands here work on the other one.
	"second": func(ts *testscript.TestScript, _ bool, _ []string) {
		clusters := ts.Value("clusters").(*[2]*kafkatest.Cluster)
		clusters[1] = kafkatest.Fake(ts.Value("test").(testing.TB))
		ts.Setenv("B2", clusters[1].Address())
	},
	"swap": func(ts *testscript.TestScript, _ bool, _ []string) {
		clusters := ts.Value("clusters").(*[2]*kafkatest.Cluster)
		clusters[0], clusters[1] = clusters[1], clusters[0]
	},
	// show TOPIC prints the settings made on it, then each record as put takes it, with its headers.
	"show": func(ts *testscript.TestScript, _ bool, args []string) {
		c := ts.Value("clusters").(*[2]*kafkatest.Cluster)[0]
		described, err := c.Admin.DescribeTopicConfigs(context.Background(), args[0])
		ts.Check(err)
		for _, setting := range described[0].Configs {
			if setting.Source == kmsg.ConfigSourceDynamicTopicConfig {
				fmt.Fprintf(ts.Stdout(), "%s=%s\n", setting.Key, setting.MaybeValue())
			}
		}
		for _, r := range c.Read(args[0]) {
			fmt.Fprintf(ts.Stdout(), "%d:%s:%s:%d %s\n", r.Partition, r.Key, r.Value, r.Timestamp.UnixMilli(), r.Headers)
		}
	},
	// deny TOPIC PARTITION makes fetches from it fail.
	"deny": onCluster(func(c *kafkatest.Cluster, args []string) {
		c.Fake.Fault(kfake.Fault{
			Keys: []kmsg.Key{kmsg.Fetch}, Topic: args[0], Partitions: []int32{int32(number(args[1]))}, Err: kerr.TopicAuthorizationFailed, Count: -1,
		})
	}),
}

func field(text string) []byte {
	if text == "-" {
		return nil
	}
	unquoted, _ := strconv.Unquote(`"` + text + `"`)
	return []byte(unquoted)
}

func TestEveryHelpTextHasAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(newRoot())
}
