package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/audit"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/overview"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/report"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/rules"
	"github.com/keyplace/keyplace/cmd/keyplace/internal/source"
)

// newestOffsets is how much of each partition an audit of many topics reads, unless it is told otherwise.
const newestOffsets = 1000

// overviewFlags are those of an audit of many topics.
type overviewFlags struct {
	all, full                 bool
	patterns                  []*rules.Pattern
	rules, html, rulesToWrite string
}

func (f *overviewFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.all, "all-topics", false, "audit every topic but the internal ones, a row for each")
	cmd.Flags().Var(repeated{parsed{"regex", func(text string) error {
		pattern, err := rules.ParsePattern(text)
		f.patterns = append(f.patterns, pattern)
		return err
	}}}, "topic-regex", "audit the topics whose whole name matches, a row for each; may be repeated")
	cmd.Flags().StringVar(&f.rules, "rules", "", "check the topics and joins of this YAML `file`")
	cmd.Flags().BoolVar(&f.full, "full", false, fmt.Sprintf("with many topics, read every record, not the last %d offsets of each partition", newestOffsets))
	cmd.Flags().StringVar(&f.html, "html", "", "with many topics, also write a self-contained page to this `file`")
	cmd.Flags().StringVar(&f.rulesToWrite, "write-rules", "", "with many topics, also write what is found as a new rules `file`")
}

func (f *overviewFlags) given(cmd *cobra.Command) bool {
	return slices.ContainsFunc([]string{"all-topics", "topic-regex", "rules", "full", "html", "write-rules"}, cmd.Flags().Changed)
}

func (f *overviewFlags) check(cmd *cobra.Command, from *sourceFlags) error {
	given := cmd.Flags().Changed
	switch {
	case given("rules") && f.rules == "":
		return errors.New("--rules needs a file's name")
	case !f.all && f.patterns == nil && f.rules == "":
		return errors.New("--full, --html and --write-rules go with --all-topics, --topic-regex or --rules")
	case from.given() || given("format") || given("key-encoding"):
		return errors.New("--all-topics, --topic-regex and --rules choose topics themselves: leave out -t, --file and its flags")
	case f.all && f.patterns != nil:
		return errors.New("give --all-topics or --topic-regex, but not both")
	case f.rules != "" && given("expect"):
		return errors.New("give --rules or --expect, but not both")
	case f.full && (given("since") || given("limit")):
		return errors.New("--full reads everything: leave out --since and --limit")
	case given("limit") && from.options.Window.Limit <= 0:
		return errors.New("--limit takes a positive number")
	}
	if stat, err := os.Stat(f.rulesToWrite); err == nil && stat.Mode().IsRegular() {
		return fmt.Errorf("%s exists, and may have been edited: remove it, or give --write-rules another name", f.rulesToWrite)
	}
	return nil
}

func (f *overviewFlags) run(cmd *cobra.Command, config audit.Config, next auditAdvice, json bool) error {
	from := next.from
	if err := f.check(cmd, from); err != nil {
		return err
	}
	set, err := f.ruleSet(config)
	if err != nil {
		return err
	}
	files := outputs{taken: []string{f.rules, from.connection.File, next.schemas.file}}
	defer files.discard()
	html, htmlErr := files.create(f.html)
	firstRules, rulesErr := files.create(f.rulesToWrite)
	if err := cmp.Or(htmlErr, rulesErr); err != nil {
		return err
	}

	found, err := f.audit(cmd, overview.Config{Rules: set, Audit: config}, from)
	if err != nil {
		return err
	}
	out := next.forOverview(found, set, f)
	if html != nil {
		err = out.HTML(html, time.Now())
	}
	if err == nil && firstRules != nil {
		err = out.Rules(firstRules)
	}
	if err == nil {
		err = files.keep()
	}
	write := out.Text
	if json {
		write = out.JSON
	}
	if json && found.Internal != nil {
		cmd.PrintErrln(report.Plain(out.LeftOut()))
	}
	return cmp.Or(write(cmd.OutOrStdout()), err, overviewStatus(found))
}

// ruleSet turns --all-topics and --topic-regex into rules too.
func (f *overviewFlags) ruleSet(config audit.Config) (set rules.Set, err error) {
	if f.rules != "" {
		if set, err = readRules(f.rules, config.Schemas); err != nil {
			return set, err
		}
	}
	patterns := f.patterns
	if f.all {
		patterns = []*rules.Pattern{rules.AnyTopic}
	}
	for _, pattern := range patterns {
		set.Rules = append(set.Rules, rules.Rule{Pattern: pattern, Expect: config.Expect})
	}
	return set, nil
}

func (f *overviewFlags) audit(cmd *cobra.Command, config overview.Config, from *sourceFlags) (_ overview.Overview, err error) {
	config.Window = from.options.Window
	if !f.full && config.Window == (source.Window{}) {
		config.Window.Limit = newestOffsets
	}
	if config.Cluster, err = openCluster(cmd, from.connection, 8*time.Second); err != nil {
		return overview.Overview{}, err
	}
	defer config.Cluster.Close()
	// Each audit leaves little but garbage, so at its usual pace the collector
	// takes a quarter of the time. The memory budget still bounds the heap.
	debug.SetGCPercent(400)
	bar := newProgress(cmd, false)
	defer bar.clear()
	config.Progress = func(done, total int64) { bar.setStage("auditing topics", done, total) }
	return overview.Run(cmd.Context(), config)
}

func overviewStatus(found overview.Overview) error {
	switch errs := found.Errors(); len(errs) {
	case 0:
		return findingIf(found.Failed())
	case 1:
		return errs[0]
	default:
		return fmt.Errorf("%d topics or rules could not be checked, the first being %w", len(errs), errs[0])
	}
}
