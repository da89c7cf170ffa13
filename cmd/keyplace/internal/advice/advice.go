// Package advice turns a plan's figures into the warnings, hazards and steps
// that apply to it.
package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/rekey"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/plan"
)

// Advice is for one change. Its lists are never nil.
type Advice struct {
	Retention []Risk   `json:"retention"` // empty if no migration is needed
	Warnings  []string `json:"warnings"`  // why the figures may mislead
	Hazards   []string `json:"hazards"`
	Steps     []Step   `json:"steps"`

	Heat Heat `json:"-"`
}

// A Step may have a command, ready for a shell.
type Step struct {
	Do      string `json:"do"`
	Command string `json:"command,omitempty"`
}

// Facts hold for every change to a source.
type Facts struct {
	Source    source.Info
	Risks     []Risk         // from [Retention]
	Groups    Groups         // from [Sample.Groups]
	KeySchema *rekey.Outcome // nil if keys stay as they are
}

// CommandLine is what the advice needs to know of the command that it is for.
type CommandLine struct {
	FromFlag, MemoryFlag, RehashFlag, SourceFlags string

	Target                               string // the new topic's name
	Audit, DryRun, Cutover, Status, Back string // whole commands
	HasSecrets                           bool   // they have "..." in place of some
}

// For advises on a result.
func For(r plan.Result, facts Facts, cli CommandLine) Advice {
	from, keySchema := facts.Source, facts.KeySchema
	a := Advice{Retention: []Risk{}, Warnings: warnings(r, facts, cli), Hazards: []string{}, Heat: heatOf(r)}
	conclude := func(format string, args ...any) { a.Steps = []Step{{Do: fmt.Sprintf(format, args...)}} }
	switch {
	case r.Records.Total == 0:
		conclude("There are no keyed records to judge by. Plan on a source that has some, or on none for an estimate.")
	case keySchema != nil && keySchema.Stops():
		conclude("migrate copy would refuse schema %d before it writes. Register one that holds every key and keeps them apart, then plan again.", keySchema.Schema)
	case r.Records.Moved > 0 || r.Undecodable > 0 || keySchema != nil && keySchema.Rewritten > 0:
		a.Retention = append(a.Retention, facts.Risks...)
		a.Hazards, a.Steps = hazards(r, facts), steps(r, facts, cli)
		if scattering := facts.Groups.ScatteredBy(r.To); scattering != nil {
			a.Hazards = slices.Insert(a.Hazards, 0, fmt.Sprintf("migrate copy would refuse: %s.", scattering))
			a.Steps = slices.Insert(a.Steps, 0, Step{Do: fmt.Sprintf("Plan again as the first hazard says, or add %s to the copy and the cut-over.", cli.RehashFlag)})
		}
	case r.Check.Elsewhere > 0:
		conclude("No key would move if %s were right, but it is not. Plan again without it.", cli.FromFlag)
	case from.Synthetic:
		conclude("No synthetic key moves. Plan on your own keys before you rule out a migration.")
	case from.Sample != "" || from.Held != nil:
		conclude("No key that was read moves. Plan on the whole topic before you rule out a migration.")
	default:
		conclude("No key moves, so no migration is needed for this placement.")
		if keySchema == nil {
			a.Steps = append(a.Steps, Step{"A plan tells keys apart by their bytes. Rule out one key in several byte forms too.", cli.Audit})
		}
		if from.Partitions > r.To.Count() {
			a.Hazards = append(a.Hazards,
				fmt.Sprintf("@%d holds only if every writer uses keyplace: other clients hash over all %d partitions.", r.To.Count(), from.Partitions),
				fmt.Sprintf("A join still counts %d partitions. To join this topic with one of %d, migrate it all the same.", from.Partitions, r.To.Count()))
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

func warnings(r plan.Result, facts Facts, cli CommandLine) []string {
	list, from := sentences{}, facts.Source
	list.addIf(from.Synthetic, "This is an estimate from synthetic keys. Give %s for your own keys and their skew.", cli.SourceFlags)
	list.addIf(from.Sample != "", "Only a sample was read: %s.", from.Sample)
	list.addIf(from.Offsets != nil, "The sample takes as much from a busy partition as from a quiet one, so the load looks more even than it is.")
	list.addIf(from.Sample != "" && facts.KeySchema != nil && !facts.KeySchema.Stops(), "The new schema may still refuse or merge keys that were not read.")
	list.addIf(from.Held != nil, "An open transaction holds back partitions %v: their later records were not read.", from.Held)
	list.addIf(from.Topic && len(from.Settings) == 0, "The broker does not show the topic's settings, so check yourself that its retention leaves time for a migration.")
	list.addIf(r.Check.Elsewhere > 0, "The data contradicts %s: %[4]s puts %[2]s of the %[3]s checked in another partition. Run keyplace audit, or leave out %[1]s.",
		cli.FromFlag, humanize.Comma(r.Check.Elsewhere), records(r.Check.Records), r.From)
	seen := len(r.Before)
	list.addIf(r.From == nil && !from.Topic && seen > 0 && (slices.Min(r.Before) < 10 || r.To.Count() == seen+1),
		"A dump does not give the partition count, so it is taken to be %d. If the topic has more, give %s.", seen, cli.FromFlag)
	list.addIf(!r.KeysExact, "There are too many keys for %s: counts of keys are estimates with a 95%% margin, and hot keys' counts are lower bounds.", cli.MemoryFlag)
	list.addIf(r.Undecodable > 0, "The load and the moves leave out %s that cannot be placed.", records(r.Undecodable))
	return list
}

func records(n int64) string {
	if n == 1 {
		return "1 record"
	}
	return humanize.Comma(n) + " records"
}

// presentCount returns how many partitions keys are spread over now.
func presentCount(r plan.Result, from source.Info) int {
	if r.From != nil {
		return r.From.Count()
	}
	return max(from.Partitions, len(r.Before))
}

func hazards(r plan.Result, facts Facts) []string {
	from := facts.Source
	before, after, moves := presentCount(r, from), r.To.Count(), r.Records.Moved > 0
	const gathers = "%s sends every %s key to one partition: %s now spread."
	var list sentences
	list.addIf(r.RefusedByTo > 0, "Producers would fail every record that %s cannot place, and migrate copy stops at the first.", r.To.At(0))
	list.addIf(r.NullsGathered > 0, gathers, r.To, "null", records(r.NullsGathered))
	list.addIf(r.EmptiesGathered > 0, gathers, r.To, "empty", records(r.EmptiesGathered))

	if after < max(before, from.Partitions) {
		list.addIf(true, "This needs a new topic: a partition count never shrinks.")
	} else {
		const missed = "a tombstone then misses its key's old value, and a replay brings the deleted key back."
		list.addIf(moves, "Do not change the topic in place: Kafka moves no record, so a moved key's new records can overtake its old ones.")
		list.addIf(!moves && facts.KeySchema != nil, "Do not change the key schema in place: to Kafka, a key with other bytes is another key.")
		list.addIf(strings.Contains(from.CleanupPolicy, "compact"), "This topic is compacted: "+missed)
		list.addIf(from.CleanupPolicy == "" && !from.Synthetic, "If the topic is compacted, "+missed)
	}
	list.addIf(after != before, "Topics that are joined with this one must move with it: Kafka Streams stops if their counts differ.")
	list.addIf(after == before, "Topics that are joined with this one must change with it, or joins miss with no error.")
	list.addIf(true, "The new topic has new offsets, and ACLs, Schema Registry subjects, Streams state and Spark checkpoints do not follow to it.")
	return list
}

func steps(r plan.Result, facts Facts, cli CommandLine) []Step {
	producers := r.To.At(0).String()
	if facts.KeySchema != nil {
		producers += fmt.Sprintf(" and key schema %d", facts.KeySchema.Schema)
	}
	list := []Step{
		{"See who writes the topic, and what is already broken.", cli.Audit},
		{"Check the copy. This writes nothing.", cli.DryRun},
		{"Start the cut-over while the producers run. When it asks, stop them, and then the consumer groups.", cli.Cutover},
		{"At any time, see where it stands and what is next.", cli.Status},
		{Do: fmt.Sprintf("Once the cut-over exits 0, start the consumers and the producers on %s, every producer with %s.", cli.Target, producers)},
		{"Keep the old topic for as long as you may want to go back. Only if you do:", cli.Back},
	}
	if cli.HasSecrets {
		list[0].Do += " In each command, put back what is shown as three dots."
	}
	if len(facts.Risks) == 0 {
		return list
	}
	var raised, restored []string
	for _, risk := range facts.Risks {
		raised = append(raised, fmt.Sprintf("%s=%d", risk.Setting, risk.RaiseTo))
		restored = append(restored, risk.Setting)
	}
	return slices.Concat(
		[]Step{{Do: fmt.Sprintf("Set %s on the topic.", strings.Join(raised, ","))}},
		list,
		[]Step{{Do: fmt.Sprintf("Set %s back, on %s too: it inherits the raised value.", strings.Join(restored, " and "), cli.Target)}},
	)
}
