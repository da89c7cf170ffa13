// Package advice turns a plan's figures into the warnings, hazards and steps
// that apply to it.
package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/plan"
)

// Advice is for one change. Its lists are never nil.
type Advice struct {
	Retention []Risk   `json:"retention"` // empty if no migration is needed
	Warnings  []string `json:"warnings"`  // why the figures may mislead
	Hazards   []string `json:"hazards"`
	Steps     []Step   `json:"steps"`
}

// A Step may have a command, ready for a shell.
type Step struct {
	Do      string `json:"do"`
	Command string `json:"command,omitempty"`
}

// CommandLine is what the advice needs to know of the command that it is for.
type CommandLine struct {
	FromFlag, MemoryFlag, SourceFlags, GroupFlag string

	Target                      string // the new topic's name
	Audit, Copy, Verify, Groups string // whole commands
}

// For advises on a result, given what [Retention] found in its source.
func For(r plan.Result, from source.Info, risks []Risk, cli CommandLine) Advice {
	a := Advice{Retention: []Risk{}, Warnings: warnings(r, from, cli), Hazards: []string{}}
	conclude := func(format string, args ...any) { a.Steps = []Step{{Do: fmt.Sprintf(format, args...)}} }
	switch {
	case r.Records.Total == 0:
		conclude("There are no keyed records to judge by. Plan on a source that has some, or on none for an estimate.")
	case r.Records.Moved > 0 || r.Undecodable > 0:
		a.Retention = append(a.Retention, risks...)
		a.Hazards, a.Steps = hazards(r, from), steps(r, risks, cli)
	case r.Check.Elsewhere > 0:
		conclude("No key would move if %s were right, but it is not. Plan again without it.", cli.FromFlag)
	case from.Synthetic:
		conclude("No synthetic key moves. Plan on your own keys before you rule out a migration.")
	case from.Sample != "" || from.Held != nil:
		conclude("No key that was read moves. Plan on the whole topic before you rule out a migration.")
	default:
		conclude("No key moves, so no migration is needed.")
		if from.Partitions > r.To.Count() {
			a.Hazards = append(a.Hazards, fmt.Sprintf("@%d holds only if every writer uses keyplace: other clients hash over all %d partitions.", r.To.Count(), from.Partitions))
		}
	}
	return a
}

// sentences gathers those that apply.
type sentences []string

func (s *sentences) addIf(applies bool, format string, args ...any) {
	if applies {
		*s = append(*s, fmt.Sprintf(format, args...))
	}
}

func warnings(r plan.Result, from source.Info, cli CommandLine) []string {
	list := sentences{}
	list.addIf(from.Synthetic, "This is an estimate from synthetic keys. Give %s for your own keys and their skew.", cli.SourceFlags)
	list.addIf(from.Sample != "", "Only a sample was read: %s.", from.Sample)
	list.addIf(from.Held != nil, "An open transaction holds back partitions %v: their later records were not read.", from.Held)
	list.addIf(from.Topic && len(from.Settings) == 0, "The broker does not show the topic's settings, so check yourself that its retention leaves time for a migration.")
	list.addIf(r.Check.Elsewhere > 0, "The data contradicts %s: %s of %s records are not where %s puts them. Run keyplace audit, or leave out %[1]s.",
		cli.FromFlag, humanize.Comma(r.Check.Elsewhere), humanize.Comma(r.Check.Records), r.From)
	seen := len(r.Before)
	list.addIf(r.From == nil && !from.Topic && seen > 0 && (slices.Min(r.Before) < 10 || r.To.Count() == seen+1),
		"A dump does not give the partition count, so it is taken to be %d. If the topic has more, give %s.", seen, cli.FromFlag)
	list.addIf(!r.KeysExact, "There are too many keys for %s: counts of keys are estimates with a 95%% margin, and hot keys' counts are lower bounds.", cli.MemoryFlag)
	list.addIf(r.Undecodable > 0, "%s records have a key that does not decode. They count in the totals, but in no flow.", humanize.Comma(r.Undecodable))
	return list
}

func hazards(r plan.Result, from source.Info) []string {
	before, after := cmp.Or(from.Partitions, len(r.Before)), r.To.Count()
	const (
		gathers  = "%s sends every %s key to one partition: %s records that are spread now."
		survives = "a moved key's old value survives, its next tombstone misses it, and a replay brings the deleted key back."
	)
	var list sentences
	list.addIf(r.Undecodable > 0, "Producers would fail every record whose key does not decode, and migrate copy stops at the first.")
	list.addIf(r.NullsGathered > 0, gathers, r.To, "null", humanize.Comma(r.NullsGathered))
	list.addIf(r.EmptiesGathered > 0, gathers, r.To, "empty", humanize.Comma(r.EmptiesGathered))
	list.addIf(true, "Kafka moves no record. In place, a moved key's new records can overtake its old ones.")
	list.addIf(strings.Contains(from.CleanupPolicy, "compact"), "This topic is compacted, one partition at a time. In place, "+survives)
	list.addIf(from.CleanupPolicy == "", "If the topic is compacted, "+survives)
	list.addIf(after < before, "A topic's partition count never shrinks. In place, the extra partitions stay, and other clients still hash over them.")
	list.addIf(after > before, "Producers learn a new count minutes apart, so for a while both placements are in use.")
	list.addIf(after > before, "A group with auto.offset.reset=latest can skip the first records of a new partition.")
	list.addIf(after != before, "Kafka Streams stops on a changed count. Topics that are joined with this one must move with it.")
	list.addIf(after == before, "Kafka Streams notices nothing about a changed hash: joins just miss. Topics that are joined with this one must move with it.")
	list.addIf(true, "A key's offsets start again in its new partition, so offsets used as versions go backwards.")
	list.addIf(true, "ACLs, Schema Registry subjects, Streams state and Spark checkpoints do not follow a topic to a new name.")
	return list
}

func steps(r plan.Result, risks []Risk, cli CommandLine) []Step {
	list := []Step{
		{"See who writes the topic, and what is already broken.", cli.Audit},
		{"Copy it into a new topic while the producers run.", cli.Copy},
		{"Stop the producers, and copy the rest.", cli.Copy},
		{"Verify the copy.", cli.Verify},
		{fmt.Sprintf("Stop each consumer group and move it. For Spark, leave out %s.", cli.GroupFlag), cli.Groups},
		{Do: fmt.Sprintf("Start the consumers and the producers on %s, every producer with %s.", cli.Target, r.To.At(0))},
		{Do: "Keep the old topic until nobody needs a way back."},
	}
	if len(risks) == 0 {
		return list
	}
	var raised, restored []string
	for _, risk := range risks {
		raised = append(raised, fmt.Sprintf("%s=%d", risk.Setting, risk.RaiseTo))
		restored = append(restored, risk.Setting)
	}
	return slices.Concat(
		[]Step{{Do: fmt.Sprintf("Set %s on the topic.", strings.Join(raised, ","))}},
		list,
		[]Step{{Do: fmt.Sprintf("Set %s back, on %s too: it inherits the raised value.", strings.Join(restored, " and "), cli.Target)}},
	)
}
