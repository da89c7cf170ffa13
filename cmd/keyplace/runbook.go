package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/advice"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
	"github.com/keyplace/keyplace/core"
)

// commandLine fills in the commands that carry a plan out.
func commandLine(connection []string, from source.Info, to core.Scheme) advice.CommandLine {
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
	target := topic + "-v2"
	migration := []string{"--to-topic", target, "--to", to.String()}
	return advice.CommandLine{
		FromFlag: "--from", MemoryFlag: "--memory", SourceFlags: "-t or --file", GroupFlag: "--group",
		Target: target,
		Audit:  command("audit"),
		Copy:   command("migrate copy", migration...),
		Verify: command("migrate verify", migration...),
		Groups: command("migrate groups", append(migration, "--group", "GROUP")...),
	}
}

var shellSafe = regexp.MustCompile(`^[\w@:,./=-]+$`)

func shellWord(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
