package report

import (
	"fmt"
	"io"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/copier"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/migrate/ordering"
)

// Guidance is what the command has to say beside a result.
type Guidance struct {
	Warnings []string
	Next     string
}

type topicsJSON struct {
	Topic   string `json:"topic"`
	ToTopic string `json:"to_topic"`
}

func newTopicsJSON(m migrate.Config) topicsJSON { return topicsJSON{m.From.Name, m.Into.Name} }

type copiedJSON struct {
	DryRun    bool           `json:"dry_run"`
	Created   bool           `json:"created"`
	Conflicts int64          `json:"order_conflicts"`
	Records   int64          `json:"records"`
	Bytes     int64          `json:"bytes"`
	SplitKeys int64          `json:"split_keys"`
	LeftOut   int64          `json:"left_out"`
	Held      []int          `json:"held_by_open_transaction"`
	Deferred  int64          `json:"deferred"`
	Stopped   bool           `json:"stopped"`
	Examples  []conflictJSON `json:"examples"`
}

type conflictJSON struct {
	keyJSON
	Partition      int   `json:"partition"`
	Offset         int64 `json:"offset"`
	OtherPartition *int  `json:"other_partition"` // null for a direct write
	Written        bool  `json:"written"`
}

func newCopiedJSON(c copier.Result) copiedJSON {
	examples := each(c.Examples, func(e copier.Conflict) conflictJSON {
		return conflictJSON{newKeyJSON(e.Key), e.Partition, e.Offset, known(e.OtherPartition), e.Written}
	})
	return copiedJSON{c.DryRun, c.Created, c.Conflicts, c.Records, c.Bytes, c.SplitKeys, c.LeftOut, append([]int{}, c.Held...), c.Deferred, c.Stopped, examples}
}

// Copied writes what migrate copy did.
func Copied(w io.Writer, m migrate.Config, c copier.Result, guidance Guidance, json bool) error {
	if json {
		return writeLine(w, struct {
			topicsJSON
			copiedJSON
			Warnings []string `json:"warnings"`
			Next     string   `json:"next"`
		}{newTopicsJSON(m), newCopiedJSON(c), append([]string{}, guidance.Warnings...), guidance.Next})
	}
	var p page
	for _, warning := range guidance.Warnings {
		p.line("Warning: %s", warning)
	}
	p.copied(m, c)
	p.next(guidance.Next)
	return p.flush(w)
}

func (p *page) next(step string) {
	if step != "" {
		p.line("Next: %s", step)
	}
}

// counted gives a number with its noun, such as "1 key" or "1,200 keys".
func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return humanize.Comma(n) + " " + noun + "s"
}

func (p *page) copied(m migrate.Config, c copier.Result) {
	created, copied, leftOut := "Created", "Copied", "Left out"
	if c.DryRun {
		created, copied, leftOut = "Would create", "Would copy", "Would leave out"
	}
	if c.Created {
		p.line("%s topic %s with %s.", created, m.Into.Name, counted(int64(m.Placement.Count()), "partition"))
	}
	if c.Created && c.FewerReplicas > 0 {
		p.line("Its replication factor is %s, since that cluster has no more brokers.", c.FewerReplicas)
	}
	if c.Created && c.RetentionBytes > 0 {
		p.line("Its retention.bytes is %s, to hold what the source does.", strconv.FormatInt(c.RetentionBytes, 10))
	}
	if !c.Stopped || c.Records > 0 {
		p.line("%s %s (%s) from %s to %s under %s.", copied, counted(c.Records, "record"), humanize.IBytes(uint64(c.Bytes)), m.From.Name, m.Into.Name, m.Placement)
	}
	if !c.Stopped && c.SplitKeys > 0 {
		p.line("Merged by timestamp: %s in several source partitions.", counted(c.SplitKeys, "key"))
	}
	if c.LeftOut > 0 {
		p.line("%s %s: a newer one of the same key was written straight to %s.", leftOut, counted(c.LeftOut, "late record"), m.Into.Name)
	}
	if c.Held != nil {
		p.line("An open transaction holds back partitions %s.", c.Held)
	}
	if c.Deferred > 0 {
		p.line("Left for the next copy: up to %s, since older ones of the same keys were still to come.", counted(c.Deferred, "record"))
	}
	if c.Interrupted {
		p.line("It was interrupted before it had caught up.")
	}
	p.conflicts(m, c)
}

func (p *page) conflicts(m migrate.Config, c copier.Result) {
	if c.Conflicts == 0 {
		return
	}
	p.line("The order of %s cannot be kept or decided in %s:", counted(c.Conflicts, "key"), m.From.Name)
	shown := c.Examples[:min(len(c.Examples), 50)]
	for _, e := range shown {
		other := fmt.Sprint("a record in partition ", e.OtherPartition)
		if e.OtherPartition == ordering.Direct {
			other = "a record written straight to the target"
		}
		how := "ties with"
		switch {
		case e.Written:
			how = "lost a race, and was written after"
		case e.OlderBy > 0:
			how = "would follow, though " + humanize.Comma(e.OlderBy) + " ms older than,"
		}
		p.line("  %s\tpartition %s, offset %s %s %s", e.Key, e.Partition, strconv.FormatInt(e.Offset, 10), how, other)
	}
	if more := c.Conflicts - int64(len(shown)); more > 0 {
		p.line("  and %s more, which the JSON report lists", more)
	}
}

// OutOfOrder writes each key that is copied out of order, as soon as that is known.
func OutOfOrder(w io.Writer, conflicts []copier.Conflict) error {
	var text []byte
	for _, c := range conflicts {
		text = fmt.Appendf(text, "keyplace: copying out of order: %s\n", quoteKey(c.Key))
	}
	_, err := w.Write(text)
	return err
}
