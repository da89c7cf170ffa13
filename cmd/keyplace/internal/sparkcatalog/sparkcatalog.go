// Package sparkcatalog works out the settings with which keyplace's Spark catalog can read an audited topic.
package sparkcatalog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/record"
)

// A Table is a topic's settings in the catalog.
type Table struct {
	Scheme, Encoding, Columns string
	Partitions                int
	Audited                   Audited
}

// Audited tells the catalog which records it need not check before a query.
type Audited struct {
	Placement string        `json:"placement"` // the table's other settings: it holds for no others
	TopicID   string        `json:"topicId"`
	Offsets   topic.Offsets `json:"offsets"`
	NullKeys  bool          `json:"nullKeys"`
}

// Unfit is why the catalog cannot read a topic.
type Unfit string

func (u Unfit) Error() string { return string(u) }

// A column's name may come from a topic's keys, so it may hold only what is plain text in a properties file.
const column = "(?:(?:\\w+|`[\\pL\\pN_ .-]+`) )?" + `(?:string|binary|smallint|int|bigint|date|decimal\(\d+,\d+\))`

var (
	readable    = regexp.MustCompile(`^(spark|java|iceberg)(?:/(bigendian|json))?(?::(` + column + `(?:,` + column + `)*))?$`)
	kafkaColumn = regexp.MustCompile(`(?i)(^|,)(key|value|topic|partition|offset|timestamp|timestampType|headers) `)
)

// Describe returns the settings for the placement that an audit found or expected.
// It reads the topic again, because a verdict may rest on a sample, and leaves out aborted records.
func Describe(ctx context.Context, t *topic.Topic, r audit.Result) (Table, error) {
	placements, err := placementsOf(r)
	if err != nil {
		return Table{}, err
	}
	for _, placement := range placements {
		if table, ok := tableFor(placement); ok {
			return table.checked(ctx, t, placement)
		}
	}
	return Table{}, Unfit("the catalog does not read " + placements[0].String())
}

func placementsOf(r audit.Result) ([]core.Scheme, error) {
	switch {
	case r.Expect != nil:
		return []core.Scheme{r.Expect.Placement}, nil
	case r.Verdict != audit.Consistent:
		return nil, Unfit("the verdict is " + r.Verdict)
	case r.Failed():
		return nil, Unfit("some keys are split over partitions, or written in several ways")
	}
	return append([]core.Scheme{r.Writers[0].Placement}, r.Writers[0].SameAs...), nil
}

// tableFor leaves Columns empty if the placement hashes the key's bytes.
func tableFor(placement core.Scheme) (Table, bool) {
	match := readable.FindStringSubmatch(placement.At(0).String())
	if match == nil || placement.Check() != nil {
		return Table{}, false
	}
	table := Table{Scheme: match[1], Encoding: cmp.Or(match[2], "text"), Columns: match[3], Partitions: placement.Count()}
	if table.Columns != "" && !strings.Contains(table.Columns, " ") { // a type with no name
		table.Columns = "id " + table.Columns
	}
	return table, !kafkaColumn.MatchString(table.Columns)
}

// checked completes the table, once every record is seen to be in its partition.
func (table Table) checked(ctx context.Context, t *topic.Topic, placement core.Scheme) (Table, error) {
	if placement.Count() > t.Partitions {
		return Table{}, Unfit(fmt.Sprintf("%s needs more than its %d partitions", placement, t.Partitions))
	}
	bounds, err := t.Bounds(ctx)
	if err != nil {
		return Table{}, err
	}
	bytesColumn := "id string"
	err = t.Uncommitted().Scan(ctx, topic.Cursors(bounds.Start, bounds.End), func(records []record.Record) error {
		for _, r := range records {
			partition, err := placement.Partition(r.Key, t.Partitions)
			if partition != r.Partition && !errors.Is(err, core.ErrKeyless) {
				return Unfit(fmt.Sprintf("the record at offset %d of partition %d does not follow %s", r.Offset, r.Partition, placement))
			}
			table.Audited.NullKeys = table.Audited.NullKeys || r.Key == nil
			if !utf8.Valid(r.Key) || bytes.ContainsFunc(r.Key, unicode.IsControl) {
				bytesColumn = "id binary"
			}
		}
		return nil
	})
	if err != nil {
		return Table{}, err
	}
	table.Columns = cmp.Or(table.Columns, bytesColumn)
	table.Audited.Placement = fmt.Sprintf("%s/%s:%s@%d", table.Scheme, table.Encoding, table.Columns, table.Partitions)
	table.Audited.TopicID, table.Audited.Offsets = base64.RawURLEncoding.EncodeToString(t.ID[:]), bounds.End
	return table, nil
}
