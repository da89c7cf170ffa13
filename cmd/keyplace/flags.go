package main

import (
	"errors"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/connect"
	"github.com/keyplace/keyplace/core"
)

// parsed is a flag that its function reads, each time that it is given.
type parsed struct {
	kind string
	set  func(string) error
}

func (parsed) String() string          { return "" }
func (p parsed) Type() string          { return p.kind }
func (p parsed) Set(text string) error { return p.set(text) }

func complete(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

func schemeValue(set func(core.Scheme)) parsed {
	return parsed{"scheme", func(text string) error {
		scheme, err := core.Parse(text)
		if err != nil {
			return errors.Unwrap(err) // the flag's error already quotes the text
		}
		set(scheme)
		return nil
	}}
}

func completeSchemes(cmd *cobra.Command, flag string) {
	var names []string
	for _, info := range core.Catalog() {
		names = append(names, cobra.CompletionWithDesc(info.Name, info.Matches))
	}
	complete(cmd, flag, names...)
}

func schemesFlag(cmd *cobra.Command, into *[]core.Scheme, name, usage string) {
	cmd.Flags().Var(repeated{schemeValue(func(s core.Scheme) { *into = append(*into, s) })}, name, usage+"; may be repeated")
	completeSchemes(cmd, name)
}

func oneSchemeFlag(cmd *cobra.Command, into **core.Scheme, name, usage string) {
	cmd.Flags().Var(schemeValue(func(s core.Scheme) { *into = &s }), name, usage)
	completeSchemes(cmd, name)
}

func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON, an object a line")
}

func connectionFlags(cmd *cobra.Command, o *connect.Options) {
	if o.Target {
		o.FlagNames = connect.FlagNames{Brokers: "--to-bootstrap-server", File: "--to-command-config", Setting: "--to-set"}
		cmd.Flags().StringVar(&o.Brokers, "to-bootstrap-server", "", "the target's `brokers`, if it is another cluster")
		cmd.Flags().StringVar(&o.File, "to-command-config", "", "the target's properties `file`")
		cmd.Flags().StringArrayVar(&o.Settings, "to-set", nil, "a `name=value` for the target; KEYPLACE_TO_SASL_PASSWORD and the like work too")
		return
	}
	o.FlagNames = connect.FlagNames{Brokers: "-b", File: "-F", Setting: "-X"}
	cmd.Flags().StringVarP(&o.Brokers, "bootstrap-server", "b", "", "comma-separated `brokers`")
	cmd.Flags().StringVarP(&o.File, "command-config", "F", "", "a Java or kcat properties `file`")
	cmd.Flags().StringArrayVarP(&o.Settings, "set", "X", nil, "a client `name=value`; KEYPLACE_SASL_PASSWORD and the like work too")
}

// memoryFlag returns a function that applies the budget, and returns it.
func memoryFlag(cmd *cobra.Command) func() int64 {
	budget := int64(512 << 20)
	cmd.Flags().Var(parsed{"size", func(text string) error {
		bytes, err := humanize.ParseBytes(text)
		budget = int64(bytes)
		if err != nil || budget < 1e6 {
			return errors.New("want a size of at least 1MB, such as 2GiB")
		}
		return nil
	}}, "memory", "memory budget; past it, figures about keys are estimates (default 512MiB)")
	return func() int64 {
		limitMemory(budget)
		return budget
	}
}

// limitMemory makes the collector keep to the budget, if reading leaves room for that.
func limitMemory(budget int64) {
	debug.SetMemoryLimit(max(budget, 128<<20) / 32 * 29)
}

func parseSince(text string) (time.Time, error) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		if n, err := strconv.ParseUint(days, 10, 16); err == nil {
			return time.Now().AddDate(0, 0, -int(n)), nil
		}
	}
	if ago, err := time.ParseDuration(text); err == nil && ago > 0 {
		return time.Now().Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New("want a time ago such as 90m or 7d, a UTC date such as 2027-01-31, or 2027-01-31T15:04:05Z")
}
