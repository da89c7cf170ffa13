package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
)

// Copied writes what migrate copy did.
func Copied(w io.Writer, m migrate.Config, c migrate.Copied, json bool) error {
	if json {
		return writeLine(w, map[string]any{
			"dry_run": c.DryRun, "created": c.Created, "records": c.Records, "bytes": c.Bytes, "split_keys": c.SplitKeys,
			"held_by_open_transaction": append([]int{}, c.Held...), "deferred": c.Deferred, "stopped": c.Stopped, "order_conflicts": c.Conflicts,
			"examples": each(c.Examples, func(e migrate.Conflict) any {
				return struct {
					keyJSON
					Partition      int   `json:"partition"`
					Offset         int64 `json:"offset"`
					OtherPartition int   `json:"other_partition"`
				}{newKeyJSON(e.Key), e.Partition, e.Offset, e.OtherPartition}
			}),
		})
	}
	var p page
	created, copied := "Created", "Copied"
	if c.DryRun {
		created, copied = "Would create", "Would copy"
	}
	if c.Created {
		p.line("%s topic %s with %s partitions.", created, m.Target, m.To.Count())
	}
	if !c.Stopped {
		p.line("%s %s records (%s) from %s to %s under %s.", copied, c.Records, humanize.IBytes(uint64(c.Bytes)), m.Source, m.Target, m.To)
		if c.SplitKeys > 0 {
			p.line("%s keys are in several source partitions, and are merged by timestamp.", c.SplitKeys)
		}
	}
	if c.Held != nil {
		p.line("An open transaction holds back partitions %s: copy again once it has ended.", c.Held)
	}
	if c.Deferred > 0 {
		p.line("Up to %s records are left for the next copy: older ones of their keys were still to come.", c.Deferred)
	}
	if c.Conflicts > 0 {
		p.line("The order of %s keys cannot be kept or decided:", c.Conflicts)
	}
	shown := c.Examples[:min(len(c.Examples), 50)]
	for _, e := range shown {
		how := "ties with"
		if e.OlderBy > 0 {
			how = "would follow, though " + humanize.Comma(e.OlderBy) + " ms older than,"
		}
		p.line("  %s\tpartition %s, offset %s %s a record in partition %s", e.Key, e.Partition, strconv.FormatInt(e.Offset, 10), how, e.OtherPartition)
	}
	if more := c.Conflicts - int64(len(shown)); more > 0 {
		p.line("  and %s more, which --json lists", more)
	}
	if c.Stopped {
		p.line("The copy stopped before writing them. To go on, copy with --any-order, then write each key's right value again.")
	} else if c.Conflicts > 0 {
		p.line("Their last record in the target may not be their newest: write each key's right value again.")
	}
	return p.flush(w)
}

// Reordering writes each key that is about to be copied out of order.
func Reordering(w io.Writer, conflicts []migrate.Conflict) error {
	var text []byte
	for _, c := range conflicts {
		text = fmt.Appendf(text, "keyplace: copying out of order: %q\n", c.Key)
	}
	_, err := w.Write(text)
	return err
}

// Verified writes what migrate verify found.
func Verified(w io.Writer, m migrate.Config, v migrate.Verified, json bool) error {
	if json {
		return writeLine(w, map[string]any{
			"ok": v.OK(), "source_records": v.SourceRecords, "target_records": v.TargetRecords, "compacted": v.Compacted,
			"uncopied": v.Uncopied, "expired": v.Expired, "held_by_open_transaction": append([]int{}, v.Held...), "faults": v.Faults,
			"examples": each(v.Examples, func(d migrate.Difference) any {
				return struct {
					keyJSON
					Fault     migrate.Fault `json:"fault"`
					Topic     string        `json:"topic"`
					Partition int           `json:"partition"`
					Offset    int64         `json:"offset"`
				}{newKeyJSON(d.Key), d.Fault, d.Topic, d.Partition, d.Offset}
			}),
		})
	}
	var p page
	p.line("Read %s records of %s and %s of %s.", v.SourceRecords, m.Source, v.TargetRecords, m.Target)
	if v.Expired > 0 {
		p.line("Retention has left %s records in only one of them.", v.Expired)
	}
	for _, fault := range slices.Sorted(maps.Keys(v.Faults)) {
		p.line("DIFFERS: "+faultTexts[fault], v.Faults[fault])
		for _, d := range v.Examples {
			if d.Fault == fault {
				p.line("  %s\tsee %s, partition %s, offset %s", d.Key, d.Topic, d.Partition, strconv.FormatInt(d.Offset, 10))
			}
		}
	}
	if v.Uncopied > 0 {
		p.line("BEHIND: %s records are not copied yet. Run migrate copy.", v.Uncopied)
	}
	if v.Held != nil {
		p.line("BEHIND: an open transaction holds back partitions %s.", v.Held)
	}
	if v.OK() {
		p.line("Verified: every key is in its partition under %s, with the same %s.", m.To, map[bool]string{false: "history", true: "latest value or deletion"}[v.Compacted])
	}
	return p.flush(w)
}

var faultTexts = map[migrate.Fault]string{
	migrate.Foreign:   "%s foreign records, which no copy of the source wrote",
	migrate.Misplaced: "%s misplaced records",
	migrate.Dropped:   "%s keys with dropped records",
	migrate.Doubled:   "%s keys with doubled records",
	migrate.Reordered: "%s keys with reordered records",
	migrate.Changed:   "%s keys with a changed value, timestamp or headers",
	migrate.Stale:     "%s keys with another latest value or deletion",
}

// Moved writes where a reader starts on the target.
func Moved(w io.Writer, m migrate.Config, reader migrate.Reader, moved migrate.Moved, json bool) error {
	offsets := map[string]int64{}
	for partition, offset := range moved.Offsets {
		offsets[strconv.Itoa(partition)] = offset
	}
	starting := map[string]any{m.Target: offsets}
	if json {
		return writeLine(w, map[string]any{
			"group": reader.Group, "dry_run": reader.DryRun, "unread": moved.Unread, "replayed": moved.Replayed, "startingOffsets": starting,
		})
	}
	var p page
	switch {
	case reader.Group == "" && reader.Offsets == nil:
		p.line("For a Spark query that has read all of %s:", m.Source)
	case reader.Group == "":
		p.line("For a Spark query at the given offsets of %s:", m.Source)
	case reader.DryRun:
		p.line("Would move group %s to %s.", reader.Group, m.Target)
	default:
		p.line("Moved group %s to %s.", reader.Group, m.Target)
	}
	p.line("It has %s copied records still to read, and will see %s again.", moved.Unread, moved.Replayed)
	var text strings.Builder
	if err := writeLine(&text, starting); err != nil {
		return err
	}
	p.line("startingOffsets: %s", strings.TrimSpace(text.String()))
	return p.flush(w)
}
