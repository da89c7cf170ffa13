package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/connect"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/locate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
)

type locateFlags struct {
	schemes       []core.Scheme
	count         int
	connection    connect.Options
	topic         string
	schemas       schemaFlags
	keys          *keyFlags
	explain, json *bool
}

func newLocate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "locate [KEY...]",
		Short: "Print the partition of each key",
		Long: `Print the partition of each key. For Spark, Hive and Iceberg it is also the bucket to read.
Without --scheme, the common clients are shown side by side; keyplace audit finds which one wrote a topic.
A key is taken byte for byte, unless --key-encoding names its serializer.
To look up one from a report, paste it with its quotes and any flag in front of it.`,
		Example: `  keyplace locate --scheme java@12 user-42
  keyplace locate -b localhost:9092 -t orders user-42 user-43
  keyplace locate --scheme java@12 --key-encoding long 1001
  keyplace locate -b localhost:9092 -t orders --schema-registry http://localhost:8081 --key-encoding avro '{"id":1001}'
  keyplace locate --scheme 'java/header(tenant)@12' -H tenant=acme
  keyplace locate --scheme spark:bigint@8 --explain 1001
  keyplace locate --scheme java@12 --file keys.txt --json`,
	}
	f := &locateFlags{keys: newKeyFlags(cmd)}
	schemesFlag(cmd, &f.schemes, "scheme", "the placement, such as java@12")
	cmd.Flags().VarP(parsed{"count", func(text string) (err error) {
		f.count, err = strconv.Atoi(text) // an int flag would read 012 as ten
		return errors.Unwrap(err)
	}}, "partitions", "n", "the partition count, for schemes without @n")
	connectionFlags(cmd, &f.connection)
	cmd.Flags().StringVarP(&f.topic, "topic", "t", "", "take the partition count, and the keys' schema, from this `topic`")
	f.schemas.addTo(cmd)
	f.explain, f.json = cmd.Flags().Bool("explain", false, "show the arithmetic"), jsonFlag(cmd)
	cmd.RunE = f.run
	return cmd
}

func (f *locateFlags) run(cmd *cobra.Command, args []string) error {
	if f.connection.Brokers != "" && f.topic == "" {
		return errors.New("-b needs a topic: give -t")
	}
	var t *topic.Topic
	if f.needsBroker() {
		cluster, err := openCluster(cmd, f.connection, 8*time.Second)
		if err != nil {
			return err
		}
		defer cluster.Close()
		if t, err = cluster.Open(cmd.Context(), f.topic); err != nil {
			return err
		}
		f.count = cmp.Or(f.count, t.Partitions)
	}
	schemas, err := f.schemas.open(f.connection)
	if err != nil {
		return err
	}
	placements, err := withCount(f.schemes, f.count)
	if err := cmp.Or(err, allWithSchemas(placements, schemas), f.keys.check(args)); err != nil {
		return err
	}
	serialize, err := f.keys.serializer(cmd, schemas, f.topic, t, placements)
	if err != nil {
		return err
	}
	if len(args) > 0 && !cmd.Flags().Changed("key-encoding") {
		warnOfText(cmd, t, schemas)
	}

	locator := locate.Locator{Placements: placements, Explain: *f.explain}
	out := report.NewLocations(cmd.OutOrStdout(), placements, *f.json, *f.explain)
	err = f.keys.each(cmd, args, serialize, func(r *record.Record) error {
		locations, err := locator.Locate(r)
		if err != nil {
			return err
		}
		return out.Write(r.Key, locations)
	})
	switch err := cmp.Or(err, out.Flush()); {
	case errors.Is(err, locate.ErrNeedsID):
		return fmt.Errorf("%w: give --key-schema-id, or -b and -t", err)
	case err == nil && locator.Undecodable > 0:
		return fmt.Errorf("keys that do not decode: %d", locator.Undecodable)
	default:
		return err
	}
}

// needsBroker reports false where the count is known, and -t only names the keys' subject.
func (f *locateFlags) needsBroker() bool {
	_, lacksCount := withCount(f.schemes, f.count)
	onlyNamesSubject := lacksCount == nil && !f.connection.Given() && f.keys.schemaEncoding != ""
	return f.topic != "" && !onlyNamesSubject
}

// withCount gives the count to the schemes that have none.
func withCount(schemes []core.Scheme, count int) (placements []core.Scheme, _ error) {
	if schemes == nil {
		schemes = []core.Scheme{core.Java, core.Sarama, core.Librdkafka, core.MustParse("kafkajs-legacy"), core.Spark}
	}
	for _, s := range schemes {
		if s.Count() == 0 && count == 0 {
			return nil, errors.New("give the partition count: -n 12, --scheme java@12, or -b HOST -t TOPIC")
		}
		if _, err := s.PartitionHash(0, cmp.Or(count, s.Count())); err != nil {
			return nil, err
		}
		placements = append(placements, s.At(cmp.Or(s.Count(), count)))
	}
	return placements, nil
}

func newSchemes() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "schemes",
		Short:   "List the schemes and what each matches, and the parts and encodings",
		Example: "  keyplace schemes",
		Args:    cobra.NoArgs,
	}
	json := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return report.Schemes(cmd.OutOrStdout(), locate.Schemes(), locate.Parts, locate.Encodings, *json)
	}
	return cmd
}
