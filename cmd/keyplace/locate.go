package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
)

func newLocate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "locate [KEY...]",
		Short: "Print the partition of each key",
		Long: `Print the partition of each key. For Spark, Hive and Iceberg it is also the bucket to read.
Without --scheme, the common clients are shown side by side.`,
		Example: `  keyplace locate --scheme java@12 user-42
  keyplace locate -n 12 user-42 user-43
  keyplace locate --scheme spark:bigint@8 --explain 1001
  keyplace locate --scheme java@12 --file keys.txt --json`,
	}
	var (
		schemes []core.Scheme
		from    sourceFlags
		count   int
	)
	schemesFlag(cmd, &schemes, "scheme", "the placement, such as java@12")
	from.forFile(cmd)
	cmd.Flags().VarP(parsed{"count", func(text string) (err error) {
		count, err = strconv.Atoi(text) // an int flag would read 012 as ten
		return errors.Unwrap(err)
	}}, "partitions", "n", "the partition count, for schemes without @n")
	explain, json := cmd.Flags().Bool("explain", false, "show the arithmetic"), jsonFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, keys []string) error {
		if schemes == nil {
			schemes = []core.Scheme{core.Java, core.Sarama, core.Librdkafka, core.MustParse("kafkajs-legacy"), core.Spark}
		}
		for i, s := range schemes {
			if s.Count() == 0 && count == 0 {
				return errors.New("give the partition count: -n 12, or --scheme java@12")
			}
			if _, err := s.PartitionHash(0, cmp.Or(count, s.Count())); err != nil {
				return err
			}
			schemes[i] = s.At(cmp.Or(s.Count(), count))
		}
		if from.given() == (len(keys) > 0) {
			return errors.New("give keys as arguments, or --file, but not both")
		}
		locator := report.NewLocator(cmd.OutOrStdout(), schemes, *json, *explain)
		err := cmp.Or(locateAll(cmd, locator, keys, &from), locator.Flush())
		if err == nil && locator.Refused > 0 {
			return fmt.Errorf("keys that do not decode: %d", locator.Refused)
		}
		return err
	}
	return cmd
}

func locateAll(cmd *cobra.Command, locator *report.Locator, keys []string, from *sourceFlags) error {
	for _, text := range keys {
		key, err := from.options.KeyEncoding.Append([]byte{}, []byte(text))
		if err == nil {
			err = locator.Locate(key)
		}
		if err != nil {
			return err
		}
	}
	if !from.given() {
		return nil
	}
	return from.each(cmd, func(s source.Source) error {
		return s.Read(cmd.Context(), func(records []record.Record) (err error) {
			for i := 0; i < len(records) && err == nil; i++ {
				err = locator.Locate(records[i].Key)
			}
			return err
		})
	})
}

func newSchemes() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "schemes",
		Short:   "List the schemes, and the clients and settings that each matches",
		Example: "  keyplace schemes",
		Args:    cobra.NoArgs,
	}
	json := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return report.Schemes(cmd.OutOrStdout(), *json) }
	return cmd
}
