package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/locate"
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
Without --scheme, the common clients are shown side by side.
A key is taken byte for byte. To look up one from a report, paste it with its quotes and any flag in front of it.`,
		Example: `  keyplace locate --scheme java@12 user-42
  keyplace locate -n 12 user-42 user-43
  keyplace locate --scheme spark:bigint@8 --explain 1001
  keyplace locate --scheme java@12 --escaped '\x00\x00\x00\x00\x07user'
  keyplace locate --scheme java@12 --file keys.txt --json`,
	}
	var (
		schemes []core.Scheme
		from    sourceFlags
		count   int
	)
	schemesFlag(cmd, &schemes, "scheme", "the placement, such as java@12")
	from.forFile(cmd)
	flaggedKeys := keyFlags(cmd)
	cmd.Flags().VarP(parsed{"count", func(text string) (err error) {
		count, err = strconv.Atoi(text) // an int flag would read 012 as ten
		return errors.Unwrap(err)
	}}, "partitions", "n", "the partition count, for schemes without @n")
	explain, json := cmd.Flags().Bool("explain", false, "show the arithmetic"), jsonFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		placements, err := withCount(schemes, count)
		if err != nil {
			return err
		}
		keys, err := decodeKeys(args, from.options.KeyEncoding)
		if err != nil {
			return err
		}
		keys = append(keys, flaggedKeys()...)
		if from.given() == (len(keys) > 0) {
			return errors.New("give keys as arguments, or --file, but not both")
		}
		locator := locate.Locator{Placements: placements, Explain: *explain}
		out := report.NewLocations(cmd.OutOrStdout(), placements, *json, *explain)
		err = eachKey(cmd, keys, &from, func(key []byte) error { return out.Write(key, locator.Locate(key)) })
		if err := cmp.Or(err, out.Flush()); err != nil {
			return err
		}
		if locator.Undecodable > 0 {
			return fmt.Errorf("keys that do not decode: %d", locator.Undecodable)
		}
		return nil
	}
	return cmd
}

// withCount gives the count to the schemes that have none.
func withCount(schemes []core.Scheme, count int) (placements []core.Scheme, _ error) {
	if schemes == nil {
		schemes = []core.Scheme{core.Java, core.Sarama, core.Librdkafka, core.MustParse("kafkajs-legacy"), core.Spark}
	}
	for _, s := range schemes {
		if s.Count() == 0 && count == 0 {
			return nil, errors.New("give the partition count: -n 12, or --scheme java@12")
		}
		if _, err := s.PartitionHash(0, cmp.Or(count, s.Count())); err != nil {
			return nil, err
		}
		placements = append(placements, s.At(cmp.Or(s.Count(), count)))
	}
	return placements, nil
}

func decodeKeys(args []string, encoding source.KeyEncoding) ([][]byte, error) {
	keys := make([][]byte, len(args))
	for i, text := range args {
		key, err := encoding.Append([]byte{}, []byte(text))
		if err != nil {
			return nil, err
		}
		keys[i] = key
	}
	return keys, nil
}

// keyFlags takes keys in the forms that reports give those which cannot be an argument.
func keyFlags(cmd *cobra.Command) func() [][]byte {
	var keys [][]byte
	cmd.Flags().Var(repeated{parsed{"key", func(text string) error {
		key, err := unescape(text)
		keys = append(keys, key)
		return err
	}}}, strings.TrimPrefix(report.EscapedKey, "--"), `a key with escapes such as \x00, as reports print it; may be repeated`)
	null := cmd.Flags().Bool(strings.TrimPrefix(report.NullKey, "--"), false, "locate the null key")
	return func() [][]byte {
		if *null {
			return append(keys, nil)
		}
		return keys
	}
}

// unescape reads the backslash escapes of a Go string.
func unescape(text string) ([]byte, error) {
	key, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\x22`) + `"`)
	if err != nil || !utf8.ValidString(text) || strings.Contains(text, `\"`) {
		return nil, errors.New(`want text in which each backslash starts an escape such as \x5c`)
	}
	return append([]byte{}, key...), nil
}

// eachKey calls use for the keys that were given, or else for those in the file.
func eachKey(cmd *cobra.Command, keys [][]byte, from *sourceFlags, use func(key []byte) error) error {
	if err := from.check(); err != nil {
		return err
	}
	for _, key := range keys {
		if err := use(key); err != nil {
			return err
		}
	}
	if !from.given() {
		return nil
	}
	err := from.one(cmd, func(s source.Source) error {
		return s.Read(cmd.Context(), func(records []record.Record) error {
			for i := range records {
				if err := use(records[i].Key); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if errors.Is(err, source.ErrEmpty) { // no keys have no partitions, which misleads nobody
		return nil
	}
	return err
}

func newSchemes() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "schemes",
		Short:   "List the schemes, and the clients and settings that each matches",
		Example: "  keyplace schemes",
		Args:    cobra.NoArgs,
	}
	json := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return report.Schemes(cmd.OutOrStdout(), locate.Schemes(), *json)
	}
	return cmd
}
