package main

import (
	"errors"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/sparkcatalog"
)

func sparkCatalogFlag(cmd *cobra.Command) *string {
	name := new(string)
	cmd.Flags().Var(parsed{"name", func(text string) error {
		if !regexp.MustCompile(`^\w+$`).MatchString(text) {
			return errors.New("want a name of letters, digits and underscores, such as k")
		}
		*name = text
		return nil
	}}, "spark-catalog", "print only the settings with which a Spark catalog of this name joins the -t topics with no shuffle")
	for _, other := range []string{"file", "json", "all-topics", "topic-regex", "rules", "full", "html", "write-rules"} {
		cmd.MarkFlagsMutuallyExclusive("spark-catalog", other)
	}
	return name
}

// printSparkCatalog audits each topic, and prints its settings or why it has none.
func printSparkCatalog(cmd *cobra.Command, name string, config audit.Config, from *sourceFlags) error {
	cluster, err := openCluster(cmd, from.connection, 8*time.Second)
	if err != nil {
		return err
	}
	defer cluster.Close()
	out := report.SparkCatalog{Out: cmd.OutOrStdout(), Name: name}
	if err := out.Header(cluster.Seeds()); err != nil {
		return err
	}
	anyUnfit := false
	err = from.each(cmd, func(s source.Source, openErr error) error {
		if openErr != nil {
			return openErr
		}
		outcome := audit.Run(cmd.Context(), config, s)
		if outcome.Err != nil {
			return outcome.Err
		}
		t, err := cluster.Open(cmd.Context(), s.Name)
		if err != nil {
			return err
		}
		table, err := sparkcatalog.Describe(cmd.Context(), t, outcome.Result)
		if why, unfit := errors.AsType[sparkcatalog.Unfit](err); unfit {
			anyUnfit = true
			return out.Unfit(s.Name, why)
		}
		if err != nil {
			return err
		}
		return out.Table(s.Name, table)
	})
	if err != nil {
		return err
	}
	return findingIf(anyUnfit)
}
