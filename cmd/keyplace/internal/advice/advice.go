// Package advice turns a plan's figures into the warnings, hazards and steps
// that apply to it.
package advice

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/core"
	"github.com/keyplace/keyplace/plan"
)

// Advice is for one change.
type Advice struct {
	Warnings []string `json:"warnings"` // why the figures may mislead
	Hazards  []string `json:"hazards"`
	Steps    []Step   `json:"steps"`
}

// A Step may have a command, ready for a shell.
type Step struct {
	Do      string `json:"do"`
	Command string `json:"command,omitempty"`
}

// For advises on a result. Connection holds the flags that reach the cluster.
func For(r plan.Result, from source.Info, connection []string) Advice {
	a := Advice{Warnings: warnings(r, from), Hazards: []string{}}
	switch {
	case r.Records.Total == 0:
		a.Steps = []Step{{Do: "There are no keyed records to judge by. Plan on a source that has some, or on none for an estimate."}}
	case r.Records.Moved > 0 || r.Undecodable > 0:
		a.Hazards, a.Steps = hazards(r, from), steps(r, from, connection)
	case r.Check.Elsewhere > 0:
		a.Steps = []Step{{Do: "No key would move if --from were right, but it is not. Plan again without it."}}
	case from.Sample != "":
		a.Steps = []Step{{Do: "No key in this sample moves. Plan on the whole topic before you rule out a migration."}}
	default:
		a.Steps = []Step{{Do: "No key moves, so no migration is needed."}}
		if from.Partitions > r.To.Count() {
			a.Hazards = append(a.Hazards, fmt.Sprintf("@%d holds only if every writer uses keyplace: other clients hash over all %d partitions.", r.To.Count(), from.Partitions))
		}
	}
	if kind := newlyPinned(r); kind != "" && r.Keyless > 0 {
		a.Hazards = append(a.Hazards, fmt.Sprintf("%s sends every %s key to one partition, and the load shown leaves out %d keyless records.", r.To, kind, r.Keyless))
	}
	return a
}

// newlyPinned names the keys that count as keyless though the new placement hashes them.
func newlyPinned(r plan.Result) string {
	spreads := func(s core.Scheme, key []byte) bool { _, err := s.Hash(key); return errors.Is(err, core.ErrKeyless) }
	switch {
	case !spreads(r.To, nil):
		return "null"
	case r.From != nil && spreads(*r.From, []byte{}) && !spreads(r.To, []byte{}):
		return "empty"
	}
	return ""
}

func warnings(r plan.Result, from source.Info) []string {
	list := []string{}
	add := func(applies bool, format string, args ...any) {
		if applies {
			list = append(list, fmt.Sprintf(format, args...))
		}
	}
	add(from.Synthetic, "This is an estimate from synthetic keys. Give -t or --file for your own keys and their skew.")
	add(from.Sample != "", "Only a sample was read: %s.", from.Sample)
	add(from.Held != nil, "An open transaction holds back partitions %v: their later records were not read.", from.Held)
	add(r.Check.Elsewhere > 0, "The data contradicts --from: %d of %d records are not where %s puts them. Run keyplace audit, or leave out --from.",
		r.Check.Elsewhere, r.Check.Records, r.From)
	seen := len(r.Before)
	add(r.From == nil && !from.Topic && seen > 0 && (slices.Min(r.Before) < 10 || r.To.Count() == seen+1),
		"A dump does not give the partition count, so it is taken to be %d. If the topic has more, give --from.", seen)
	add(!r.KeysExact, "There are too many keys for --memory: counts of keys are estimates with a 95%% margin, and hot keys' counts are lower bounds.")
	add(r.Undecodable > 0, "%d records have a key that does not decode. They count in the totals, but in no flow.", r.Undecodable)
	return list
}

func hazards(r plan.Result, from source.Info) (list []string) {
	add := func(applies bool, text string) {
		if applies {
			list = append(list, text)
		}
	}
	before, after := cmp.Or(from.Partitions, len(r.Before)), r.To.Count()
	const survives = "a moved key's old value survives, its next tombstone misses it, and a replay brings the deleted key back."

	add(r.Undecodable > 0, "Producers would fail every record whose key does not decode, and migrate copy stops at the first.")
	add(true, "Kafka moves no record. In place, a moved key's new records can overtake its old ones.")
	add(strings.Contains(from.CleanupPolicy, "compact"), "This topic is compacted, one partition at a time. In place, "+survives)
	add(from.CleanupPolicy == "", "If the topic is compacted, "+survives)
	add(after < before, "A topic's partition count never shrinks. In place, the extra partitions stay, and other clients still hash over them.")
	add(after > before, "Producers learn a new count minutes apart, so for a while both placements are in use.")
	add(after > before, "A group with auto.offset.reset=latest can skip the first records of a new partition.")
	add(after != before, "Kafka Streams stops on a changed count. Topics that are joined with this one must move with it.")
	add(after == before, "Kafka Streams notices nothing about a changed hash: joins just miss. Topics that are joined with this one must move with it.")
	add(true, "A key's offsets start again in its new partition, so offsets used as versions go backwards.")
	add(true, "ACLs, Schema Registry subjects, Streams state and Spark checkpoints do not follow a topic to a new name.")
	return list
}

func steps(r plan.Result, from source.Info, connection []string) []Step {
	topic := "TOPIC"
	if from.Topic {
		topic = from.Name
	}
	if len(connection) == 0 {
		connection = []string{"-b", "HOST:9092"}
	}
	command := func(verb string, flags ...string) string {
		words := []string{"keyplace", verb}
		for _, word := range slices.Concat(connection, []string{"-t", topic}, flags) {
			words = append(words, shellWord(word))
		}
		return strings.Join(words, " ")
	}
	target := []string{"--to-topic", topic + "-v2", "--to", r.To.String()}
	return []Step{
		{"See who writes the topic, and what is already broken.", command("audit")},
		{"Copy it into a new topic while the producers run.", command("migrate copy", target...)},
		{"Stop the producers, and copy the rest.", command("migrate copy", target...)},
		{"Verify the copy.", command("migrate verify", target...)},
		{"Stop each consumer group and move it. For Spark, leave out --group.", command("migrate groups", append(target, "--group", "GROUP")...)},
		{Do: fmt.Sprintf("Start the consumers and the producers on %s-v2, every producer with %s.", topic, r.To.At(0))},
		{Do: "Keep the old topic until nobody needs a way back."},
	}
}

var shellSafe = regexp.MustCompile(`^[\w@:,./=-]+$`)

func shellWord(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
