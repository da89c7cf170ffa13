package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/core"
)

// auditAdvice names the step that follows an audit.
type auditAdvice struct {
	from    *sourceFlags
	schemas *schemaFlags
	// hasSchemas is also set where they come from the settings.
	hasSchemas bool
}

func (a auditAdvice) afterAudit(r audit.Result) string {
	hasIDs := slices.ContainsFunc(r.KeyForms, func(f audit.KeyForm) bool { return f.HasSchemaID })
	to := wantedPlacement(r).String()
	switch {
	case r.Records == 0:
		return "audit again once there are records."
	case r.RespelledKeys.Value > 0:
		return a.afterRespelling(r, to)
	case r.MissedTombstones.Value > 0 && len(r.Writers) == 2 && strings.HasPrefix(r.Writers[0].Placement.String(), "debezium"):
		return "Debezium's tombstones skip PartitionRouting. Remove that transform, and weigh the move: " + a.command(r, "plan", "--to", r.Writers[1].Placement.String())
	case r.Verdict == audit.Mixed && r.Unexplained == 0 && len(r.CurrentWriters()) == 1 && r.Unused() == 0:
		return fmt.Sprintf("the producers now agree on %s. Weigh moving the older records to it: %s", to, a.command(r, "plan", "--to", to))
	case r.Verdict == audit.Mixed:
		return "give every producer one placement, then weigh moving the records to it: " + a.command(r, "plan", "--to", to)
	case r.Verdict == audit.KeysIgnored:
		return "if order by key, compaction or a join matters, have the producers hash keys, and weigh the move: " + a.command(r, "plan", "--to", to)
	case r.Expect != nil && r.Expect.Broken > 0:
		return fmt.Sprintf("have the producers use %s, or expect what they do use.", r.Expect.Placement)
	case len(r.Doubts) > 0:
		return a.afterDoubt(r.Doubts[0])
	case r.Verdict == audit.Unknown && r.SharedPart != "":
		return fmt.Sprintf("find the hash in the producer's partitioner, and try it, as in --try %s.", shellWord("murmur3-abs(SEED)/"+r.SharedPart))
	case r.Verdict == audit.Unknown && hasIDs && !a.hasSchemas:
		return "the keys have a schema, and one of its fields may decide the partition: give --schema-registry URL or --key-schema FILE."
	case r.Verdict == audit.Unknown, r.FitsNoScheme():
		return "find the rule in the producer's partitioner, and try it, as in --try 'murmur3-abs(SEED)/field(NAME)'. keyplace schemes lists the hashes and parts."
	case r.SplitKeys.Value > 0:
		return "if order by key or compaction matters, place records by their key, and weigh the move: " + a.command(r, "plan", "--to", core.Java.At(len(r.Load)).String())
	case r.SkewCause != nil:
		return "no count or hash spreads one key, so have the producers give those records other keys."
	case r.Expect != nil && r.Expect.Checked == 0:
		return "if order by key, compaction or a join matters, have the producers set keys."
	case r.Verdict == audit.Inconclusive && r.Keyed() == 0:
		return "nothing: no record has a key to place it by."
	case r.Expect != nil:
		return ""
	case r.Verdict == audit.Inconclusive:
		return "audit more keys, from every partition, or check the placement that you believe in with --expect."
	case r.Unused() > 0:
		return "if the topic has grown, keys will move once the producers notice. Weigh that first: " + a.command(r, "plan", "--to", to)
	case r.Source.Sample != "":
		return "nothing to mend in this sample. Audit the whole topic to rule out older damage."
	case r.Source.Held != nil:
		return "nothing to mend in what was read. Audit again once the open transaction has ended."
	case !r.Source.Topic:
		return "nothing to mend."
	}
	return "nothing to mend. To be told if that changes, run this daily: " + a.command(r, "audit", "--expect", r.Writers[0].Placement.String(), "--since", "1d")
}

func (a auditAdvice) afterDoubt(d audit.Doubt) string {
	switch {
	case d.Reshaped:
		return "ask the producers whether both shapes name the same things. If so, write each key's value in the new shape, and a tombstone in the old."
	case a.hasSchemas:
		return "the schemas that were given cannot read these keys, so compare those ids' schemas yourself."
	}
	return "the schemas' names would settle it: give --schema-registry URL."
}

// afterRespelling offers a key migration if each form has the id of a schema, to the newest.
func (a auditAdvice) afterRespelling(r audit.Result, to string) string {
	var newest uint32
	for _, form := range r.KeyForms {
		switch {
		case !form.Respelled:
		case !form.HasSchemaID || form.SchemaID.Framing == core.FramedByGlue:
			return "make every producer write keys in one form. Then write each key's value in that form, and a tombstone in each of its others."
		default:
			newest = form.SchemaID.ID
		}
	}
	flags := []string{"--to", to, "--to-key-schema", "ID"}
	if newest != 0 { // or else it goes by a GUID
		flags[3] = fmt.Sprint(newest)
	}
	if !a.hasSchemas {
		flags = append([]string{"--schema-registry", "URL"}, flags...)
	}
	return "give every producer one key schema, then weigh rewriting the keys under its id: " + a.command(r, "plan", flags...)
}

func (a auditAdvice) afterJoin(j audit.Join) string {
	switch j.Reason {
	case audit.CountsDiffer, audit.HashesDiffer:
		stays, moves := j.Topics[0].Result, j.Topics[1].Result
		if stays.Records < moves.Records && len(moves.Writers) > 0 || len(stays.Writers) == 0 {
			stays, moves = moves, stays
		}
		return "weigh moving one topic to the other's placement: " + a.command(moves, "plan", "--to", wantedPlacement(stays).String())
	case audit.SpellingsDiffer:
		return "write both topics' keys in one form, or place both by what the keys hold, as java/unframed and spark/json:COLUMNS do."
	case audit.NoOnePlacement:
		return "mend " + j.Topics[0].Source.Name + ", as its own result says."
	case audit.TypesInDoubt:
		return a.afterDoubt(slices.Concat(j.Topics[0].Doubts, j.Topics[1].Doubts)[0])
	case audit.NoCommonKeys, audit.Unproven:
		return "audit again once the topics have more keys in common, or compare one key's bytes in both."
	}
	return ""
}

// wantedPlacement is that of the busiest writer that is still at work, over all of the partitions.
func wantedPlacement(r audit.Result) core.Scheme {
	scheme := core.Java
	if current := r.CurrentWriters(); len(current) > 0 {
		scheme = current[0].Placement
	}
	return scheme.At(cmp.Or(r.Source.Partitions, max(scheme.Count(), len(r.Load))))
}

// command returns one that reads the same source, ready for a shell.
func (a auditAdvice) command(r audit.Result, verb string, flags ...string) string {
	words := append([]string{"keyplace", verb}, a.from.connection.Flags()...)
	if r.Source.Topic {
		words = append(words, "-t", r.Source.Name)
	}
	for _, flag := range [][2]string{{"--file", a.from.file}, {"--format", a.from.options.Format}, {"--key-encoding", string(a.from.options.KeyEncoding)}} {
		if flag[1] != "" {
			words = append(words, flag[0], flag[1])
		}
	}
	words = slices.Concat(words, a.schemas.flags(), flags)
	for i, word := range words {
		words[i] = shellWord(word)
	}
	return strings.Join(words, " ")
}
