package main

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/advice"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/plan"
)

// commandLine fills in the commands that carry a plan out.
func (f *planFlags) commandLine(from source.Info, r plan.Result) advice.CommandLine {
	topic := "TOPIC"
	if from.Topic {
		topic = from.Name
	}
	connection := f.source.connection.Flags()
	if !from.Topic && f.source.connection.Brokers == "" {
		connection = append([]string{"-b", "HOST:9092"}, connection...)
	}
	common := slices.Concat(connection, f.schemas.flags(), []string{"-t", topic})
	command := func(verb string, flags ...[]string) string {
		words := []string{"keyplace", verb}
		for _, word := range slices.Concat(common, slices.Concat(flags...)) {
			words = append(words, shellWord(word))
		}
		return strings.Join(words, " ")
	}
	target := nextVersion(topic)
	migration := []string{"--to-topic", target, "--to", r.To.String()}
	if f.keySchema != 0 {
		migration = append(migration, "--to-key-schema", strconv.Itoa(f.keySchema))
	}
	var present []string // an audit, which migrate back would run, may not find it
	if r.From != nil && r.Check.Elsewhere == 0 {
		present = []string{"--from", r.From.String()}
	}
	return advice.CommandLine{
		FromFlag: "--from", MemoryFlag: "--memory", RehashFlag: "--rehash", SourceFlags: "-t or --file",
		Target:     target,
		HasSecrets: slices.ContainsFunc(common, func(word string) bool { return strings.HasSuffix(word, secret) }),
		Audit:      command("audit"),
		DryRun:     command("migrate copy", migration, []string{"--dry-run"}),
		Cutover:    command("migrate cutover", migration),
		Status:     command("migrate status", migration),
		Back:       command("migrate back", migration, present),
	}
}

// secret stands for whatever may be one.
const secret = "..."

// flags returns those that find the same schemas.
func (f *schemaFlags) flags() []string {
	switch {
	case f.file != "":
		return []string{"--key-schema", f.file}
	case strings.ContainsAny(f.url, "@?"): // user info or a query
		return []string{"--schema-registry", secret}
	case f.url != "":
		return []string{"--schema-registry", f.url}
	}
	return nil
}

var versioned = regexp.MustCompile(`^(.*[-_.]v)([1-9]\d{0,3})$`)

// nextVersion names orders-v2 after orders, and orders-v3 after that.
func nextVersion(topic string) string {
	match := versioned.FindStringSubmatch(topic)
	if match == nil {
		return topic + "-v2"
	}
	version, _ := strconv.Atoi(match[2])
	return match[1] + strconv.Itoa(version+1)
}

var shellSafe = regexp.MustCompile(`^[\w@:,./=-]+$`)

func shellWord(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
