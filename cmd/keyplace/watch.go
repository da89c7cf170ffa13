package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/metrics"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/watch"
)

// watchPatience is short, for a broker and for a registry: what fails is tried
// again in the next pass, and must not hold up the other topics.
const watchPatience = 2 * time.Second

func newWatch() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch -b HOST --rules FILE",
		Short: "Check new records against rules, and serve metrics",
		Long: `Check each new record against a rules file, until interrupted. It joins no group and changes nothing.
It serves Prometheus metrics, and logs the first offending record of each topic and whatever it cannot check.`,
		Example: `  keyplace audit -b localhost:9092 --all-topics --write-rules rules.yaml
  keyplace watch -b localhost:9092 --rules rules.yaml`,
		Args: cobra.NoArgs,
	}
	var (
		config  watch.Config
		from    sourceFlags
		schemas = schemaFlags{wait: watchPatience}
		listen  = listenFlag("127.0.0.1:9737")
	)
	connectionFlags(cmd, &from.connection)
	schemas.addTo(cmd)
	listen.addTo(cmd)
	rulesPath := cmd.Flags().String("rules", "", "the YAML `file` that gives each topic's placement")
	cmd.Flags().DurationVar(&config.Interval, "interval", 5*time.Second, "how often to look for new records, topics and partitions")
	json := jsonFlag(cmd)
	_ = cmd.MarkFlagRequired("rules")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if config.Interval < 10*time.Millisecond {
			return errors.New("--interval must be at least 10ms")
		}
		keySchemas, err := schemas.open(from.connection)
		if err != nil {
			return err
		}
		if config.Rules, err = readRules(*rulesPath, keySchemas); err != nil {
			return err
		}
		if err := config.Rules.RequireRulesForJoins(); err != nil {
			return fmt.Errorf("%s: %w", *rulesPath, err)
		}
		if config.Cluster, err = openCluster(cmd, from.connection, watchPatience); err != nil {
			return err
		}
		defer config.Cluster.Close()

		advice := auditAdvice{from: &from, schemas: &schemas}
		config.Log = func(e watch.Event) {
			next := ""
			if e.Offender != nil {
				next = advice.onCluster("audit", "-t", e.Topic, "--expect", e.Placement.String())
			}
			_ = report.WatchEvent(cmd.OutOrStdout(), e, next, *json) // the metrics go on without a log
		}
		watcher := watch.New(config)
		stopServing, err := listen.serve(cmd, metrics.NewWatch(watcher))
		if err != nil {
			return err
		}
		defer stopServing()
		watcher.Run(cmd.Context())
		return nil
	}
	return cmd
}
